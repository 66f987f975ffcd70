"""Keyframes, and those of attached models spread over the model that they are part of."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lavender_taichi.core.enums import JointType
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import read
from lavender_taichi.loaders.mjcf.expansion import Expansion, Instance, Occurrence
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import DOF_COUNTS, IDENTITY, EntitySpec, KeyframeSpec, Vector

_ATTRIBUTES = {"mocap_pos": "mpos", "mocap_quat": "mquat"}
_VECTORS = ("qpos", "qvel", "ctrl", "act", "mocap_pos", "mocap_quat")


class Slot(NamedTuple):
    """The entries of a keyframe's vector that belong to one joint, actuator or mocap body."""

    owner: Occurrence
    at_rest: Vector


Layout = dict[str, list[Slot]]  # by vector


def read_keyframe(element: Element) -> KeyframeSpec:
    values = read(element, schema.KEY)
    fields = {name: values[_ATTRIBUTES.get(name, name)] for name in ("name", "time", *_VECTORS)}
    return KeyframeSpec(source=element.source, **fields)


def state_layout(
    entity: EntitySpec, expansion: Expansion, actuators: Sequence[Occurrence]
) -> Layout:
    layout: Layout = {name: [] for name in _VECTORS}
    for body, contents in zip(entity.bodies, expansion.bodies, strict=True):
        for joint, found in zip(body.joints, contents.find_all("joint", "freejoint"), strict=True):
            poses = {JointType.FREE: body.pos + body.quat, JointType.BALL: IDENTITY}
            layout["qpos"].append(Slot(found, poses.get(joint.type, (joint.reference,))))
            layout["qvel"].append(Slot(found, (0.0,) * DOF_COUNTS[joint.type]))
        if body.mocap:
            layout["mocap_pos"].append(Slot(contents.body, body.pos))
            layout["mocap_quat"].append(Slot(contents.body, body.quat))
    for actuator, found in zip(entity.actuators, actuators, strict=True):
        layout["ctrl"].append(Slot(found, actuator.resting_control))
        layout["act"].append(Slot(found, (0.0,) * actuator.activation_count))
    return layout


def attached_keyframe(
    key: KeyframeSpec, own: Layout, instance: Instance, whole: Layout
) -> KeyframeSpec:
    """A keyframe of an attached model with layout `own`. All outside `instance` stays at rest."""
    vectors: dict[str, Any] = {}
    for name in _VECTORS:
        given, start = getattr(key, name), 0
        stated: dict[Element, deque[Vector]] = defaultdict(deque)
        for slot in own[name]:
            numbers = given[start : start + len(slot.at_rest)]
            stated[slot.owner.written].append(numbers + slot.at_rest[len(numbers) :])
            start += len(slot.at_rest)
        if len(given) > start:
            raise key.error(f"{name} has {len(given)} numbers, but the model takes {start}")
        entries: list[float] = []
        for owner, at_rest in whole[name] if given else ():
            is_stated = stated[owner.written] and instance in owner.instance.lineage
            entries += stated[owner.written].popleft() if is_stated else at_rest
        vectors[name] = tuple(entries)
    return replace(key, name=key.name and instance.asset_prefix + key.name, **vectors)
