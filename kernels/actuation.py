"""The forces of a file's actuators, and of direct commands to dofs.

A servo's damping enters the effective mass unless its force is saturated. Judged at the start of
the step, as `implicitfast` does, a stiff servo overshoots into the opposite limit and chatters.
With a lookahead it counts as saturated only if a whole step at full force would leave it so.
Short of that, its gains are scaled down until it asks for no more than its limit.
"""

from lavender_taichi.kernels.activation import activate, take_short_way
from lavender_taichi.kernels.algebra import Vec3
from lavender_taichi.kernels.fields import Command, Data
from lavender_taichi.kernels.joints import Joint, quat_at, store_at
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Value,
    Vector,
    clamp,
    maximum,
    minimum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.mass_matrix import diagonal_entry
from lavender_taichi.kernels.tables import ModelView, span
from lavender_taichi.kernels.transmission import (
    Transmission,
    implicit_mass,
    spring_drag,
)


def sum_control_forces(m: ModelView, d: Data) -> None:
    for actuator in m.actuator.rows():
        _apply_actuator(m, d, actuator)
    for actuator in m.actuator.rows():
        with when(m.couplings.count[m.tendon.length + actuator] > 0):
            _take_implicitly(m, d, actuator)
    for dof in m.dof.rows():
        d.control_force[dof] = clamp(d.control_force[dof], *m.dof.actuation_range[dof])
        with when(d.command[dof] != int(Command.ACTUATORS)):
            _measure_position(d, Joint(m, m.dof.joint[dof]))
            _apply_command(m, d, dof)


def _saturate(demand: Value, limits: Vector, relief: Value) -> tuple[Value, Value]:
    """The force, and the share of the gains that acts. `relief` is demand shed per unit force."""
    low, high = limits
    force, slack = clamp(demand, low, high), maximum(abs(low), abs(high)) * relief
    share = select(force == demand, 1.0, minimum(abs(force) / maximum(abs(demand), TINY), 1.0))
    return force, select((demand > low - slack) & (demand < high + slack), share, 0.0)


def _apply_actuator(m: ModelView, d: Data, actuator: Value) -> None:
    transmission = Transmission.of_actuator(m, d, actuator)
    drive = var(clamp(d.ctrl[actuator], *m.actuator.ctrl_range[actuator]))
    with when(m.actuator.activation[actuator] >= 0):
        drive.set(activate(m, d, m.actuator.activation[actuator], drive.get()))
    take_short_way(m, d, actuator, drive)
    constant, per_length, per_speed = m.actuator.gain[actuator] * drive + m.actuator.bias[actuator]
    demand = constant + per_length * transmission.length + per_speed * transmission.velocity
    d.actuator_law[actuator] = Vec3(demand, -per_speed, maximum(-per_length, 0.0))
    force = clamp(demand, *m.actuator.force_range[actuator])
    for dof, moment in transmission.moments():
        d.control_force[dof] += select(
            d.command[dof] == int(Command.ACTUATORS), force * moment, 0.0
        )


def _take_implicitly(m: ModelView, d: Data, actuator: Value) -> None:
    """Add the damping of an actuator that is within its own limits and those of its one joint."""
    transmission = Transmission.of_actuator(m, d, actuator)
    demand, damping, stiffness = d.actuator_law[actuator]
    relief = (
        (damping + spring_drag(m, stiffness)) * m.settings.lookahead * m.servo.invweight[actuator]
    )
    share = var(_saturate(demand, m.actuator.force_range[actuator], relief)[1])
    for dof, _ in transmission.moments():
        low, high = limits = m.dof.actuation_range[dof]
        with when(((low > -HUGE) | (high < HUGE)) & (m.actuator.term_count[actuator] == 1)):
            share.set(share * _saturate(d.control_force[dof], limits, relief)[1])
        share.set(select(d.command[dof] == int(Command.ACTUATORS), share, 0.0))
    transmission.push(d.passive_force, -share * spring_drag(m, stiffness) * transmission.velocity)
    transmission.add_effective_mass(share * implicit_mass(m, damping, stiffness))


def _measure_position(d: Data, joint: Joint) -> None:
    for q in span(joint.qpos, joint.linear_count):
        d.dof_position[q - joint.qpos + joint.dof] = d.qpos[q]
    with when(joint.has_quat):
        store_at(d.dof_position, joint.quat_dof, quat_at(d.qpos, joint.quat_qpos).log())


def _apply_command(m: ModelView, d: Data, dof: Value) -> None:
    """No file is tuned for these servos, so they are implicit under every integrator."""
    command, target, h = d.command[dof], d.command_target[dof], m.settings.timestep
    by_force = command == int(Command.FORCE)
    kp = select(command == int(Command.POSITION), d.kp[dof], 0.0)
    kv = select(by_force, 0.0, d.kv[dof])
    speed = select(command == int(Command.VELOCITY), target, 0.0)
    servo = kp * (target - d.dof_position[dof]) + kv * (speed - d.qvel[dof])
    mass = h * kv + h * h * kp
    demand = select(by_force, target, servo)
    force, share = _saturate(demand, d.force_range[dof], mass * m.dof.invweight[dof])
    d.control_force[dof] = force
    d.passive_force[dof] -= share * h * kp * d.qvel[dof]
    d.effective_mass[diagonal_entry(m, dof)] += share * mass
