"""Triangles against a sphere or a capsule, in closed form."""

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.narrowphase.terrain.fan import LEANING
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds
from lavender_taichi.kernels.collision.narrowphase.terrain.rounds import PARALLEL
from lavender_taichi.kernels.collision.narrowphase.triangles.encounter import Encounter, encounters
from lavender_taichi.kernels.collision.narrowphase.triangles.facet import Facet, Ridge
from lavender_taichi.kernels.collision.narrowphase.triangles.shares import Whole
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    any_lane,
    clamp,
    loop,
    maximum,
    select,
    sign,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm


def collide_triangles_with_rounds(m: ModelView, d: Data) -> None:
    for encounter in encounters(m, d, rounds=True, share=Whole()):
        shape, is_capsule = _Round(encounter), encounter.candidate.b.is_a(GeomType.CAPSULE)
        ends = select(is_capsule, 2, 1)
        for facet in encounter.facets(Bounds([shape.axis], [shape.half], shape.reach), Vec3.zero()):
            for end in loop(ends):
                shape.touch_face(facet, shape.half * select(end == 0, 1.0, -1.0))
            for ridge in facet.ridges(facet.wanted & ~encounter.sunk):
                for end in loop(ends):
                    shape.touch_edge(facet, ridge, shape.half * select(end == 0, 1.0, -1.0))
                with when(is_capsule):
                    shape.cross_edge(facet, ridge)
            for k, hub, wanted in facet.peaks(facet.wanted & ~encounter.sunk):
                shape.touch_vertex(facet, k, hub, wanted)


class _Round:
    """A place on its axis is so far `along` it from the centre."""

    def __init__(self, encounter: Encounter) -> None:
        self._encounter, self.axis = encounter, encounter.rotation.columns[2]
        self.radius, self.half, _ = encounter.candidate.b.size
        self.reach = self.radius + encounter.candidate.margin

    def touch_face(self, facet: Facet, along: Value) -> None:
        """An end that has come round the rim, and not through the face, touches its back."""
        encounter, end = self._encounter, self.axis * along
        height = facet.height(end)
        through = (height < 0.0) & facet.covers(facet.crossing(encounter.eye.get(), end))
        over = facet.covers(end) & ((height >= 0.0) | ~encounter.sunk)
        encounter.suspect(facet.wanted & through)
        side = select(through, 1.0, sign(height))
        self._add(facet.wanted & (through | over), along, facet.normal * side, height * side)

    def touch_edge(self, facet: Facet, ridge: Ridge, along: Value) -> None:
        edge, end = ridge.edge, self.axis * along - ridge.tail
        share = end.dot(edge) / edge.dot(edge)
        gap = end - edge * share
        near = ridge.wanted & self._is_on(facet, edge, share) & (norm(gap) < self.reach)
        with when(any_lane(near)):
            normal = gap.unit()
            outwards = normal.dot(self.axis) * along <= LEANING * self.half
            self._add(near & outwards & ridge.falls_away(normal, 0.0), along, normal, norm(gap))

    def cross_edge(self, facet: Facet, ridge: Ridge) -> None:
        edge, centre = ridge.edge, -ridge.tail
        across = edge.cross(self.axis)
        squared = maximum(across.dot(across), TINY)
        share, along = (centre.cross(line).dot(across) / squared for line in (self.axis, edge))
        crosses = self._is_on(facet, edge, share) & (abs(along) <= self.half)
        near = ridge.wanted & crosses & (squared > PARALLEL * edge.dot(edge))
        with when(any_lane(near)):
            normal = across.unit() * sign(centre.dot(across))
            self._add(near & ridge.falls_away(normal, LEANING), along, normal, centre.dot(normal))

    def touch_vertex(self, facet: Facet, k: Value, hub: Vec3, wanted: Value) -> None:
        along = clamp(hub.dot(self.axis), -self.half, self.half)
        gap = self.axis * along - hub
        near = wanted & (gap.dot(gap) < self.reach * self.reach)
        with when(any_lane(near)):
            normal, leaning = gap.unit(), select(abs(along) < self.half, LEANING, 0.0)
            self._add(facet.is_summit(k, normal, leaning, near), along, normal, norm(gap))

    def _is_on(self, facet: Facet, edge: Vec3, share: Value) -> Value:
        return (abs(share - 0.5) - 0.5) * norm(edge) <= facet.overlap(self.reach)

    def _add(self, touches: Value, along: Value, normal: Vec3, height: Value) -> None:
        point = self.axis * along - normal * self.radius
        self._encounter.add(touches, point, normal, height - self.radius)
