"""Hill-type muscles with rigid tendons, in MuJoCo's piecewise quadratic curves."""

from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.factorization import solve_in
from lavender_taichi.kernels.forces.activation import acting_activation, activate
from lavender_taichi.kernels.forces.actuation import affine_law, control_of, propose
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import (
    TINY,
    Array,
    Value,
    Vector,
    clamp,
    maximum,
    minimum,
    select,
    sqrt,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3


def contract_muscles(m: ModelView, d: Data) -> None:
    for row in m.muscle.rows():
        actuator = m.muscle.actuator[row]
        state, drive = m.actuator.activation[actuator], var(control_of(m, d, actuator))
        with when(state >= 0):
            control = drive.get()
            activate(m, d, state, control)
            with when(m.muscle.excitable[row] != 0):
                d.act_rate[state] = _excitation_rate(control, d.act[state], m.muscle.times[row])
            drive.set(acting_activation(m, d, state))
        path = Transmission.of_actuator(m, d, actuator)
        pull = _active_pull(m.muscle.active[row], path) * drive
        force, damping, stiffness = pull + _passive_pull(m.muscle.passive[row], path)
        law = affine_law(m, d, actuator, drive.get()) + Vec3(-force, damping, stiffness)
        propose(m, d, actuator, law)


def _excitation_rate(control: Value, act: Value, times: Vec3) -> Value:
    """After Millard et al., Flexing Computational Muscle (2013)."""
    rise, fall, width = times
    excess, effort = clamp(control, 0.0, 1.0) - act, 0.5 + 1.5 * clamp(act, 0.0, 1.0)
    x = clamp(excess / maximum(width, TINY) + 0.5, 0.0, 1.0)
    rising = x * x * x * (x * (6.0 * x - 15.0) + 10.0)
    return excess / maximum(rising * rise * effort + (1.0 - rising) * fall / effort, TINY)


def _active_pull(curve: Vector, path: Transmission) -> Vec3:
    """At full activation: the tension, and its derivatives by speed and by length."""
    slope, offset, peak, lmin, lmax, vmax, fvmax = curve
    stretch, speed = slope * path.length + offset - 1.0, slope * path.velocity / vmax
    reach = select(stretch < 0.0, lmin, lmax) - 1.0
    x = minimum(stretch / reach, 1.0)  # from 0 at the optimal length to 1 at either end
    by_length = select(x < 0.5, 1.0 - 2.0 * x * x, 2.0 * (1.0 - x) * (1.0 - x))
    length_slope = -4.0 * minimum(x, 1.0 - x) * slope / reach
    shortening, gain = maximum(1.0 + speed, 0.0), fvmax - 1.0
    left = maximum(gain - speed, 0.0) / maximum(gain, TINY)
    by_speed = select(speed <= 0.0, shortening * shortening, fvmax - gain * left * left)
    speed_slope = 2.0 * select(speed <= 0.0, shortening, left) * slope / vmax
    return Vec3(by_length * by_speed, by_length * speed_slope, length_slope * by_speed) * peak


def _passive_pull(curve: Vector, path: Transmission) -> Vec3:
    """Quadratic until half way to `lmax`, and then linear."""
    slope, offset, peak, lmax, fpmax = curve
    half_way = 0.5 * (lmax - 1.0)
    x = maximum(slope * path.length + offset - 1.0, 0.0) / half_way
    curved = minimum(x, 1.0)
    return Vec3(curved * (x - 0.5 * curved), 0.0, curved * slope / half_way) * (peak * fpmax)


def stretch_muscles(m: ModelView, d: Data) -> None:
    """Push along a muscle's length so as to give a set acceleration, and note its extremes."""
    for row in m.muscle.rows():
        acceleration, most_force, _ = d.stretching[row]
        with when(acceleration != 0.0):
            path = Transmission.of_actuator(m, d, m.muscle.actuator[row])
            least, most = d.stretched[row]
            d.stretched[row] = Interval(minimum(least, path.length), maximum(most, path.length))
            for dof in m.dof.rows():
                d.total_force[dof] = 0.0
            path.push(d.total_force, acceleration)
            force = _size(m, d.total_force)
            solve_in(m, d, d.mass_matrix)
            share = abs(acceleration) / _size(m, d.qacc)
            path.push(d.passive_force, acceleration * minimum(share, most_force / force))


def slow_down(m: ModelView, d: Data) -> None:
    for dof in m.dof.rows():
        d.qvel[dof] *= d.stretching[0].z


def _size(m: ModelView, by_dof: Array[Value]) -> Value:
    square = var(0.0)
    for dof in m.dof.rows():
        square.set(square + by_dof[dof] * by_dof[dof])
    return maximum(sqrt(square), TINY)
