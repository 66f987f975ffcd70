"""A heightfield against a sphere or a capsule, in closed form."""

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Candidate, candidates
from lavender_taichi.kernels.collision.narrowphase.terrain.fan import LEANING, Fan
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds, Terrain
from lavender_taichi.kernels.collision.narrowphase.terrain.points import DistinctPoints
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    any_lane,
    clamp,
    loop,
    maximum,
    minimum,
    select,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

PARALLEL = 1e-6  # the squared sine under which an axis lies along an edge


def collide_heightfields_with_rounds(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.HEIGHTFIELD_ROUND):
        terrain, is_capsule = Terrain(m, d, candidate), candidate.b.is_a(GeomType.CAPSULE)
        shape = _Round(d, candidate, terrain)
        for cell in terrain.cells_near(Bounds([shape.axis], [shape.half], shape.reach)):
            fan = Fan(d, terrain, cell, shape.reach)
            shape.touch_vertex(fan)
            for end in loop(select(is_capsule, 2, 1)):
                along = shape.half * select(end == 0, 1.0, -1.0)
                for u, v in fan.faces():
                    shape.touch_face(fan, u, v, along)
                for k in loop(1, 4):
                    shape.touch_edge(fan, k, along)
            for k in loop(1, select(is_capsule, 4, 1)):
                shape.cross_edge(fan, k)
            shape.points.thin()
        shape.points.keep(m)


class _Round:
    """A place on its axis is so far `along` it from the centre."""

    def __init__(self, d: Data, candidate: Candidate, terrain: Terrain) -> None:
        self.points = DistinctPoints(d, candidate, terrain.frame)
        self.axis, (self.radius, self.half, _) = terrain.rotation.columns[2], candidate.b.size
        self.reach, self._terrain = self.radius + candidate.margin, terrain

    def touch_face(self, fan: Fan, u: Vec3, v: Vec3, along: Value) -> None:
        """An end against the face between two spokes."""
        up, end = u.cross(v), self.axis * along - fan.hub
        normal = up / norm(up)
        height = end.dot(normal)
        foot = end - normal * maximum(height, 0.0)
        s, t = foot.cross(v).z, u.cross(foot).z
        over = minimum(minimum(s, t), up.z - s - t) > -fan.seam * up.z
        self._add(fan.wanted & over & (height < self.reach), along, normal, height)

    def touch_edge(self, fan: Fan, k: Value, along: Value) -> None:
        """An end against spoke `k`."""
        edge, end = fan.spokes[k], self.axis * along - fan.hub
        share = end.dot(edge) / edge.dot(edge)
        gap = end - edge * share
        near = fan.wanted & fan.is_on_edge(share) & (gap.dot(gap) < self.reach * self.reach)
        with when(any_lane(near)):
            normal = gap.unit()
            outwards = normal.dot(self.axis) * along <= LEANING * self.half
            convex = fan.falls_away(normal, k - 1, k + 1, 0.0) & (normal.z > 0.0)
            self._add(near & outwards & convex, along, normal, norm(gap))

    def cross_edge(self, fan: Fan, k: Value) -> None:
        """The axis against spoke `k`, where it passes over or under it."""
        edge, centre = fan.spokes[k], -fan.hub
        across = edge.cross(self.axis)
        normal = across.unit() * -sign(across.dot(fan.spokes[k - 1] + fan.spokes[k + 1]))
        height = centre.dot(normal)
        view = select(height > 0.0, normal, Vec3.axis(2))
        scale = sign(across.dot(view)) / maximum(abs(across.dot(view)), TINY)
        share, along = (centre.cross(line).dot(view) * scale for line in (self.axis, edge))
        crosses = fan.is_on_edge(share) & (abs(along) <= self.half)
        near = fan.wanted & crosses & (height < self.reach)
        with when(any_lane(near)):
            skew = across.dot(across) > PARALLEL * edge.dot(edge)
            convex = fan.falls_away(normal, k - 1, k + 1, LEANING) & (normal.z > -LEANING)
            self._add(near & skew & convex, along, normal, height)

    def touch_vertex(self, fan: Fan) -> None:
        along = clamp(fan.hub.dot(self.axis), -self.half, self.half)
        gap = self.axis * along - fan.hub
        near = fan.wanted & (gap.dot(gap) < self.reach * self.reach)
        with when(any_lane(near)):
            normal, leaning = gap.unit(), select(abs(along) < self.half, LEANING, 0.0)
            self._add(near & fan.is_summit(normal, leaning), along, normal, norm(gap))

    def _add(self, touches: Value, along: Value, normal: Vec3, height: Value) -> None:
        with when(any_lane(touches)):
            point, normal, height = self.axis * along, var(normal), var(height)
            with when(touches & (height < 0.0)):  # it may be sooner out through a side
                corner, *sides = self._terrain.nearest_corner()
                for side in sides:
                    sooner = corner.dot(side) + abs(self.axis.dot(side)) * self.half < -height
                    normal.set(select(sooner, side, normal))
                    height.set(select(sooner, (point - corner).dot(side), height))
            self.points.add(touches, point - normal * self.radius, normal, height - self.radius)
