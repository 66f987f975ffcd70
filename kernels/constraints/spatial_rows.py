"""Constraint rows on orientations and on pairs of bodies: ball limits, connects and welds."""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.core.enums import EqualityType
from lavender_taichi.kernels.constraints.impedance import least_weight
from lavender_taichi.kernels.constraints.scalar_rows import (
    add_row,
    admit,
    clear_jacobian,
    rows_of,
    support,
)
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.dynamics.joints import Joint, quat_at, store_at
from lavender_taichi.kernels.language import TINY, Value, any_lane, as_value, loop, select, when
from lavender_taichi.kernels.maths.algebra import Pose, Quat, Vec3, norm
from lavender_taichi.kernels.maths.spatial import Spatial


def build_ball_limit_rows(m: ModelView, d: Data) -> None:
    for row in rows_of(m, RowKind.BALL_LIMIT):
        joint = Joint(m, m.row.owner[row])
        turn = quat_at(d.qpos, joint.qpos).log()
        violation = m.row.range[row][1] - norm(turn) - m.row.margin[row]
        active = admit(d, row, violation < 0.0)
        with when(any_lane(active)):
            clear_jacobian(m, d, row)
            store_at(d.row_jacobian, joint.dof, -turn.unit())
            add_row(m, d, row, active, violation)


@dataclass(frozen=True)
class Bond:
    """Three rows hold two frames' origins together, and in a weld three more their axes."""

    start: Value  # its first row
    a: Attachment
    b: Attachment
    welded: Value
    torque_scale: Value
    holds: Value


def model_bonds(m: ModelView, d: Data) -> Iterator[Bond]:
    for start in rows_of(m, RowKind.ATTACHMENT):
        index, equality = m.row.owner[start], m.equality
        with when(m.row.first[start] == 0):
            a, b = (
                Attachment.on(m, d, body[index], Pose(pos[index], quat[index]))
                for body, pos, quat in (
                    (equality.first, equality.first_pos, equality.first_quat),
                    (equality.second, equality.second_pos, equality.second_quat),
                )
            )
            welded = equality.type[index] == int(EqualityType.WELD)
            scale = select(welded, equality.torque_scale[index], 0.0)
            yield Bond(start, a, b, welded, scale, as_value(True))


def made_welds(m: ModelView, d: Data) -> Iterator[Bond]:
    """Those that some lane has made while running."""
    for index in m.weld.rows():
        weld, bodies = d.weld[index], (m.weld.first[index], m.weld.second[index])
        with when(any_lane(weld.holds)):
            a, b = (Attachment.on(m, d, *each) for each in zip(bodies, weld.frames, strict=True))
            holds = weld.holds & (d.body_absent[a.body] == 0) & (d.body_absent[b.body] == 0)
            start = m.row_kind.start[int(RowKind.WELD)] + 6 * index
            yield Bond(start, a, b, as_value(True), as_value(1.0), holds)


def build_attachment_rows(m: ModelView, d: Data) -> None:
    for bond in model_bonds(m, d):
        _join(m, d, bond)


def build_weld_rows(m: ModelView, d: Data) -> None:
    for bond in made_welds(m, d):
        linear, angular = d.body_invweight[bond.a.body] + d.body_invweight[bond.b.body]
        for k in range(6):
            d.row_invweight[bond.start + k] = linear if k < 3 else angular
        _join(m, d, bond)


def _join(m: ModelView, d: Data, bond: Bond) -> None:
    a, b, scale = bond.a, bond.b, bond.torque_scale
    to_b = b.pose.quat.inverse()
    turn = to_b @ a.pose.quat
    error = Spatial.of(turn.vector * scale, a.pose.pos - b.pose.pos)

    # The rate of `turn` is (0, s / 2) times itself, where s is the relative spin in b's axes.
    spin_a, spin_b = a.velocity().angular, b.velocity().angular
    half_spin = Quat(0, *to_b.rotate(spin_a - spin_b)) * 0.5
    half_swing = Quat(0, *to_b.rotate(spin_a.cross(spin_b))) * 0.5
    bending = ((half_swing + half_spin @ half_spin) @ turn).vector * scale
    drift = a.drift() - b.drift()
    stand_in = least_weight(d, a.body, a.pose.pos) + least_weight(d, b.body, b.pose.pos) + TINY
    for k in loop(select(bond.welded, 6, 3)):
        row, along, about = bond.start + k, Vec3.axis(k), Vec3.axis(k - 3)
        torque = b.pose.quat.rotate(about * turn.w + turn.vector.cross(about)) * (0.5 * scale)
        wrench = Spatial.of(torque, along)
        for _, dof in support(m, row):
            d.row_jacobian[dof] = wrench.dot(a.jacobian(dof) - b.jacobian(dof))
        violation = Spatial.of(about, along).dot(error)
        rate = wrench.dot(drift) + about.dot(bending)
        add_row(m, d, row, admit(d, row, bond.holds), violation, norm(error), rate, stand_in)
