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
    from scipy.special import elliprd

    squares, volume = radii**2, 4 / 3 * np.pi * radii.prod()
    after, before = np.roll(squares, -1), np.roll(squares, 1)
    kappa = 2 / 3 * radii.prod() * elliprd(after, before, squares)
    difference, lead = after - before, np.roll(kappa, 1) - np.roll(kappa, -1)
    divisor = np.abs(2 * difference - (after + before) * lead)
    inertia = volume / 5 * difference**2 * np.abs(lead) / np.maximum(divisor, 1e-15)
    return volume * kappa / (2 - kappa), inertia
