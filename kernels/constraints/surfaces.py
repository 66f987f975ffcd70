"""Surfaces that move along themselves, and surfaces that stick."""

from collections.abc import Iterator

from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.joints import store_at, vec3_at
from lavender_taichi.kernels.dynamics.kinematics import body_pose, dofs_moving
from lavender_taichi.kernels.language import (
    Array,
    Value,
    each_value,
    largest_lane,
    loop,
    select,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.maths.spatial import Spatial


def measure_surface_motion(m: ModelView, d: Data) -> None:
    """That of b's surface over a's, at each contact."""
    for contact, pair in contact_pairs(m, d.found_pair, d.found_count[0]):
        a, b = (_motion(m, d, geom, d.found_pos[contact]) for geom in (pair.geom_a, pair.geom_b))
        d.found_drift[contact] = b - a


def _motion(m: ModelView, d: Data, geom: Value, point: Vec3) -> Spatial:
    pose, own = body_pose(d, m.geom.body[geom]), Spatial(*m.belt.motion[geom])
    turned = Spatial.of(pose.quat.rotate(own.angular), pose.quat.rotate(own.linear))
    return Spatial.of(turned.angular, turned.velocity_at(point - pose.pos))


def pull_together(m: ModelView, d: Data) -> None:
    """Adhesion is a steady pull, which the contact's own force then has to bear too."""
    _add_pull_to_records(m, d, 1.0)
    for contact, pair in contact_pairs(m, d.found_pair, d.found_count[0]):
        pull = m.pair_kind.adhesion[pair.kind]
        with when((d.found_distance[contact] < m.pair_kind.margin[pair.kind]) & (pull > 0.0)):
            for dof, effort in efforts_of_pull(m, d, contact, pair, pull):
                d.passive_force[dof] += effort


def efforts_of_pull(
    m: ModelView, d: Data, contact: Value, pair: Pair, pull: Value
) -> Iterator[tuple[Value, Value]]:
    """Each dof of a pair's two bodies, with what it feels of a pull along a contact's normal."""
    for body, size in ((pair.body_a, pull), (pair.body_b, -pull)):
        arm = d.found_pos[contact] - d.body_pos[m.topology.tree_root[body]]
        for dof in dofs_moving(m, body):
            yield dof, d.dof_axis[dof].velocity_at(arm).dot(d.found_normal[contact] * size)


def report_net_forces(m: ModelView, d: Data) -> None:
    _add_pull_to_records(m, d, -1.0)


def _add_pull_to_records(m: ModelView, d: Data, sign: float) -> None:
    for contact, pair in contact_pairs(m, d.contact_pair, d.contact_count[0]):
        start = contact * m.settings.contact_axes
        reaches = d.contact_distance[contact] < m.pair_kind.margin[pair.kind]
        pull = d.contact_normal[contact] * select(
            reaches, sign * m.pair_kind.adhesion[pair.kind], 0.0
        )
        store_at(d.contact_wrench, start, vec3_at(d.contact_wrench, start) + pull)


def contact_pairs(m: ModelView, pairs: Array[Value], count: Value) -> Iterator[tuple[Value, Pair]]:
    for contact in loop(largest_lane(count)):
        for index in each_value(pairs[contact], contact < count):
            yield contact, Pair(m, index)
