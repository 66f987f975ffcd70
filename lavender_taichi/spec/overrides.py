"""What a morph's keys change in the parts of its file or shape."""

from dataclasses import replace
from typing import Any

from lavender_taichi.core.enums import JointType
from lavender_taichi.morphs import URDF, Morph, Robot
from lavender_taichi.spec.parts import EntitySpec, GeomSpec, JointSpec


def overridden(entity: EntitySpec, morph: Morph) -> EntitySpec:
    bodies = tuple(
        replace(
            body,
            geoms=tuple(_geom(geom, morph) for geom in body.geoms),
            joints=tuple(_joint(joint, morph) for joint in body.joints),
        )
        for body in entity.bodies
    )
    return replace(entity, bodies=bodies, pairs=entity.pairs if morph.collision else ())


def _geom(geom: GeomSpec, morph: Morph) -> GeomSpec:
    changes: dict[str, Any] = {}
    if morph.color and geom.rgba[3]:  # convex parts stay unseen
        changes |= {"rgba": morph.color, "material": None}
    if geom.contype or geom.conaffinity:
        masks = {"contype": morph.contype, "conaffinity": morph.conaffinity}
        changes |= {key: mask for key, mask in masks.items() if mask is not None}
    if morph.solimp:
        changes["solimp"] = morph.solimp
    if not morph.collision:
        changes |= {"contype": 0, "conaffinity": 0}
    if isinstance(morph, Robot) and morph.friction is not None:
        changes["friction"] = (morph.friction, *geom.friction[1:])
    if isinstance(morph, URDF) and morph.density and geom.density:
        changes["density"] = morph.density
    return replace(geom, **changes) if changes else geom


def _joint(joint: JointSpec, morph: Morph) -> JointSpec:
    if isinstance(morph, Robot) and joint.type != JointType.FREE and not joint.armature:
        return replace(joint, armature=morph.default_armature)
    return joint
