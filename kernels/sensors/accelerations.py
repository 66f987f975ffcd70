"""The accelerations of all dofs and links, kept from the last substep for their getters."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.dynamics.kinematics import body_pose
from lavender_taichi.kernels.dynamics.mass_matrix import diagonal_entry
from lavender_taichi.kernels.language import select
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.sensors.probes import finite, motion_of, tree_origin


def keep_accelerations(m: ModelView, d: Data) -> None:
    for dof in m.dof.rows():
        is_absent = d.body_absent[m.dof.body[dof]] != 0
        d.kept_qacc[dof] = select(is_absent, 0.0, finite(d.qacc[dof]))
        # M times the accelerations, from the lower triangle. Ancestors come first.
        d.kept_force[dof] = d.mass_matrix[diagonal_entry(m, dof)] * d.kept_qacc[dof]
        for entry in span(m.chain.entry_start[dof], m.chain.depth[dof]):
            ancestor = m.entry_dof.index[entry]
            d.kept_force[dof] += d.mass_matrix[entry] * d.kept_qacc[ancestor]
            d.kept_force[ancestor] += d.mass_matrix[entry] * d.kept_qacc[dof]
    for dof in m.dof.rows():
        d.kept_force[dof] = finite(d.kept_force[dof])
    for body in m.body.rows(1):
        pose = body_pose(d, body)
        frame = Attachment(m, d, body, pose, pose.pos - tree_origin(m, d, body))
        linear = (frame.drift() + motion_of(frame, d.kept_qacc)).linear + d.gravity[0]
        d.kept_link_acceleration[body] = Vec3(*map(finite, linear))
