"""Primitives and heightfields as triangles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.solids import half_extents
from lavender_taichi.render.visuals.materials import Pixels
from lavender_taichi.spec.parts import HeightfieldSpec, Vector

PLANE_REACH = 100.0  # the half width that stands for an endless plane
SEGMENTS = 32  # round a circle, whose polygon is then at most 0.5% of the radius inside it
_LEAK = 1e-6  # the share of a closed mesh's area that rounding may leave open


@dataclass(frozen=True, eq=False)
class Piece:
    """Triangles of one material, anticlockwise when seen from outside."""

    vertices: Floats
    faces: Ints
    normals: Floats  # of the vertices
    uv: Floats | None = None  # of the vertices: (0, 0) is the image's bottom left, and it repeats
    image: Pixels | None = None
    rgba: Vector | None = None  # multiplies the image

    @property
    def is_closed(self) -> bool:
        """Whether its areas cancel, round a volume that they face out of."""
        a, b, c = np.moveaxis(self.vertices[self.faces] - self.vertices[0], 1, 0)
        areas = np.cross(b - a, c - a)
        leak = _LEAK * np.abs(areas).sum()
        return bool(np.abs(areas.sum(axis=0)).max() <= leak < (areas * a).sum() / np.abs(a).max())

    def moved(self, pos: Floats, quat: Floats) -> "Piece":
        turn = quat_to_matrix(quat).T
        return replace(self, vertices=self.vertices @ turn + pos, normals=self.normals @ turn)


def primitive_piece(shape: GeomType, size: Vector, segments: int = SEGMENTS) -> Piece:
    if shape == GeomType.PLANE:
        x, y = (extent if extent > 0 else PLANE_REACH for extent in size[:2])
        return _sheet([[(-x, -y, 0), (x, -y, 0)], [(-x, y, 0), (x, y, 0)]], (0, 0, 1))
    if shape == GeomType.BOX:
        return _box(np.array(size))
    radius, half = size[:2]
    if shape == GeomType.CYLINDER:
        rim = [(radius, -half), (radius, half)]
        return joined(
            [
                _lathe([(0, -half), rim[0]], [(0, -1)] * 2, segments),
                _lathe(rim, [(1, 0)] * 2, segments),
                _lathe([rim[1], (0, half)], [(0, 1)] * 2, segments),
            ]
        )
    angles = np.linspace(0, np.pi / 2, segments // 4 + 1)
    upper = np.column_stack([np.cos(angles), np.sin(angles)])
    upper[-1] = 0, 1
    lower = upper[::-1] * (1, -1)
    if shape == GeomType.CAPSULE:
        profile = np.vstack([radius * lower - (0, half), radius * upper + (0, half)])
        return _lathe(profile, np.vstack([lower, upper]), segments)
    arc, radii = np.vstack([lower[:-1], upper]), np.array(half_extents(shape, size))
    ball = _lathe(arc, arc, segments)
    return Piece(ball.vertices * radii, ball.faces, unit(ball.normals / radii))


def heightfield_piece(field: HeightfieldSpec, size: Vector) -> Piece:
    """Its top, with cells split along x = y as for collision, and the walls of its base."""
    z = np.reshape(field.heights, (-1, field.column_count))
    xs, ys = (np.linspace(-size[k], size[k], z.shape[1 - k]) for k in range(2))
    points = np.dstack([*np.meshgrid(xs, ys), z])
    rise_y, rise_x = np.gradient(z, ys, xs)
    slopes = np.dstack([-rise_x, -rise_y, np.ones_like(z)])
    rims = points[0], points[:, -1], points[-1, ::-1], points[::-1, 0]
    outwards = (0, -1, 0), (1, 0, 0), (0, 1, 0), (-1, 0, 0)
    walls = [
        _sheet([rim * (1, 1, 0) - (0, 0, size[2]), rim], normal)
        for rim, normal in zip(rims, outwards, strict=True)
    ]
    floor = points[:: len(ys) - 1, :: 1 - len(xs)] * (1, 1, 0) - (0, 0, size[2])
    return joined([_sheet(points, unit(slopes)), *walls, _sheet(floor, (0, 0, -1))])


def joined(pieces: Sequence[Piece]) -> Piece:
    """One piece, with the material of the first."""
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces[:-1])])
    uvs = [piece.uv for piece in pieces if piece.uv is not None]
    return Piece(
        np.vstack([piece.vertices for piece in pieces]),
        np.vstack(
            [p.faces + start for p, start in zip(pieces, starts, strict=True)], dtype=np.int32
        ),
        np.vstack([piece.normals for piece in pieces]),
        np.vstack(uvs) if len(uvs) == len(pieces) else None,
        pieces[0].image,
        pieces[0].rgba,
    )


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300))


def distinct(rows: Floats) -> tuple[Ints, Ints]:
    """One index for each distinct row, and each row's number among those."""
    packed = np.ascontiguousarray(rows + 0.0).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, numbers = np.unique(packed, return_index=True, return_inverse=True)
    return first.astype(np.int32), numbers.astype(np.int32)


def _box(half: Floats) -> Piece:
    sides = []
    for axis in range(3):
        normal, u, v = np.roll(np.eye(3), -axis, axis=0)
        for sign in (1, -1):
            corners = [[sign * (normal + i * u) + j * v for i in (-1, 1)] for j in (-1, 1)]
            sides.append(_sheet(half * corners, sign * normal))
    return joined(sides)


def _lathe(profile: ArrayLike, normals: ArrayLike, segments: int) -> Piece:
    """Turns rows of (radius, z), which run from the bottom up, about z."""
    angles = np.linspace(0, 2 * np.pi, segments + 1)
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
    ring[-1] = ring[0]
    points, outwards = (
        np.asarray(rows, float)[:, None, (0, 0, 1)] * ring for rows in (profile, normals)
    )
    return _sheet(points, outwards)


def _sheet(points: ArrayLike, normals: ArrayLike) -> Piece:
    """A grid of points, which faces the side from which columns run right and rows run up."""
    grid = np.asarray(points, np.float64)
    vertices = grid.reshape(-1, 3)
    index = np.arange(len(vertices), dtype=np.int32).reshape(grid.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    corners = vertices[faces]
    has_area = (corners != np.roll(corners, 1, axis=1)).any(axis=2).all(axis=1)
    outwards = np.broadcast_to(np.asarray(normals, np.float64), grid.shape).reshape(-1, 3)
    return Piece(vertices, faces[has_area], outwards.copy())
