"""The forces of a file's actuators, and of direct commands to dofs.

A servo's damping enters the effective mass unless its force is saturated. Judged at the start of
the step, as `implicitfast` does, a stiff servo overshoots into the opposite limit and chatters.
With a lookahead it counts as saturated only if a whole step at full force would leave it so.
Short of that, its gains are scaled down until it asks for no more than its limit.
"""

from lavender_taichi.kernels.data.fields import Command, Data, Impedance
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.joints import Joint, quat_at, store_at
from lavender_taichi.kernels.dynamics.mass_matrix import diagonal_entry
from lavender_taichi.kernels.forces.activation import acting_activation, activate, take_short_way
from lavender_taichi.kernels.forces.tendon_limits import limit_tendon_forces
from lavender_taichi.kernels.forces.transmission import Transmission, implicit_mass, spring_drag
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
from lavender_taichi.kernels.maths.algebra import Vec3


def sum_control_forces(m: ModelView, d: Data, tendon_limits: bool = False) -> None:
    for actuator in m.actuator.rows():
        _apply_actuator(m, d, actuator)
    if tendon_limits:
        limit_tendon_forces(m, d)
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


def control_of(m: ModelView, d: Data, actuator: Value) -> Value:
    """As it arrives: delayed, and clipped."""
    control = var(d.ctrl[actuator])
    with when(m.settings.longest_delay > 0):
        control.set(d.delayed_ctrl[actuator])
    return clamp(control, *m.actuator.ctrl_range[actuator])


def drive_of(m: ModelView, d: Data, actuator: Value) -> Value:
    """A variable with what the gain multiplies: the control, or the activation that follows it."""
    drive = var(control_of(m, d, actuator))
    with when((state := m.actuator.activation[actuator]) >= 0):
        activate(m, d, state, drive.get())
        drive.set(acting_activation(m, d, state))
    return drive


def affine_law(m: ModelView, d: Data, actuator: Value, drive: Value) -> Vec3:
    transmission = Transmission.of_actuator(m, d, actuator)
    on_input, *on_motion = d.actuator_gains[actuator]
    gain = Vec3(on_input, *m.actuator.gain[actuator].parts[1:])
    constant, per_length, per_speed = gain * drive + Vec3(m.actuator.bias[actuator].x, *on_motion)
    demand = constant + per_length * transmission.length + per_speed * transmission.velocity
    return Vec3(demand, -per_speed, -per_length)


def propose(m: ModelView, d: Data, actuator: Value, law: Vec3) -> None:
    """Record the force that an actuator asks for, its damping and stiffness, and its limits."""
    demand, damping, stiffness = law * d.actuator_strength[actuator]
    d.actuator_law[actuator] = Vec3(demand, damping, maximum(stiffness, 0.0))
    speed = Transmission.of_actuator(m, d, actuator).velocity
    d.actuator_limits[actuator] = _limits(m, d, actuator, speed)


def _apply_actuator(m: ModelView, d: Data, actuator: Value) -> None:
    """Earlier kernels have proposed the forces of those that are not affine."""
    transmission = Transmission.of_actuator(m, d, actuator)
    with when(m.actuator.affine[actuator] != 0):
        drive = drive_of(m, d, actuator)
        take_short_way(m, d, actuator, drive)
        propose(m, d, actuator, affine_law(m, d, actuator, drive))
    demand, (low, high, _) = d.actuator_law[actuator].x, d.actuator_limits[actuator]
    force, keeps_some, lost_some = clamp(demand, low, high), var(False), var(False)
    for dof, moment in transmission.moments():
        drives = d.command[dof] == int(Command.ACTUATORS)
        d.control_force[dof] += select(drives, force * moment, 0.0)
        keeps_some.set(keeps_some | drives)
        lost_some.set(lost_some | ~drives)
    d.actuator_force[actuator] = select(keeps_some | ~lost_some, force, 0.0)


def _limits(m: ModelView, d: Data, actuator: Value, speed: Value) -> Vec3:
    """A motor's force along its motion falls in a line from stall to `max_speed`, and on past 0.

    The third number is that line's slope: a damping, where the motor is at the limit.
    """
    low, high = m.actuator.force_range[actuator] * d.actuator_strength[actuator]
    limits, most = var(Vec3(low, high, 0)), m.actuator.max_speed[actuator]
    with when(most < HUGE):
        forwards = speed >= 0.0
        stall = select(forwards, high, low)
        reduced = clamp(stall * (1.0 - abs(speed) / most), low, high)
        slope = abs(stall) / most
        limits.set(select(forwards, Vec3(low, reduced, slope), Vec3(reduced, high, slope)))
    return limits.get()


def _take_implicitly(m: ModelView, d: Data, actuator: Value) -> None:
    """Add the damping of an actuator that is within its own limits and those of its one joint."""
    transmission = Transmission.of_actuator(m, d, actuator)
    demand, damping, stiffness = d.actuator_law[actuator]
    least, most, slope = d.actuator_limits[actuator]
    relief = (
        (damping + spring_drag(m, stiffness)) * m.settings.lookahead * d.servo_invweight[actuator]
    )
    share = var(_saturate(demand, Vector(least, most), relief)[1])
    speed = transmission.velocity
    on_slope = ((speed >= 0.0) & (demand >= most)) | ((speed <= 0.0) & (demand <= least))
    back_emf = var(select(on_slope, slope, 0.0))
    for dof, _ in transmission.moments():
        low, high = limits = m.dof.actuation_range[dof]
        with when(((low > -HUGE) | (high < HUGE)) & (m.actuator.term_count[actuator] == 1)):
            share.set(share * _saturate(d.control_force[dof], limits, relief)[1])
        with when(d.command[dof] != int(Command.ACTUATORS)):
            share.set(0.0)
            back_emf.set(0.0)
    transmission.push(d.passive_force, -share * spring_drag(m, stiffness) * speed)
    mass = share * implicit_mass(m, damping, stiffness) + back_emf * m.settings.damping_step
    transmission.add_effective_mass(mass)


def _measure_position(d: Data, joint: Joint) -> None:
    for q in span(joint.qpos, joint.linear_count):
        d.dof_position[q - joint.qpos + joint.dof] = d.qpos[q]
    with when(joint.has_quat):
        store_at(d.dof_position, joint.quat_dof, quat_at(d.qpos, joint.quat_qpos).log())


def _apply_command(m: ModelView, d: Data, dof: Value) -> None:
    """No file is tuned for these servos, so they are implicit under every integrator."""
    command, target, h = d.command[dof], d.command_target[dof], m.settings.timestep
    law = var(
        Impedance(
            select(command == int(Command.VELOCITY), target, 0.0),
            select(command == int(Command.FORCE), target, 0.0),
            select(command == int(Command.POSITION), d.kp[dof], 0.0),
            select(command == int(Command.FORCE), 0.0, d.kv[dof]),
        )
    )
    with when(command == int(Command.IMPEDANCE)):
        law.set(d.command_impedance[dof])
    speed, push, kp, kv = law.get()
    demand = push + kp * (target - d.dof_position[dof]) + kv * (speed - d.qvel[dof])
    mass = h * kv + h * h * kp
    force, share = _saturate(demand, d.force_range[dof], mass * d.dof_invweight[dof])
    d.control_force[dof] = force
    d.passive_force[dof] -= share * h * kp * d.qvel[dof]
    d.effective_mass[diagonal_entry(m, dof)] += share * mass
