"""Rollouts. For each step the tape holds the controls, and then qpos, qvel and act after it."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Value, largest_lane, loop, select, shared_var


def play_controls(m: ModelView, d: Data) -> None:
    start = _head(d)
    for actuator in loop(m.settings.controls):
        d.ctrl[actuator] = d.tape[start + actuator]


def record_state(m: ModelView, d: Data) -> None:
    head = shared_var(_head(d) + m.settings.controls)
    for values, table in ((d.qpos, m.coordinate), (d.qvel, m.dof), (d.act, m.activation)):
        for row in table.rows():
            d.tape[head + row] = values[row]
        head.set(head + table.length)
    d.tape_head[0] = select(d.in_use[0] != 0, head, 0)


def _head(d: Data) -> Value:
    return largest_lane(d.tape_head[0])
