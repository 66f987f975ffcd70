"""Boxes along the axes, and the gaps between turned ones."""

from __future__ import annotations

from lavender_taichi.kernels.language import Number, Value, Vector, maximum, minimum
from lavender_taichi.kernels.maths.algebra import Frame, Vec3


class Box(Vector):
    """Its lowest and its highest corner. With those far the wrong way round, it is empty."""

    WIDTH = 6

    @staticmethod
    def about(centre: Vec3, half: Vec3) -> Box:
        return Box(*(centre - half), *(centre + half))

    @property
    def low(self) -> Vec3:
        return Vec3(*self.parts[:3])

    @property
    def high(self) -> Vec3:
        return Vec3(*self.parts[3:])

    def grown(self, by: Number) -> Box:
        return Box(*(part - by for part in self.low), *(part + by for part in self.high))

    def joined(self, other: Box) -> Box:
        return Box(*self.low.map(minimum, other.low), *self.high.map(maximum, other.high))

    def gap(self, other: Box) -> Value:
        """The widest along an axis. It is not positive where they meet."""
        return (self.low - other.high).map(maximum, other.low - self.high).largest()

    def meets(self, other: Box) -> Value:
        return self.gap(other) <= 0.0

    def holds(self, other: Box) -> Value:
        return (self.low - other.low).map(maximum, other.high - self.high).largest() <= 0.0

    def carried(self, frame: Frame) -> Box:
        """The box around this one, which is given in a frame."""
        centre, half = (self.high + self.low) * 0.5, (self.high - self.low) * 0.5
        return Box.about(frame.apply(centre), abs(frame.rotation) @ half)


def face_separations(other: Frame, size: Vec3, other_size: Vec3) -> tuple[Vec3, Vec3]:
    """The gaps between two boxes along the axes of each. `other` is seen from the first."""
    spread = abs(other.rotation)
    return (
        abs(other.pos) - size - spread @ other_size,
        abs(other.to_local_axes(other.pos)) - other_size - spread.transposed() @ size,
    )
