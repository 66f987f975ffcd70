"""Convex shapes as GJK and EPA see them, for one lane: a core that is swollen by a radius."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Geom
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    Value,
    as_value,
    break_if,
    maximum,
    minimum,
    repeat,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3

_MARK_BITS = 15  # enough for `MAX_HULL_VERTICES`


@dataclass(frozen=True)
class Convex:
    """The core is a unit shape times `scale`: a hull, a ball, a cylinder, or a segment along z.

    A primitive's vertices are those of hull 0, the cube.
    """

    m: ModelView
    frame: Frame
    type: Value
    hull: Value  # -1 unless it has faces
    scale: Vec3
    radius: Value
    vertex: Value  # a variable: the last answer of `support`, from which the next search starts
    curved: bool  # whether it can be an ellipsoid or a cylinder

    @staticmethod
    def of(
        m: ModelView,
        geom: Geom,
        frame: Frame | None = None,
        curved: bool = False,
        hull: Value | None = None,
    ) -> Convex:
        hull = m.geom.hull[geom.index] if hull is None else hull
        vertex = var(m.hull.vertex_start[maximum(hull, 0)])
        is_round, (width, half_length, _) = geom.type <= int(GeomType.CAPSULE), geom.size
        scale = select(geom.is_a(GeomType.MESH), Vec3(1, 1, 1), geom.size)
        scale = select(geom.is_a(GeomType.CYLINDER), Vec3(width, width, half_length), scale)
        scale = select(is_round, Vec3(0, 0, half_length), scale)
        radius = select(is_round, width, 0.0)
        return Convex(m, frame or Frame.identity(), geom.type, hull, scale, radius, vertex, curved)

    @property
    def mark(self) -> Value:
        """The present vertex, counted within its hull."""
        return self.vertex - self.m.hull.vertex_start[maximum(self.hull, 0)]

    @property
    def is_curved(self) -> Value:
        if not self.curved:
            return as_value(False)
        return (self.type == int(GeomType.ELLIPSOID)) | (self.type == int(GeomType.CYLINDER))

    def corner(self, vertex: Value) -> Vec3:
        return self.place(self.m.vertex.pos[vertex])

    def place(self, unit_point: Vec3) -> Vec3:
        return self.frame.apply(self.scale.times(unit_point))

    def edges(self) -> Iterator[Value]:
        """The half-edges that leave the present vertex."""
        vertex = self.vertex.get()
        return span(self.m.vertex.edge_start[vertex], self.m.vertex.edge_count[vertex])

    def support(self, direction: Vec3) -> Vec3:
        """The core's furthest point along a direction."""
        local = self.frame.to_local_axes(direction)
        with when(self.hull > 0):
            self._climb(local)
        with when(self.hull <= 0):
            x, y, z = (select(local[k] < 0.0, 0, 1 << k) for k in range(3))
            self.vertex.set(x | y | z)
        return self.surface(self.vertex.get(), direction)

    def recall(self, mark: Value, direction: Vec3) -> Vec3:
        """The point that had a mark, which a restored snapshot may have out of range."""
        hulls, row = self.m.hull, maximum(self.hull, 0)
        place = minimum(mark & (2**_MARK_BITS - 1), hulls.vertex_count[row] - 1)
        return self.surface(hulls.vertex_start[row] + place, direction)

    def surface(self, vertex: Value, direction: Vec3) -> Vec3:
        """A vertex. On a curve, the point beside it that is furthest along a direction."""
        point = var(self.m.vertex.pos[vertex])
        if self.curved:
            with when(self.is_curved):
                is_ball = self.type == int(GeomType.ELLIPSOID)
                x, y, z = self.frame.to_local_axes(direction).times(self.scale)
                x, y, z = Vec3(x, y, select(is_ball, z, 0.0)).unit()
                point.set(Vec3(x, y, select(is_ball, z, point.z)))
        return self.place(point.get())

    def _climb(self, direction: Vec3) -> None:
        m = self.m
        height = var(direction.dot(m.vertex.pos[self.vertex]))
        with repeat():
            start = self.vertex.get()
            for edge in self.edges():
                there = direction.dot(m.vertex.pos[m.edge.head[edge]])
                self.vertex.set(select(there > height, m.edge.head[edge], self.vertex))
                height.set(select(there > height, there, height))
            break_if(self.vertex == start)


class Corner(NamedTuple):
    """A point of a difference, its summand on shape a, and the marks of both summands."""

    point: Vec3
    on_a: Vec3
    mark: Value


@dataclass(frozen=True)
class Difference:
    """The Minkowski difference a - b of two cores. It holds the origin where they overlap."""

    a: Convex
    b: Convex
    rounding: Value  # the length under which its coordinates are noise
    size: Value  # about the radius of the smaller core

    @property
    def is_curved(self) -> Value:
        return self.a.is_curved | self.b.is_curved

    def support(self, direction: Vec3) -> Corner:
        on_a, on_b = self.a.support(direction), self.b.support(-direction)
        return Corner(on_a - on_b, on_a, self.a.mark * 2**_MARK_BITS + self.b.mark)

    def recall(self, mark: Value, direction: Vec3) -> Corner:
        on_a = self.a.recall(mark >> _MARK_BITS, direction)
        return Corner(on_a - self.b.recall(mark, -direction), on_a, mark)


def rim_direction(direction: Vec3) -> Vec3:
    """Across a cylinder's axis, in its frame. One that stands level keeps to its x axis."""
    across = Vec3(direction.x, direction.y, 0)
    return select(across.dot(across) > 1e-8, across.unit(), Vec3.axis(0))
