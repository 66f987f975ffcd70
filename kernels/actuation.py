"""The forces of a file's actuators, and of direct commands to dofs.

A servo's damping enters the effective mass unless its force is saturated. Judged at the start of
the step, as `implicitfast` does, a stiff servo overshoots into the opposite limit and chatters.
With a lookahead it counts as saturated only if a whole step at full force would leave it so.
"""

from lavender_taichi.kernels.fields import Command, Data
from lavender_taichi.kernels.joints import Joint, quat_at, store_at
from lavender_taichi.kernels.language import Value, Vector, clamp, maximum, select, var, when
from lavender_taichi.kernels.mass_matrix import diagonal_entry
from lavender_taichi.kernels.tables import ModelView, span
from lavender_taichi.kernels.transmission import (
    Transmission,
    add_effective_mass,
    implicit_mass,
    spring_drag,
)


def sum_control_forces(m: ModelView, d: Data) -> None:
    for dof in m.dof.rows():
        d.control_force[dof] = 0.0
    for actuator in m.actuator.rows():
        _apply_actuator(m, d, actuator)
    for index in m.joint.rows():
        joint = Joint(m, index)
        for dof in span(joint.dof, joint.linear_count + select(joint.has_quat, 3, 0)):
            with when(d.command[dof] != int(Command.ACTUATORS)):
                _measure_position(d, joint)
                _apply_command(m, d, dof)


def _saturate(demand: Value, limits: Vector, relief: Value) -> tuple[Value, Value]:
    """The force, and whether it responds to motion. `relief` is the demand shed per unit force."""
    low, high = limits
    slack = maximum(abs(low), abs(high)) * relief
    return clamp(demand, low, high), (demand > low - slack) & (demand < high + slack)


def _apply_actuator(m: ModelView, d: Data, actuator: Value) -> None:
    transmission = Transmission(m.term, m.actuator, actuator)
    ctrl = clamp(d.ctrl[actuator], *m.actuator.ctrl_range[actuator])
    constant, per_length, per_speed = m.actuator.gain[actuator] * ctrl + m.actuator.bias[actuator]
    velocity, stiffness = transmission.velocity(d), maximum(-per_length, 0.0)
    demand = constant + per_length * transmission.length(d) + per_speed * velocity
    lookahead = m.settings.lookahead * m.actuator_invweight.weight[actuator]
    force, responsive = _saturate(demand, m.actuator.force_range[actuator], -per_speed * lookahead)
    drag, in_charge = select(responsive, spring_drag(m, stiffness) * velocity, 0.0), var(False)
    for dof, moment in transmission.moments():
        ours = d.command[dof] == int(Command.ACTUATORS)
        d.control_force[dof] += select(ours, force * moment, 0.0)
        d.passive_force[dof] -= select(ours, drag * moment, 0.0)
        in_charge.set(in_charge | ours)
    mass = select(responsive & in_charge, implicit_mass(m, -per_speed, stiffness), 0.0)
    add_effective_mass(m, d, m.actuator_couplings, actuator, mass)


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
    force, responsive = _saturate(demand, d.force_range[dof], mass * m.dof.invweight[dof])
    d.control_force[dof] = force
    d.passive_force[dof] -= select(responsive, h * kp * d.qvel[dof], 0.0)
    d.effective_mass[diagonal_entry(m, dof)] += select(responsive, mass, 0.0)
