"""The shapes of each body as a few meshes, with as much detail as a picture can show. No GL."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.solids import half_extents
from lavender_taichi.render.visuals.materials import Pixels
from lavender_taichi.render.visuals.shapes import SEGMENTS, Piece, distinct, joined, unit
from lavender_taichi.render.visuals.visuals import VisualGeom, Visuals
from lavender_taichi.spec.parts import Vector, vector

_ROUND = (GeomType.SPHERE, GeomType.CAPSULE, GeomType.CYLINDER, GeomType.ELLIPSOID)
_SEGMENT_STEPS = np.array([8, 12, 16, 24, SEGMENTS, 48, 64, 96, 128])
_SAG = 0.25  # pixels, between a curve and the triangles that stand for it
_CELL = 1.0  # pixels, within which the vertices of a dense mesh may be merged
_DENSE = 2000  # triangles


class Detail(NamedTuple):
    segments: int  # round a circle
    cell: float  # metres, or 0 to keep every vertex of a mesh
    sizes: tuple[Vector, ...] | None  # of `Drawable.resizable`, where they are not those as written


@dataclass(frozen=True, eq=False)
class Part:
    """What one call draws, in its drawable's frame."""

    mesh: Piece
    finish: Floats  # of each vertex: specular, shininess, emission and 0
    rgba: Floats
    is_one_sided: bool  # all but open meshes are, so a camera inside a shape looks out of it

    @property
    def image(self) -> Pixels | None:
        return self.mesh.image

    @property
    def is_clear(self) -> bool:
        return bool(self.rgba[0, 3] < 1)


class Drawable:
    """A plane or a heightfield, in its own frame; or all other shapes of a body, in the body's."""

    def __init__(self, visuals: Visuals, geoms: list[VisualGeom]) -> None:
        self._visuals, self.geoms, self.body = visuals, geoms, geoms[0].body
        self.variant = geoms[0].spec.variant
        self.is_plane = geoms[0].spec.shape == GeomType.PLANE
        self.is_ground = self.is_plane or geoms[0].spec.shape == GeomType.HEIGHTFIELD
        self.frame = np.eye(4)
        if self.is_ground:
            self.frame[:3] = np.column_stack([quat_to_matrix(geoms[0].quat), geoms[0].pos])
        self.resizable = [g for g in geoms if g.collider >= 0 and g.spec.shape in PRIMITIVES]
        self._roundness = max(
            (max(_radii(g.spec.shape, g.spec.size)) for g in geoms if g.spec.shape in _ROUND),
            default=0.0,
        )
        coarse = self.parts(Detail(8, 0.0, None))
        points = np.vstack([np.empty((0, 3)), *(part.mesh.vertices for part in coarse)])
        self.is_empty = not len(points)
        self.centre = (points.min(axis=0) + points.max(axis=0)) / 2 if coarse else np.zeros(3)
        reach = np.linalg.norm(points - self.centre, axis=1).max(initial=0.0)
        self.radius = float(reach + 0.2 * self._roundness)  # which covers the coarse triangles
        self._finest_cell = min(
            (_edge(p) / 2 for g in geoms if g.spec.mesh for p in visuals.pieces(g) if _is_dense(p)),
            default=np.inf,
        )

    @cached_property
    def uv_per_metre(self) -> Floats:
        """Of a plane's texture."""
        (piece,) = self._visuals.pieces(self.geoms[0])
        if piece.uv is None:
            return np.zeros(2)
        return np.asarray((piece.uv[3] - piece.uv[0]) / (piece.vertices[3] - piece.vertices[0])[:2])

    def details(self, pixel: Floats, growth: Floats, *, exact: bool) -> tuple[Ints, Floats]:
        """The segments and cells for where a pixel is so many metres wide."""
        needed = np.pi * np.sqrt(self._roundness * growth / (2 * _SAG * pixel))
        if exact and self._roundness:
            needed = np.maximum(needed, SEGMENTS)
        segments = _SEGMENT_STEPS[np.searchsorted(_SEGMENT_STEPS[:-1], needed)]
        cells = 2 ** np.floor(np.log2(np.minimum(_CELL * pixel, self.radius / 4)))
        return segments, np.where(cells < (np.inf if exact else self._finest_cell), 0.0, cells)

    def parts(self, detail: Detail) -> list[Part]:
        sizes = dict(zip(self.resizable, detail.sizes or (), strict=False))
        groups: dict[tuple[int, bool, int], list[tuple[VisualGeom, Piece]]] = defaultdict(list)
        for number, geom in enumerate(self.geoms):
            for piece in self._visuals.pieces(geom, sizes.get(geom), detail.segments):
                is_one_sided = not geom.spec.mesh or piece.is_closed
                if detail.cell and geom.spec.mesh and _is_dense(piece):
                    piece = _thinned(piece, detail.cell)  # noqa: PLW2901
                alone = number if piece.rgba and piece.rgba[3] < 1 else -1  # to be sorted by depth
                if len(piece.faces):
                    groups[id(piece.image), is_one_sided, alone].append((geom, piece))
        return [
            self._merged(members, is_one_sided) for (_, is_one_sided, _), members in groups.items()
        ]

    def _merged(self, members: list[tuple[VisualGeom, Piece]], is_one_sided: bool) -> Part:
        counts = [len(piece.vertices) for _, piece in members]
        finishes = [
            (g.finish.specular, g.finish.shininess, g.finish.emission, 0) for g, _ in members
        ]
        return Part(
            joined([p if self.is_ground else p.moved(geom.pos, geom.quat) for geom, p in members]),
            np.repeat(np.clip(finishes, 0.0, 1.0), counts, axis=0),
            np.repeat(np.clip([piece.rgba for _, piece in members], 0.0, 1.0), counts, axis=0),
            is_one_sided,
        )


def drawables(visuals: Visuals) -> list[Drawable]:
    groups: dict[object, list[VisualGeom]] = defaultdict(list)
    for geom in visuals.shown:
        is_ground = geom.spec.shape in (GeomType.PLANE, GeomType.HEIGHTFIELD)
        groups[geom if is_ground else (geom.body, geom.spec.variant)].append(geom)
    made = (Drawable(visuals, geoms) for geoms in groups.values())
    return [drawable for drawable in made if not drawable.is_empty]


def _radii(shape: GeomType, size: Vector) -> Vector:
    return half_extents(shape, size) if shape == GeomType.ELLIPSOID else vector(size[0])


def _is_dense(piece: Piece) -> bool:
    return len(piece.faces) > _DENSE and piece.image is None


def _edge(piece: Piece) -> float:
    ends = piece.vertices[piece.faces[:, :2]]
    return max(float(np.median(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1))), 1e-9)


def _thinned(piece: Piece, cell: float) -> Piece:
    """The vertices in each cell of a grid meet at their mean, and keep their normals apart."""
    _, cells = distinct(np.floor(piece.vertices / cell))
    centres = _sums(cells, piece.vertices) / np.bincount(cells)[:, None]
    corners = cells[piece.faces]
    faces = piece.faces[(corners != np.roll(corners, 1, axis=1)).all(axis=1)].ravel()
    if not len(faces):
        return replace(piece, faces=faces.reshape(-1, 3))
    first, merged = distinct(np.column_stack([cells[faces], np.round(2 * piece.normals[faces])]))
    normals = unit(_sums(merged, piece.normals[faces]))
    return Piece(centres[cells[faces[first]]], merged.reshape(-1, 3), normals, rgba=piece.rgba)


def _sums(groups: Ints, rows: Floats) -> Floats:
    return np.column_stack([np.bincount(groups, column) for column in rows.T])
