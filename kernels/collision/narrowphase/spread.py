"""Thins a patch of contact points down to four that span it."""

from collections.abc import Callable, Iterator

from lavender_taichi.kernels.language import (
    HUGE,
    Number,
    Value,
    any_lane,
    loop,
    maximum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3

# Scores are tilted along no special direction, so that rounding does not decide between the equal
# corners of a level face, differently at every step.
_TILT = (0.000571, 0.000733, 0.000369)
_LEAST_SPACING = 1e-5  # metres
_LEAST_ASPECT = 0.02  # a patch narrower than this share of its length counts as a line


class _Best:
    """The point with the highest score so far. Until one beats `least`, its distance is HUGE."""

    def __init__(self, least: Number) -> None:
        self.score, self.point, self.distance = var(least), var(Vec3.zero()), var(HUGE)

    def offer(self, score: Value, point: Vec3, distance: Value) -> None:
        better = score > self.score
        self.score.set(maximum(score, self.score))
        self.point.set(select(better, point, self.point))
        self.distance.set(select(better, distance, self.distance))


def spread_points(
    count: Value, point_at: Callable[[Value], tuple[Vec3, Value]], normal: Vec3, margin: Value
) -> Iterator[tuple[Vec3, Value]]:
    """The deepest point, the furthest from it, and the furthest on each side of those two.

    `point_at` gives a point and its distance. Only those within the margin take part, each the
    more the deeper it is, so that a face wins over its bevel.
    """
    first, tilt, within = _Best(-HUGE), Vec3(*_TILT), var(0)
    for point, distance in map(point_at, loop(count)):
        first.offer(select(distance < margin, point.dot(tilt) - distance, -HUGE), point, distance)
        within.set(within + select(distance < margin, 1, 0))

    depth = maximum(margin - first.distance, 0.0)
    second = _Best(select(within > 1, _LEAST_SPACING**2 * depth, HUGE))
    for point, distance in map(point_at, loop(select(any_lane(within > 1), count, 0))):
        offset = point - first.point
        reach = offset.dot(offset) * (1.0 + offset.dot(tilt))
        second.offer(reach * maximum(margin - distance, 0.0), point, distance)

    is_wide = (within > 2) & (second.distance < margin)
    span = select(is_wide, second.point - first.point, Vec3.zero())
    left, right = (_Best(_LEAST_ASPECT * span.dot(span) * depth) for _ in range(2))
    side = normal.cross(span)
    for point, distance in map(point_at, loop(select(any_lane(is_wide), count, 0))):
        offset, weight = point - first.point, maximum(margin - distance, 0.0)
        along, across = 0.001 * offset.dot(span), offset.dot(side)
        left.offer((along + across) * weight, point, distance)
        right.offer((along - across) * weight, point, distance)

    for turn in loop(4):
        point, distance = first.point, first.distance
        for rank, best in enumerate((second, left, right), 1):
            point = select(turn == rank, best.point, point)
            distance = select(turn == rank, best.distance, distance)
        with when(distance < margin):
            yield point, distance
