"""Collision shapes as intersections of half-spaces, for questions asked once, on the host."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.spec.parts import BodySpec, GeomSpec

_QUICK: Any = {"presolve": False}  # which costs more than it saves with four unknowns


@dataclass(frozen=True, eq=False)
class Solid:
    """The points `x` with `normals @ x <= offsets`. They lie within the hull of `corners`."""

    normals: Floats
    offsets: Floats
    corners: Floats

    def placed(self, pos: ArrayLike, quat: ArrayLike) -> "Solid":
        rotation, shift = quat_to_matrix(quat), np.asarray(pos, np.float64)
        normals = self.normals @ rotation.T
        return Solid(normals, self.offsets + normals @ shift, self.corners @ rotation.T + shift)

    def bounds(self) -> Floats:
        return np.array([self.corners.min(axis=0), self.corners.max(axis=0)])

    def shared_width(self, other: "Solid") -> float:
        """The diameter of the largest ball that is inside both; negative if they are apart."""
        from scipy.optimize import linprog

        normals = np.vstack([self.normals, other.normals])
        # About a nearby point and in units of the shapes' size, to suit the solver's tolerances.
        size = float(min(np.ptp(solid.corners, axis=0).max() for solid in (self, other)))
        offsets = np.concatenate([self.offsets, other.offsets]) - normals @ self.corners[0]
        rows = np.column_stack([normals, np.ones(len(normals))])
        ball = linprog([0, 0, 0, -1], rows, offsets / size, bounds=(None, None), options=_QUICK)
        return -2 * size * float(ball.fun or 0.0)


def solids_of(body: BodySpec, meshes: MeshCache) -> list[Solid]:
    """The bounded shapes that can collide, in the body's frame."""
    return [
        _solid(geom, meshes).placed(geom.pos, geom.quat)
        for geom in body.geoms
        if geom.contype and geom.shape != GeomType.PLANE
    ]


def _solid(geom: GeomSpec, meshes: MeshCache) -> Solid:
    if geom.mesh:
        mesh = meshes.of(geom)
        normals, corners = mesh.hull.normals, mesh.hull.corners
        offsets = (normals * mesh.vertices[corners[:, 0]]).sum(axis=1)
        return Solid(normals, offsets, mesh.vertices[np.unique(corners)])
    normals = _directions(1 if geom.shape == GeomType.BOX else 3)
    box = np.array(list(product((-1.0, 1.0), repeat=3))) * _support(geom, np.eye(3))
    return Solid(normals, _support(geom, normals), box)


@cache
def _directions(steps: int) -> Floats:
    """Towards a grid on a cube. Three steps enclose a round shape to about 3% of its radius."""
    grid = np.array(list(product(range(-steps, steps + 1), repeat=3)), np.float64)
    surface = grid[np.abs(grid).max(axis=1) == steps]
    return np.asarray(surface / np.linalg.norm(surface, axis=1, keepdims=True))


def _support(geom: GeomSpec, directions: Floats) -> Floats:
    """How far a primitive reaches along each direction."""
    if geom.shape == GeomType.BOX:
        return np.asarray(np.abs(directions) @ geom.size)
    if geom.shape == GeomType.ELLIPSOID:
        return np.asarray(np.linalg.norm(directions * geom.size, axis=1))
    radius, half_length, _ = geom.size
    across = np.hypot(*directions.T[:2]) if geom.shape == GeomType.CYLINDER else 1.0
    return np.asarray(radius * across + half_length * np.abs(directions[:, 2]))
