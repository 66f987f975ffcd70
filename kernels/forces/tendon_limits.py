"""A limit on the force of all the actuators of one tendon."""

from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import HUGE, Value, clamp, select, var, when
from lavender_taichi.kernels.maths.algebra import Vec3


def limit_tendon_forces(m: ModelView, d: Data) -> None:
    """As in MuJoCo, demands are scaled down together before each meets its own limits."""
    for tendon in m.tendon.rows():
        low, high = m.tendon.actuation_range[tendon]
        with when((low > -HUGE) | (high < HUGE)):
            asked = var(0.0)
            for actuator in _pulling(m, tendon):
                asked.set(asked + d.actuator_law[actuator].x)
            with when((asked != 0.0) & ((asked < low) | (asked > high))):
                for actuator in _pulling(m, tendon):
                    _scale(m, d, actuator, clamp(asked, low, high) / asked)


def _pulling(m: ModelView, tendon: Value) -> Iterator[Value]:
    for actuator in m.actuator.rows():
        with when(m.pulled_tendon.tendon[actuator] == tendon):
            yield actuator


def _scale(m: ModelView, d: Data, actuator: Value, share: Value) -> None:
    """A force at its limit has no damping or stiffness."""
    demand, (low, high, _) = d.actuator_law[actuator].x, d.actuator_limits[actuator]
    before, force = clamp(demand, low, high), clamp(demand * share, low, high)
    d.actuator_law[actuator] = Vec3(demand * share, 0, 0)
    keeps_some, lost_some = var(False), var(False)
    for dof, moment in Transmission.of_actuator(m, d, actuator).moments():
        drives = d.command[dof] == int(Command.ACTUATORS)
        d.control_force[dof] += select(drives, (force - before) * moment, 0.0)
        keeps_some.set(keeps_some | drives)
        lost_some.set(lost_some | ~drives)
    d.actuator_force[actuator] = select(keeps_some | ~lost_some, force, 0.0)
