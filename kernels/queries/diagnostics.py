"""Energy and momentum, and the counts of a traced substep."""

from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.forces.passive_forces import stretch_joint_springs, tendon_stretch
from lavender_taichi.kernels.forces.polynomials import (
    energy_per_square,
    joint_stretches,
)
from lavender_taichi.kernels.forces.tendon_armature import tendon_masses
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Value,
    largest_lane,
    loop,
    maximum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.maths.spatial import Spatial


def measure_energy(m: ModelView, d: Data) -> None:
    """Of the bodies that can move and are present, and of the springs of joints and tendons."""
    twice_kinetic, twice_elastic, mass, moment = var(0.0), var(0.0), var(0.0), var(Vec3.zero())
    for body in m.body.rows(1):
        with when(_counts(m, d, body)):
            inertia, velocity = d.body_inertia[body], d.body_velocity[body]
            twice_kinetic.set(twice_kinetic + velocity.dot(inertia @ velocity))
            mass.set(mass + inertia.mass)
            moment.set(moment + inertia.first_moment + _origin(m, d, body) * inertia.mass)
    stretch_joint_springs(m, d)
    for dof in m.dof.rows():
        speed, stretch = d.qvel[dof], d.dof_stretch[dof]
        speed, stretch = (select(_is_absent(m, d, dof), 0.0, each) for each in (speed, stretch))
        twice_kinetic.set(twice_kinetic + d.armature[dof] * speed * speed)
        twice_elastic.set(twice_elastic + stretch * stretch * d.stiffness[dof])
    for tendon in m.tendon.rows():
        pull = _present_stretch(m, d, tendon)
        twice_elastic.set(twice_elastic + pull * pull * m.tendon.stiffness[tendon])
    d.energy[0] = Interval(0.5 * twice_kinetic, 0.5 * twice_elastic - moment.dot(d.gravity[0]))
    d.centre_of_mass[0] = moment / maximum(mass, TINY)


def add_higher_energies(m: ModelView, d: Data) -> None:
    """Of tendons' armature, and of springs beyond their linear parts."""
    kinetic, elastic = energy = var(d.energy[0])
    for dof, other, mass in tendon_masses(m, d.term_moment):
        share = mass * d.qvel[dof] * d.qvel[other] * select(dof == other, 0.5, 1.0)
        kinetic.set(kinetic + select(_is_absent(m, d, dof), 0.0, share))
    for dof, size in joint_stretches(m, d):
        own = select(_is_absent(m, d, dof), 0.0, d.dof_stretch[dof])
        elastic.set(elastic + own * own * energy_per_square(m.dof.higher_stiffness[dof], size))
    for tendon in m.tendon.rows():
        pull, higher = _present_stretch(m, d, tendon), m.tendon.higher_stiffness[tendon]
        elastic.set(elastic + pull * pull * energy_per_square(higher, pull))
    d.energy[0] = energy


def _present_stretch(m: ModelView, d: Data, index: Value) -> Value:
    tendon, is_there, is_gone = Transmission(m, d, index), var(False), var(False)
    for _, dof in tendon.terms():
        is_there.set(is_there | ~_is_absent(m, d, dof))
        is_gone.set(is_gone | _is_absent(m, d, dof))
    return select(is_there | ~is_gone, tendon_stretch(m, tendon), 0.0)


def measure_momentum(m: ModelView, d: Data) -> None:
    whole = var(Spatial.zero())
    for body in m.body.rows(1):
        with when(_counts(m, d, body)):
            own = d.body_inertia[body] @ d.body_velocity[body]
            arm = _origin(m, d, body) - d.centre_of_mass[0]
            whole.set(whole + Spatial.of(own.angular + arm.cross(own.linear), own.linear))
    d.momentum[0] = whole


def count_scalar_rows(m: ModelView, d: Data) -> None:
    """Before the solver, while the forces are still those of the warm start."""
    rows, hits = var(0), var(0)
    for slot in loop(d.active_row_count[0]):
        active = d.row_softness[slot] > 0.0
        rows.set(rows + select(active, 1, 0))
        hits.set(hits + select(active & (d.row_force[d.active_row[slot]] != 0.0), 1, 0))
    d.traced_counts[0] = d.traced_counts[1] = 0
    d.traced_counts[2], d.traced_counts[3] = rows, hits


def count_contacts(m: ModelView, d: Data) -> None:
    """A contact has a row for each direction in which it can exert a force."""
    counts, axes = d.traced_counts, m.settings.contact_axes
    for slot in loop(d.candidate_count[0]):
        counts[0] += select(d.candidate_margin[slot] > -HUGE, 1, 0)
    last_pair = var(-1)
    for contact in loop(largest_lane(d.found_count[0])):
        with when(contact < d.found_count[0]):
            counts[1] += select(d.found_pair[contact] != last_pair, 1, 0)
            last_pair.set(d.found_pair[contact])
            guess = Vec3(*(d.found_guess[contact * axes + k] for k in range(3)))
            counts[3] += select(guess.dot(guess) > 0.0, 1, 0)
    for block in loop(d.block_count[0]):
        for axis in loop(axes):
            counts[2] += select(d.block_scale[block * axes + axis] > 0.0, 1, 0)


def _counts(m: ModelView, d: Data, body: Value) -> Value:
    return (d.body_absent[body] == 0) & (m.body.last_dof[body] >= 0)


def _is_absent(m: ModelView, d: Data, dof: Value) -> Value:
    return d.body_absent[m.dof.body[dof]] != 0


def _origin(m: ModelView, d: Data, body: Value) -> Vec3:
    return d.body_pos[m.topology.tree_root[body]]
