"""A mesh, a cylinder or an ellipsoid against any other convex shape.

Most such pairs are near for a long time without touching. So each keeps the last axis that
separated it, and a lane-wide test of that axis spares nearly all runs of GJK.
"""

from lavender_taichi.kernels.collision.broadphase import Candidate, candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.collision.narrowphase.epa import find_penetration
from lavender_taichi.kernels.collision.narrowphase.features import find_feature
from lavender_taichi.kernels.collision.narrowphase.gjk import find_separation
from lavender_taichi.kernels.collision.narrowphase.manifold import (
    face_normal,
    patch_points,
    patch_suffices,
)
from lavender_taichi.kernels.collision.narrowphase.support import Convex, Difference
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    each_lane,
    epsilon,
    minimum,
    var,
    when,
)

AXIS_SLOTS = 256  # a power of two; further pairs share slots


def collide_convex(m: ModelView, d: Data, family: Family) -> None:
    for candidate in candidates(m, d, family):
        slot = (candidate.pair - m.family.start[int(Family.CONVEX)]) & (AXIS_SLOTS - 1)
        known = d.axis_owner[slot] == candidate.pair + 1
        proven_apart = known & (_least_gap(d, candidate, slot) > candidate.margin)
        with each_lane(candidate.near & ~proven_apart):
            _collide_pair(m, d, candidate, slot, curved=family is Family.CURVED)


def _least_gap(d: Data, candidate: Candidate, slot: Value) -> Value:
    """The gap along the axis as either shape has carried it, less what the other may have swung."""
    a, b = candidate.a, candidate.b
    by_a, by_b = a.frame.rotation @ d.axis_in_a[slot], b.frame.rotation @ d.axis_in_b[slot]
    offset, drift = b.frame.pos - a.frame.pos, by_a - by_b
    swing_a, swing_b = (
        abs(geom.frame.to_local_axes(drift)).dot(d.geom_box[geom.index]) for geom in (a, b)
    )
    return -minimum(swing_b - offset.dot(by_a), swing_a - offset.dot(by_b)) - d.axis_reach[slot]


def _collide_pair(m: ModelView, d: Data, candidate: Candidate, slot: Value, curved: bool) -> None:
    """All of this is in a's frame, where coordinates are small and float32 is precise."""
    frame = candidate.a.frame.get()
    relative = candidate.b.frame.seen_from(frame)
    a, b = Convex.of(m, candidate.a, None, curved), Convex.of(m, candidate.b, relative, curved)
    extent = d.geom_radius[candidate.a.index] + d.geom_radius[candidate.b.index]
    shapes, radii = Difference(a, b, extent * epsilon()), a.radius + b.radius

    guess = var(relative.pos.unit())
    with when(d.axis_owner[slot] == candidate.pair + 1):
        guess.set(d.axis_in_a[slot])
        a.vertex.set(d.axis_vertex_a[slot])
        b.vertex.set(d.axis_vertex_b[slot])
    found = find_separation(d, shapes, guess.get(), radii + candidate.margin)
    with when(found.overlapping):
        find_penetration(d, shapes, found)
    axis, distance = found.axis.get(), found.gap - radii

    d.axis_owner[slot] = candidate.pair + 1
    d.axis_in_a[slot], d.axis_in_b[slot] = axis, relative.to_local_axes(axis)
    d.axis_reach[slot] = relative.pos.dot(axis) - distance
    d.axis_vertex_a[slot], d.axis_vertex_b[slot] = a.vertex, b.vertex
    with when(distance < candidate.margin):
        normal, margin, rounding = frame.rotation @ axis, candidate.margin, shapes.rounding
        features = find_feature(d, a, axis, 0), find_feature(d, b, -axis, 1)
        count, deepest, square = var(0), var(HUGE), face_normal(features, axis)
        for on_b, depth in patch_points(m, d, features, square, margin, rounding):
            stage(d, count, frame.apply(on_b), frame.rotation @ square, depth)
            count.set(count + 1)
            deepest.set(minimum(depth, deepest))
        with when(count == 1):
            d.staged_normal[0] = normal
        with when(~patch_suffices(count, deepest, distance, margin, rounding)):
            stage(d, 0, frame.apply(found.on_a + axis * (found.gap - b.radius)), normal, distance)
            count.set(1)
        keep_staged(m, d, candidate, count)
