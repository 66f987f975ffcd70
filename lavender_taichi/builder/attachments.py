"""Imported entities that ride on a link of another."""

from dataclasses import replace

from lavender_taichi.builder import hosts
from lavender_taichi.builder.blueprint import Blueprint
from lavender_taichi.builder.catalog import Entry, key_of
from lavender_taichi.builder.declarations import Connection
from lavender_taichi.builder.values import UP_TURNS
from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import invert, quat_multiply
from lavender_taichi.spec.parts import ORIGIN, BodySpec, EntitySpec, vector


def attach(blueprint: Blueprint, child: int, link: Entry) -> None:
    """If it raises, nothing has changed."""
    entity = blueprint.entities[child]
    carriers = [blueprint.host(link)]
    while (last := carriers[-1]) is not None and last in blueprint.mounts:
        carriers.append(blueprint.host(blueprint.mounts[last]))
    shapes = {geom.shape for body in entity.bodies for geom in body.geoms}
    roots = [body for body in entity.bodies[1:] if not body.parent]
    declared = (
        each for own, each in blueprint.declarations.items() if blueprint.host(own) == child
    )
    obstacles = {
        "it is attached already": child in blueprint.mounts,
        "it would carry itself": child in carriers,
        "it has ground, or shapes on the world; use a file with the robot alone": bool(
            entity.bodies[0].geoms or shapes & {GeomType.PLANE, GeomType.HEIGHTFIELD}
        ),
        "it has a mocap body, which only the world can carry": any(body.mocap for body in roots),
        "it has a free body besides its base; use a file with the robot alone": (
            len(roots) > 1 and any(map(_is_free, roots))
        ),
        "it has a joint of the builder, which is placed in the world": any(
            isinstance(each, Connection) for each in declared
        ),
    }
    for obstacle in (text for text, found in obstacles.items() if found):
        raise ModelError(f"{entity.name!r} cannot be attached to {link.name!r}: {obstacle}")
    blueprint.mounts[child] = link
    if roots and _is_free(roots[0]):
        blueprint.catalog.hide("joint", child, key_of("joint", 0, roots[0].joints[0]))


def mounted(entities: list[EntitySpec], child: int, blueprint: Blueprint) -> EntitySpec:
    """One of the assembled entities, on its link and without a free joint."""
    entity, link = entities[child], blueprint.mounts[child]
    number = len(blueprint.entities) if (host := blueprint.host(link)) is None else host
    place = [body.name for body in entities[number].bodies].index(link.key, 1)
    if blueprint.up_of(link) != blueprint.up:  # that link's z is turned up already
        unturn = invert(ORIGIN, UP_TURNS[blueprint.up])[1]
        entity = replace(entity, quat=vector(quat_multiply(entity.quat, unturn)))
    if any(map(_is_free, entity.bodies)):
        entity = hosts.opened(entity)
        bodies = tuple(replace(b, joints=()) if _is_free(b) else b for b in entity.bodies)
        keyframes = tuple(hosts.widened(key, entity.bodies, bodies) for key in entity.keyframes)
        entity = replace(entity, bodies=bodies, keyframes=keyframes)
    return replace(entity, mount=(number, place))


def _is_free(body: BodySpec) -> bool:
    return any(joint.type == JointType.FREE for joint in body.joints)
