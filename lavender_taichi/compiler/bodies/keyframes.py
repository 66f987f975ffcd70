"""Keyframes of the whole scene, from those of its entities."""

import numpy as np

from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.transforms import normalized, quat_to_matrix
from lavender_taichi.model.tables import Keyframe
from lavender_taichi.spec.parts import IDENTITY, KeyframeSpec, Vector


def compile_keyframes(tree: Tree) -> tuple[Keyframe, ...]:
    """Keyframes of one name merge, at the time of the first; the other entities stay at qpos0."""
    merged: dict[str | int, Keyframe] = {}
    for entity in tree.entities:
        for key in entity.spec.keyframes:
            frame = merged.setdefault(key.name or len(merged), _at_rest(tree, key))
            _fill(frame, key, tree, entity)
    for frame in merged.values():
        for name in ("qpos", "qvel", "ctrl", "act", "mocap_pos", "mocap_quat"):
            getattr(frame, name).flags.writeable = False
    return tuple(merged.values())


def _at_rest(tree: Tree, key: KeyframeSpec) -> Keyframe:
    mocaps = [tree.bodies[row] for row in tree.mocap_bodies]
    return Keyframe(
        name=key.name,
        time=key.time,
        qpos=np.array(tree.qpos0),
        qvel=np.zeros(len(tree.dof_parent)),
        ctrl=np.array(tree.resting_ctrl),
        act=np.zeros(tree.activation_count),
        mocap_pos=np.reshape([body.pos for body in mocaps], (-1, 3)),
        mocap_quat=np.reshape([body.quat for body in mocaps], (-1, 4)),
    )


def _fill(frame: Keyframe, key: KeyframeSpec, tree: Tree, entity: Entity) -> None:
    joints = [tree.joints[row] for row in entity.joints]
    free = [joint for joint in joints if joint.spec.type == JointType.FREE]
    # Views of the poses that are in world coordinates, by body.
    poses = {
        tree.mocap_bodies[row]: (frame.mocap_pos[row], frame.mocap_quat[row])
        for row in entity.mocaps
    }
    for joint in free:
        pose = frame.qpos[joint.qpos_start :]
        poses[joint.body] = pose[:3], pose[3:7]
    # A short keyframe is completed in the file's own frame, and only then moved with the entity.
    for body, (pos, quat) in poses.items():
        pos[:], quat[:] = tree.bodies[body].spec.pos, tree.bodies[body].spec.quat
    for name, rows in (
        ("qpos", entity.coordinates),
        ("qvel", entity.dofs),
        ("ctrl", entity.actuators),
        ("act", entity.activations),
        ("mocap_pos", entity.mocaps),
        ("mocap_quat", entity.mocaps),
    ):
        given: Vector = getattr(key, name)
        own = getattr(frame, name)[list(rows)]
        if len(given) > own.size:
            raise key.error(f"{name} has {len(given)} numbers, but the model takes {own.size}")
        own.flat[: len(given)] = given
        getattr(frame, name)[list(rows)] = own
    balls = [frame.qpos[j.qpos_start :][:4] for j in joints if j.spec.type == JointType.BALL]
    for quat in balls + [quat for _, quat in poses.values()]:
        # Published keyframes write zeros for a quaternion that they do not care about.
        quat[:] = normalized(quat) if np.linalg.norm(quat) > 1e-10 else IDENTITY
    for pos, quat in poses.values():
        pos[:], quat[:] = entity.placed(0, pos, quat)
    for joint in free:
        velocity = frame.qvel[joint.dofs.start :][:3]
        velocity[:] = quat_to_matrix(entity.spec.quat) @ velocity
