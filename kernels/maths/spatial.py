"""Spatial vectors (Featherstone, Rigid Body Dynamics Algorithms, chapter 2).

They are in world axes, about the origin of their kinematic tree's first moving body. An origin
that travels with the robot keeps float32 as accurate far from the world's origin as near it.
"""

from __future__ import annotations

from lavender_taichi.kernels.language import Value, Vector
from lavender_taichi.kernels.maths.algebra import Symmetric3, Vec3


class Spatial(Vector):
    """A motion or a force: the angular part, then the linear."""

    WIDTH = 6

    @staticmethod
    def of(angular: Vec3, linear: Vec3) -> Spatial:
        return Spatial(*angular, *linear)

    @property
    def angular(self) -> Vec3:
        return Vec3(*self.parts[:3])

    @property
    def linear(self) -> Vec3:
        return Vec3(*self.parts[3:])

    def velocity_at(self, point: Vec3) -> Vec3:
        return self.linear + self.angular.cross(point)

    def cross_motion(self, motion: Spatial) -> Spatial:
        return Spatial.of(
            self.angular.cross(motion.angular),
            self.angular.cross(motion.linear) + self.linear.cross(motion.angular),
        )

    def cross_force(self, force: Spatial) -> Spatial:
        return Spatial.of(
            self.angular.cross(force.angular) + self.linear.cross(force.linear),
            self.angular.cross(force.linear),
        )


class Inertia(Vector):
    """A rigid body's rotational inertia about the origin, its first moment, and its mass."""

    WIDTH = 10

    @staticmethod
    def of(mass: Value, com: Vec3, about_com: Symmetric3) -> Inertia:
        return Inertia(*(about_com + _point_inertia(mass, com)), *(com * mass), mass)

    def about_com(self) -> Symmetric3:
        about_origin = Symmetric3(*self.parts[:6])
        return about_origin - _point_inertia(self.mass, self.first_moment / self.mass)

    @property
    def first_moment(self) -> Vec3:
        return Vec3(*self.parts[6:9])

    @property
    def mass(self) -> Value:
        return self[9]

    def __matmul__(self, motion: Spatial) -> Spatial:
        return Spatial.of(
            Symmetric3(*self.parts[:6]) @ motion.angular + self.first_moment.cross(motion.linear),
            motion.linear * self.mass - self.first_moment.cross(motion.angular),
        )


class Stiffness(Vector):
    """A symmetric map from motions to forces, as its lower triangle."""

    WIDTH = 21
    ENTRIES = tuple((i, j) for i in range(6) for j in range(i + 1))

    def __matmul__(self, motion: Spatial) -> Spatial:
        at = dict(zip(self.ENTRIES, self, strict=True))
        rows = (Vector(*(at[max(i, j), min(i, j)] for j in range(6))) for i in range(6))
        return Spatial(*(row.dot(motion) for row in rows))


def _point_inertia(mass: Value, point: Vec3) -> Symmetric3:
    xx, yy, zz, xy, xz, yz = Symmetric3.outer(point) * mass
    return Symmetric3(yy + zz, xx + zz, xx + yy, -xy, -xz, -yz)
