"""Servos with several inputs: PID controllers, and servos on an orientation."""

import math

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.forces.activation import acting_activation, nearest_turn
from lavender_taichi.kernels.forces.actuation import control_of, drive_of, propose
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Value,
    clamp,
    maximum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Quat, Vec3, norm
from lavender_taichi.model.devices import Pids


def still_activations(m: ModelView, d: Data) -> None:
    """No law sets the rates of a disabled actuator's further states."""
    for row in m.activation.rows():
        d.act_rate[row] = 0.0


def run_pids(m: ModelView, d: Data) -> None:
    for row in m.pid.rows():
        actuator = m.pid.actuator[row]
        law, _ = pid_law(m, d, m.pid, row, m.servo.turn[actuator])
        propose(m, d, actuator, law)


def pid_law(m: ModelView, d: Data, pids: Pids, row: Value, turn: Value) -> tuple[Vec3, Value]:
    """The force with its damping and stiffness, and the voltage input. It records states' rates."""
    actuator, h = pids.actuator[row], m.settings.timestep
    path, first = Transmission.of_actuator(m, d, actuator), var(0.0)
    with when((state := pids.setpoint[row]) >= 0):
        step = nearest_turn(control_of(m, d, actuator) - d.act[state], turn)
        d.act_rate[state] = clamp(step / h, -pids.slew_rate[row], pids.slew_rate[row])
        first.set(d.act[state] + d.act_rate[state] * h)
    position, speed, push, voltage = inputs = [var(0.0) for _ in range(4)]
    for value, source in zip(inputs, pids.inputs[row], strict=True):
        with when(source >= 0):
            value.set(select((source == actuator) & (state >= 0), first, control_of(m, d, source)))
    error = nearest_turn(position - path.length, turn)
    with when((state := pids.integral[row]) >= 0):
        wound_up = (abs(d.act[state]) >= pids.integral_limit[row]) & (d.act[state] * error > 0.0)
        d.act_rate[state] = select(wound_up, 0.0, error)
        push.set(push + pids.ki[row] * acting_activation(m, d, state))
    _, kp, kv = -d.actuator_gains[actuator]
    force = m.actuator.bias[actuator].x + push + kp * error + kv * (speed - path.velocity)
    return Vec3(force, kv, kp), voltage.get()


def hold_orientations(m: ModelView, d: Data) -> None:
    """The torque follows the shortest turn to the target, and its size is limited."""
    for row in m.orientation.rows():
        first = m.orientation.actuator[row]
        axes = [first + k for k in range(3)]
        paths = [Transmission.of_actuator(m, d, axis) for axis in axes]
        wanted = Vec3(*(drive_of(m, d, axis) for axis in axes))
        target = var(Quat.exp(wanted))
        with when(m.orientation.takes_quaternion[row] != 0):
            given = Quat(*wanted, control_of(m, d, first + 3))
            target.set(select(norm(given) > TINY, given.unit(), Quat(1, 0, 0, 0)))
        error = (Quat.exp(Vec3(*(path.length for path in paths))).inverse() @ target.get()).log()
        for axis, path, angle in zip(axes, paths, error, strict=True):
            _, kp, kv = -d.actuator_gains[axis]
            torque = m.actuator.bias[axis].x + kp * angle - kv * path.velocity
            propose(m, d, axis, Vec3(torque, kv, kp))
        torques = Vec3(*(d.actuator_law[axis].x for axis in axes))
        size, most = norm(torques), d.actuator_limits[first].y
        for axis, torque in zip(axes, torques, strict=True):
            limit = select(size > most, abs(torque) * (most / maximum(size, TINY)), HUGE)
            d.actuator_limits[axis] = Vec3(-limit, limit, 0.0)


def unwind_orientations(m: ModelView, d: Data) -> None:
    """At the end of a step, take whole turns off an integrated target."""
    for row in m.orientation.rows():
        state = m.actuator.activation[m.orientation.actuator[row]]
        with when((state >= 0) & (d.stage[0] == 0)):
            angle = norm(Vec3(*(d.act[state + k] for k in range(3))))
            with when(angle > math.pi):
                for k in range(3):
                    d.act[state + k] *= nearest_turn(angle, 2 * math.pi) / angle
