"""DC motors: a driver, a winding that warms and lags, cogging and LuGre friction."""

import math

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.forces.activation import next_activation
from lavender_taichi.kernels.forces.actuation import propose
from lavender_taichi.kernels.forces.controllers import pid_law
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    as_value,
    clamp,
    maximum,
    minimum,
    select,
    sin_cos,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3


def run_motors(m: ModelView, d: Data) -> None:
    for row in m.motor.rows():
        actuator = m.motor.actuator[row]
        path = Transmission.of_actuator(m, d, actuator)
        propose(m, d, actuator, _magnetic_law(m, d, row, path.velocity))
        amplitude, poles, phase = m.motor.cogging[row]
        mechanical = var(Vec3(amplitude * sin_cos(poles * path.length + phase)[0], 0.0, 0.0))
        with when(m.motor.bristle[row] >= 0):
            mechanical.set(mechanical + _friction_law(m, d, row, path.velocity))
        d.actuator_law[actuator] += mechanical
        # The limits are those of the current, so they move with the other torques.
        d.actuator_limits[actuator] += Vec3(mechanical.x, mechanical.x, 0.0)


def _magnetic_law(m: ModelView, d: Data, row: Value, speed: Value) -> Vec3:
    motor = m.motor
    constant, cold = motor.constant[row], motor.resistance[row]
    (torque, kv, kp), terminal = pid_law(m, d, motor, row, as_value(0.0))
    back_emf, voltage, damping = constant * speed, var(terminal), var(constant * constant / cold)
    position, velocity, feedforward, _ = motor.inputs[row]
    with when((position >= 0) | (velocity >= 0) | (feedforward >= 0)):
        most = motor.voltage_limit[row]
        voltage.set(voltage + clamp(torque * cold / constant + back_emf, -most, most))
        damping.set(kv)
    warmth, resistance = motor.warmth[row], var(cold)
    with when(warmth >= 0):
        rise = d.act[warmth] + motor.ambient[row]
        resistance.set(cold * (1.0 + motor.temperature_coefficient[row] * rise))
    steady = (voltage - back_emf) / resistance
    present, acting, response = var(steady), var(steady), var(1.0)
    with when((state := motor.current[row]) >= 0):
        decay, most = m.activation.decay[state], motor.current_rate_limit[row]
        present.set(d.act[state])
        d.act_rate[state] = clamp((steady - present) * decay, -most, most)
        acting.set(next_activation(m, d, state))
        response.set(decay * m.activation_step.weight[state])
    with when(warmth >= 0):
        heat = resistance * present * present - d.act[warmth] / motor.thermal_resistance[row]
        d.act_rate[warmth] = heat / motor.heat_capacity[row]
    return Vec3(constant * acting, damping * response, kp * response)


def _friction_law(m: ModelView, d: Data, row: Value, speed: Value) -> Vec3:
    """Canudas de Wit et al., A New Model for Control of Systems with Friction (1995).

    The bristles are stiff, so a step follows their exponential at the latest speed.
    """
    state, (sliding, static, between) = m.motor.bristle[row], m.motor.stribeck[row]
    stiffness, damping = m.motor.bristle_stiffness[row], m.motor.bristle_damping[row]
    ratio = speed / maximum(between, TINY)
    grip = static + (sliding - static) * _faded(ratio * ratio)
    decay = stiffness * abs(speed) / maximum(grip, TINY)
    rate, decays = speed - decay * d.act[state], maximum(decay * m.settings.timestep, TINY)
    share = _faded(decays) / decays
    d.act_rate[state] = select(m.settings.staged != 0, rate, rate * share)
    with when(d.stage[0] == 3):  # the last rate of RK4 brings their mean to that of the exponential
        whole = (speed - decay * d.start_act[state]) * share
        d.act_rate[state] = 6.0 * (whole - d.mean_act_rate[state])
    return Vec3(-stiffness * d.act[state] - damping * rate, damping, 0.0)


def _faded(x: Value) -> Value:
    """1 - exp(-x) for x from 0, with all its digits where x is small."""
    part, faded = minimum(x, 40.0) * 2.0**-8, as_value(0.0)
    for order in range(10, 0, -1):
        faded = (1 / math.factorial(order) - faded) * part
    for _ in range(8):
        faded = faded * (2.0 - faded)
    return faded
