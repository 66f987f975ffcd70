"""Springs of a x + b x^2 + c x^3, and dampers of a v + b v |v| + c v^3."""

from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.joints import Joint, vec3_at
from lavender_taichi.kernels.dynamics.mass_matrix import diagonal_entry
from lavender_taichi.kernels.forces.passive_forces import cable_fade, is_cable, tendon_stretch
from lavender_taichi.kernels.forces.transmission import Transmission, implicit_mass, spring_drag
from lavender_taichi.kernels.language import Value, Vector, maximum, select, var, when
from lavender_taichi.kernels.maths.algebra import norm


def add_polynomial_forces(m: ModelView, d: Data) -> None:
    """The linear parts have acted already on joints, but not on these tendons."""
    for dof, stretch in joint_stretches(m, d):
        springs, dampers = m.dof.higher_stiffness[dof], m.dof.higher_damping[dof]
        speed = abs(d.qvel[dof])
        stiffness = maximum(_tangent(springs, stretch), -d.stiffness[dof])
        drag = _secant(dampers, speed) + spring_drag(m, stiffness)
        d.passive_force[dof] -= d.dof_stretch[dof] * _secant(springs, stretch) + d.qvel[dof] * drag
        mass = implicit_mass(m, _tangent(dampers, speed), stiffness)
        d.effective_mass[diagonal_entry(m, dof)] += mass
    for index in m.tendon.rows():
        with when(m.tendon.polynomial[index] != 0):
            tendon = Transmission(m, d, index)
            tension, damping, stiffness = tendon_law(m, tendon)
            tendon.push(d.passive_force, -tension - tendon.velocity * spring_drag(m, stiffness))
            tendon.add_effective_mass(implicit_mass(m, damping, stiffness))


def tendon_law(m: ModelView, tendon: Transmission) -> tuple[Value, Value, Value]:
    """The tension of its spring and damper, and the slopes of that with speed and with length."""
    index, speed, stretch = tendon.index, abs(tendon.velocity), tendon_stretch(m, tendon)
    stiffness, springs = m.tendon.stiffness[index], m.tendon.higher_stiffness[index]
    damping, dampers = m.tendon.damping[index], m.tendon.higher_damping[index]
    tension = stretch * (stiffness + _secant(springs, stretch))
    would_push = is_cable(m, index) & (tension < 0.0)
    is_slack = (stretch == 0.0) | would_push
    tension, drag = select(would_push, 0.0, tension), damping + _secant(dampers, speed)
    fade = cable_fade(m, tendon, tension, drag)
    return (
        tension + tendon.velocity * drag * fade,
        (damping + _tangent(dampers, speed)) * fade * fade * fade,
        select(is_slack, 0.0, maximum(stiffness + _tangent(springs, stretch), 0.0)),
    )


def joint_stretches(m: ModelView, d: Data) -> Iterator[tuple[Value, Value]]:
    """Each dof, with its stretch, or the size of the translation or rotation that it is part of."""
    for dof in m.dof.rows():
        joint, stretch = Joint(m, m.dof.joint[dof]), var(d.dof_stretch[dof])
        with when(joint.has_quat):
            first = select(dof < joint.quat_dof, joint.dof, joint.quat_dof)
            stretch.set(norm(vec3_at(d.dof_stretch, first)))
        yield dof, stretch.get()


def energy_per_square(higher: Vector, x: Value) -> Value:
    return x * (higher[0] * (1 / 3) + 0.25 * higher[1] * x)


def _secant(higher: Vector, x: Value) -> Value:
    return x * (higher[0] + higher[1] * x)


def _tangent(higher: Vector, x: Value) -> Value:
    return x * (2.0 * higher[0] + 3.0 * higher[1] * x)
