"""Reading and advancing the coordinates of the four kinds of joint."""

from lavender_taichi.core.enums import JointType
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    Array,
    Number,
    Value,
    Vector,
    maximum,
    select,
    when,
)
from lavender_taichi.kernels.maths.algebra import Quat, Vec3


def vec3_at(array: Array[Value], start: Value) -> Vec3:
    return Vec3(*(array[start + k] for k in range(3)))


def quat_at(array: Array[Value], start: Value) -> Quat:
    return Quat(*(array[start + k] for k in range(4)))


def store_at(array: Array[Value], start: Value, vector: Vector) -> None:
    for k, part in enumerate(vector):
        array[start + k] = part


class Joint:
    """A joint as a run of linear coordinates, followed by a quaternion if it is a ball or free."""

    def __init__(self, m: ModelView, index: Value) -> None:
        self.index = index
        self.type: Value = m.joint.type[index]
        self.qpos: Value = m.joint.qpos_start[index]
        self.dof: Value = m.joint.dof_start[index]
        self.has_quat = self.type <= int(JointType.BALL)
        self.linear_count = select(self.has_quat, select(self.is_a(JointType.FREE), 3, 0), 1)
        self.quat_qpos = self.qpos + self.linear_count
        self.quat_dof = self.dof + self.linear_count

    def is_a(self, kind: JointType) -> Value:
        return self.type == int(kind)


def advance_joint(
    joint: Joint,
    qpos: Array[Value],
    rate: Array[Value],
    duration: Number,
    carry: Array[Value] | None = None,
) -> None:
    """Move at a constant rate. A quaternion's rate is an angular velocity in the body's axes.

    What rounding drops from a move is kept in `carry` for the next. Otherwise a slow joint stands
    still, while what it holds follows its velocity.
    """
    for q in span(joint.qpos, joint.linear_count):
        before, move = qpos[q], rate[q - joint.qpos + joint.dof] * duration
        move = move if carry is None else move + carry[q]
        after = qpos[q] = before + move
        if carry is not None:
            carry[q] = move - (maximum(-HUGE, after) - before)  # the bound stops drivers cancelling
    with when(joint.has_quat):
        turn = Quat.exp(vec3_at(rate, joint.quat_dof) * duration)
        store_at(qpos, joint.quat_qpos, (quat_at(qpos, joint.quat_qpos) @ turn).unit())
