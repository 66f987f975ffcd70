"""Sums over bodies: the centre, velocity and angular momentum of a subtree, and energies."""

from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.kinematics import body_pose
from lavender_taichi.kernels.language import TINY, Value, as_value, loop, maximum, select, var, when
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.maths.spatial import Spatial
from lavender_taichi.kernels.sensors.probes import probes, reading, shifted, tree_origin
from lavender_taichi.model.sensors import Measure


@reading(Measure.SUBTREE_CENTRE, Measure.SUBTREE_VELOCITY, Measure.SUBTREE_MOMENTUM)
def measure_subtrees(m: ModelView, d: Data) -> None:
    for probe in probes(
        m, d, Measure.SUBTREE_CENTRE, Measure.SUBTREE_VELOCITY, Measure.SUBTREE_MOMENTUM
    ):
        pivot = centre_of(d, probe.subject)
        mass, moment, momentum = var(0.0), var(Vec3.zero()), var(Spatial.zero())
        for body in present_bodies(m, d, probe.subject):
            inertia, arm = d.body_inertia[body], tree_origin(m, d, body) - pivot
            mass.set(mass + inertia.mass)
            moment.set(moment + inertia.first_moment + arm * inertia.mass)
            momentum.set(momentum + shifted(inertia @ d.body_velocity[body], arm))
        offset = moment.get() / maximum(mass, TINY)
        whole = shifted(momentum.get(), -offset)
        velocity = whole.linear / maximum(mass, TINY)
        motion = select(probe.measures(Measure.SUBTREE_VELOCITY), velocity, whole.angular)
        probe.give(select(probe.measures(Measure.SUBTREE_CENTRE), pivot + offset, motion))


@reading(Measure.KINETIC_ENERGY, Measure.POTENTIAL_ENERGY)
def read_energies(m: ModelView, d: Data) -> None:
    """Once they are measured. MJCF also counts the weight of the bodies that cannot move."""
    for probe in probes(m, d, Measure.KINETIC_ENERGY):
        probe.give(d.energy[0][0])
    for probe in probes(m, d, Measure.POTENTIAL_ENERGY):
        energy = var(d.energy[0][1])
        for body in present_bodies(m, d, as_value(0)):
            with when(m.body.last_dof[body] < 0):
                energy.set(energy - centre_of(d, body).dot(d.gravity[0]) * d.body_mass[body])
        probe.give(energy)


def centre_of(d: Data, body: Value) -> Vec3:
    return body_pose(d, body).apply(d.body_com[body])


def present_bodies(m: ModelView, d: Data, root: Value) -> Iterator[Value]:
    """Those of a subtree, but for the world."""
    for body in loop(maximum(root, 1), m.topology.subtree_end[root]):
        with when(d.body_absent[body] == 0):
            yield body
