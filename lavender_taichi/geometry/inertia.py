"""The mass, centre of mass and inertia of each body, as stated or from its geoms."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import MassProperties, weigh_mesh, weigh_shell, weigh_solid
from lavender_taichi.spec.parts import (
    BodySpec,
    EntitySpec,
    GeomSpec,
    InertialSpec,
    InertiaRules,
)

NEGLIGIBLE = 1e-15


def weigh_bodies(entity: EntitySpec, meshes: MeshCache) -> list[MassProperties]:
    """One entry for each of the entity's bodies but the world."""
    masses = []
    for body in entity.bodies[1:]:
        rules = body.inertia_rules or entity.inertia_rules
        masses.append(_corrected(body, _weigh(body, rules, meshes), rules))
    total, wanted = sum(each.mass for each in masses), entity.inertia_rules.total_mass
    if wanted is not None and total > 0:
        masses = [each.scaled(wanted / total) for each in masses]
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


def weigh_variants(body: BodySpec, meshes: MeshCache) -> list[MassProperties]:
    """Nothing for a body that is always the same."""
    last = max((geom.variant for geom in body.geoms), default=0)
    return [_weigh(body, InertiaRules(), meshes, each) for each in range(last + 1) if last]


def _weigh(
    body: BodySpec, rules: InertiaRules, meshes: MeshCache, variant: int = 0
) -> MassProperties:
    if body.inertial is None or rules.prefer_geoms:
        geoms = (geom for geom in body.geoms if geom.variant == variant and rules.counts(geom))
        parts = [_weigh_geom(geom, meshes) for geom in geoms]
        if parts := [part for part in parts if part.mass]:
            return parts[0] if len(parts) == 1 else combined(parts)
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


def combined(parts: list[MassProperties]) -> MassProperties:
    mass = sum(part.mass for part in parts)
    com = np.sum([part.mass * part.com for part in parts], axis=0) / mass
    inertia = np.zeros((3, 3))
    for part in parts:
        arm = part.com - com
        inertia += part.inertia + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return MassProperties.from_tensor(mass, com, inertia)


def _weigh_geom(geom: GeomSpec, meshes: MeshCache) -> MassProperties:
    if geom.mesh:
        mesh = meshes.of(geom)
        try:
            unit = weigh_mesh(mesh)
        except ModelError:
            if geom.wants_triangles and len(mesh.faces):  # it need not enclose anything
                return MassProperties.nothing()
            raise
    elif geom.heightfield:
        # MuJoCo weighs a box in its place.
        (x, y, base), field = geom.size, geom.heightfield
        height = field.nominal_height or max(field.heights)
        unit = weigh_solid(GeomType.BOX, (x, y, height / 4 + base / 2))
    else:
        unit = (weigh_shell if geom.is_shell else weigh_solid)(geom.shape, geom.size)
    if unit.mass <= 0:
        raise geom.error("the geom is too small to have a volume")
    density = geom.density if geom.mass is None else geom.mass / unit.mass
    return unit.scaled(density).placed(geom.pos, geom.quat)
