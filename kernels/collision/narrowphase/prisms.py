"""A heightfield's triangles as convex solids, for one lane."""

from __future__ import annotations

from dataclasses import dataclass

from lavender_taichi.kernels.collision.narrowphase.features import EDGE_SINE, FACE_COSINE, Feature
from lavender_taichi.kernels.collision.narrowphase.terrain import Terrain
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    as_value,
    break_if,
    loop,
    minimum,
    select,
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
    def mark(self) -> Value:
        return as_value(0)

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


def prism_of(terrain: Terrain, column: Value, row: Value, upper: Value) -> Prism:
    """`upper` picks the triangle on the side of +y."""
    low, high = terrain.vertex(column, row), terrain.vertex(column + 1.0, row + 1.0)
    third = terrain.vertex(select(upper, column, column + 1.0), select(upper, row + 1.0, row))
    return Prism((low, select(upper, high, third), select(upper, third, high)), terrain.bottom)


def admits(terrain: Terrain, point: Vec3, normal: Vec3) -> Value:
    """Whether a normal is one of the whole surface at a point, and not of one prism alone.

    It is if the surface leads away from it along each of the six directions of the grid.
    """
    admitted, step = var(normal.z > -0.1), _PROBE * minimum(*terrain.pitch)
    for turn in loop(6):
        break_if(~admitted.get())
        way, kind = select((turn & 1) == 0, _PROBE, -_PROBE), turn & 6
        x = point.x + select(kind == 2, 0.0, way * terrain.pitch[0])
        y = point.y + select(kind == 0, 0.0, way * terrain.pitch[1])
        height, inside = _height_at(terrain, x, y)
        rise = (Vec3(x, y, height) - point).dot(normal)
        admitted.set(~(inside & (rise > _LEANING * step)))
    return admitted.get()


def clearance(terrain: Terrain, point: Vec3) -> Value:
    """How far a point is above the surface."""
    height, inside = _height_at(terrain, point.x, point.y)
    return select(inside, point.z - height, HUGE)


def _height_at(terrain: Terrain, x: Value, y: Value) -> tuple[Value, Value]:
    """The height of the surface, and whether there is any."""
    column, row = terrain.line_under(0, x), terrain.line_under(1, y)
    low, high = terrain.vertex(column, row), terrain.vertex(column + 1.0, row + 1.0)
    u, v = (x - low.x) / terrain.pitch[0], (y - low.y) / terrain.pitch[1]
    third = terrain.vertex(select(v > u, column, column + 1.0), select(v > u, row + 1.0, row))
    far, near = select(v > u, v, u), minimum(u, v)
    height = low.z + (third.z - low.z) * far + (high.z - third.z) * near
    return height, (near > -0.1 * _PROBE) & (far < 1.0 + 0.1 * _PROBE)
