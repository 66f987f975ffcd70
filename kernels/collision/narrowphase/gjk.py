"""How far apart two convex cores are, or how deep they overlap, for one lane.

GJK (Gilbert, Johnson and Keerthi) finds the point of their difference that is nearest to a target.
With the origin as the target, that gives their distance. With a target that is kept a little above
the best supporting plane so far, it leads downhill to an axis of least overlap. That is only the
least among its neighbours, so EPA picks the start unless the last substep left a good one.
"""

from dataclasses import dataclass

from lavender_taichi.kernels.collision.narrowphase.epa import find_penetration
from lavender_taichi.kernels.collision.narrowphase.simplex import (
    Separation,
    Triangle,
    all_positive,
    put_corner,
    witness,
)
from lavender_taichi.kernels.collision.narrowphase.support import Difference
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    break_if,
    loop,
    maximum,
    select,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

_MOST_ITERATIONS = 32
_WIDE_ENOUGH = 0.7  # of the true distance: an axis that shows this much of it ends the search
_LEAST_LIFT = 1000.0  # roundings: nearer than this, the direction to the target is noisy
# As shares of the smaller shape's size, between polytopes and where there is a curve:
_LIFT = 0.25, 0.7  # of the target, at first. It limits how far one step turns the axis
_SLACK = 0.0, 5e-6  # by which the difference may stand out over the final triangle
_DRIFT = 3e-5, 3e-3  # by which the two nearest points may be out of line with the axis


@dataclass(frozen=True)
class Start:
    axis: Vec3
    has_triangle: Value  # whether the triangle holds points of this difference
    trusted_depth: Value  # to which an overlap that is reached downhill is the least; 0 for none


def find_separation(d: Data, shapes: Difference, start: Start, reach: Value) -> Separation:
    """The exact gap if it is under `reach`, and otherwise an axis that shows it is not."""
    found = Separation(var(start.axis), var(-HUGE), var(Vec3.zero()))
    has_triangle, lifted = var(start.has_triangle), var(start.trusted_depth > 0.0)
    for attempt in loop(2):
        ended = _approach(d, shapes, found, reach, has_triangle, lifted.get())
        break_if((attempt == 1) | (ended & (found.gap > -start.trusted_depth)))
        with when(found.gap <= 0.0):
            find_penetration(d, shapes, found)
        lifted.set(True)
    return found


def _approach(
    d: Data, shapes: Difference, found: Separation, reach: Value, started: Value, lifted: Value
) -> Value:
    """Improve `found`, whose gap is always a true one along its axis. Returns whether it ended."""
    least_lift = _LEAST_LIFT * shapes.rounding
    first_lift, slack, drift = (
        maximum(select(shapes.is_curved, curved, flat) * shapes.size, least)
        for (flat, curved), least in (
            (_LIFT, least_lift),
            (_SLACK, 2.0 * shapes.rounding),
            (_DRIFT, 8.0 * shapes.rounding),
        )
    )
    lift, last_distance = var(select(lifted, first_lift, -HUGE)), var(HUGE)
    ended, final_weights = var(False), var(Vec3.axis(0))
    for turn in loop(_MOST_ITERATIONS):
        triangle = Triangle(d)
        level = select(found.gap > -HUGE, -found.gap, triangle.height(found.axis.get()))
        altitude = maximum(level + lift, 0.0)
        target = found.axis * altitude
        weights, inside = triangle.nearest(target)
        nearest = triangle.at(weights)
        offset, distance = target - nearest, norm(target - nearest)
        final_weights.set(select(started, weights, Vec3.axis(0)))
        break_if(started & ~lifted & ((distance >= last_distance) | (distance < least_lift)))
        last_distance.set(select(started, distance, HUGE))

        axis = select(inside, triangle.area * sign(triangle.area.dot(offset)), offset).unit()
        axis = select(started, axis, found.axis)
        corner = shapes.support(axis)
        gap = -corner.point.dot(axis)
        settled = started & (-gap - triangle.height(axis) <= slack)
        with when(settled | (gap > found.gap)):
            found.gap.set(gap)
            found.axis.set(axis)

        ahead = triangle.weights_under(select(settled, Vec3.zero(), corner.point))
        over_origin = settled & inside & all_positive(ahead)
        final_weights.set(select(over_origin, ahead, final_weights))
        aside, furthest = nearest.across(axis), norm(select(started, nearest, corner.point))
        in_line = (altitude == 0.0) | (aside.dot(aside) <= drift * drift)
        clear = (gap > reach) & (gap - reach > _WIDE_ENOUGH * (furthest - reach))
        ended.set(over_origin | (settled & in_line) | clear)
        with when(~started):
            for k in loop(3):
                put_corner(d, k, corner)
            started.set(True)
        break_if(ended | (turn == _MOST_ITERATIONS - 1))
        lift.set(select(settled, maximum(0.125 * lift, least_lift), lift))
        with when(~settled):
            put_corner(d, _corner_to_drop(weights, inside, ahead), corner)
    found.on_a.set(witness(d, final_weights.get()))
    return ended.get()


def _corner_to_drop(weights: Vec3, inside: Value, newcomer: Vec3) -> Value:
    """One that the nearest point does not need, or else so that the rest still cover it."""
    x, y, z = select(inside, newcomer.map(Value.__truediv__, weights), -weights)
    return select(z > maximum(x, y), 2, select(y > x, 1, 0))
