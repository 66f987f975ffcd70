"""Forward kinematics: the poses of bodies and the motion axes of dofs."""

from collections.abc import Iterator

from lavender_taichi.core.enums import JointType
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.joints import Joint, quat_at, vec3_at
from lavender_taichi.kernels.language import Array, Value, var, when
from lavender_taichi.kernels.maths.algebra import Pose, Quat, Vec3
from lavender_taichi.kernels.maths.spatial import Spatial


def place_bodies(m: ModelView, d: Data, qpos: Array[Value] | None = None) -> None:
    d.body_pos[0], d.body_quat[0] = Vec3.zero(), Quat(1, 0, 0, 0)
    for body in m.body.rows(1):
        place_body(m, d, body, qpos or d.qpos)
    for dof in m.dof.rows():
        d.dof_axis[dof] = axis_about(d, dof, d.body_pos[m.chain.tree_root[dof]])


def body_pose(d: Data, body: Value) -> Pose:
    return Pose(d.body_pos[body], d.body_quat[body])


def dofs_moving(m: ModelView, body: Value) -> Iterator[Value]:
    last = m.body.last_dof[body]
    with when(last >= 0):
        for entry in span(m.chain.entry_start[last], m.chain.depth[last] + 1):
            yield m.entry_dof.index[entry]


def axis_about(d: Data, dof: Value, origin: Vec3) -> Spatial:
    """Refer an axis that `place_body` left at its joint's anchor to another point."""
    axis = d.dof_axis[dof]
    return Spatial.of(axis.angular, axis.velocity_at(origin - d.dof_anchor[dof]))


def place_body(m: ModelView, d: Data, body: Value, qpos: Array[Value]) -> None:
    """Place a body whose parent is placed, applying its joints in turn."""
    pose = Pose(var(Vec3.zero()), var(Quat.zero()))
    base = m.topology.base[body]
    with when(base >= 0):
        _move_to(pose, Pose(d.base_pos[base], d.base_quat[base]))
    with when(base < 0):
        _move_to(
            pose, body_pose(d, m.body.parent[body]) @ Pose(m.body.pos[body], m.body.quat[body])
        )
    for index in span(m.body.joint_start[body], m.body.joint_count[body]):
        joint = Joint(m, index)
        with when(joint.is_a(JointType.HINGE)):
            _turn_hinge(m, d, joint, qpos, pose)
        with when(joint.is_a(JointType.SLIDE)):
            _move_slide(m, d, joint, qpos, pose)
        with when(joint.has_quat):
            _turn_freely(m, d, joint, qpos, pose)
    d.body_pos[body], d.body_quat[body] = pose.pos, pose.quat.get().unit()


def _move_to(pose: Pose, target: Pose) -> None:
    pose.pos.set(target.pos)
    pose.quat.set(target.quat)


def _turn_about_anchor(m: ModelView, joint: Joint, pose: Pose, turn: Quat) -> Vec3:
    offset: Vec3 = m.joint.pos[joint.index]
    before, anchor = pose.quat.get(), var(pose.pos)
    pose.quat.set(before @ turn)
    with when(offset.dot(offset) > 0.0):
        anchor.set(pose.pos + before.rotate(offset))
        pose.pos.set(anchor - pose.quat.get().rotate(offset))
    return anchor.get()


def _turn_hinge(m: ModelView, d: Data, joint: Joint, qpos: Array[Value], pose: Pose) -> None:
    axis = m.joint.axis[joint.index]
    d.dof_axis[joint.dof] = Spatial.of(pose.quat.get().rotate(axis), Vec3.zero())
    turn = Quat.about(axis, qpos[joint.qpos] - m.coordinate.qpos0[joint.qpos])
    d.dof_anchor[joint.dof] = _turn_about_anchor(m, joint, pose, turn)


def _move_slide(m: ModelView, d: Data, joint: Joint, qpos: Array[Value], pose: Pose) -> None:
    axis = pose.quat.get().rotate(m.joint.axis[joint.index])
    pose.pos.set(pose.pos + axis * (qpos[joint.qpos] - m.coordinate.qpos0[joint.qpos]))
    d.dof_axis[joint.dof], d.dof_anchor[joint.dof] = Spatial.of(Vec3.zero(), axis), pose.pos


def _turn_freely(m: ModelView, d: Data, joint: Joint, qpos: Array[Value], pose: Pose) -> None:
    turn, anchor = quat_at(qpos, joint.quat_qpos).unit(), var(Vec3.zero())
    with when(joint.is_a(JointType.BALL)):
        anchor.set(_turn_about_anchor(m, joint, pose, turn))
    with when(joint.is_a(JointType.FREE)):
        _move_to(pose, Pose(vec3_at(qpos, joint.qpos), turn))
        anchor.set(pose.pos)
        for k in range(3):
            d.dof_axis[joint.dof + k] = Spatial.of(Vec3.zero(), Vec3.axis(k))
            d.dof_anchor[joint.dof + k] = anchor
    for k, axis in enumerate(pose.quat.get().matrix().columns):
        d.dof_axis[joint.quat_dof + k] = Spatial.of(axis, Vec3.zero())
        d.dof_anchor[joint.quat_dof + k] = anchor
