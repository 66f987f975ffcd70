"""A sphere or a capsule against a box, worked out in the box's frame."""

from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Candidate, candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Number,
    Value,
    clamp,
    epsilon,
    loop,
    maximum,
    minimum,
    select,
    sign,
    total,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

_LEAST_SPACING = 0.01  # between a capsule's two contacts, as a share of its half length
_STEEP = 0.3


@dataclass(frozen=True)
class _Segment:
    """The points centre + s * axis for |s| <= half, beside a box of half extents `size`."""

    centre: Vec3
    axis: Vec3
    half: Value
    size: Vec3

    def at(self, s: Value) -> Vec3:
        return self.centre + self.axis * s

    def gap(self, s: Value) -> Vec3:
        """From the box's nearest point to the segment's."""
        return self.at(s).map(lambda x, extent: x - clamp(x, -extent, extent), self.size)

    def crossings(self) -> tuple[Vec3, Vec3]:
        """Where the line enters and leaves the slab between each two opposite faces."""
        inverse = self.axis.map(lambda x: sign(x) / maximum(abs(x), 1e-12))
        middle, reach = -self.centre.times(inverse), abs(self.size.times(inverse))
        return middle - reach, middle + reach


def collide_rounds_with_boxes(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.ROUND_BOX):
        a, b = candidate.a, candidate.b
        centre, axis = b.frame.to_local(a.frame.pos), b.frame.to_local_axes(a.frame.z_axis)
        segment = _Segment(centre, axis, a.size.y, b.size)
        nearest = _nearest_parameter(segment)
        rounding = 8.0 * epsilon() * (total(b.size) + segment.half)
        outside = norm(segment.gap(nearest)) > rounding
        with when(outside):
            _touch_from_outside(d, candidate, segment, nearest, rounding)
        with when(~outside):
            _push_out(d, candidate, segment, nearest)
        keep_staged(m, d, candidate, 2)


def _nearest_parameter(segment: _Segment) -> Value:
    """The squared distance has a slope that rises, and is linear between the crossings."""
    low, high = var(-segment.half), var(segment.half)
    with when(segment.half > 0.0):
        enter, leave = segment.crossings()
        for turn in loop(6):
            s = select(turn < 3, enter, leave).dot(Vec3.axis(select(turn < 3, turn, turn - 3)))
            s = clamp(s, low, high)
            falling = segment.gap(s).dot(segment.axis) < 0.0
            low.set(select(falling, s, low))
            high.set(select(falling, high, s))
    at_low, at_high = (segment.gap(end.get()).dot(segment.axis) for end in (low, high))
    return low + (high - low) * clamp(-at_low / maximum(at_high - at_low, TINY), 0.0, 1.0)


def _stretch_over_face(segment: _Segment, face: Vec3, nearest: Value) -> tuple[Value, Value]:
    """The ends of the part that lies over a face or along an edge: the one by `nearest` first."""
    low, high, point = -segment.half, segment.half, segment.at(nearest)
    for k, (enter, leave) in enumerate(zip(*segment.crossings(), strict=True)):
        crosses = (abs(point[k]) <= 1.001 * segment.size[k]) | (abs(segment.axis[k]) > _STEEP)
        bounds = crosses & (face[k] == 0.0)
        low = select(bounds, maximum(low, minimum(enter, nearest)), low)
        high = select(bounds, minimum(high, maximum(leave, nearest)), high)
    by_low = nearest - low < high - nearest
    return select(by_low, low, high), select(by_low, high, low)


def _touch_from_outside(
    d: Data, candidate: Candidate, segment: _Segment, nearest: Value, rounding: Value
) -> None:
    gap = segment.gap(nearest)
    near_end, far_end = _stretch_over_face(segment, abs(gap).largest_axis(), nearest)
    level = norm(segment.gap(near_end)) <= norm(gap) + rounding
    first = select(level, near_end, nearest)
    for slot in loop(2):
        s = select(slot == 0, first, far_end)
        gap = segment.gap(s)
        _stage_sphere(d, candidate, slot, segment.at(s), gap.unit(), norm(gap))
    _withdraw_second_if_close(d, segment, first, far_end)


def _push_out(d: Data, candidate: Candidate, segment: _Segment, inside: Value) -> None:
    """The axis itself is in the box: part them along the best of the six separating axes."""
    centre, axis, size = segment.centre, segment.axis, segment.size
    heights = abs(centre) - abs(axis) * segment.half - size
    face = heights.largest_axis()
    outward = face.times(centre.signs())
    ends = _stretch_over_face(segment, face, inside)
    for slot in loop(2):
        point = segment.at(select(slot == 0, *ends))
        height = point.dot(outward) - size.dot(face)
        _stage_sphere(d, candidate, slot, point, outward, height)
    _withdraw_second_if_close(d, segment, *ends)
    best = var(heights.largest())
    for k in loop(select(candidate.a.is_a(GeomType.CAPSULE), 3, 0)):
        edge = Vec3.axis(k)
        across = axis.cross(edge)
        outward = across.unit() * sign(across.dot(centre))
        height = centre.dot(outward) - abs(outward).dot(size)
        with when((across.dot(across) > 1e-4) & (height > best + 1e-3 * abs(best))):
            best.set(height)
            corner = size.times(outward.signs())
            s = (corner - centre).cross(edge).dot(across) / across.dot(across)
            point = segment.at(clamp(s, -segment.half, segment.half))
            _stage_sphere(d, candidate, 0, point, outward, height)
            d.staged_distance[1] = HUGE


def _withdraw_second_if_close(d: Data, segment: _Segment, first: Value, second: Value) -> None:
    apart = abs(second - first) > _LEAST_SPACING * segment.half
    d.staged_distance[1] = select(apart, d.staged_distance[1], HUGE)


def _stage_sphere(
    d: Data, candidate: Candidate, slot: Number, centre: Vec3, outward: Vec3, height: Value
) -> None:
    """A sphere of the round shape's radius, with its centre at a height above the box."""
    box, radius = candidate.b.frame, candidate.a.size.x
    stage(d, slot, box.apply(centre - outward * height), box.rotation @ -outward, height - radius)
