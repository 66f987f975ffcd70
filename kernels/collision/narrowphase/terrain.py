"""A heightfield as triangles, for one lane. Cells are split along the diagonal x = y."""

from __future__ import annotations

from dataclasses import dataclass

from lavender_taichi.kernels.collision.broadphase import Geom
from lavender_taichi.kernels.collision.narrowphase.features import EDGE_SINE, FACE_COSINE, Feature
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    as_value,
    clamp,
    loop,
    minimum,
    select,
    to_integer,
    to_real,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3

_PROBE = 0.02  # of a cell: how far from a contact the surface is compared with its normal
_LEANING = 5e-3  # radians by which a normal may lean into the surface


@dataclass(frozen=True)
class Prism:
    """A triangle, anticlockwise from above, and what lies under it down to the base."""

    corners: tuple[Vec3, Vec3, Vec3]
    bottom: Value

    @property
    def radius(self) -> Value:
        return as_value(0.0)

    @property
    def normal(self) -> Vec3:
        a, b, c = self.corners
        return (b - a).cross(c - a).unit()

    def support(self, direction: Vec3) -> Vec3:
        points = [Vec3(x, y, select(direction.z < 0.0, self.bottom, z)) for x, y, z in self.corners]
        best = points[0]
        for point in points[1:]:
            best = select(point.dot(direction) > best.dot(direction), point, best)
        return best

    def feature(self, m: ModelView, d: Data, direction: Vec3) -> Feature:
        """The corners of the top that are level with its furthest one."""
        feature, furthest = Feature.empty(m, d, 0, self.radius), self.support(direction)
        flat = self.normal.dot(direction) > FACE_COSINE
        feature.normal.set(self.normal)
        feature.cosine.set(select(flat, self.normal.dot(direction), -1.0))
        for corner in self.corners:
            offset = corner - furthest
            drop = offset.dot(direction)
            level = drop * drop <= EDGE_SINE**2 * offset.dot(offset)
            with when(flat | (level & (feature.outline.count < 2))):
                feature.outline.add(corner)
        return feature


class Terrain:
    """Points are in the heightfield's axes, and measured from a place near the work."""

    def __init__(self, m: ModelView, geom: Geom, origin: Vec3) -> None:
        field = m.geom.heightfield[geom.index]
        self._heights, self._start = m.height.z, m.heightfield.start[field]
        self.cells = m.heightfield.column_count[field] - 1, m.heightfield.row_count[field] - 1
        self._pitch = [2.0 * geom.size[k] / to_real(self.cells[k]) for k in range(2)]
        self._corner = -Vec3(geom.size.x, geom.size.y, 0) - origin
        self._bottom = -geom.size.z - origin.z

    def cell_at(self, axis: int, coordinate: Value) -> Value:
        place = (coordinate - self._corner[axis]) / self._pitch[axis]
        return to_integer(clamp(place, 0.0, to_real(self.cells[axis] - 1)))

    def prism(self, column: Value, row: Value, upper: Value) -> Prism:
        """`upper` picks the triangle on the side of +y."""
        low, high = self._vertex(column, row), self._vertex(column + 1, row + 1)
        third = self._vertex(select(upper, column, column + 1), select(upper, row + 1, row))
        return Prism((low, select(upper, high, third), select(upper, third, high)), self._bottom)

    def admits(self, point: Vec3, normal: Vec3) -> Value:
        """Whether a normal is one of the whole surface at a point, and not of one prism alone.

        It is if the surface leads away from it along each of the six directions of the grid.
        """
        admitted, step = var(normal.z > -0.1), _PROBE * minimum(*self._pitch)
        for turn in loop(6):
            way, kind = select((turn & 1) == 0, _PROBE, -_PROBE), turn & 6
            x = point.x + select(kind == 2, 0.0, way * self._pitch[0])
            y = point.y + select(kind == 0, 0.0, way * self._pitch[1])
            height, inside = self._height_at(x, y)
            rise = (Vec3(x, y, height) - point).dot(normal)
            admitted.set(admitted & ~(inside & (rise > _LEANING * step)))
        return admitted.get()

    def clearance(self, point: Vec3) -> Value:
        """How far a point is above the surface."""
        height, inside = self._height_at(point.x, point.y)
        return select(inside, point.z - height, HUGE)

    def _height_at(self, x: Value, y: Value) -> tuple[Value, Value]:
        """The height of the surface, and whether there is any."""
        column, row = self.cell_at(0, x), self.cell_at(1, y)
        low, high = self._vertex(column, row), self._vertex(column + 1, row + 1)
        u, v = (x - low.x) / self._pitch[0], (y - low.y) / self._pitch[1]
        third = self._vertex(select(v > u, column, column + 1), select(v > u, row + 1, row))
        far, near = select(v > u, v, u), minimum(u, v)
        height = low.z + (third.z - low.z) * far + (high.z - third.z) * near
        return height, (near > -0.1 * _PROBE) & (far < 1.0 + 0.1 * _PROBE)

    def _vertex(self, column: Value, row: Value) -> Vec3:
        height = self._heights[self._start + row * (self.cells[0] + 1) + column]
        x, y = to_real(column) * self._pitch[0], to_real(row) * self._pitch[1]
        return self._corner + Vec3(x, y, height)
