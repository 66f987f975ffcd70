"""Controls that arrive late."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Vector, loop, select, var, when


def delay_controls(m: ModelView, d: Data) -> None:
    """Shift each control's history along. Lanes then share their indices, whatever their age.

    After a reset the whole history is the first control, or zeros where it is a file's.
    """
    depth, known = m.settings.longest_delay, d.ctrl_history_filled[0] != 0
    d.ctrl_history_filled[0] = 1
    for actuator in loop(m.settings.controls):
        newer = var(d.ctrl[actuator])
        due, at_first = var(newer), select(m.actuator.samples[actuator] > 0, 0.0, newer)
        for age in loop(depth):
            older = select(known, d.ctrl_history[actuator * depth + age], at_first)
            due.set(select(d.actuator_delay[actuator] == age + 1, older, due))
            d.ctrl_history[actuator * depth + age] = newer
            newer.set(older)
        d.delayed_ctrl[actuator] = due


def interpolate_controls(m: ModelView, d: Data) -> None:
    """Between the samples of the history, for as long as the delay is the file's own."""
    for row in m.blend.rows():
        actuator = m.blend.actuator[row]
        as_built = d.actuator_delay[actuator] == m.blend.delay[row]
        with when((m.blend.stage[row] == d.stage[0]) & as_built):
            start = actuator * m.settings.longest_delay
            samples = Vector(*(d.ctrl_history[start + age] for age in m.blend.ages[row]))
            d.delayed_ctrl[actuator] = samples.dot(m.blend.weights[row])
