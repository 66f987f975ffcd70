"""The classical fourth-order Runge-Kutta method. Each stage follows an evaluation of forces."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.progress import advance_clock, is_running
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.joints import Joint, advance_joint
from lavender_taichi.kernels.forces.activation import next_activation
from lavender_taichi.kernels.integration.euler import flag_divergence, is_sound
from lavender_taichi.kernels.language import Array, Value, select, when


def advance_stage(m: ModelView, d: Data) -> None:
    """Move to where the next stage is evaluated, or after the fourth to the end of the step."""
    stage, h = d.stage[0], m.settings.timestep
    first, last = stage == 0, stage == 3
    weight, reach = select(first | last, 1 / 6, 1 / 3), select(stage < 2, 0.5 * h, h)
    d.stage[0] = (stage + 1) & 3

    def restore(values: Array[Value], start: Array[Value], i: Value) -> None:
        values[i] = start[i] = select(first, values[i], start[i])

    def slope(rates: Array[Value], mean: Array[Value], i: Value) -> Value:
        mean[i] = select(first, 0.0, mean[i]) + rates[i] * weight
        return select(last, mean[i], rates[i])

    for q in m.coordinate.rows():
        restore(d.qpos, d.start_qpos, q)
    for dof in m.dof.rows():
        d.stage_qvel[dof] = slope(d.qvel, d.mean_qvel, dof)
        d.qacc[dof] = slope(d.qacc, d.mean_qacc, dof)
        restore(d.qvel, d.start_qvel, dof)
    for row in m.activation.rows():
        d.act_rate[row] = slope(d.act_rate, d.mean_act_rate, row)
        restore(d.act, d.start_act, row)

    sound = is_sound(m, d)
    with when(sound & is_running(d)):
        with when(last):
            advance_clock(d)
        for index in m.joint.rows():
            advance_joint(Joint(m, index), d.qpos, d.stage_qvel, reach)
        for dof in m.dof.rows():
            d.qvel[dof] += d.qacc[dof] * reach
        for row in m.activation.rows():
            ahead = d.act[row] + d.act_rate[row] * reach
            d.act[row] = select(last, next_activation(m, d, row), ahead)
    with when(~(sound & is_running(d))):
        flag_divergence(m, d)
