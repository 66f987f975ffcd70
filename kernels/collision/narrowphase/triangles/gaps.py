"""How far a shape must at least go, or swell, before it can touch a triangle."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from lavender_taichi.kernels.collision.narrowphase.terrain.fan import LEANING
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Value,
    maximum,
    minimum,
    select,
    sign,
    sqrt,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm

_SLIVER = 1e-6  # the sine of an angle under which a triangle has no normal


class Query(NamedTuple):
    origin: Vec3
    bounds: Bounds
    play: Value  # how far from its centre an eye may be
    skin: Value  # a gap that is wider than this is good enough

    def get(self) -> "Query":
        return Query(self.origin.get(), self.bounds.get(), self.play.get(), self.skin.get())


def is_round(bounds: Bounds) -> bool:
    return len(bounds.axes) == 1


def gap_to(query: Query, triangle: Sequence[Vec3], fan: Value) -> Value:
    """It may be too small, but never too large."""
    corners = a, b, c = [corner - query.origin for corner in triangle]
    u, v, bounds = b - a, c - a, query.bounds
    area = u.cross(v)
    squared = area.dot(area)
    normal = area * (1.0 / sqrt(maximum(squared, TINY)))
    has_area = squared > _SLIVER**2 * u.dot(u) * v.dot(v)
    gap = var(select(has_area, abs(a.dot(normal)) - bounds.reach(normal, 1.0), HUGE))
    with when(gap <= query.skin):
        if is_round(bounds):
            aside, anywhere = _gaps_of_round(query, corners, normal, fan)
            gap.set(maximum(gap, minimum(aside, anywhere)))
            with when(anywhere <= query.skin):
                gap.set(maximum(gap, _gap_from_middle(bounds, corners)))
        else:
            gap.set(maximum(gap, _gap_from_middle(bounds, corners)))
    return gap.get()


def _gap_from_middle(bounds: Bounds, corners: list[Vec3]) -> Value:
    way = bounds.gap_from(*corners)
    furthest = reduce(maximum, (corner.dot(way) for corner in corners))
    return -(furthest + bounds.reach(way)) / maximum(norm(way), TINY)


def _gaps_of_round(
    query: Query, corners: list[Vec3], normal: Vec3, fan: Value
) -> tuple[Value, Value]:
    """A smooth surface touches a round shape only near where its normal points at the nearer end.

    Returns the way until it does, and until the shape may touch anywhere: a capsule that lies level
    or goes through the plane, and any shape at a sharp ridge.
    """
    bounds, half = query.bounds, query.bounds.halves[0]
    lean = fan + select(half > 0.0, LEANING, 0.1 * LEANING)
    arm = bounds.axes[0] * half
    height, rise = -corners[0].dot(normal), arm.dot(normal)
    level = minimum(abs(rise) - lean * half, abs(height) + abs(rise) - bounds.radius)
    anywhere = select(half > 0.0, minimum(level, abs(height) - abs(rise) - query.play), HUGE)
    end, squares = arm * (-sign(height) * sign(rise)), []
    for k in range(3):
        inward = normal.cross(corners[k - 2] - corners[k])
        outside = maximum((corners[k] - end).dot(inward), 0.0)
        squares.append(outside * outside / inward.dot(inward))
    squared = reduce(maximum, squares)
    aside = (sqrt(squared) - lean * bounds.radius) / (1.0 + lean)
    from_eye = sqrt(squared + height * height) - query.play
    return minimum(aside, from_eye), select(fan >= 1.0, -HUGE, anywhere)
