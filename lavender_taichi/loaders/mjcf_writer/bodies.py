"""The tree of bodies, with their joints, shapes, sites and cameras."""

from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from lavender_taichi.compiler.bodies.tree import Entity, Joint
from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.files import is_file
from lavender_taichi.core.shapes import PRIMITIVES, TYPES
from lavender_taichi.core.transforms import matrix_to_quat
from lavender_taichi.geometry.solids import MassProperties
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf_writer.assets import heightfield_name, mesh_name
from lavender_taichi.loaders.mjcf_writer.draft import Draft, add, limits
from lavender_taichi.spec.parts import GeomSpec, PassiveSpec, SiteSpec, vector

_WORDS = {kind: word for word, kind in TYPES.items()}
_TENSOR = [[0, 3, 4], [3, 1, 5], [4, 5, 2]]  # of the six moments
_OF_CONTACTS = "contype conaffinity condim priority friction margin solref solimp adhesion gap"


def write_bodies(draft: Draft) -> None:
    _write_tree(draft)
    model = draft.model
    per_dof = {
        "stiffness": draft.value(Data.stiffness, model.joint.stiffness[model.dof.joint]),
        **{
            name: draft.value(getattr(Data, name), getattr(model.dof, name))
            for name in ("damping", "armature", "friction_loss")
        },
    }
    for entity in draft.tree.entities:
        for joint in (draft.tree.joints[row] for row in entity.joints):
            own = {name: values[joint.dofs] for name, values in per_dof.items()}
            if any(map(np.ptp, own.values())):
                draft.lose("joints whose dofs differ, and all get the first's", joint.spec.name)
            spec = replace(joint.spec, **{name: values[0] for name, values in own.items()})
            _write_joint(draft, entity, replace(joint, spec=spec))
        for row, body in entity.body_specs:
            for site in body.sites:
                keys = _shape(draft, entity, row, site)
                keys["name"] = draft.name("site", entity, site.name)
                add(draft.bodies[row], "site", schema.SITE, **keys)
            for camera in body.cameras:
                pos, quat = entity.placed(row, camera.pos, camera.quat)
                keys = dict(camera.attributes)
                keys["target"] = draft.name("body", entity, keys.get("target"))
                keys |= {"name": draft.name("camera", entity, camera.name), "user": None}
                add(draft.bodies[row], "camera", {}, pos=pos, quat=quat, **keys)


def passive_attributes(part: PassiveSpec) -> dict[str, Any]:
    """Those that joints and tendons have in common."""
    return {
        "stiffness": np.trim_zeros([part.stiffness, *part.higher_stiffness], "b") or None,
        "damping": np.trim_zeros([part.damping, *part.higher_damping], "b") or None,
        "armature": part.armature,
        "frictionloss": part.friction_loss,
        "solreffriction": part.friction_solref,
        "solimpfriction": part.friction_solimp,
        "range": limits(part.range),
        "margin": part.margin,
        "solreflimit": part.solref,
        "solimplimit": part.solimp,
        "actuatorfrcrange": limits(part.actuation_range),
    }


def write_geom(draft: Draft, entity: Entity, body: int, geom: GeomSpec) -> None:
    if geom.mesh and geom.mesh.path and not is_file(geom.mesh.path):
        return  # it is only seen, and the loader has warned of it
    keys = _shape(draft, entity, body, geom)
    if geom.heightfield:
        keys |= {"hfield": heightfield_name(draft, geom), "size": None}
    elif geom.shape == GeomType.PLANE:
        keys["size"] = (*geom.size[:2], geom.size[2] or 1)
    add(
        draft.bodies[body],
        "geom",
        schema.GEOM,
        name=draft.name("geom", entity, geom.name),
        **keys,
        **{name: getattr(geom, name) for name in _OF_CONTACTS.split()},
        surfacevel=geom.surface_velocity,
        fluidshape="ellipsoid" if geom.fluid_coefficients else None,
        fluidcoef=geom.fluid_coefficients,
    )


def _write_tree(draft: Draft) -> None:
    tree, table = draft.tree, draft.model.body
    draft.bodies[0] = draft.section("worldbody")
    poses, is_root = np.hstack([table.pos, table.quat]), table.parent == 0
    is_root[0] = False
    poses[is_root, :3] = draft.value(Data.base_pos, table.pos[is_root])
    poses[is_root, 3:] = draft.value(Data.base_quat, table.quat[is_root])
    masses = draft.value(Data.body_mass, table.mass)
    coms = draft.value(Data.body_com, table.com)
    moments = draft.value(Data.body_moments, table.inertia)
    absent = draft.value(Data.body_absent, np.zeros(len(table)))
    for row, body in enumerate(tree.bodies[1:], 1):
        name, spec = draft.body_name(row), body.spec
        draft.bodies[row] = add(
            draft.bodies[body.parent],
            "body",
            schema.BODY,
            name=name,
            pos=poses[row, :3],
            quat=None if poses[row, 3] == 1 else poses[row, 3:],
            gravcomp=spec.gravity_compensation,
            mocap=spec.mocap,
            simple=None if spec.may_be_simple else "false",
            sleep=spec.sleep.name.lower(),
        )
        mass = replace(draft.masses[row], mass=masses[row], com=coms[row])
        if (moments[row] != table.inertia[row]).any():
            mass = MassProperties.from_tensor(mass.mass, mass.com, moments[row][_TENSOR])
        _write_inertial(draft.bodies[row], mass)
        if absent[row]:
            draft.lose("absent links, which are written as present", name)


def _write_inertial(body: Element, mass: MassProperties) -> None:
    # A flat body must not fail MuJoCo's triangle inequality by rounding.
    moments = mass.moments.clip(0, (np.roll(mass.moments, 1) + np.roll(mass.moments, 2)).clip(0))
    quat = matrix_to_quat(mass.axes)
    add(body, "inertial", {}, pos=mass.com, quat=quat, mass=mass.mass, diaginertia=moments)


def _write_joint(draft: Draft, entity: Entity, joint: Joint) -> None:
    spec, name = joint.spec, draft.name("joint", entity, joint.spec.name)
    if spec.type == JointType.BALL and np.isfinite(spec.range[1]):
        spec = replace(spec, range=(0.0, spec.range[1]))
    if spec.limits_speed and spec.rated_speed:
        draft.lose("joints whose limit of speed is left out", name)
    add(
        draft.bodies[joint.body],
        "joint",
        schema.JOINT,
        name=name,
        type=spec.type.name.lower(),
        pos=joint.pos,
        axis=joint.axis,
        ref=spec.reference,
        springref=spec.spring_reference,
        actuatorgravcomp=spec.actuated_compensation,
        **passive_attributes(spec),
    )


def _shape(draft: Draft, entity: Entity, body: int, part: GeomSpec | SiteSpec) -> dict[str, Any]:
    pos, quat = entity.placed(body, part.pos, part.quat)
    primitive = PRIMITIVES.get(part.shape)
    return {
        "type": _WORDS[part.shape],
        "size": vector(part.size[: primitive.count]) if primitive else None,
        "mesh": mesh_name(draft, part) if part.shape == GeomType.MESH else None,
        "pos": pos,
        "quat": None if quat[0] == 1 else quat,
        "rgba": part.rgba,
        "group": part.group,
    }
