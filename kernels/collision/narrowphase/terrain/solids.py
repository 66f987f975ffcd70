"""A heightfield against a box, a mesh, a cylinder or an ellipsoid.

Seen from above, the two overlap most at a corner of the shape, at a vertex of the grid, or where
two edges cross. Each such place is a contact.
"""

from lavender_taichi.kernels.collision.broadphase import Candidate, candidates
from lavender_taichi.kernels.collision.narrowphase.terrain.fan import Fan
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds, Terrain
from lavender_taichi.kernels.collision.narrowphase.terrain.points import DistinctPoints
from lavender_taichi.kernels.collision.narrowphase.terrain.shape import Shape
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    loop,
    maximum,
    minimum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

CREASE = 0.005  # of the shape's radius: a cell this near may hold one of its corners


def collide_heightfields(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.HEIGHTFIELD):
        terrain = Terrain(m, d, candidate)
        solid = _Solid(m, d, candidate, terrain)
        solid.touch_side()
        for cell in terrain.cells_near(solid.bounds):
            fan = Fan(d, terrain, cell, solid.bounds.radius)
            solid.touch_vertex(fan)
            for k in loop(1, 4):
                solid.cross_edge(fan, k)
            for u, v in fan.faces():
                solid.touch_face(fan, u, v)
            solid.points.thin()
        solid.points.keep(m)


class _Solid:
    def __init__(self, m: ModelView, d: Data, candidate: Candidate, terrain: Terrain) -> None:
        geom, self._terrain, self._candidate = candidate.b.index, terrain, candidate
        reach = candidate.margin + CREASE * d.geom_radius[geom]
        self.bounds = Bounds(terrain.rotation.columns, d.geom_box[geom].parts, reach)
        self.points = DistinctPoints(d, candidate, terrain.frame)
        self._shape = Shape(m, d, candidate, terrain.rotation)
        self._lowest = var(-HUGE)  # the distance at which it is sooner out through a side

    def touch_face(self, fan: Fan, u: Vec3, v: Vec3) -> None:
        normal, margin, hub = u.cross(v).unit(), self._candidate.margin, fan.hub
        corners = hub, hub + u, hub + v
        clear = self.bounds.is_over(corners) | self.bounds.clears([hub], normal)
        near = fan.wanted & fan.is_on_top(2) & ~clear
        with when(any_lane(near)):
            inwards = [Vec3(-edge.y, edge.x, 0).unit() for edge in (u, v - u, -v)]
            for point, height, under in self._shape.points_under(hub, normal, near):
                a, b, c = (
                    (point - corner).dot(way) for corner, way in zip(corners, inwards, strict=True)
                )
                # A corner in a crease needs both faces, although it is over one of them alone.
                inside, distance = minimum(minimum(a, b), c), var(height)
                touches = under & (inside > height - margin - self._shape.rounding)
                beside = touches & (inside < -self._shape.rounding)
                with when(beside):  # but past a ridge or a rim, the ground is lower
                    real = maximum(height, self._terrain.clearance(point, beside) * normal.z)
                    outside = norm(self._terrain.onto_field(point) - point) > 0.0
                    distance.set(select(outside, HUGE, real))
                self._add(touches, point, normal, distance.get())

    def cross_edge(self, fan: Fan, k: Value) -> None:
        edge = fan.spokes[k]
        near = fan.wanted & fan.is_on_top(k) & fan.is_ridge(k)
        near = near & ~self.bounds.is_over([fan.hub, fan.hub + edge])
        with when(any_lane(near)):
            line, level = edge.unit(), Vec3(edge.x, edge.y, 0)
            up = Vec3.axis(2).across(line).unit()
            faces = line.cross(fan.spokes[k + 1]).unit(), fan.spokes[k - 1].cross(line).unit()
            extent = -fan.seam * level.dot(level), (1.0 + fan.seam) * level.dot(level)
            for touches, point, normal in self._shape.points_on_ridge(
                fan.hub, line, level, extent, faces, up, near
            ):
                self._add(touches, fan.hub + point, normal, point.dot(normal))

    def touch_vertex(self, fan: Fan) -> None:
        near = fan.wanted & fan.is_peak() & ~self.bounds.is_over([fan.hub])
        with when(any_lane(near)):
            found, near = self._shape.over_point(fan.hub, near)
            normal, height = found.normal.get(), found.height.get()
            touches = near & fan.is_summit(normal, self._shape.leaning)
            self._add(touches, fan.hub + normal * height, normal, height)

    def touch_side(self) -> None:
        """The two sides of the field that are nearest, and the upright edge between them."""
        terrain, margin = self._terrain, self._candidate.margin
        corner, x, y = terrain.nearest_corner()
        x_near, y_near = (corner.dot(way) < self.bounds.reach(way) for way in (x, y))
        over_base = self.bounds.reach(Vec3.axis(2)) > terrain.bottom
        near = self._candidate.near & (x_near | y_near) & over_base
        with when(any_lane(near)):
            found, _, at_edge = self._shape.over_line(
                corner, x.cross(y), (x, y), x + y, margin, near
            )
            normal, depth = found.normal.get(), minimum(found.height, 0.0) - self._shape.rounding
            for point, height, under in self._shape.points_under(corner, normal, near):
                inner = select(at_edge, Vec3(corner.x, corner.y, point.z), point)
                touches = under & (terrain.clearance(inner, under) < depth)
                on_side = terrain.onto_field(select(at_edge, inner, point - normal * height))
                self._add(touches, on_side + normal * height, normal, height)
                self._lowest.set(select(touches, depth, self._lowest))

    def _add(self, touches: Value, on_b: Vec3, normal: Vec3, distance: Value) -> None:
        touches = touches & (distance < self._candidate.margin) & (distance >= self._lowest)
        with when(any_lane(touches)):
            self.points.add(touches, on_b, normal, distance)
