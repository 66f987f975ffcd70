"""Springs, dampers and gravity compensation, and their share of the effective mass."""

from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.joints import Joint, quat_at, store_at
from lavender_taichi.kernels.language import clamp, select, when
from lavender_taichi.kernels.mass_matrix import diagonal_entry
from lavender_taichi.kernels.spatial import Spatial
from lavender_taichi.kernels.tables import ModelView, span
from lavender_taichi.kernels.transmission import (
    Transmission,
    add_effective_mass,
    implicit_mass,
    spring_drag,
)


def sum_passive_forces(m: ModelView, d: Data) -> None:
    for entry in m.entry_dof.rows():
        d.effective_mass[entry] = d.mass_matrix[entry]
    _stretch_joint_springs(m, d)
    for dof in m.dof.rows():
        damping, stiffness = m.dof.damping[dof], m.joint.stiffness[m.dof.joint[dof]]
        drag = damping + spring_drag(m, stiffness)
        d.passive_force[dof] = -d.dof_stretch[dof] * stiffness - d.qvel[dof] * drag
        d.effective_mass[diagonal_entry(m, dof)] += implicit_mass(m, damping, stiffness)
    _pull_tendons(m, d)
    _compensate_gravity(m, d)


def _stretch_joint_springs(m: ModelView, d: Data) -> None:
    for index in m.joint.rows():
        joint = Joint(m, index)
        for q in span(joint.qpos, joint.linear_count):
            d.dof_stretch[q - joint.qpos + joint.dof] = d.qpos[q] - m.coordinate.spring[q]
        with when(joint.has_quat):
            rest = quat_at(m.coordinate.spring, joint.quat_qpos)
            turn = rest.inverse() @ quat_at(d.qpos, joint.quat_qpos)
            store_at(d.dof_stretch, joint.quat_dof, turn.log())


def _pull_tendons(m: ModelView, d: Data) -> None:
    for index in m.tendon.rows():
        stiffness, damping = m.tendon.stiffness[index], m.tendon.damping[index]
        with when((stiffness != 0.0) | (damping != 0.0)):
            tendon = Transmission(m.term, m.tendon, index)
            length = tendon.length(d)
            stretch = length - clamp(length, *m.tendon.spring_range[index])
            taut = select(stretch != 0.0, stiffness, 0.0)
            force = -stretch * stiffness - tendon.velocity(d) * (damping + spring_drag(m, taut))
            for dof, moment in tendon.moments():
                d.passive_force[dof] += force * moment
            mass = implicit_mass(m, damping, taut)
            add_effective_mass(m, d, m.tendon_couplings, index, mass)


def _compensate_gravity(m: ModelView, d: Data) -> None:
    for body in m.body.rows(1):
        share, last = m.body.gravity_compensation[body], m.body.last_dof[body]
        with when((share != 0.0) & (last >= 0)):
            inertia, lift = d.body_inertia[body], m.settings.gravity * -share
            force = Spatial.of(inertia.first_moment.cross(lift), lift * inertia.mass)
            for entry in span(m.chain.entry_start[last], m.chain.depth[last] + 1):
                dof = m.entry_dof.index[entry]
                d.passive_force[dof] += d.dof_axis[dof].dot(force)
