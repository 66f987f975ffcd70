"""How forces on bodies fall off with velocity, for the integrators that take that implicitly.

The derivative is not symmetric. Its symmetric part joins the effective mass, and the rest is kept
in `skew_mass`, for the dofs whose integrator solves with it.
"""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.kinematics import dofs_moving
from lavender_taichi.kernels.language import Value, maximum, minimum, select, when
from lavender_taichi.kernels.maths.spatial import Spatial


def clear_skew_mass(m: ModelView, d: Data) -> None:
    for entry in m.entry_dof.rows():
        d.skew_mass[entry] = 0.0


def add_drag(m: ModelView, d: Data, body: Value, cause: Value, resistance: Spatial) -> None:
    """`resistance` is the force against a body for each unit of the dof `cause`'s velocity."""
    for dof in dofs_moving(m, body):
        half = d.dof_axis[dof].dot(resistance) * (0.5 * m.settings.timestep)
        entry = m.chain.entry_start[maximum(dof, cause)] + m.chain.depth[minimum(dof, cause)]
        d.effective_mass[entry] += half * select(dof == cause, 2.0, 1.0)
        with when((m.chain.skewed[dof] != 0) & (dof != cause)):
            d.skew_mass[entry] += select(dof > cause, half, -half)


def add_coriolis_drag(m: ModelView, d: Data) -> None:
    """Differentiate each body's Newton-Euler force along each dof that moves it."""
    for dof in m.dof.rows():
        d.dof_velocity[dof] = _velocity_after(d, m.dof.parent[dof]) + d.dof_axis[dof] * d.qvel[dof]
    for body in m.body.rows(1):
        with when(m.chain.skewed[maximum(m.body.last_dof[body], 0)] != 0):
            _differentiate_bias(m, d, body)


def _differentiate_bias(m: ModelView, d: Data, body: Value) -> None:
    velocity, inertia = d.body_velocity[body], d.body_inertia[body]
    momentum = inertia @ velocity
    for dof in dofs_moving(m, body):
        axis = d.dof_axis[dof]
        carrier = _velocity_after(d, m.dof.parent[m.chain.first_turning[dof]])
        carried = velocity - d.dof_velocity[m.chain.last_turning[dof]]
        acceleration = axis.cross_motion(carried - carrier)
        gyroscopic = axis.cross_force(momentum) + velocity.cross_force(inertia @ axis)
        add_drag(m, d, body, dof, inertia @ acceleration + gyroscopic)


def _velocity_after(d: Data, dof: Value) -> Spatial:
    return select(dof >= 0, d.dof_velocity[maximum(dof, 0)], Spatial.zero())
