"""The mass, centre of mass and inertia of each body, as stated or from its geoms."""

from dataclasses import dataclass, replace

import numpy as np

from lavender_taichi.compiler.meshes import Mesh, MeshCache
from lavender_taichi.model import Floats
from lavender_taichi.scene_spec import (
    BodySpec,
    EntitySpec,
    GeomSpec,
    InertialSpec,
    InertiaRules,
    Shape,
    Vector,
)
from lavender_taichi.transforms import quat_to_matrix

NEGLIGIBLE = 1e-15


@dataclass(frozen=True, eq=False)
class MassProperties:
    mass: float
    com: Floats
    moments: Floats  # about the principal axes
    axes: Floats

    @classmethod
    def nothing(cls) -> "MassProperties":
        return cls(0.0, np.zeros(3), np.zeros(3), np.eye(3))

    @classmethod
    def from_tensor(cls, mass: float, com: Floats, inertia: Floats) -> "MassProperties":
        """The moments are put in falling order, and axes that already suit that are kept."""
        diagonal, rounding = np.diag(inertia), 1e-12 * np.abs(inertia).max()
        is_diagonal = np.abs(inertia - np.diag(diagonal)).max() <= rounding
        if is_diagonal and (np.diff(diagonal) <= rounding).all():
            return cls(mass, com, diagonal, np.eye(3))
        moments, axes = np.linalg.eigh(inertia)
        return cls(mass, com, moments[::-1], axes[:, ::-1])

    @property
    def inertia(self) -> Floats:
        return np.asarray(self.axes * self.moments @ self.axes.T)

    def placed(self, pos: Vector, quat: Vector) -> "MassProperties":
        rotation = quat_to_matrix(quat)
        return replace(self, com=np.add(pos, rotation @ self.com), axes=rotation @ self.axes)

    def scaled(self, factor: float) -> "MassProperties":
        return replace(self, mass=self.mass * factor, moments=self.moments * factor)


def weigh_bodies(entity: EntitySpec, meshes: MeshCache) -> list[MassProperties]:
    """One entry for each of the entity's bodies but the world."""
    rules = entity.inertia_rules
    masses = [_corrected(body, _weigh(body, rules, meshes), rules) for body in entity.bodies[1:]]
    total = sum(each.mass for each in masses)
    if rules.total_mass is not None and total > 0:
        masses = [each.scaled(rules.total_mass / total) for each in masses]
    # A jointed body may be empty itself if one that is welded to it is not.
    has_mass = [False, *(min(each.mass, *each.moments) >= NEGLIGIBLE for each in masses)]
    for index, body in reversed(list(enumerate(entity.bodies))):
        if not body.joints:
            has_mass[body.parent] |= has_mass[index]
        elif not has_mass[index]:
            raise body.error(
                "a body that moves needs mass and inertia: give it a geom or an inertial"
            )
    return masses


def _weigh(body: BodySpec, rules: InertiaRules, meshes: MeshCache) -> MassProperties:
    if body.inertial is None or rules.prefer_geoms:
        parts = [
            _weigh_geom(geom, meshes)
            for geom in body.geoms
            if geom.group in rules.geom_groups
            and geom.shape != Shape.PLANE
            and (geom.density if geom.mass is None else geom.mass) > 0
        ]
        if parts:
            return parts[0] if len(parts) == 1 else _combined(parts)
    if body.inertial:
        return _stated(body.inertial)
    # MuJoCo reuses an empty body's pose as its inertial frame, which shows in its inverse weight.
    return MassProperties.nothing().placed(body.pos, body.quat)


def _stated(inertial: InertialSpec) -> MassProperties:
    if len(inertial.inertia) == 3:
        stated = MassProperties(inertial.mass, np.zeros(3), np.array(inertial.inertia), np.eye(3))
    else:
        xx, yy, zz, xy, xz, yz = inertial.inertia
        tensor = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        stated = MassProperties.from_tensor(inertial.mass, np.zeros(3), tensor)
    return stated.placed(inertial.pos, inertial.quat)


