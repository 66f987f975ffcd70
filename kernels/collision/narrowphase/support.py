"""Convex shapes as GJK and EPA see them, for one lane: a core that is swollen by a radius."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Geom
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import Value, break_if, repeat, select, sign, var, when
from lavender_taichi.kernels.maths.algebra import Frame, Vec3


class Shape(Protocol):
    @property
    def radius(self) -> Value: ...

    def support(self, direction: Vec3) -> Vec3:
        """The core's furthest point along a direction."""


@dataclass(frozen=True)
class Convex:
    """The core is a unit shape times `scale`: a hull, a ball, a cylinder, or a segment along z."""

    m: ModelView
    frame: Frame
    type: Value
    hull: Value
    scale: Vec3
    radius: Value
    vertex: Value  # a variable: the last answer of `support`, from which the next search starts
    curved: bool  # whether it can be an ellipsoid or a cylinder

    @staticmethod
    def of(m: ModelView, geom: Geom, frame: Frame | None = None, curved: bool = False) -> Convex:
        hull, vertex = m.geom.hull[geom.index], var(0)
        with when(hull >= 0):
            vertex.set(m.hull.vertex_start[hull])
        is_round, (width, half_length, _) = geom.type <= int(GeomType.CAPSULE), geom.size
        scale = select(geom.is_a(GeomType.MESH), Vec3(1, 1, 1), geom.size)
        scale = select(geom.is_a(GeomType.CYLINDER), Vec3(width, width, half_length), scale)
        scale = select(is_round, Vec3(0, 0, half_length), scale)
        radius = select(is_round, width, 0.0)
        return Convex(m, frame or Frame.identity(), geom.type, hull, scale, radius, vertex, curved)

    def corner(self, vertex: Value) -> Vec3:
        return self.place(self.m.vertex.pos[vertex])

    def place(self, unit_point: Vec3) -> Vec3:
        return self.frame.apply(self.scale.times(unit_point))

    def edges(self) -> Iterator[Value]:
        """The half-edges that leave the present vertex."""
        vertex = self.vertex.get()
        return span(self.m.vertex.edge_start[vertex], self.m.vertex.edge_count[vertex])

    def support(self, direction: Vec3) -> Vec3:
        local = self.frame.to_local_axes(direction).times(self.scale)
        point = var(Vec3(0, 0, sign(local.z)))
        with when(self.hull >= 0):
            self._climb(local)
            point.set(self.m.vertex.pos[self.vertex])
        if self.curved:
            is_ball = self.type == int(GeomType.ELLIPSOID)
            with when(is_ball | (self.type == int(GeomType.CYLINDER))):
                x, y, z = Vec3(local.x, local.y, select(is_ball, local.z, 0.0)).unit()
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


@dataclass(frozen=True)
class Difference:
    """The Minkowski difference a - b of two cores. It holds the origin where they overlap."""

    a: Shape
    b: Shape
    rounding: Value  # the length under which its coordinates are noise

    def support(self, direction: Vec3) -> tuple[Vec3, Vec3]:
        """Its furthest point, and the point of a that gives it."""
        on_a = self.a.support(direction)
        return on_a - self.b.support(-direction), on_a


def rim_direction(direction: Vec3) -> Vec3:
    """Across a cylinder's axis, in its frame. One that stands level keeps to its x axis."""
    across = Vec3(direction.x, direction.y, 0)
    return select(across.dot(across) > 1e-8, across.unit(), Vec3.axis(0))
