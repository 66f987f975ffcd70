"""Vectors, rotations and poses in three dimensions."""

from __future__ import annotations

from dataclasses import dataclass

from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    differentiating,
    first_quadrant_angle,
    maximum,
    select,
    sign,
    sin_cos,
    sqrt,
    total,
)


def norm(vector: Vector) -> Value:
    return sqrt(vector.dot(vector))


def _is_slight(turn: Vector) -> Value:
    return turn.dot(turn) < 1e-20


class Vec3(Vector):
    WIDTH = 3

    @property
    def x(self) -> Value:
        return self[0]

    @property
    def y(self) -> Value:
        return self[1]

    @property
    def z(self) -> Value:
        return self[2]

    @staticmethod
    def axis(index: int | Value) -> Vec3:
        """The unit vector along x, y or z."""
        if isinstance(index, Value):
            return Vec3(*(select(index == k, 1.0, 0.0) for k in range(3)))
        return Vec3(*(float(index == k) for k in range(3)))

    def cross(self, other: Vec3) -> Vec3:
        x, y, z = self
        return Vec3(y * other.z - z * other.y, z * other.x - x * other.z, x * other.y - y * other.x)

    def unit(self) -> Vec3:
        """The direction, or x for a vector that has none."""
        squared = self.dot(self)
        return select(squared > TINY, self / sqrt(maximum(squared, TINY)), Vec3.axis(0))

    def across(self, direction: Vec3) -> Vec3:
        """The part of this vector that is perpendicular to a unit direction."""
        return self - direction * self.dot(direction)

    def perpendicular(self) -> Vec3:
        """A vector at right angles to this unit vector, chosen as in MuJoCo."""
        return select(abs(self.y) < 0.5, Vec3.axis(1), Vec3.axis(2)).across(self)

    def signs(self) -> Vec3:
        return self.map(sign)

    def largest(self) -> Value:
        return maximum(maximum(self.x, self.y), self.z)

    def largest_axis(self) -> Vec3:
        """The unit vector along the first of the largest parts."""
        x_or_y = select(self.y > self.x, Vec3.axis(1), Vec3.axis(0))
        return select(self.z > maximum(self.x, self.y), Vec3.axis(2), x_or_y)

    def cycled(self) -> Vec3:
        """Takes the x axis to y, y to z, and z to x."""
        return Vec3(self.z, self.x, self.y)


class Quat(Vector):
    """A rotation as (w, x, y, z)."""

    WIDTH = 4

    @property
    def w(self) -> Value:
        return self[0]

    @property
    def vector(self) -> Vec3:
        return Vec3(*self.parts[1:])

    @staticmethod
    def about(axis: Vec3, angle: Value) -> Quat:
        sine, cosine = sin_cos(angle * 0.5)
        return Quat(cosine, *(axis * sine))

    @staticmethod
    def exp(rotation_vector: Vec3) -> Quat:
        turn = Quat.about(rotation_vector.unit(), norm(rotation_vector))
        if differentiating():  # no turn has no axis, and yet a slope
            return select(_is_slight(rotation_vector), Quat(1, *(rotation_vector * 0.5)), turn)
        return turn

    def log(self) -> Vec3:
        """The rotation vector, the short way round."""
        angle = 2.0 * first_quadrant_angle(norm(self.vector), abs(self.w))
        turn = self.vector.unit() * (angle * sign(self.w))
        if differentiating():
            return select(_is_slight(self.vector), self.vector * (2.0 / self.w), turn)
        return turn

    def __matmul__(self, other: Quat) -> Quat:
        u, v = self.vector, other.vector
        return Quat(self.w * other.w - u.dot(v), *(v * self.w + u * other.w + u.cross(v)))

    def inverse(self) -> Quat:
        return Quat(self.w, *-self.vector)

    def unit(self) -> Quat:
        squared = self.dot(self)
        return select(squared > TINY, self / sqrt(maximum(squared, TINY)), Quat(1, 0, 0, 0))

    def rotate(self, point: Vec3) -> Vec3:
        twice = self.vector.cross(point) * 2.0
        return point + twice * self.w + self.vector.cross(twice)

    def matrix(self) -> Mat3:
        w, x, y, z = self
        x2, y2, z2 = self.vector * 2.0
        return Mat3.from_columns(
            Vec3(1.0 - y * y2 - z * z2, x * y2 + w * z2, x * z2 - w * y2),
            Vec3(x * y2 - w * z2, 1.0 - x * x2 - z * z2, y * z2 + w * x2),
            Vec3(x * z2 + w * y2, y * z2 - w * x2, 1.0 - x * x2 - y * y2),
        )