def _corrected(body: BodySpec, found: MassProperties, rules: InertiaRules) -> MassProperties:
    part = body.inertial or body
    moments = np.maximum(found.moments, rules.least_moment or -np.inf)
    shown = ", ".join(f"{moment:g}" for moment in moments)
    if moments.min() < -1e-12 * moments.max():
        raise part.error(f"the principal moments of inertia, {shown}, cannot be negative")
    if 2 * moments.max() > moments.sum() * (1 + 1e-12):
        if not rules.balance:
            raise part.error(
                f"no real body has the principal moments {shown}, as one exceeds the sum of the "
                'others: correct them, or set <compiler balanceinertia="true"/>'
            )
        moments = np.full(3, moments.mean())
    return replace(found, mass=max(found.mass, rules.least_mass), moments=moments)


def _combined(parts: list[MassProperties]) -> MassProperties:
    mass = sum(part.mass for part in parts)
    com = np.sum([part.mass * part.com for part in parts], axis=0) / mass
    inertia = np.zeros((3, 3))
    for part in parts:
        arm = part.com - com
        inertia += part.inertia + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return MassProperties.from_tensor(mass, com, inertia)


def _weigh_geom(geom: GeomSpec, meshes: MeshCache) -> MassProperties:
    unit = _unit_mesh(meshes.of(geom)) if geom.mesh else _unit_primitive(geom.shape, geom.size)
    if unit.mass <= 0:
        raise geom.error("the geom is too small to have a volume")
    density = geom.density if geom.mass is None else geom.mass / unit.mass
    return unit.scaled(density).placed(geom.pos, geom.quat)


def _unit_primitive(shape: Shape, size: Vector) -> MassProperties:
    """A solid of density 1, from its volume and the mean square of each coordinate."""
    radius, half = size[:2]
    if shape in (Shape.BOX, Shape.HEIGHTFIELD):
        volume, spread = 8 * float(np.prod(size)), np.square(size) / 3
    elif shape in (Shape.SPHERE, Shape.ELLIPSOID):
        radii = size if shape == Shape.ELLIPSOID else (radius,) * 3
        volume, spread = 4 / 3 * np.pi * float(np.prod(radii)), np.square(radii) / 5
    else:
        caps = 2 / 3 * radius if shape == Shape.CAPSULE else 0.0  # as added half length
        share = caps / (half + caps)
        of_tube = np.array([radius**2 / 4, radius**2 / 4, half**2 / 3])
        of_caps = radius**2 / 5 + np.array([0, 0, half**2 + 3 / 4 * half * radius])
        volume = 2 * np.pi * radius**2 * (half + caps)
        spread = (1 - share) * of_tube + share * of_caps
    return MassProperties(volume, np.zeros(3), volume * (spread.sum() - spread), np.eye(3))


def _unit_mesh(mesh: Mesh) -> MassProperties:
    """A solid of density 1, as a sum of the tetrahedra between a point and each triangle.

    MuJoCo's `legacy` rule counts every tetrahedron as positive, which overweighs a concave mesh.
    """
    corners = mesh.solid

    def volumes_from(apex: Floats) -> Floats:
        volumes: Floats = np.linalg.det(corners - apex) / 6
        volumes = np.abs(volumes) if mesh.spec.inertia == "legacy" else volumes
        if volumes.sum() <= 1e-12 * np.ptp(mesh.vertices, axis=0).max() ** 3:
            raise mesh.spec.error("the mesh encloses no volume: it is flat or inside out")
        return volumes

    centres = corners.mean(axis=1)
    sides = corners[:, 1:] - corners[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
    apex = areas @ centres / max(areas.sum(), 1e-300)
    com = np.average(0.75 * centres + 0.25 * apex, axis=0, weights=volumes_from(apex))
    volumes, arms = volumes_from(com), corners - com
    points = np.concatenate([arms, arms.sum(axis=1, keepdims=True)], axis=1)
    spread = np.einsum("t,tpi,tpj->ij", volumes / 20, points, points)
    inertia = np.trace(spread) * np.eye(3) - spread
    return MassProperties.from_tensor(float(volumes.sum()), com, inertia)
