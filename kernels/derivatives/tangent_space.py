"""The rows of a step's Jacobian, with a rotation as a small turn in its body's axes."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.derivatives.fields import Extra
from lavender_taichi.kernels.dynamics.joints import Joint, advance_joint, quat_at, store_at
from lavender_taichi.kernels.integration.tape import number_at
from lavender_taichi.kernels.language import as_value, frozen, largest_lane, loop, select, when


def nudge_start(m: ModelView, d: Data) -> None:
    d.ticks[1] |= 1  # so that sensors read this step's forces even if it is the first
    for index in m.joint.rows():
        advance_joint(Joint(m, index), d.qpos, Extra.of(d).nudge, 1.0)


def measure_outcome(m: ModelView, d: Data) -> None:
    outcome, dofs = Extra.of(d).outcome, m.dof.length
    for index in m.joint.rows():
        joint = Joint(m, index)
        for q in span(joint.qpos, joint.linear_count):
            outcome[q - joint.qpos + joint.dof] = d.qpos[q]
        with when(joint.has_quat):
            quat = quat_at(d.qpos, joint.quat_qpos)
            store_at(outcome, joint.quat_dof, (frozen(quat).inverse() @ quat).vector * 2.0)
    for dof in m.dof.rows():
        outcome[dofs + dof] = d.qvel[dof]
    for row in m.activation.rows():
        outcome[2 * dofs + row] = d.act[row]


def measure_readings(m: ModelView, d: Data) -> None:
    readings = Extra.of(d).outcome.after(2 * m.dof.length + m.activation.length)
    for signal in m.signal.rows():
        with when(m.signal.from_file[signal] != 0):
            for k in span(m.signal.output[signal], m.signal.width[signal]):
                readings[k] = d.file_reading[k]


def seed_next_row(m: ModelView, d: Data) -> None:
    """Start a pass back from one number of the outcome. The tape lists the adjoints to clear."""
    extra = Extra.of(d)
    for run in loop(number_at(d, as_value(0))):
        for slot in span(*(number_at(d, 2 * run + k) for k in (1, 2))):
            d.zero[slot] = 0.0
    row = largest_lane(extra.seeded_row[0])
    extra.environment_adjoint[m.field_start(Extra.outcome.number) + row] = 1.0
    extra.seeded_row[0] = select(d.in_use[0] != 0, row + 1, 0)
    extra.journal_last[0] = extra.journal_last[1]
