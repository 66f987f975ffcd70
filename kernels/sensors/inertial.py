"""Accelerations, and the forces between bodies and their parents, by recursive Newton-Euler."""

from lavender_taichi.kernels.constraints.spatial_rows import Bond, made_welds, model_bonds
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.dynamics.joints import vec3_at
from lavender_taichi.kernels.forces.passive_forces import external_force
from lavender_taichi.kernels.forces.wrapping import each_pull
from lavender_taichi.kernels.language import Value, select, var, when
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.maths.spatial import Spatial
from lavender_taichi.kernels.sensors.contacts import each_contact
from lavender_taichi.kernels.sensors.masses import present_bodies
from lavender_taichi.kernels.sensors.probes import (
    in_axes,
    motion_of,
    probes,
    reading,
    shifted,
    tree_origin,
)
from lavender_taichi.kernels.sensors.tendon_forces import tendon_force
from lavender_taichi.model.sensors import Measure


@reading(
    Measure.LOCAL_ACCELERATION,
    Measure.ACCELERATION,
    Measure.ANGULAR_ACCELERATION,
    Measure.FORCE,
    Measure.TORQUE,
)
def measure_accelerations(m: ModelView, d: Data) -> None:
    """As in MuJoCo, they are those that the constraints were solved with."""
    with when(d.any_absent[0] != 0):
        for dof in m.dof.rows():
            d.qacc[dof] = select(d.body_absent[m.dof.body[dof]] != 0, 0.0, d.qacc[dof])
    for probe in probes(
        m, d, Measure.LOCAL_ACCELERATION, Measure.ACCELERATION, Measure.ANGULAR_ACCELERATION
    ):
        frame = probe.frame()
        whole = frame.drift() + motion_of(frame, d.qacc)
        in_world = select(probe.measures(Measure.ACCELERATION), whole.linear, whole.angular)
        is_local = probe.measures(Measure.LOCAL_ACCELERATION)
        probe.keep(select(is_local, in_axes(frame, whole.linear), in_world))


@reading(Measure.FORCE, Measure.TORQUE)
def measure_wrenches(m: ModelView, d: Data) -> None:
    """What a parent exerts on a subtree: all that its motion takes, less what else acts on it."""
    _sum_inertial_forces(m, d)
    for contact in each_contact(m, d):
        wrench = Spatial.of(contact.torque, contact.force)
        _credit(m, d, contact.a, -wrench, contact.pos)
        _credit(m, d, contact.b, wrench, contact.pos)
    for bonds in (model_bonds, made_welds):
        for bond in bonds(m, d):
            _credit_bond(m, d, bond)
    for tendon in m.tendon.rows():
        with when(m.tendon.segment_count[tendon] > 0):
            _credit_tendon(m, d, tendon)
    for probe in probes(m, d, Measure.FORCE, Measure.TORQUE):
        frame, total = probe.frame(), var(Spatial.zero())
        for body in present_bodies(m, d, frame.body):
            arm = tree_origin(m, d, body) - frame.pose.pos
            total.set(total + shifted(d.felt_wrench[body], arm))
        wanted = select(probe.measures(Measure.FORCE), total.get().linear, total.get().angular)
        probe.keep(in_axes(frame, wanted))


def _sum_inertial_forces(m: ModelView, d: Data) -> None:
    d.felt_acceleration[0] = d.felt_wrench[0] = Spatial.zero()
    for body in m.body.rows(1):
        added = var(d.felt_acceleration[m.body.parent[body]])
        for dof in span(m.topology.dof_start[body], m.topology.dof_count[body]):
            added.set(added + d.dof_axis[dof] * d.qacc[dof])
        d.felt_acceleration[body] = added
        inertia, velocity = d.body_inertia[body], d.body_velocity[body]
        speeding = inertia @ (d.body_acceleration[body] + added)
        d.felt_wrench[body] = speeding + velocity.cross_force(inertia @ velocity)
        with when(d.any_external[0] != 0):
            d.felt_wrench[body] -= external_force(m, d, body)


def _credit(m: ModelView, d: Data, body: Value, wrench: Spatial, point: Vec3) -> None:
    d.felt_wrench[body] -= shifted(wrench, point - tree_origin(m, d, body))


def _credit_bond(m: ModelView, d: Data, bond: Bond) -> None:
    """The rows of a connect or a weld, as `spatial_rows` builds them."""
    a, b, row, torque = bond.a, bond.b, bond.start, var(Vec3.zero())
    with when(bond.welded):
        turn, twist = b.pose.quat.inverse() @ a.pose.quat, vec3_at(d.row_force, row + 3)
        in_b = (twist * turn.w + turn.vector.cross(twist)) * (0.5 * bond.torque_scale)
        torque.set(b.pose.quat.rotate(in_b))
    wrench = Spatial.of(torque.get(), vec3_at(d.row_force, row))
    with when(bond.holds):
        _credit(m, d, a.body, wrench, a.pose.pos)
        _credit(m, d, b.body, -wrench, b.pose.pos)


def _credit_tendon(m: ModelView, d: Data, tendon: Value) -> None:
    force = tendon_force(m, d, tendon)
    for segment in span(m.tendon.segment_start[tendon], m.tendon.segment_count[tendon]):
        a, b = (Attachment.site(m, d, end[segment]) for end in (m.segment.site_a, m.segment.site_b))
        push = (b.pose.pos - a.pose.pos).unit() * (force * m.segment.weight[segment])
        _credit(m, d, a.body, Spatial.of(Vec3.zero(), -push), a.pose.pos)
        _credit(m, d, b.body, Spatial.of(Vec3.zero(), push), b.pose.pos)
    for frame, pull in each_pull(m, d, tendon):
        _credit(m, d, frame.body, pull * force, frame.pose.pos)
