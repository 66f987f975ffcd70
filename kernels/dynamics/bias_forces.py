"""Gravity, Coriolis and centrifugal forces by recursive Newton-Euler (Featherstone, 5.3)."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import loop_down, var, when
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.maths.spatial import Spatial


def sum_bias_forces(m: ModelView, d: Data) -> None:
    d.body_velocity[0] = d.body_force[0] = Spatial.zero()
    d.body_acceleration[0] = Spatial.of(Vec3.zero(), -d.gravity[0])
    for body in m.body.rows(1):
        parent = m.body.parent[body]
        velocity, acceleration = var(d.body_velocity[parent]), var(d.body_acceleration[parent])
        carrier = var(velocity)  # the motion of the frame in which an axis is fixed
        for dof in span(m.topology.dof_start[body], m.topology.dof_count[body]):
            with when(m.chain.first_turning[dof] == dof):
                carrier.set(velocity)
            motion = d.dof_axis[dof] * d.qvel[dof]
            acceleration.set(acceleration + carrier.get().cross_motion(motion))
            velocity.set(velocity + motion)
        v, a, inertia = velocity.get(), acceleration.get(), d.body_inertia[body]
        d.body_velocity[body], d.body_acceleration[body] = v, a
        d.body_force[body] = inertia @ a + v.cross_force(inertia @ v)
    for body in loop_down(1, m.body.length):
        force = d.body_force[body]
        d.body_force[m.body.parent[body]] += force
        for dof in span(m.topology.dof_start[body], m.topology.dof_count[body]):
            d.bias_force[dof] = d.dof_axis[dof].dot(force)
