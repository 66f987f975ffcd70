"""The inertia of tendons. With moments J, an armature a adds a J^T J to the mass matrix."""

from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import TINY, Array, Value, maximum, select, var, when
from lavender_taichi.kernels.maths.algebra import norm


def add_tendon_inertia(m: ModelView, d: Data) -> None:
    add_tendon_masses(m, d, d.term_moment)
    for index in m.tendon.rows():
        with when((m.tendon.armature[index] > 0.0) & (m.tendon.segment_count[index] > 0)):
            force = m.tendon.armature[index] * length_drift(m, d, index)
            Transmission(m, d, index).push(d.bias_force, force)


def add_tendon_masses(m: ModelView, d: Data, moments: Array[Value]) -> None:
    for dof, ancestor, mass in tendon_masses(m, moments):
        d.mass_matrix[m.chain.entry_start[dof] + m.chain.depth[ancestor]] += mass


def tendon_masses(m: ModelView, moments: Array[Value]) -> Iterator[tuple[Value, Value, Value]]:
    """Each entry of the mass matrix's lower triangle, after its two dofs."""
    for row in m.tendon_mass.rows():
        first, second = m.tendon_mass.first[row], m.tendon_mass.second[row]
        mass = m.tendon_mass.armature[row] * moments[first] * moments[second]
        yield m.term.dof[first], m.term.dof[second], mass


def length_drift(m: ModelView, d: Data, tendon: Value) -> Value:
    """The second derivative of an unwrapped tendon's length, if no dof accelerates."""
    drift = var(0.0)
    for segment in span(m.tendon.segment_start[tendon], m.tendon.segment_count[tendon]):
        a, b = (Attachment.site(m, d, end[segment]) for end in (m.segment.site_a, m.segment.site_b))
        offset = b.pose.pos - a.pose.pos
        swing = (b.velocity() - a.velocity()).linear.across(offset.unit())
        turning = swing.dot(swing) / maximum(norm(offset), TINY)
        own = offset.unit().dot((b.drift() - a.drift()).linear) + turning
        drift.set(drift + select(norm(offset) > 1e-15, own, 0.0) * m.segment.weight[segment])
    return drift.get()
