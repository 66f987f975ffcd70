"""A heightfield against a sphere or a capsule, in closed form and for all lanes at once.

A vertex of the grid owns the three edges and the two faces that lead from it into its cell. An
edge or a vertex touches only along a normal from which the surface falls away, so nothing catches
on a hidden one. An axis that is under the ground is pushed out by what lies straight above it.
"""

from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Candidate, candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import stage
from lavender_taichi.kernels.collision.narrowphase.distinct import INCOMING, DistinctPoints
from lavender_taichi.kernels.collision.narrowphase.terrain import Bounds, Terrain
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    TINY,
    Number,
    Value,
    any_lane,
    clamp,
    each_lane,
    loop,
    maximum,
    minimum,
    select,
    sign,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

_RING = (0, -1), (1, 0), (1, 1), (0, 1), (-1, 0), (-1, -1)  # a vertex's neighbours, anticlockwise
_LEAST_BEND = 1e-4  # radians: the surface is flat across an edge that bends less
_LEANING = 0.03  # radians by which a capsule may tilt, and still lie on both sides of a face
_SEAM = 2e-4  # radians by which the regions of faces and edges overlap, so that none has a gap
_PARALLEL = 1e-6  # the squared sine under which an axis lies along an edge


def collide_heightfields_with_rounds(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.HEIGHTFIELD_ROUND):
        terrain, (radius, half, _) = Terrain(m, d, candidate), candidate.b.size
        bounds = Bounds([terrain.rotation.columns[2]], [half], radius + candidate.margin)
        points, is_capsule = DistinctPoints(d, candidate), candidate.b.is_a(GeomType.CAPSULE)
        for column, row, wanted in terrain.cells_near(bounds, sides=True):
            terrain.gather(column, row, [*_RING, (0, 0)], wanted)
            hub = terrain.vertex(column, row, d.terrain_height[len(_RING)])
            for k, (u, v) in enumerate(_RING):
                neighbour = terrain.vertex(column + float(u), row + float(v), d.terrain_height[k])
                d.terrain_spoke[k] = neighbour - hub
            fan = _Fan(d, candidate, terrain, points, wanted, -hub, bounds)
            fan.touch_vertex()
            for end in loop(select(is_capsule, 2, 1)):
                way = select(end == 0, 1.0, -1.0)
                for k in loop(1, 3):
                    fan.touch_face(k, way)
                for k in loop(1, 4):
                    fan.touch_edge(k, way)
            for k in loop(1, select(is_capsule, 4, 1)):
                fan.cross_edge(k)
        points.keep(m)


@dataclass(frozen=True)
class _Fan:
    """The spokes from a vertex to its neighbours, and the shape's centre as seen from there."""

    d: Data
    candidate: Candidate
    terrain: Terrain
    points: DistinctPoints
    wanted: Value
    centre: Vec3
    bounds: Bounds

    def touch_face(self, k: Value, way: Value) -> None:
        """An end against the face between spoke `k` and the next."""
        u, v, along = self.d.terrain_spoke[k], self.d.terrain_spoke[k + 1], self._half * way
        up, end = u.cross(v), self._at(along)
        normal = up / norm(up)
        height = end.dot(normal)
        foot = end - normal * maximum(height, 0.0)
        s, t = foot.cross(v).z, u.cross(foot).z
        over = minimum(minimum(s, t), up.z - s - t) > -self._seam * up.z
        self._offer(over & (height < self.bounds.radius), along, normal, height)

    def touch_edge(self, k: Value, way: Value) -> None:
        """An end against spoke `k`."""
        edge, along = self.d.terrain_spoke[k], self._half * way
        end = self._at(along)
        s = end.dot(edge) / edge.dot(edge)
        gap = end - edge * s
        near = self.wanted & self._within(s) & self._reaches(gap)
        with when(any_lane(near)):
            normal = gap.unit()
            outwards = normal.dot(self._axis) * along <= _LEANING * self._half
            convex = self._falls_away(normal, k - 1, k + 1, 0.0) & (normal.z > 0.0)
            self._offer(near & outwards & convex, along, normal, norm(gap))

    def cross_edge(self, k: Value) -> None:
        """The axis against spoke `k`, where it passes over or under it."""
        spokes, axis, centre = self.d.terrain_spoke, self._axis, self.centre
        edge = spokes[k]
        across = edge.cross(axis)
        normal = across.unit() * -sign(across.dot(spokes[k - 1] + spokes[k + 1]))
        height = centre.dot(normal)
        view = select(height > 0.0, normal, Vec3.axis(2))
        scale = sign(across.dot(view)) / maximum(abs(across.dot(view)), TINY)
        s, along = (centre.cross(line).dot(view) * scale for line in (axis, edge))
        near = self.wanted & self._within(s) & (abs(along) <= self._half)
        near = near & (height < self.bounds.radius)
        with when(any_lane(near)):
            skew = across.dot(across) > _PARALLEL * edge.dot(edge)
            convex = self._falls_away(normal, k - 1, k + 1, _LEANING) & (normal.z > -_LEANING)
            self._offer(near & skew & convex, along, normal, height)

    def touch_vertex(self) -> None:
        along = clamp(-self.centre.dot(self._axis), -self._half, self._half)
        gap = self._at(along)
        near = self.wanted & self._reaches(gap)
        with when(any_lane(near)):
            normal, leaning = gap.unit(), select(abs(along) < self._half, _LEANING, 0.0)
            for k in range(3):
                near = near & self._falls_away(normal, k, k + 3, leaning)
            self._offer(near & (normal.z > -_LEANING), along, normal, norm(gap))

    @property
    def _axis(self) -> Vec3:
        return self.bounds.axes[0]

    @property
    def _half(self) -> Value:
        return self.bounds.halves[0]

    @property
    def _seam(self) -> Value:
        """As a share of a cell."""
        return _SEAM * (1.0 + self.bounds.radius / minimum(*self.terrain.pitch))

    def _at(self, along: Value) -> Vec3:
        return self.centre + self._axis * along

    def _within(self, share: Value) -> Value:
        return abs(share - 0.5) < 0.5 + self._seam

    def _reaches(self, gap: Vec3) -> Value:
        return gap.dot(gap) < self.bounds.radius * self.bounds.radius

    def _falls_away(self, normal: Vec3, first: Number, second: Number, leaning: Number) -> Value:
        """Whether two spokes on opposite sides lead under the plane of a normal, and bend."""
        a, b = (self.d.terrain_spoke[k].dot(normal) for k in (first, second))
        pitch = minimum(*self.terrain.pitch)
        return (maximum(a, b) <= leaning * pitch) & (a + b < -_LEAST_BEND * pitch)

    def _offer(self, touches: Value, along: Value, normal: Vec3, height: Value) -> None:
        """The point so far `along` the axis is at a height over the surface."""
        with each_lane(self.wanted & touches):
            frame, radius = self.terrain.frame, self.candidate.b.size.x
            on_b = frame.apply(self._axis * along - normal * radius)
            stage(self.d, INCOMING, on_b, frame.rotation @ normal, height - radius)
            self.points.add(INCOMING)
