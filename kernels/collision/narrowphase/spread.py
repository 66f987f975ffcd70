"""Thins a patch of contact points down to four that span it."""

from collections.abc import Callable, Iterator

from lavender_taichi.kernels.language import (
    HUGE,
    Number,
    Value,
    Vector,
    any_lane,
    each_lane,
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


PointAt = Callable[[Value], tuple[Vec3, Value]]


class _Best:
    """The point with the highest score, if any beats `least`."""

    def __init__(self, least: Number) -> None:
        self._score, self._index = var(least), var(-1)

    def offer(self, score: Value, index: Value) -> None:
        self._index.set(select(score > self._score, index, self._index))
        self._score.set(maximum(score, self._score))

    def fetch(self, point_at: PointAt) -> Vector:
        """The point and then its distance, which is HUGE if there is none."""
        chosen = var(Vector(0.0, 0.0, 0.0, HUGE))
        with each_lane(self._index >= 0):
            point, distance = point_at(self._index.get())
            chosen.set(Vector(*point, distance))
        return chosen.get()


def spread_points(
    count: Value, point_at: PointAt, normal: Vec3, margin: Value
) -> Iterator[tuple[Vec3, Value]]:
    """The deepest point, the furthest from it, and the furthest on each side of those two.

    `point_at` gives a point and its distance. Only those within the margin take part, each the
    more the deeper it is, so that a face wins over its bevel.
    """
    deepest, tilt, within = _Best(-HUGE), Vec3(*_TILT), var(0)
    for index in loop(count):
        point, distance = point_at(index)
        deepest.offer(select(distance < margin, point.dot(tilt) - distance, -HUGE), index)
        within.set(within + select(distance < margin, 1, 0))
    first = deepest.fetch(point_at)
    origin, depth = Vec3(*first.parts[:3]), maximum(margin - first[3], 0.0)

    def offsets(wanted: Value) -> Iterator[tuple[Value, Vec3, Value]]:
        for index in loop(select(any_lane(wanted), count, 0)):
            point, distance = point_at(index)
            yield index, point - origin, maximum(margin - distance, 0.0)

    furthest = _Best(select(within > 1, _LEAST_SPACING**2 * depth, HUGE))
    for index, offset, weight in offsets(within > 1):
        furthest.offer(offset.dot(offset) * (1.0 + offset.dot(tilt)) * weight, index)
    second = furthest.fetch(point_at)

    span, is_wide = Vec3(*second.parts[:3]) - origin, (within > 2) & (second[3] < margin)
    least = select(is_wide, _LEAST_ASPECT * span.dot(span) * depth, HUGE)
    left, right, side, lean = _Best(least), _Best(least), normal.cross(span), span * 0.001
    for index, offset, weight in offsets(is_wide):
        along, across = offset.dot(lean), offset.dot(side)
        left.offer((along + across) * weight, index)
        right.offer((along - across) * weight, index)
    third, fourth = left.fetch(point_at), right.fetch(point_at)

    for turn in loop(4):
        *parts, distance = select(
            turn < 2, select(turn == 0, first, second), select(turn == 2, third, fourth)
        )
        with when(distance < margin):
            yield Vec3(*parts), distance
