"""What getters ask about links. Motions are those of a link's origin, in world axes."""

from lavender_taichi.kernels.collision.pairs import Pair
from lavender_taichi.kernels.data.field import Vec6
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.kinematics import dofs_moving
from lavender_taichi.kernels.language import Value, each_lane, largest_lane, loop
from lavender_taichi.kernels.maths.algebra import Vec3


def measure_velocities(m: ModelView, d: Data) -> None:
    for body in m.body.rows():
        velocity = d.body_velocity[body]
        d.link_velocity[body] = velocity.velocity_at(_arm(m, d, body))
        d.link_spin[body] = velocity.angular


def measure_jacobian(m: ModelView, d: Data) -> None:
    link = largest_lane(d.asked_link[0])
    arm = _arm(m, d, link) + d.body_quat[link].rotate(d.asked_point[0])
    for dof in m.dof.rows():
        d.link_jacobian[dof] = Vec6.zero()
    for dof in dofs_moving(m, link):
        axis = d.dof_axis[dof]
        d.link_jacobian[dof] = Vec6(*axis.velocity_at(arm), *axis.angular)


def sum_contact_forces(m: ModelView, d: Data) -> None:
    for body in m.body.rows():
        d.link_contact_force[body] = Vec3.zero()
    with each_lane(d.contact_count[0] > 0):
        for contact in loop(d.contact_count[0]):
            pair, start = Pair(m, d.contact_pair[contact]), contact * m.settings.contact_axes
            force = Vec3(*(d.contact_wrench[start + k] for k in range(3)))
            d.link_contact_force[pair.body_a] -= force
            d.link_contact_force[pair.body_b] += force


def _arm(m: ModelView, d: Data, body: Value) -> Vec3:
    return d.body_pos[body] - d.body_pos[m.topology.tree_root[body]]
