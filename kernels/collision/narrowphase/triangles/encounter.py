"""The triangles of a mesh that a shape may touch, and the side of them that it belongs on."""

from collections.abc import Iterator
from dataclasses import replace

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Candidate, Geom, candidates
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds
from lavender_taichi.kernels.collision.narrowphase.terrain.points import DistinctPoints
from lavender_taichi.kernels.collision.narrowphase.triangles.facet import Facet
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import WITH_TRIANGLES
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    break_if,
    each_lane,
    largest_lane,
    loop,
    maximum,
    repeat,
    select,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3, norm
from lavender_taichi.kernels.rays.meshes import corners_of
from lavender_taichi.model.scenery import LEAF_TRIANGLES, OCTANTS

FACET_SLOTS = 32  # so many are listed at a time
_LIFT = 0.25  # of its half thickness: how far before the surface the eye of a sunken shape is
_DEEPEST = 2.0  # half thicknesses: far from where it is crossed, a face's plane says little
_SLIVER = 1e-6  # the sine of an angle under which a triangle has no normal


def encounters(m: ModelView, d: Data, rounds: bool) -> Iterator["Encounter"]:
    """With spheres and capsules, or with all other shapes."""
    for pair in candidates(m, d, *WITH_TRIANGLES, triangles=True):
        is_round = pair.a.type <= int(GeomType.CAPSULE)
        with when(is_round if rounds else ~is_round):
            yield Encounter(m, d, pair)


class Encounter:
    """Points are in the mesh's axes, and about the shape's origin, where float32 is precise.

    The eye is the shape's centre. But a centre that has gone through a triangle has `sunk`, and
    leaves its eye just before that triangle, from one substep to the next, until it is back.
    """

    def __init__(self, m: ModelView, d: Data, pair: Candidate) -> None:
        self._m, self._d, self._pair = m, d, pair
        self._mesh_leads = m.geom.root[pair.a.index] >= 0
        mesh, shape = (
            Geom.of(m, d, select(self._mesh_leads, one.index, other.index))
            for one, other in ((pair.a, pair.b), (pair.b, pair.a))
        )
        self.candidate = replace(pair, a=mesh, b=shape)
        relative = shape.frame.seen_from(mesh.frame)
        self._origin, self.rotation = relative.pos, relative.rotation
        self._frame = Frame.of(shape.frame.pos, mesh.frame.rotation)  # in the world
        self._points = DistinctPoints(d, self.candidate, self._frame)
        self.thickness = -(-d.geom_box[shape.index]).largest()
        self.eye, self.sunk = var(Vec3.zero()), var(False)
        self._suspect = var(False)

    def facets(self, bounds: Bounds, centre: Vec3) -> Iterator[Facet]:
        """Those near the bounds, and all of them again where it turns out to have sunk."""
        m, d, geom = self._m, self._d, self.candidate.b.index
        last, self.eye = self._last_eye(centre), var(centre)
        bounds = replace(bounds, radius=maximum(bounds.radius, norm(last - centre)))
        nearest, lifted, wanted = var(HUGE), var(centre), var(self._pair.near)
        for attempt in loop(2):
            for row, listed in self._rows_near(bounds, wanted.get()):
                facet = Facet(m, d, row, listed, self._origin, self.eye.get())
                opposed = listed & (attempt == 0) & (facet.height(last) < 0.0)
                with when(any_lane(opposed)):
                    place = facet.crossing(last, centre)
                    sooner = opposed & facet.covers(place) & (norm(place - last) < nearest)
                    nearest.set(select(sooner, norm(place - last), nearest))
                    before = place - facet.normal * (_LIFT * self.thickness)
                    lifted.set(select(sooner, before, lifted))
                yield facet
                self._points.thin()
            wanted.set(self._suspect | (nearest < HUGE))
            break_if((attempt == 1) | ~any_lane(wanted))
            self.sunk.set(wanted)
            self.eye.set(lifted)
            with when(wanted):
                self._points.clear()
                d.next_eye[geom] = self._frame.apply(lifted.get())
        self._points.keep(m, self._pair, select(self._mesh_leads, 1.0, -1.0))

    def suspect(self, wanted: Value) -> None:
        """Count it as sunk, though its centre is not."""
        self._suspect.set(self._suspect | wanted)

    def add(self, touches: Value, on_shape: Vec3, normal: Vec3, distance: Value) -> None:
        touches = touches & (distance < self._pair.margin)
        with when(any_lane(touches)):
            distance = maximum(distance, -_DEEPEST * self.thickness)
            self._points.add(touches, on_shape, normal, distance)

    def _last_eye(self, centre: Vec3) -> Vec3:
        """That of the last substep, however often this one is evaluated; or else the centre."""
        d, geom, now = self._d, self.candidate.b.index, self._d.ticks[0]
        with when(self._pair.near & (d.eye_tick[geom] != now + 1)):
            here, follows = self._frame.apply(centre), (d.eye_tick[geom] == now) & (now > 0)
            d.last_eye[geom] = select(follows, d.next_eye[geom], here)
            d.next_eye[geom], d.eye_tick[geom] = here, now + 1
        return self._frame.to_local(d.last_eye[geom])

    def _rows_near(self, bounds: Bounds, wanted: Value) -> Iterator[tuple[Value, Value]]:
        """Each lane walks the hierarchy alone. Then all go through their lists together."""
        m, d = self._m, self._d
        reach = Vec3(*(bounds.reach(Vec3.axis(k)) for k in range(3)))
        cursor = var(select(wanted, m.geom.root[self.candidate.a.index], -1))
        with repeat():
            break_if(~any_lane(cursor >= 0))
            count = var(0)
            with each_lane(cursor >= 0):
                origin, own, box = self._origin.get(), bounds.get(), reach.get()
                onward, listed = var(cursor), var(0)
                with repeat():
                    node = onward.get()
                    break_if((node < 0) | (listed > FACET_SLOTS - LEAF_TRIANGLES))
                    onward.set(m.bvh_exit.node[node * OCTANTS])
                    low, high = m.bvh_node.low[node] - origin, m.bvh_node.high[node] - origin
                    with when(low.map(maximum, -high).map(Value.__sub__, box).largest() <= 0.0):
                        first, size = m.bvh_node.first[node], m.bvh_node.triangle_count[node]
                        with when(size == 0):
                            onward.set(first)
                        with when(size > 0), when(~_clears_box(own, low, high)):
                            for row in span(first, size):
                                a, b, c = (corner - origin for corner in corners_of(m, row))
                                d.facet_row[listed] = row
                                listed.set(listed + select(_may_touch(own, a, b, c), 1, 0))
                cursor.set(onward)
                count.set(listed)
            for slot in loop(largest_lane(count)):
                yield d.facet_row[slot], slot < count


def _clears_box(bounds: Bounds, low: Vec3, high: Vec3) -> Value:
    middle, half = (high + low) * 0.5, (high - low) * 0.5
    gap = bounds.gap_from(middle).map(lambda g, h: sign(g) * maximum(abs(g) - h, 0.0), half)
    return middle.dot(gap) + half.dot(abs(gap)) + bounds.reach(gap) < 0.0


def _may_touch(bounds: Bounds, a: Vec3, b: Vec3, c: Vec3) -> Value:
    u, v = b - a, c - a
    area = u.cross(v)
    has_area = area.dot(area) > _SLIVER**2 * u.dot(u) * v.dot(v)
    return has_area & (abs(a.dot(area)) <= bounds.reach(area)) & ~bounds.is_apart([a, b, c])
