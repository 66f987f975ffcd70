"""A shape that is near a mesh's triangles, and the side of them that it belongs on."""

from collections.abc import Iterator
from dataclasses import replace

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Candidate, Geom, candidates
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds
from lavender_taichi.kernels.collision.narrowphase.terrain.points import DistinctPoints
from lavender_taichi.kernels.collision.narrowphase.triangles.facet import Facet
from lavender_taichi.kernels.collision.narrowphase.triangles.gaps import Query
from lavender_taichi.kernels.collision.narrowphase.triangles.nearby import (
    LIFT,
    follow_shape,
    query_of,
    rows_near,
)
from lavender_taichi.kernels.collision.narrowphase.triangles.shares import (
    AFTER_ALL,
    BEFORE_ALL,
    Whole,
)
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import WITH_TRIANGLES
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    break_if,
    loop,
    maximum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3, norm

_DEEPEST = 2.0  # half thicknesses: far from where it is crossed, a face's plane says little


def encounters(m: ModelView, d: Data, rounds: bool, share: Whole) -> Iterator["Encounter"]:
    """With spheres and capsules, or with all other shapes."""
    for pair in candidates(m, d, *WITH_TRIANGLES, triangles=True):
        is_round = pair.a.type <= int(GeomType.CAPSULE)
        with when((is_round if rounds else ~is_round) & share.is_open(pair.slot)):
            yield Encounter(m, d, pair, share)


class Encounter:
    """Points are in the mesh's axes, and about the shape's origin, where float32 is precise.

    The eye is the shape's centre. But a centre that has gone through a triangle has `sunk`, and
    leaves its eye just before that triangle, from one substep to the next, until it is back.
    """

    def __init__(self, m: ModelView, d: Data, pair: Candidate, share: Whole) -> None:
        self._m, self._d, self._pair, self._share = m, d, pair, share
        self._mesh_leads = m.geom.root[pair.a.index] >= 0
        mesh, shape = (
            Geom.of(m, d, select(self._mesh_leads, one.index, other.index))
            for one, other in ((pair.a, pair.b), (pair.b, pair.a))
        )
        self.candidate = replace(pair, a=mesh, b=shape)
        relative = shape.frame.seen_from(mesh.frame)
        self._origin, self.rotation = relative.pos, relative.rotation
        self._points = DistinctPoints(
            d, self.candidate, Frame.identity(), share.points_so_far(pair.slot)
        )
        self.thickness = -(-d.geom_box[shape.index]).largest()
        self.eye, self.sunk = var(Vec3.zero()), var(False)
        self._suspect = var(False)

    def facets(self, bounds: Bounds, centre: Vec3) -> Iterator[Facet]:
        """Those near the bounds, and all of them again where it turns out to have sunk."""
        m, d, geom = self._m, self._d, self.candidate.b.index
        share, slot = self._share, self._pair.slot
        last, query = self._follow(self.candidate, bounds, centre)
        nearest, lifted, wanted = var(HUGE), var(centre), var(self._pair.near)
        for attempt in loop(2):
            pair = replace(self.candidate, near=wanted.get())
            for row, listed in rows_near(m, d, pair, query):
                facet = Facet(m, d, row, listed, self._origin, self.eye.get())
                opposed = listed & (attempt == 0) & (facet.height(last) < 0.0)
                with when(any_lane(opposed)):
                    place = facet.crossing(last, centre)
                    sooner = opposed & facet.covers(place) & (norm(place - last) < nearest)
                    nearest.set(select(sooner, norm(place - last), nearest))
                    before = place - facet.normal * (LIFT * self.thickness)
                    lifted.set(select(sooner, before, lifted))
                facet.wanted = listed & share.claim(slot, attempt, row)
                yield facet
                self._points.thin()
            wanted.set(self._suspect | (nearest < HUGE))
            break_if((attempt == 1) | ~any_lane(wanted))
            self.sunk.set(wanted)
            self.eye.set(lifted)
            with when(wanted):
                with when(share.claim(slot, 1, BEFORE_ALL)):
                    self._points.clear()
                d.next_eye[geom] = self._frame.apply(lifted.get())
        share.leave_points(self._points.count)
        with when(share.claim(slot, 1, AFTER_ALL)):
            self._keep_points()

    def facets_with_peaks(self, bounds: Bounds, centre: Vec3, wanted: Value) -> Iterator[Facet]:
        """After `facets`, where it has not sunk."""
        m, d, pair = self._m, self._d, replace(self.candidate, near=wanted)
        _, query = self._follow(pair, bounds, centre)
        for row, listed in rows_near(m, d, pair, query, peaks=True):
            yield Facet(m, d, row, listed, self._origin, centre)
            self._points.thin()
        self._keep_points()

    def suspect(self, wanted: Value) -> None:
        """Count it as sunk, though its centre is not."""
        self._suspect.set(self._suspect | wanted)

    def add(self, touches: Value, on_shape: Vec3, normal: Vec3, distance: Value) -> None:
        touches = touches & (distance < self._pair.margin)
        with when(any_lane(touches)):
            distance = maximum(distance, -_DEEPEST * self.thickness)
            frame = self._frame
            self._points.add(touches, frame.apply(on_shape), frame.rotation @ normal, distance)

    @property
    def _frame(self) -> Frame:
        """In the world. It is read each time, so that a GPU need not hold it in registers."""
        mesh, shape = (self._d.geom_frame[g.index] for g in (self.candidate.a, self.candidate.b))
        return Frame.of(shape.pos, mesh.rotation)

    def _keep_points(self) -> None:
        pair = replace(self._pair, b=Geom.of(self._m, self._d, self._pair.b.index))  # as `_frame`
        self._points.keep(self._m, pair, select(self._mesh_leads, 1.0, -1.0))

    def _follow(self, pair: Candidate, bounds: Bounds, centre: Vec3) -> tuple[Vec3, Query]:
        """The last eye, and a query that holds it."""
        last, self.eye = self._last_eye(centre), var(centre)
        travel = norm(last - centre)
        bounds = replace(bounds, radius=maximum(bounds.radius, travel))
        query = query_of(self._origin, bounds, travel, self.thickness)
        follow_shape(self._m, self._d, pair, query, travel, self.thickness)
        return last, query

    def _last_eye(self, centre: Vec3) -> Vec3:
        """That of the last substep, however often this one is evaluated; or else the centre."""
        d, geom, now, frame = self._d, self.candidate.b.index, self._d.ticks[0], self._frame
        with when(self._pair.near & (d.eye_tick[geom] != now + 1)):
            here, follows = frame.apply(centre), (d.eye_tick[geom] == now) & (now > 0)
            d.last_eye[geom] = select(follows, d.next_eye[geom], here)
            d.next_eye[geom], d.eye_tick[geom] = here, now + 1
        return frame.to_local(d.last_eye[geom])
