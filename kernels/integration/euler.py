"""Semi-implicit Euler: velocities first, then positions with the new velocities."""

from lavender_taichi.core.enums import Status
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.progress import advance_clock, is_running
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.joints import Joint, advance_joint, store_at, vec3_at
from lavender_taichi.kernels.forces.activation import next_activation
from lavender_taichi.kernels.language import HUGE, Value, select, var, when
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3

DIVERGENCE_SPEED = 1e10


def integrate(m: ModelView, d: Data) -> None:
    """Advance the state. An environment whose step blew up keeps its last one, and is flagged."""
    h, sound = m.settings.timestep, is_sound(m, d)
    with when(sound & is_running(d)):
        advance_clock(d)
        for dof in m.dof.rows():
            d.qvel[dof] += d.qacc[dof] * h
        for index in m.joint.rows():
            advance_joint(Joint(m, index), d.qpos, d.qvel, h, d.qpos_carry)
        for row in m.activation.rows():
            d.act[row] = next_activation(m, d, row)
    with when(~(sound & is_running(d))):
        flag_divergence(m, d)


def is_sound(m: ModelView, d: Data) -> Value:
    sound = var(True)
    for dof in m.dof.rows():
        sound.set(sound & (abs(d.qvel[dof] + d.qacc[dof] * m.settings.timestep) < DIVERGENCE_SPEED))
    for row in m.activation.rows():
        sound.set(sound & (abs(d.act[row] + d.act_rate[row] * m.settings.timestep) < HUGE))
    return sound.get()


def flag_divergence(m: ModelView, d: Data) -> None:
    d.status[0] |= select(d.in_use[0] != 0, int(Status.DIVERGED), 0)
    d.contact_count[0] = 0
    for forces, table in (
        (d.row_force, m.row),
        (d.control_force, m.dof),
        (d.actuator_force, m.actuator),
    ):
        for row in table.rows():
            forces[row] = 0.0
    d.solver_residual[0] = 0.0


def anticipate_gyroscopic_torques(m: ModelView, d: Data) -> None:
    for row in m.lone_body.rows():
        _anticipate_gyroscopic_torque(m, d, m.lone_body.index[row])


def _anticipate_gyroscopic_torque(m: ModelView, d: Data, body: Value) -> None:
    """Take w x Iw a little ahead, by one Newton step. Taken explicitly, it pumps in energy."""
    dof, ahead = m.topology.dof_start[body], m.settings.gyroscopic_step
    rotation, whole = d.body_quat[body].matrix(), d.subtree_inertia[body]
    com = whole.first_moment / whole.mass
    inertia = whole.about_com()
    spin, explicit = d.body_velocity[body].angular, rotation @ vec3_at(d.qacc, dof + 3)
    momentum = inertia @ spin

    def response(change: Vec3) -> Vec3:
        torque_change = change.cross(momentum) + spin.cross(inertia @ change)
        return inertia @ change + torque_change * ahead

    matrix = Mat3.from_columns(*(response(Vec3.axis(k)) for k in range(3)))
    implicit = matrix.solve(inertia @ explicit)
    centripetal_change = implicit.cross(spin.cross(com)) + spin.cross(implicit.cross(com))
    correction = (explicit - implicit).cross(com) - centripetal_change * ahead
    store_at(d.qacc, dof, vec3_at(d.qacc, dof) + correction)
    store_at(d.qacc, dof + 3, rotation.transposed() @ implicit)
