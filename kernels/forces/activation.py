"""The inner state of actuators that integrate or filter their control."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import (
    TINY,
    Number,
    Value,
    clamp,
    floor,
    maximum,
    select,
    var,
    when,
)


def activate(m: ModelView, d: Data, row: Value, ctrl: Value) -> None:
    d.act_rate[row] = m.activation.gain[row] * ctrl - m.activation.decay[row] * d.act[row]


def acting_activation(m: ModelView, d: Data, row: Value) -> Value:
    """The one that the force comes from, once the rate is known."""
    return select(m.activation.early[row] != 0, next_activation(m, d, row), d.act[row])


def next_activation(m: ModelView, d: Data, row: Value) -> Value:
    moved = var(d.act[row] + d.act_rate[row] * m.activation_step.weight[row])
    with when(m.activation.decay[row] == 0.0):
        take_short_way(m, d, m.activation.actuator[row], moved)
    return clamp(moved, *m.activation.range[row])


def take_short_way(m: ModelView, d: Data, actuator: Value, target: Value) -> None:
    """Take whole turns off a variable that is the target of a servo on an orientation."""
    period = m.servo.period[actuator]
    with when(period > 0.0):
        error = target - Transmission.of_actuator(m, d, actuator).length
        target.set(target - floor(error / period + 0.5) * period)


def nearest_turn(angle: Value, turn: Number) -> Value:
    """Less whole turns, unless a turn is 0."""
    return angle - floor(angle / maximum(turn, TINY) + 0.5) * turn
