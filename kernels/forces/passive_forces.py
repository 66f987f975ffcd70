"""Springs, dampers, gravity compensation and users' pushes, and the effective mass."""

from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.joints import Joint, quat_at, store_at
from lavender_taichi.kernels.dynamics.kinematics import body_pose, dofs_moving
from lavender_taichi.kernels.dynamics.mass_matrix import diagonal_entry
from lavender_taichi.kernels.forces.transmission import Transmission, implicit_mass, spring_drag
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    maximum,
    select,
    total,
    when,
)
from lavender_taichi.kernels.maths.algebra import Quat, norm
from lavender_taichi.kernels.maths.spatial import Spatial


def sum_passive_forces(m: ModelView, d: Data) -> None:
    for entry in m.entry_dof.rows():
        d.effective_mass[entry] = d.mass_matrix[entry]
    stretch_joint_springs(m, d)
    for dof in m.dof.rows():
        damping, stiffness = d.damping[dof], d.stiffness[dof]
        drag = damping + spring_drag(m, stiffness)
        d.control_force[dof] = 0.0
        d.passive_force[dof] = -d.dof_stretch[dof] * stiffness - d.qvel[dof] * drag
        d.effective_mass[diagonal_entry(m, dof)] += implicit_mass(m, damping, stiffness)
    _pull_tendons(m, d)
    _compensate_gravity(m, d)
    with when(d.any_external[0] != 0):
        _apply_external_wrenches(m, d)


def stretch_joint_springs(m: ModelView, d: Data) -> None:
    for index in m.joint.rows():
        joint = Joint(m, index)
        for q in span(joint.qpos, joint.linear_count):
            d.dof_stretch[q - joint.qpos + joint.dof] = d.qpos[q] - m.coordinate.spring[q]
        with when(joint.has_quat):
            rest = Quat(*(m.coordinate.spring[joint.quat_qpos + k] for k in range(4)))
            turn = rest.inverse() @ quat_at(d.qpos, joint.quat_qpos)
            store_at(d.dof_stretch, joint.quat_dof, turn.log())


def _pull_tendons(m: ModelView, d: Data) -> None:
    for index in m.tendon.rows():
        stiffness, damping = m.tendon.stiffness[index], m.tendon.damping[index]
        with when(((stiffness != 0.0) | (damping != 0.0)) & (m.tendon.polynomial[index] == 0)):
            tendon = Transmission(m, d, index)
            stretch = tendon_stretch(m, tendon)
            taut = select(stretch != 0.0, stiffness, 0.0)
            fade = cable_fade(m, tendon, stretch * stiffness, damping)
            drag = damping * fade + spring_drag(m, taut)
            tendon.push(d.passive_force, -stretch * stiffness - tendon.velocity * drag)
            tendon.add_effective_mass(implicit_mass(m, damping * fade * fade * fade, taut))


def tendon_stretch(m: ModelView, tendon: Transmission) -> Value:
    """With no `clamp`, which at the very length of rest would cancel the derivative."""
    length, (low, high) = tendon.length, m.tendon.spring_range[tendon.index]
    return length - select(length < high, maximum(length, low), high)


def is_cable(m: ModelView, tendon: Value) -> Value:
    """Whether it is spatial, and slack from length 0."""
    low, high = m.tendon.spring_range[tendon]
    cable: Value = (m.tendon.segment_count[tendon] > 0) & (low == 0.0) & (high > 0.0)
    return cable


def cable_fade(m: ModelView, tendon: Transmission, tension: Value, damping: Value) -> Value:
    """A cable's damper fades with its tension."""
    most = tension * select(tendon.velocity > 0.0, 2.0, 1.0)
    fade = most / maximum(norm(Vector(most, damping * tendon.velocity)), TINY)
    return select(is_cable(m, tendon.index), fade, 1.0)


def external_force(m: ModelView, d: Data, body: Value) -> Spatial:
    """What the user puts on a body, about the origin of its tree."""
    wrench = d.external_wrench[body]
    arm = body_pose(d, body).apply(d.body_com[body]) - d.body_pos[m.topology.tree_root[body]]
    return Spatial.of(wrench.angular + arm.cross(wrench.linear), wrench.linear)


def _apply_external_wrenches(m: ModelView, d: Data) -> None:
    for body in m.body.rows(1):
        with when(total(abs(d.external_wrench[body])) > 0.0):
            force = external_force(m, d, body)
            for dof in dofs_moving(m, body):
                d.passive_force[dof] += d.dof_axis[dof].dot(force)


def _compensate_gravity(m: ModelView, d: Data) -> None:
    for body in m.body.rows(1):
        share = m.body.gravity_compensation[body]
        with when(share != 0.0):
            inertia, lift = d.body_inertia[body], d.gravity[0] * -share
            force = Spatial.of(inertia.first_moment.cross(lift), lift * inertia.mass)
            for dof in dofs_moving(m, body):
                effort = d.dof_axis[dof].dot(force)
                by_motor = m.dof.actuated_compensation[dof] != 0
                by_motor = by_motor & (d.command[dof] == int(Command.ACTUATORS))
                d.control_force[dof] += select(by_motor, effort, 0.0)
                d.passive_force[dof] += select(by_motor, 0.0, effort)
