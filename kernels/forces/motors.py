"""DC motors: a driver, a winding that warms and lags, cogging and LuGre friction."""

import math

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.forces.actuation import propose
from lavender_taichi.kernels.forces.controllers import pid_law
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import (
    HUGE,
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
        with when((amplitude != 0.0) | (m.motor.bristle[row] >= 0)):
            # The limits are those of the current, so these torques come on top of them.
            law, (low, high, _) = d.actuator_law[actuator], d.actuator_limits[actuator]
            torque, (sine, cosine) = clamp(law.x, low, high), sin_cos(poles * path.length + phase)
            cogging = Vec3(sine, 0.0, -poles * cosine) * amplitude
            whole = var(select(torque == law.x, law, Vec3(torque, 0.0, 0.0)) + cogging)
            with when(m.motor.bristle[row] >= 0):
                whole.set(whole + _friction_law(m, d, row, path.velocity))
            d.actuator_law[actuator] = Vec3(whole.x, whole.y, maximum(whole.z, 0.0))
            d.actuator_limits[actuator] = Vec3(-HUGE, HUGE, 0.0)


def _magnetic_law(m: ModelView, d: Data, row: Value, speed: Value) -> Vec3:
    motor = m.motor
    constant, cold = motor.constant[row], motor.resistance[row]
    asked, terminal = pid_law(m, d, motor, row, as_value(0.0))
    # Voltages and currents go with their damping and stiffness, as forces do.
    back_emf = Vec3(constant * speed, -constant, 0.0)
    voltage = var(Vec3(terminal, 0.0, 0.0) - back_emf)
    position, velocity, feedforward, _ = motor.inputs[row]
    with when((position >= 0) | (velocity >= 0) | (feedforward >= 0)):
        driven = asked * (cold / constant) + back_emf
        voltage.set(voltage + _limited(driven, motor.voltage_limit[row]))
    warmth, resistance = motor.warmth[row], var(cold)
    with when(warmth >= 0):
        rise = d.act[warmth] + motor.ambient[row]
        resistance.set(cold * (1.0 + motor.temperature_coefficient[row] * rise))
    current = var(voltage / resistance)
    present = var(current.x)
    with when((state := motor.current[row]) >= 0):
        present.set(d.act[state])
        now = Vec3(present, 0.0, 0.0)
        rate = _limited((current - now) * m.activation.decay[state], motor.current_rate_limit[row])
        d.act_rate[state] = rate.x
        current.set(now + rate * m.activation_step.weight[state])
    with when(warmth >= 0):
        heat = resistance * present * present - d.act[warmth] / motor.thermal_resistance[row]
        d.act_rate[warmth] = heat / motor.heat_capacity[row]
    return current * constant


def _limited(law: Vec3, most: Value) -> Vec3:
    return select(abs(law.x) <= most, law, Vec3(clamp(law.x, -most, most), 0.0, 0.0))


def _friction_law(m: ModelView, d: Data, row: Value, speed: Value) -> Vec3:
    """Canudas de Wit et al., A New Model for Control of Systems with Friction (1995).

    The bristles are stiff, so a step follows their exponential at the speed that it starts with.
    """
    state, (sliding, static, between) = m.motor.bristle[row], m.motor.stribeck[row]
    stiffness, damping = m.motor.bristle_stiffness[row], m.motor.bristle_damping[row]
    ratio = speed / maximum(between, TINY)
    grip = static + (sliding - static) * _faded(ratio * ratio)
    decay = stiffness * abs(speed) / maximum(grip, TINY)
    rate, decays = speed - decay * d.act[state], maximum(decay * m.settings.timestep, TINY)
    d.act_rate[state] = rate * _faded(decays) / decays
    with when(m.settings.staged != 0):  # RK4's last rate brings the mean to that of the exponential
        d.bristle_rate[row] = select(d.stage[0] == 0, d.act_rate[state], d.bristle_rate[row])
        closing = 6.0 * (d.bristle_rate[row] - d.mean_act_rate[state])
        d.act_rate[state] = select(d.stage[0] == 3, closing, rate)
    return Vec3(-stiffness * d.act[state] - damping * rate, damping, 0.0)


def _faded(x: Value) -> Value:
    """1 - exp(-x) for x from 0, with all its digits where x is small."""
    part, faded = minimum(x, 40.0) * 2.0**-8, as_value(0.0)
    for order in range(10, 0, -1):
        faded = (1 / math.factorial(order) - faded) * part
    for _ in range(8):
        faded = faded * (2.0 - faded)
    return faded
