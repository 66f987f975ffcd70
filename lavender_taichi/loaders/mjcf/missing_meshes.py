"""Tells the absent meshes that physics cannot do without from those that are only seen."""

import warnings
from dataclasses import replace
from functools import cache

from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.core.files import is_file
from lavender_taichi.spec.parts import BodySpec, EntitySpec, GeomSpec, InertiaRules, MeshSpec


def check_mesh_files(entity: EntitySpec) -> EntitySpec:
    """Raises for those that are needed, a line each, and warns once of the others.

    A geom whose mesh is only missed in pictures comes back weightless, so that nothing opens it.
    """
    exists = cache(is_file)
    paired = {name for pair in entity.pairs for name in (pair.geom_a, pair.geom_b)}
    needed: dict[MeshSpec, str] = {}
    unseen: dict[MeshSpec, None] = {}
    bodies, mass_matters = [], [entity.inertia_rules.total_mass is not None]
    for index, body in enumerate(entity.bodies):
        if index:
            mass_matters.append(mass_matters[body.parent] or bool(body.joints))
        rules, geoms = body.inertia_rules or entity.inertia_rules, list(body.geoms)
        for place, geom in enumerate(geoms):
            if not geom.mesh or geom.mesh.vertices or (geom.mesh.path and exists(geom.mesh.path)):
                continue
            if geom.contype or geom.conaffinity or geom.name in paired:
                needed[geom.mesh] = ""
            elif index and mass_matters[index] and _is_weighed(geom, body, rules):
                reason = (
                    '; it gives a body its mass, unless that has an <inertial> or the geom mass="0"'
                )
                needed.setdefault(geom.mesh, reason)
            else:
                unseen[geom.mesh] = None
                geoms[place] = replace(geom, shape=GeomType.MESH, mass=0.0)
        bodies.append(replace(body, geoms=tuple(geoms)))
    if needed:
        raise ModelError("\n".join(_absence(mesh) + reason for mesh, reason in needed.items()))
    if unseen:
        first, *others = unseen
        paths = dict.fromkeys(str(mesh.path) for mesh in others if mesh.path != first.path)
        more = f", nor at {', '.join(paths)}" if paths else ""
        message = f"{_absence(first)}{more}; only pictures are affected"
        warnings.warn(message, ModelWarning, stacklevel=3)
    return replace(entity, bodies=tuple(bodies))


def _is_weighed(geom: GeomSpec, body: BodySpec, rules: InertiaRules) -> bool:
    return (body.inertial is None or rules.prefer_geoms) and rules.counts(geom)


def _absence(mesh: MeshSpec) -> str:
    return f"{mesh.source}: there is no mesh file at {mesh.path}"
