"""Folds each link that has no joint into its parent."""

from collections.abc import Collection
from dataclasses import replace

from lavender_taichi.core.transforms import matrix_to_quat
from lavender_taichi.core.validation import suggest
from lavender_taichi.geometry.inertia import combined, weigh_bodies
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import MassProperties
from lavender_taichi.spec.parts import EntitySpec, ExcludeSpec, InertialSpec, moved, vector


def merged(entity: EntitySpec, kept: Collection[str]) -> EntitySpec:
    """For a URDF, whose other parts name no link. It moves and collides as before."""
    bodies, names = list(entity.bodies), [body.name for body in entity.bodies]
    for name in set(kept) - set(names):
        raise entity.error(f"there is no link {name!r} to keep; {suggest(name, names[1:])}")
    masses = [MassProperties.nothing(), *weigh_bodies(entity, MeshCache())]
    homes = list(range(len(bodies)))
    for row in range(1, len(bodies)):
        body = bodies[row]
        if (home := homes[body.parent]) != body.parent:
            via = bodies[body.parent]
            body = bodies[row] = replace(moved(body, via.pos, via.quat), parent=home)
        if body.joints or not home or body.name in kept:
            continue
        homes[row], host = home, bodies[home]
        geoms = host.geoms + tuple(moved(geom, body.pos, body.quat) for geom in body.geoms)
        if masses[row].mass:
            masses[home] = combined([masses[home], masses[row].placed(body.pos, body.quat)])
        bodies[home] = replace(host, geoms=geoms, inertial=_stated(masses[home], host.source))
    places = {row: place for place, row in enumerate(sorted(set(homes)))}
    renamed = {name: names[home] for name, home in zip(names, homes, strict=True)}
    apart = dict.fromkeys((renamed[each.body_a], renamed[each.body_b]) for each in entity.excludes)
    return replace(
        entity,
        bodies=tuple(replace(bodies[row], parent=places[bodies[row].parent]) for row in places),
        excludes=tuple(ExcludeSpec(body_a=a, body_b=b) for a, b in apart if a != b),
    )


def _stated(found: MassProperties, source: str) -> InertialSpec:
    pos, quat, moments = map(vector, (found.com, matrix_to_quat(found.axes), found.moments))
    return InertialSpec(source=source, mass=found.mass, pos=pos, quat=quat, inertia=moments)
