"""The Newton system: H = M + J^T W J, and the force that is out of balance.

A patch's contacts are summed into one 6 x 6 stiffness. Against the ground it is carried down the
tree as an inertia is, and leaves H as sparse as M.
"""

from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.newton.contact_laws import contact_law
from lavender_taichi.kernels.constraints.newton.islands import live_trees
from lavender_taichi.kernels.constraints.newton.patches import Patch, jacobian, live_patches
from lavender_taichi.kernels.constraints.newton.rows import live_rows
from lavender_taichi.kernels.constraints.newton.triples import cell, clear_tree, couple
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    Value,
    Vector,
    any_lane,
    break_if,
    loop,
    loop_down,
    maximum,
    repeat,
    select,
    shared_var,
    when,
)
from lavender_taichi.kernels.maths.spatial import Spatial, Stiffness


def assemble(m: ModelView, d: Data, model: ContactModel | None) -> None:
    for tree in live_trees(d):
        clear_tree(m, d, tree)
        for dof in span(m.tree.dof_start[tree], m.tree.dof_count[tree]):
            d.dof_patch[dof] = -1
    if model is not None:
        for patch in live_patches(m, d):
            _sum_patch(m, d, patch, model)
    for tree in live_trees(d):
        first = m.tree.dof_start[tree]
        for dof in loop_down(first, first + m.tree.dof_count[tree]):
            _fill_row(m, d, dof, grounded=model is not None)
    if model is not None:
        for patch in live_patches(m, d):
            with when((patch.a >= 0) & (d.patch_loaded[patch.index] != 0)):
                _add_patch(m, d, patch)
    _add_rows(m, d)


def _sum_patch(m: ModelView, d: Data, patch: Patch, model: ContactModel) -> None:
    index, d.patch_loaded[patch.index] = patch.index, 0
    for block in patch.blocks():
        law = contact_law(m, d, block, model)
        tangent = law.tangent(law.guess)
        with when(any_lane(tangent.pushes & (d.tree_working[patch.tree] != 0))):
            with when(d.patch_loaded[index] == 0):
                d.patch_wrench[index], d.patch_stiffness[index] = Spatial.zero(), Stiffness.zero()
                d.patch_loaded[index] = 1
                with when(patch.a < 0):
                    d.dof_patch[patch.b] = index
            rows, force = jacobian(d, block, model), tangent.force
            columns = [Vector(*column) for column in zip(*rows, strict=True)]
            d.patch_wrench[index] = Spatial(*map(force.dot_onto, columns, d.patch_wrench[index]))
            # Entry by entry, or all 21 would be held in registers at once.
            cells = d.patch_stiffness.parts()
            for k, (i, j) in enumerate(Stiffness.ENTRIES):
                place = index * Stiffness.WIDTH + k
                cells[place] = tangent.times(columns[i]).dot_onto(columns[j], cells[place])


def _fill_row(m: ModelView, d: Data, dof: Value, grounded: bool) -> None:
    """Its entries of M, and those of the ground's patches on all that it carries."""
    entries = m.chain.entry_start[dof], m.chain.depth[dof] + 1
    patch, seat = d.dof_patch[dof], m.seat.place[dof]
    with when(patch < 0):
        d.descent[seat] = -d.constraint_force[dof]
        for entry in span(*entries):
            d.hessian[m.entry_cell.index[entry]] = d.solve_mass[entry]
    if not grounded:
        return
    with when(patch >= 0):
        axis = d.dof_axis[dof]
        d.descent[seat] = axis.dot_onto(d.patch_wrench[patch], -d.constraint_force[dof])
        resistance = d.patch_stiffness[patch] @ axis
        for entry in span(*entries):
            other = d.dof_axis[m.entry_dof.index[entry]]
            d.hessian[m.entry_cell.index[entry]] = d.solve_mass[entry] + resistance.dot(other)
        with when(m.dof.parent[dof] >= 0):
            below = d.dof_patch[m.dof.parent[dof]]
            d.dof_patch[m.dof.parent[dof]] = select(below < 0, patch, below)
            with when(below >= 0):
                d.patch_wrench[below] += d.patch_wrench[patch]
                d.patch_stiffness[below] += d.patch_stiffness[patch]


def _add_patch(m: ModelView, d: Data, patch: Patch) -> None:
    """Walk both chains towards the root, until they meet."""
    a, b = shared_var(patch.a), shared_var(patch.b)
    count, last_triple = shared_var(0), shared_var(-1)
    with repeat():
        break_if(a == b)
        dof = maximum(a, b)
        axis = patch.at_origin(d.dof_axis[dof], dof) * select(dof == b, 1.0, -1.0)
        a.set(select(a == dof, m.dof.parent[dof], a))
        b.set(select(b == dof, m.dof.parent[dof], b))
        d.path_dof[count], d.path_axis[count] = dof, axis
        count.set(count + 1)
        with when(m.seat.triple[dof] != last_triple):
            last_triple.set(m.seat.triple[dof])
            for k in loop(count):
                couple(m, d, m.seat.triple[d.path_dof[k]], last_triple.get())
        d.descent[m.seat.place[dof]] += axis.dot(d.patch_wrench[patch.index])
        resistance = d.patch_stiffness[patch.index] @ axis
        for k in loop(count):
            d.hessian[cell(m, d.path_dof[k], dof)] += resistance.dot(d.path_axis[k])


def _add_rows(m: ModelView, d: Data) -> None:
    for row in live_rows(m, d):
        force, stiffness = row.model(d.row_excess[row.slot])
        for dof, derivative in row.terms():
            d.descent[m.seat.place[dof]] += derivative * force
            for other, other_derivative in row.terms():
                with when(other <= dof):
                    couple(m, d, m.seat.triple[dof], m.seat.triple[other])
                    d.hessian[cell(m, dof, other)] += derivative * stiffness * other_derivative
