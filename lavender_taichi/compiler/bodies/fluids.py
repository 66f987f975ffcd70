"""The shapes that a surrounding fluid acts on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.compiler.rows import table
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import compose, matrix_to_quat, normalized
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import MassProperties, half_extents, weigh_mesh
from lavender_taichi.model.tables import FluidShapes, Physics
from lavender_taichi.spec.parts import ORIGIN, GeomSpec

_NODES = (
    0, 0.207784955, 0.405845151, 0.586087235, 0.741531186, 0.864864423, 0.949107912, 0.991455371,
)  # fmt: skip
_WEIGHTS = (
    0.20948214, 0.20443294, 0.19035058, 0.16900473, 0.14065326, 0.10479001, 0.06309209, 0.02293532,
)  # fmt: skip


def compile_fluid_shapes(
    tree: Tree, masses: Sequence[MassProperties], meshes: MeshCache, physics: Physics
) -> FluidShapes:
    if not physics.density and not physics.viscosity:
        return table(FluidShapes, [])
    rows = []
    for row, (body, mass) in enumerate(zip(tree.bodies, masses, strict=True)):
        if body.last_dof >= 0 and mass.mass >= 1e-15:
            shapes = [
                _ellipsoid(geom, meshes) for geom in body.spec.geoms if geom.fluid_coefficients
            ]
            rows += [{"body": row, **shape} for shape in shapes or [_box(mass)]]
    return table(FluidShapes, rows)


def _box(mass: MassProperties) -> dict[str, Any]:
    return {
        "pos": mass.com,
        "quat": matrix_to_quat(mass.axes),
        "size": mass.equivalent_box,
        "ellipsoid": 0,
        "coefficients": (0.0,) * 5,
        "added_mass": ORIGIN,
        "added_inertia": ORIGIN,
    }


def _ellipsoid(geom: GeomSpec, meshes: MeshCache) -> dict[str, Any]:
    pos, quat = np.array(geom.pos), normalized(geom.quat)
    if geom.mesh:
        mesh = meshes.of(geom)
        solid = weigh_mesh(mesh)
        pos, quat = compose(pos, quat, solid.com, matrix_to_quat(solid.axes))
        radii = np.abs((mesh.vertices - solid.com) @ solid.axes).max(axis=0)
    else:
        radii = np.array(half_extents(geom.shape, geom.size))
    if radii.min() <= 0:
        raise geom.error("a flat geom has no ellipsoid for a fluid to act on")
    added_mass, added_inertia = _carried_fluid(radii)
    return {
        "pos": pos,
        "quat": quat,
        "size": radii,
        "ellipsoid": 1,
        "coefficients": geom.fluid_coefficients,
        "added_mass": added_mass,
        "added_inertia": added_inertia,
    }


def _carried_fluid(radii: Floats) -> tuple[Floats, Floats]:
    """An ellipsoid's added mass and inertia in a potential flow of density 1."""
    squares, volume = radii**2, 4 / 3 * np.pi * radii.prod()
    after, before = np.roll(squares, -1), np.roll(squares, 1)
    kappa = np.array([_shape_integral(np.roll(squares, -axis)) for axis in range(3)])
    difference, lead = after - before, np.roll(kappa, 1) - np.roll(kappa, -1)
    divisor = np.abs(2 * difference - (after + before) * lead)
    inertia = volume / 5 * difference**2 * np.abs(lead) / np.maximum(divisor, 1e-15)
    return volume * kappa / (2 - kappa), inertia


def _shape_integral(squares: Floats) -> float:
    """Lamb's coefficient along the first axis, by the 15-point Kronrod rule that MuJoCo uses.

    On thin shapes the exact integral is a little different, but files are tuned to this one.
    """
    x = (1 + np.r_[np.negative(_NODES), _NODES[1:]]) / 2
    weights, scale = np.r_[_WEIGHTS, _WEIGHTS[1:]] / 2, (squares[0] ** 2 * squares.prod()) ** 0.2
    growth = 1 + np.outer(scale * x**3 / (1 - x) ** 2, 1 / squares)
    steps = weights * scale * x**2 * (3 - x) / (1 - x) ** 3
    return float(steps @ (1 / (growth[:, 0] * np.sqrt(growth.prod(axis=1)))) / squares[0])
