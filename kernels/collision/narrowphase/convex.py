"""A mesh, a cylinder or an ellipsoid against any other convex shape.

Most such pairs are near for a long time without touching. So each keeps the last axis that
separated it, and a lane-wide test of that axis spares nearly all runs of GJK. It also keeps
the triangle on which GJK ended, from which the next run most often ends in one step.
"""

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Candidate, Geom, candidates
from lavender_taichi.kernels.collision.narrowphase.carrying import carried
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.collision.narrowphase.features import find_feature
from lavender_taichi.kernels.collision.narrowphase.gjk import Start, find_separation
from lavender_taichi.kernels.collision.narrowphase.manifold import (
    face_normal,
    patch_points,
    patch_suffices,
)
from lavender_taichi.kernels.collision.narrowphase.simplex import put_corner
from lavender_taichi.kernels.collision.narrowphase.support import Convex, Difference
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    as_value,
    differentiating,
    each_lane,
    epsilon,
    loop,
    minimum,
    select,
    total,
    var,
    when,
)

_TRUSTED_DEPTH = 0.25  # of the two shapes' least half extents together


def collide_convex(m: ModelView, d: Data, family: Family, full: bool) -> None:
    """Where pairs outnumber the slots, each has a choice of two."""
    slots, counts = m.settings.axis_slots, m.family.count
    ways = select(counts[int(Family.CONVEX)] + counts[int(Family.CURVED)] > slots, 2, 1)
    for candidate in candidates(m, d, family):
        place = candidate.pair - m.family.start[int(Family.CONVEX)]
        first, second = (n & (slots - 1) for n in (place, place + 37 * (place >> 8) + 101))
        slot, age, gap = var(-1), var(-1), var(-HUGE)
        for way in loop(ways):
            home = select(way == 0, first, second)
            with when(candidate.near & (d.axis_owner[home] == candidate.pair + 1)):
                slot.set(home)
                age.set(d.ticks[0] - d.axis_tick[home])
                gap.set(_least_gap(d, candidate, home))
                d.axis_tick[home] = d.ticks[0]
        with each_lane(candidate.near & (gap <= candidate.margin)):
            with when(slot < 0):
                slot.set(_longer_unused(d, first, select(ways == 2, second, first)))
            _collide_pair(m, d, candidate, slot.get(), age.get(), family is Family.CURVED, full)


def measure_convex(m: ModelView, d: Data, family: Family) -> None:
    """For a collision query: the nearest points alone, and nothing is remembered."""
    for candidate in candidates(m, d, family):
        with each_lane(candidate.near):
            frame = candidate.a.frame.get()
            shapes = _difference(m, d, candidate, curved=family is Family.CURVED)
            radii = shapes.a.radius + shapes.b.radius
            start = Start(shapes.b.frame.pos.unit(), as_value(False), as_value(0.0))
            found = find_separation(d, shapes, start, radii + candidate.margin)
            on_b = frame.apply(found.on_a + found.axis * (found.gap - shapes.b.radius))
            stage(d, 0, on_b, frame.rotation @ found.axis.get(), found.gap - radii)
            keep_staged(m, d, candidate, 1)


def _difference(m: ModelView, d: Data, candidate: Candidate, curved: bool) -> Difference:
    relative = candidate.b.frame.seen_from(candidate.a.frame.get())
    a, b = Convex.of(m, candidate.a, None, curved), Convex.of(m, candidate.b, relative, curved)
    sizes = [d.geom_radius[geom.index] for geom in (candidate.a, candidate.b)]
    return Difference(a, b, total(sizes) * epsilon(), minimum(*sizes))


def _longer_unused(d: Data, *slots: Value) -> Value:
    first, second = (select(d.axis_owner[slot] > 0, d.axis_tick[slot], -1) for slot in slots)
    return select(first <= second, *slots)


def _least_gap(d: Data, candidate: Candidate, slot: Value) -> Value:
    """The gap along the axis as either shape has carried it, less what the other may have swung."""
    a, b = candidate.a, candidate.b
    by_a, by_b = a.frame.rotation @ d.axis_in_a[slot], b.frame.rotation @ d.axis_in_b[slot]
    offset, drift = b.frame.pos - a.frame.pos, by_a - by_b
    swing_a, swing_b = (
        abs(geom.frame.to_local_axes(drift)).dot(d.geom_box[geom.index]) for geom in (a, b)
    )
    return -minimum(swing_b - offset.dot(by_a), swing_a - offset.dot(by_b)) - d.axis_reach[slot]


def _collide_pair(
    m: ModelView, d: Data, candidate: Candidate, slot: Value, age: Value, curved: bool, full: bool
) -> None:
    """All of this is in a's frame, where coordinates are small and float32 is precise."""
    frame, geoms = candidate.a.frame.get(), (candidate.a.index, candidate.b.index)
    shapes = _difference(m, d, candidate, curved)
    a, b = shapes.a, shapes.b
    relative, radii = b.frame, a.radius + b.radius

    known, guess = d.axis_owner[slot] == candidate.pair + 1, var(relative.pos.unit())
    with when(known):
        guess.set(relative.rotation @ d.axis_in_b[slot])
        a.vertex.set(d.axis_vertex_a[slot])
        b.vertex.set(d.axis_vertex_b[slot])
        for k in loop(3):
            put_corner(d, k, shapes.recall(d.axis_mark[3 * slot + k], guess.get()))
    # An older axis says nothing of the side from which the pair has come together again.
    thickness = total(-(-d.geom_box[geom]).largest() for geom in geoms)
    trusted_depth = select((age == 0) | (age == 1), _TRUSTED_DEPTH * thickness, 0.0)
    start = Start(guess.get(), known, trusted_depth)
    found = find_separation(d, shapes, start, radii + candidate.margin)
    if differentiating():
        found = carried(shapes, found)
    axis, distance = found.axis.get(), found.gap - radii

    d.axis_owner[slot], d.axis_tick[slot] = candidate.pair + 1, d.ticks[0]
    d.axis_in_a[slot], d.axis_in_b[slot] = axis, relative.to_local_axes(axis)
    d.axis_reach[slot] = relative.pos.dot(axis) - distance
    d.axis_vertex_a[slot], d.axis_vertex_b[slot] = a.vertex, b.vertex
    for corner in range(3):
        d.axis_mark[3 * slot + corner] = d.polytope_mark[corner]
    with when(distance < candidate.margin):
        normal, margin, rounding = frame.rotation @ axis, candidate.margin, shapes.rounding
        count, deepest = var(0), var(HUGE)
        may_lie_flat = ~(_is_smooth(candidate.a) | _is_smooth(candidate.b))
        with when(may_lie_flat & (m.settings.multiccd != 0)):
            of_b = find_feature(d, b, -axis, 1)
            features = find_feature(d, a, axis, 0, None if full else of_b), of_b
            square = face_normal(features, axis, full)
            for on_b, depth in patch_points(m, d, features, square, margin, rounding, full):
                stage(d, count, frame.apply(on_b), frame.rotation @ square, depth)
                count.set(count + 1)
                deepest.set(minimum(depth, deepest))
        with when(~patch_suffices(count, deepest, distance, margin) if full else count == 0):
            stage(d, 0, frame.apply(found.on_a + axis * (found.gap - b.radius)), normal, distance)
            count.set(1)
        keep_staged(m, d, candidate, count)


def _is_smooth(geom: Geom) -> Value:
    """Such a shape touches in one point."""
    return geom.is_a(GeomType.SPHERE) | geom.is_a(GeomType.ELLIPSOID)
