"""Rays, hits, and the stretches of a line that lie inside simple solids."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from lavender_taichi.kernels.language import HUGE, TINY, Value, maximum, minimum, select, sqrt
from lavender_taichi.kernels.maths.algebra import Frame, Vec3

SEAM = 1e-5  # metres: a ray that runs along a face this near to it is inside, and finds no crack
ROUNDINGS = 16  # by which a ray may lean, and still count as level or vertical
_PARALLEL = 1e-6
_LEAST_SLOPE = 1e-20


@dataclass(frozen=True)
class Ray:
    origin: Vec3
    direction: Vec3  # of length 1
    reach: Value  # a hit beyond this may or may not be found

    def at(self, distance: Value) -> Vec3:
        return self.origin + self.direction * distance

    def placed(self, frame: Frame) -> Ray:
        return Ray(frame.apply(self.origin), frame.rotation @ self.direction, self.reach)


@dataclass(frozen=True)
class Hit:
    """`normal` is outward, of length 1 and in the shape's axes. Unless called, it emits nothing."""

    distance: Value  # HUGE for a miss
    normal: Callable[[], Vec3]


@dataclass(frozen=True)
class Chord:
    """The distances at which a whole line enters and leaves a convex solid."""

    enter: Value
    leave: Value

    @property
    def exists(self) -> Value:
        return self.enter <= self.leave

    def __and__(self, other: Chord) -> Chord:
        return Chord(maximum(self.enter, other.enter), minimum(self.leave, other.leave))

    def __or__(self, other: Chord) -> Chord:
        """For two solids that make a convex one."""
        a, b = self._tidied(), other._tidied()
        return Chord(minimum(a.enter, b.enter), maximum(a.leave, b.leave))

    def first_crossing(self) -> Value:
        """A ray that starts inside meets the surface on its way out."""
        distance = select(self.enter >= 0.0, self.enter, self.leave)
        return select(self.exists & (distance >= 0.0), distance, HUGE)

    def _tidied(self) -> Chord:
        return Chord(select(self.exists, self.enter, HUGE), select(self.exists, self.leave, -HUGE))


def inverse_slope(slope: Value) -> Value:
    """Finite, and negative only if the slope is."""
    return 1.0 / select(abs(slope) < _LEAST_SLOPE, _LEAST_SLOPE, slope)


def slab_chord(start: Value, slope: Value, half_width: Value) -> Chord:
    """Between two planes, for the coordinate that runs across them."""
    inverse = inverse_slope(slope)
    width = half_width + select(abs(slope) < _PARALLEL, SEAM, 0.0)
    a, b = (start + width) * -inverse, (width - start) * inverse
    return Chord(minimum(a, b), maximum(a, b))


def box_chord(origin: Vec3, direction: Vec3, size: Vec3) -> Chord:
    x, y, z = (slab_chord(*along) for along in zip(origin, direction, size, strict=True))
    return x & y & z


def ball_chord(origin: Vec3, direction: Vec3, radius: Value) -> Chord:
    """The direction may have any length. Measuring from the nearest point keeps the digits."""
    scale = 1.0 / maximum(direction.dot(direction), TINY)
    middle = -origin.dot(direction) * scale
    nearest = origin + direction * middle
    room = radius * radius - nearest.dot(nearest)
    half = select(room >= 0.0, sqrt(maximum(room, 0.0) * scale), -HUGE)
    return Chord(middle - half, middle + half)
