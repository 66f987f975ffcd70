"""The mass properties of single shapes, at a density of 1."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.meshes import Mesh
from lavender_taichi.spec.parts import Vector, vector


@dataclass(frozen=True, eq=False)
class MassProperties:
    mass: float
    com: Floats
    moments: Floats  # about the principal axes
    axes: Floats  # the columns of a rotation

    @classmethod
    def nothing(cls) -> "MassProperties":
        return cls(0.0, np.zeros(3), np.zeros(3), np.eye(3))

    @classmethod
    def from_tensor(cls, mass: float, com: Floats, inertia: Floats) -> "MassProperties":
        axes = _principal_axes(inertia)
        return cls(mass, com, np.diag(axes.T @ inertia @ axes), axes)

    @property
    def inertia(self) -> Floats:
        return np.asarray(self.axes * self.moments @ self.axes.T)

    @property
    def equivalent_box(self) -> Floats:
        """The half extents, along its axes, of the uniform box that has this inertia."""
        spread = np.maximum(self.moments.sum() - 2 * self.moments, 1e-15)
        return np.asarray(np.sqrt(1.5 * spread / self.mass))

    def placed(self, pos: ArrayLike, quat: ArrayLike) -> "MassProperties":
        rotation = quat_to_matrix(quat)
        return replace(self, com=np.add(pos, rotation @ self.com), axes=rotation @ self.axes)

    def scaled(self, factor: float) -> "MassProperties":
        return replace(self, mass=self.mass * factor, moments=self.moments * factor)


def _principal_axes(inertia: Floats) -> Floats:
    """By Jacobi's rotations, and then by quarter turns into falling order of the moments.

    Signs, and the axes of equal moments, are a matter of choice. Fluid drag and fitted shapes
    depend on that choice, and this is the one that agrees with MuJoCo's.
    """
    axes, rounding = np.eye(3), 1e-12 * np.abs(inertia).max()

    def turned(i: int, j: int, angle: float) -> Floats:
        turn, cosine, sine = np.eye(3), math.cos(angle), math.sin(angle)
        turn[[i, j, j, i], [i, j, i, j]] = cosine, cosine, sine, -sine
        return np.asarray(axes @ turn)

    for _ in range(50):
        local = axes.T @ inertia @ axes
        i, j = max((1, 2), (0, 2), (0, 1), key=lambda pair: abs(local[pair]))
        if abs(local[i, j]) <= rounding:
            break
        gap = local[i, i] - local[j, j]
        gap = gap if abs(gap) > rounding else -rounding
        axes = turned(i, j, math.atan(2 * local[i, j] / gap) / 2)
    for i in (0, 1, 0):
        moments = np.diag(axes.T @ inertia @ axes)
        if moments[i] + rounding < moments[i + 1]:
            axes[:, [i, i + 1]] = axes[:, [i + 1, i]] * (1, -1)
    return axes


def half_extents(shape: GeomType, size: Vector) -> Vector:
    """Of the box round a primitive."""
    return PRIMITIVES[shape].extents(*size) if shape in PRIMITIVES else size


def weigh_solid(shape: GeomType, size: Vector) -> MassProperties:
    volume = PRIMITIVES[shape].volume(*size)
    return MassProperties(volume, np.zeros(3), volume * PRIMITIVES[shape].gyration(size), np.eye(3))


def weigh_shell(shape: GeomType, size: Vector) -> MassProperties:
    """A primitive's surface, as the thin layer between two solids."""
    thickness = 1e-5 * min(half_extents(shape, size))
    growth = np.array([1, 0, 0] if shape == GeomType.CAPSULE else [1, 1, 1]) * thickness / 2
    outer, inner = (weigh_solid(shape, vector(size + sign * growth)) for sign in (1, -1))
    layer = replace(outer, mass=outer.mass - inner.mass, moments=outer.moments - inner.moments)
    if shape != GeomType.ELLIPSOID:
        return layer.scaled(1 / thickness)
    power = 1.6075  # of Thomsen's approximation to the area
    products = np.multiply(size, np.roll(size, 1))
    area = 4 * np.pi * np.mean(products**power) ** (1 / power)
    return layer.scaled(float(area) / layer.mass)


def weigh_mesh(mesh: Mesh) -> MassProperties:
    """As a sum of its triangles for a shell, and otherwise of their tetrahedra with one point.

    MuJoCo's `legacy` rule counts every tetrahedron as positive, which overweighs a concave mesh.
    """
    corners = mesh.solid

    def volumes_from(apex: Floats) -> Floats:
        volumes: Floats = np.linalg.det(corners - apex) / 6
        volumes = np.abs(volumes) if mesh.spec.inertia == "legacy" else volumes
        if volumes.sum() <= 1e-12 * np.ptp(mesh.vertices, axis=0).max() ** 3:
            raise mesh.error("encloses no volume: it is flat or inside out")
        return volumes

    centres = corners.mean(axis=1)
    sides = corners[:, 1:] - corners[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2
    if areas.sum() <= 0:
        raise mesh.error("encloses no volume: its triangles have no area")
    com = areas @ centres / areas.sum()
    if mesh.spec.inertia == "shell":
        masses, divisor = areas, 12
    else:
        com = np.average(0.75 * centres + 0.25 * com, axis=0, weights=volumes_from(com))
        masses, divisor = volumes_from(com), 20
    arms = corners - com
    points = np.concatenate([arms, arms.sum(axis=1, keepdims=True)], axis=1)
    spread = np.einsum("t,tpi,tpj->ij", masses / divisor, points, points)
    inertia = np.trace(spread) * np.eye(3) - spread
    return MassProperties.from_tensor(float(masses.sum()), com, inertia)
