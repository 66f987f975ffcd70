"""Thins a patch of contact points down to four that span it."""

from collections.abc import Callable, Iterator

from lavender_taichi.kernels.language import HUGE, Value, break_if, loop, select, var, when
from lavender_taichi.kernels.maths.algebra import Vec3

# Scores are tilted along no special direction, so that rounding does not decide between the equal
# corners of a level face, differently at every step.
_TILT = (0.000571, 0.000733, 0.000369)
_LEAST_SPACING = 1e-5  # metres
_LEAST_ASPECT = 0.02  # a patch narrower than this share of its length counts as a line


def spread_points(
    count: Value, point_at: Callable[[Value], tuple[Vec3, Value]], normal: Vec3, margin: Value
) -> Iterator[tuple[Vec3, Value]]:
    """The deepest point, the furthest from it, and the furthest on each side of those two.

    `point_at` gives a point and its distance. Only those within the margin take part, each the
    more the deeper it is, so that a face wins over its bevel.
    """
    first, span = var(Vec3.zero()), var(Vec3.zero())
    depth = var(1.0)  # of the first point
    for turn in loop(4):
        side = normal.cross(span.get()) * select(turn == 2, 1.0, -1.0)
        least = select(turn == 1, _LEAST_SPACING**2, _LEAST_ASPECT * span.dot(span))
        best, best_score = var(-1), var(select(turn == 0, -HUGE, least))
        for index in loop(count):
            point, distance = point_at(index)
            with when(distance < margin):
                offset = point - first
                tilt = offset.dot(Vec3(*_TILT))
                width = offset.dot(side) + 0.001 * offset.dot(span)
                reach = select(turn == 1, offset.dot(offset) * (1.0 + tilt), width)
                score = select(turn == 0, tilt - distance, reach * (margin - distance) / depth)
                best.set(select(score > best_score, index, best))
                best_score.set(select(score > best_score, score, best_score))
        break_if((best < 0) & (turn < 2))
        with when(best >= 0):
            point, distance = point_at(best.get())
            span.set(select(turn == 1, point - first, span))
            depth.set(select(turn == 0, margin - distance, depth))
            first.set(select(turn == 0, point, first))
            yield point, distance
