"""How far convex solids are from each other, and how far they stand out of a site."""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Geom
from lavender_taichi.kernels.collision.narrowphase.gjk import Start, find_separation
from lavender_taichi.kernels.collision.narrowphase.support import Convex, Difference
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.kinematics import body_pose
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    Vector,
    as_value,
    break_if,
    each_lane,
    epsilon,
    loop,
    maximum,
    minimum,
    select,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Pose, Vec3, norm
from lavender_taichi.kernels.sensors.probes import Probe, probes, reading
from lavender_taichi.model.sensors import Measure

_MOST_CLIMBS = 24


@dataclass(frozen=True)
class Solid(Geom):
    hull: Value
    reach: Value  # the radius of a sphere round it

    @staticmethod
    def at(m: ModelView, d: Data, row: Value) -> "Solid":
        solid = m.solid
        pose = body_pose(d, solid.body[row]) @ Pose(solid.pos[row], solid.quat[row])
        size, reach, geom = var(solid.size[row]), var(solid.reach[row]), solid.geom[row]
        with when(geom >= 0):
            size.set(d.geom_size[geom])
            reach.set(d.geom_radius[geom])
        frame = Frame.of(pose.pos, pose.quat.matrix())
        return Solid(geom, solid.type[row], frame, size.get(), solid.hull[row], reach.get())

    def convex(self, m: ModelView, seen_from: "Solid | None" = None) -> Convex:
        frame = self.frame.seen_from(seen_from.frame) if seen_from else None
        return Convex.of(m, self, frame, True, self.hull)


def open_window(m: ModelView, d: Data) -> None:
    d.probe_window[0], d.probe_window[1] = 0, m.probe.length + 1


def move_window(m: ModelView, d: Data) -> None:
    """On to the next probe, on a device whose launches have too few loop turns for all."""
    is_open = d.probe_window[1] > m.probe.length
    row = select(is_open, m.probe_start.first[int(Measure.GAP)], d.probe_window[1])
    d.probe_window[0], d.probe_window[1] = row, row + 1


def _in_window(m: ModelView, d: Data, *measures: Measure) -> Iterator[Probe]:
    for probe in probes(m, d, *measures):
        with when((probe.row >= d.probe_window[0]) & (probe.row < d.probe_window[1])):
            yield probe


@reading(Measure.GAP, Measure.GAP_NORMAL, Measure.GAP_ENDS)
def measure_gaps(m: ModelView, d: Data) -> None:
    """Of the nearest pair, if it is nearer than the cutoff. A plane is the first of its pair."""
    for probe in _in_window(m, d, Measure.GAP, Measure.GAP_NORMAL, Measure.GAP_ENDS):
        with each_lane(d.in_use[0] != 0):
            least, start, way = var(probe.numbers[0]), var(Vec3.zero()), var(Vec3.zero())
            for a, b, is_swapped in _pairs(probe):
                is_near = norm(b.frame.pos - a.frame.pos) - a.reach - b.reach < least
                with when(is_near | a.is_a(GeomType.PLANE)):
                    gap, on_a, axis = _separate(m, d, a, b, least.get())
                    with when(gap < least):
                        least.set(gap)
                        start.set(a.frame.apply(select(is_swapped, on_a + axis * gap, on_a)))
                        way.set(a.frame.rotation @ select(is_swapped, -axis, axis))
            with when(probe.measures(Measure.GAP)):
                probe.give(least)
            with when(probe.measures(Measure.GAP_NORMAL)):
                probe.give(way.get() * sign(least))
            with when(probe.measures(Measure.GAP_ENDS)):
                probe.give(Vector(*start, *(start.get() + way.get() * least)))


@reading(Measure.PROTRUSION)
def measure_protrusions(m: ModelView, d: Data) -> None:
    """The distance to the first solid is convex, so it is greatest at a corner of the second.

    On a curve it is climbed to, from the corners of the box round it.
    """
    for probe in _in_window(m, d, Measure.PROTRUSION):
        with each_lane(d.in_use[0] != 0):
            most = var(-HUGE)
            for zone, solid, _ in _pairs(probe):
                shape, hull = solid.convex(m, zone), maximum(solid.hull, 0)
                for vertex in span(m.hull.vertex_start[hull], m.hull.vertex_count[hull]):
                    most.set(maximum(most, _climb(m, d, zone, shape, vertex) + shape.radius))
            probe.give(select(most > -HUGE, most, 0.0))


def _pairs(probe: Probe) -> Iterator[tuple[Solid, Solid, Value]]:
    m, d, runs = probe.m, probe.d, probe.m.solid_pair
    for pair in span(probe.subject, runs.count[probe.subject]):
        a, b = runs.first[pair], runs.second[pair]
        with when((d.body_absent[m.solid.body[a]] | d.body_absent[m.solid.body[b]]) == 0):
            yield Solid.at(m, d, a), Solid.at(m, d, b), runs.swapped[pair] != 0


def _separate(m: ModelView, d: Data, a: Solid, b: Solid, within: Value) -> tuple[Value, Vec3, Vec3]:
    """The signed distance; and in a's frame, its nearest point and the axis from there to b."""
    first, second = a.convex(m), b.convex(m, a)
    gap, on_a, axis = var(0.0), var(Vec3.zero()), var(Vec3.axis(2))
    with when(a.is_a(GeomType.PLANE)):
        x, y, z = second.support(-Vec3.axis(2))
        gap.set(z - second.radius)
        on_a.set(Vec3(x, y, 0))
    with when(~a.is_a(GeomType.PLANE)):
        extent = maximum(a.reach + b.reach, norm(second.frame.pos))
        shapes = Difference(first, second, extent * epsilon(), minimum(a.reach, b.reach))
        radii = first.radius + second.radius
        found = find_separation(d, shapes, _afresh(second.frame.pos), maximum(within + radii, 0.0))
        gap.set(found.gap - radii)
        axis.set(found.axis)
        on_a.set(found.on_a + found.axis * first.radius)
    return gap.get(), on_a.get(), axis.get()


def _climb(m: ModelView, d: Data, zone: Solid, shape: Convex, vertex: Value) -> Value:
    """The greatest signed distance to the zone, of the points of a core that lie uphill."""
    point = var(shape.surface(vertex, shape.frame.rotation @ m.vertex.pos[vertex]))
    most, nothing = var(-HUGE), as_value(0.0)
    for _ in loop(select(shape.is_curved, _MOST_CLIMBS, 1)):
        frame = Frame.of(point.get(), Frame.identity().rotation)
        sphere, no_hull = as_value(int(GeomType.SPHERE)), as_value(-1)
        dot = Convex(m, frame, sphere, no_hull, Vec3.zero(), nothing, var(0), curved=False)
        rounding = (zone.reach + norm(frame.pos)) * epsilon()
        shapes = Difference(zone.convex(m), dot, rounding, zone.reach)
        found = find_separation(d, shapes, _afresh(frame.pos), as_value(HUGE))
        gain = found.gap - shapes.a.radius - most
        most.set(maximum(most, found.gap - shapes.a.radius))
        break_if(gain <= rounding)
        point.set(shape.support(found.axis.get()))
    return most.get()


def _afresh(offset: Vec3) -> Start:
    return Start(offset.unit(), as_value(False), as_value(0.0))
