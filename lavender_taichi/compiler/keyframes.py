"""Keyframes of the whole scene, from those of its entities."""

import numpy as np

from lavender_taichi.compiler.tree import Entity, Tree
from lavender_taichi.enums import JointType
from lavender_taichi.model import Keyframe
from lavender_taichi.scene_spec import IDENTITY, KeyframeSpec, Vector
from lavender_taichi.transforms import compose, normalized, quat_to_matrix


def compile_keyframes(tree: Tree) -> tuple[Keyframe, ...]:
    """Keyframes of one name merge, at the time of the first; the other entities stay at qpos0."""
    merged: dict[str | int, Keyframe] = {}
    for entity in tree.entities:
        for key in entity.spec.keyframes:
            qvel, ctrl = np.zeros(len(tree.dof_parent)), np.zeros(tree.actuator_count)
            blank = Keyframe(
                key.name,
                key.time,
                np.array(tree.qpos0),
                qvel,
                ctrl,
                np.zeros(0),
                np.zeros((0, 3)),
                np.zeros((0, 4)),
            )
            _fill(merged.setdefault(key.name or len(merged), blank), key, tree, entity)
    for frame in merged.values():
        frame.qpos.flags.writeable = frame.qvel.flags.writeable = frame.ctrl.flags.writeable = False
    return tuple(merged.values())


def _fill(frame: Keyframe, key: KeyframeSpec, tree: Tree, entity: Entity) -> None:
    joints = [tree.joints[row] for row in entity.joints]
    free = [joint for joint in joints if joint.spec.type == JointType.FREE]
    # A short keyframe is completed in the file's own frame, and only then moved with the entity.
    for joint in free:
        body = tree.bodies[joint.body].spec
        frame.qpos[joint.qpos_start :][:7] = (*body.pos, *body.quat)
    for name, rows in (
        ("qpos", entity.coordinates),
        ("qvel", entity.dofs),
        ("ctrl", entity.actuators),
    ):
        given: Vector = getattr(key, name)
        if len(given) > len(rows):
            raise key.error(f"{name} has {len(given)} numbers, but the model takes {len(rows)}")
        getattr(frame, name)[rows[: len(given)]] = given
    for joint in joints:
        if not joint.is_scalar:
            quat = frame.qpos[joint.qpos_start + len(joint.dofs) - 3 :][:4]
            # Published keyframes write zeros for a quaternion that they do not care about.
            quat[:] = normalized(quat) if np.linalg.norm(quat) > 1e-10 else IDENTITY
    for joint in free:
        pose, velocity = frame.qpos[joint.qpos_start :][:7], frame.qvel[joint.dofs.start :][:3]
        pose[:3], pose[3:] = compose(entity.spec.pos, entity.spec.quat, pose[:3], pose[3:])
        velocity[:] = quat_to_matrix(entity.spec.quat) @ velocity