class Mat3(Vector):
    """A matrix, stored column by column."""

    WIDTH = 9

    @staticmethod
    def from_columns(*columns: Vec3) -> Mat3:
        return Mat3(*(part for column in columns for part in column))

    @property
    def columns(self) -> list[Vec3]:
        return [Vec3(*self.parts[k : k + 3]) for k in (0, 3, 6)]

    def transposed(self) -> Mat3:
        return Mat3.from_columns(*(Vec3(*self.parts[k::3]) for k in range(3)))

    def __matmul__(self, vector: Vec3) -> Vec3:
        x, y, z = self.columns
        return x * vector.x + y * vector.y + z * vector.z

    def after(self, first: Mat3) -> Mat3:
        """The matrix product: `first`, and then this."""
        return Mat3.from_columns(*(self @ column for column in first.columns))

    def solve(self, target: Vec3) -> Vec3:
        """Cramer's rule, scaled so that the determinant of a tiny matrix does not underflow."""
        scale = 1.0 / total(abs(self))
        x, y, z = (self * scale).columns
        adjugate = Mat3.from_columns(y.cross(z), z.cross(x), x.cross(y)).transposed()
        return (adjugate @ target) * (scale / x.dot(y.cross(z)))


class Symmetric3(Vector):
    """A symmetric matrix as (xx, yy, zz, xy, xz, yz)."""

    WIDTH = 6
    _ENTRIES = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))

    @staticmethod
    def outer(vector: Vec3) -> Symmetric3:
        return Symmetric3(*(vector[i] * vector[j] for i, j in Symmetric3._ENTRIES))

    def __matmul__(self, v: Vec3) -> Vec3:
        xx, yy, zz, xy, xz, yz = self
        return Vec3(Vec3(xx, xy, xz).dot(v), Vec3(xy, yy, yz).dot(v), Vec3(xz, yz, zz).dot(v))

    def rotated(self, rotation: Mat3) -> Symmetric3:
        """R S R^T."""
        rows = rotation.transposed().columns
        images = [self @ row for row in rows]
        return Symmetric3(*(rows[i].dot(images[j]) for i, j in self._ENTRIES))


@dataclass(frozen=True)
class Pose:
    pos: Vec3
    quat: Quat

    def apply(self, point: Vec3) -> Vec3:
        return self.pos + self.quat.rotate(point)

    def __matmul__(self, child: Pose) -> Pose:
        return Pose(self.apply(child.pos), self.quat @ child.quat)


class Frame(Vector):
    """A pose that holds its rotation as a matrix, which is quicker to apply many times."""

    WIDTH = 12

    @staticmethod
    def of(pos: Vec3, rotation: Mat3) -> Frame:
        return Frame(*pos, *rotation)

    @staticmethod
    def identity() -> Frame:
        return Frame.of(Vec3.zero(), Mat3.from_columns(*map(Vec3.axis, range(3))))

    @property
    def pos(self) -> Vec3:
        return Vec3(*self.parts[:3])

    @property
    def rotation(self) -> Mat3:
        return Mat3(*self.parts[3:])

    @property
    def z_axis(self) -> Vec3:
        return Vec3(*self.parts[9:])

    def apply(self, point: Vec3) -> Vec3:
        return self.pos + self.rotation @ point

    def to_local(self, point: Vec3) -> Vec3:
        return self.to_local_axes(point - self.pos)

    def to_local_axes(self, direction: Vec3) -> Vec3:
        return self.rotation.transposed() @ direction

    def seen_from(self, frame: Frame) -> Frame:
        return Frame.of(frame.to_local(self.pos), frame.rotation.transposed().after(self.rotation))
