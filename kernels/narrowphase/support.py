"""Convex shapes as GJK and EPA see them, for one lane: a core that is swollen by a radius."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.enums import GeomType
from lavender_taichi.kernels.algebra import Frame, Vec3
from lavender_taichi.kernels.broadphase import Geom
from lavender_taichi.kernels.language import Value, break_if, repeat, select, sign, var, when
from lavender_taichi.kernels.tables import ModelView, span


@dataclass(frozen=True)
class Convex:
    """The core is a hull times `scale`, or without a hull the segment between +-`scale`."""

    m: ModelView
    frame: Frame
    hull: Value
    scale: Vec3
    radius: Value
    vertex: Value  # a variable: the last answer of `support`, from which the next search starts

    @staticmethod
    def of(m: ModelView, geom: Geom, frame: Frame | None = None) -> Convex:
        hull = m.geom.hull[geom.index]
        is_round, vertex = hull < 0, var(0)
        with when(~is_round):
            vertex.set(m.hull.vertex_start[hull])
        scale = select(geom.is_a(GeomType.BOX), geom.size, Vec3(1, 1, 1))
        scale = select(is_round, Vec3(0, 0, geom.size.y), scale)
        radius = select(is_round, geom.size.x, 0.0)
        return Convex(m, frame or Frame.identity(), hull, scale, radius, vertex)

    @staticmethod
    def either(condition: Value, a: Convex, b: Convex) -> Convex:
        return Convex(
            a.m,
            select(condition, a.frame, b.frame),
            select(condition, a.hull, b.hull),
            select(condition, a.scale, b.scale),
            select(condition, a.radius, b.radius),
            select(condition, a.vertex, b.vertex),
        )

    def corner(self, vertex: Value) -> Vec3:
        return self.frame.apply(self.scale.times(self.m.vertex.pos[vertex]))

    def edges(self) -> Iterator[Value]:
        """The half-edges that leave the present vertex."""
        vertex = self.vertex.get()
        return span(self.m.vertex.edge_start[vertex], self.m.vertex.edge_count[vertex])

    def support(self, direction: Vec3) -> Vec3:
        """The core's furthest point along a direction. On a hull, climbing edges leads there."""
        m, local = self.m, self.frame.to_local_axes(direction).times(self.scale)
        point = var(Vec3(0, 0, sign(local.z)))
        with when(self.hull >= 0):
            height = var(local.dot(m.vertex.pos[self.vertex]))
            with repeat():
                start = self.vertex.get()
                for edge in self.edges():
                    there = local.dot(m.vertex.pos[m.edge.head[edge]])
                    self.vertex.set(select(there > height, m.edge.head[edge], self.vertex))
                    height.set(select(there > height, there, height))
                break_if(self.vertex == start)
            point.set(m.vertex.pos[self.vertex])
        return self.frame.apply(point.times(self.scale))


@dataclass(frozen=True)
class Difference:
    """The Minkowski difference a - b of two cores. It holds the origin where they overlap."""

    a: Convex
    b: Convex
    rounding: Value  # the length under which its coordinates are noise

    def support(self, direction: Vec3) -> tuple[Vec3, Vec3]:
        """Its furthest point, and the point of a that gives it."""
        on_a = self.a.support(direction)
        return on_a - self.b.support(-direction), on_a
