"""The composite rigid body algorithm (Featherstone, section 6.2)."""

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import Value, loop_down
from lavender_taichi.kernels.maths.spatial import Inertia


def build_mass_matrix(m: ModelView, d: Data) -> None:
    d.subtree_inertia[0] = Inertia.zero()
    for body in m.body.rows(1):
        rotation = d.body_quat[body].matrix()
        origin = d.body_pos[m.topology.tree_root[body]]
        com = d.body_pos[body] - origin + rotation @ d.body_com[body]
        inertia = Inertia.of(d.body_mass[body], com, d.body_moments[body].rotated(rotation))
        d.body_inertia[body] = d.subtree_inertia[body] = inertia
    for body in loop_down(1, m.body.length):
        d.subtree_inertia[m.body.parent[body]] += d.subtree_inertia[body]
    for dof in m.dof.rows():
        momentum = d.subtree_inertia[m.dof.body[dof]] @ d.dof_axis[dof]
        start, depth = m.chain.entry_start[dof], m.chain.depth[dof]
        for entry in span(start, depth + 1):
            d.mass_matrix[entry] = d.dof_axis[m.entry_dof.index[entry]].dot(momentum)
        d.mass_matrix[start + depth] += d.armature[dof]


def diagonal_entry(m: ModelView, dof: Value) -> Value:
    entry: Value = m.chain.entry_start[dof] + m.chain.depth[dof]
    return entry
