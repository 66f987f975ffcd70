"""The triangle of a Minkowski difference that a search has reached, for one lane.

Its corners, which may coincide, are the first three of `polytope_point`.
"""

from dataclasses import dataclass

from lavender_taichi.kernels.collision.narrowphase.support import Corner
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import TINY, Number, Value, clamp, maximum, select, var, when
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3

_SLIVER = 1e-8  # the squared sine between two sides under which a triangle is only its edges


@dataclass(frozen=True)
class Separation:
    """Variables. The cores are `gap` apart along `axis`, which leads from a to b."""

    axis: Vec3
    gap: Value
    on_a: Vec3


def put_corner(d: Data, index: Number, corner: Corner) -> None:
    d.polytope_point[index], d.polytope_witness[index], d.polytope_mark[index] = corner


def corner_at(d: Data, index: Number) -> Corner:
    return Corner(d.polytope_point[index], d.polytope_witness[index], d.polytope_mark[index])


class Triangle:
    def __init__(self, d: Data) -> None:
        self._corners = a, b, c = [d.polytope_point[k] for k in range(3)]
        self._sides = ab, bc, ca = b - a, c - b, a - c
        other = select(bc.dot(bc) < ca.dot(ca), bc, -ca)  # a needle's normal needs its short side
        self.area = ab.cross(other)
        squared = self.area.dot(self.area)
        self.is_proper = squared > _SLIVER * ab.dot(ab) * other.dot(other) + TINY
        self._scale = 1.0 / maximum(squared, TINY)

    def height(self, axis: Vec3) -> Value:
        return Vec3(*(corner.dot(axis) for corner in self._corners)).largest()

    def weights_under(self, point: Vec3) -> Vec3:
        """The barycentric coordinates of a point's projection."""
        s, t = (
            self.area.cross(self._sides[k]).dot(point - self._corners[k]) * self._scale
            for k in (1, 2)
        )
        return Vec3(s, t, 1.0 - s - t)

    def at(self, weights: Vec3) -> Vec3:
        return self._corners[0] + self._move(weights)

    def nearest(self, point: Vec3) -> tuple[Vec3, Value]:
        """The weights of its point that is nearest to another, and whether that is inside it."""
        weights = var(self.weights_under(point))
        inside = self.is_proper & all_positive(weights.get())
        with when(~inside):
            best = self._on_side(0, point)
            for side in (1, 2):
                # Two squared distances would differ by less than their rounding.
                trial = self._on_side(side, point)
                middle = self.at((trial + best) * 0.5) - point
                best = select(self._move(trial - best).dot(middle) < 0.0, trial, best)
            weights.set(best)
        return weights.get(), inside

    def _move(self, weights: Vec3) -> Vec3:
        return self._sides[0] * weights.y - self._sides[2] * weights.z

    def _on_side(self, k: int, point: Vec3) -> Vec3:
        side = self._sides[k]
        along = clamp(
            (point - self._corners[k]).dot(side) / maximum(side.dot(side), TINY), 0.0, 1.0
        )
        return Vec3.axis(k) * (1.0 - along) + Vec3.axis((k + 1) % 3) * along


def witness(d: Data, weights: Vec3) -> Vec3:
    """The point of shape a that gives the triangle's."""
    return Mat3.from_columns(*(d.polytope_witness[k] for k in range(3))) @ weights


def all_positive(weights: Vec3) -> Value:
    return (-weights).largest() < 0.0
