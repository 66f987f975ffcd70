"""The derivative of the constraint solve, at its solution and not through its iterations.

There the force out of balance, g = tau + J^T f - M a, is 0, and it falls with a at the rate of the
Hessian H. So a moves by H^-1 times the change of g at a fixed a: one more Newton step, of length 0.
"""

from collections.abc import Iterator

from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.contact_cache import remember_contacts, remember_force
from lavender_taichi.kernels.constraints.newton import triples
from lavender_taichi.kernels.constraints.newton.contact_laws import contact_law
from lavender_taichi.kernels.constraints.newton.hessian import assemble
from lavender_taichi.kernels.constraints.newton.patches import (
    Patch,
    along,
    build_patches,
    jacobian,
    live_patches,
)
from lavender_taichi.kernels.constraints.newton.rows import Row, all_rows
from lavender_taichi.kernels.constraints.newton.search import spread_motion
from lavender_taichi.kernels.constraints.newton.solver import list_live
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.derivatives.fields import Extra
from lavender_taichi.kernels.dynamics.factorization import constraint_mass, smooth_force
from lavender_taichi.kernels.language import (
    Array,
    Value,
    Vector,
    as_value,
    loop,
    select,
    var,
    when,
    with_slope,
)
from lavender_taichi.kernels.maths.spatial import Spatial


def build_patches_with_references(m: ModelView, d: Data, model: ContactModel) -> None:
    build_patches(m, d, model, model.vectors(Extra.of(d).block_reference))


def assemble_at_solution(m: ModelView, d: Data, model: ContactModel | None) -> None:
    """Of all islands: the solver's last Hessian is only of those that were still at work."""
    list_live(m, d, as_value(-1.0))
    assemble(m, d, model)


def find_imbalance(m: ModelView, d: Data, model: ContactModel | None) -> None:
    for entry in m.entry_dof.rows():
        d.solve_mass[entry] = constraint_mass(m, d, entry)
    for tree in m.tree.rows():
        spread_motion(m, d, tree, d.last_qacc, d.dof_push)
    for dof in m.dof.rows():
        d.descent[m.seat.place[dof]] = smooth_force(d, dof) - d.dof_push[dof]
    for row in all_rows(m, d):
        softness = d.row_softness[row.slot]
        d.row_stiffness[row.slot] = select(softness > 0.0, 1.0 / softness, 0.0)
        force = _row_force(d, row, d.last_qacc)
        for dof, derivative in row.terms():
            d.descent[m.seat.place[dof]] += derivative * force
    if model is not None:
        for patch in live_patches(m, d):
            wrench = var(Spatial.zero())
            for _, rows, forces in _contact_forces(m, d, patch, model):
                wrench.set(
                    sum((row * f for row, f in zip(rows, forces, strict=True)), wrench.get())
                )
            _apply(m, d, patch, wrench.get())


def follow_imbalance(m: ModelView, d: Data) -> None:
    triples.solve(m, d)
    for dof in m.dof.rows():
        d.qacc[dof] = with_slope(d.last_qacc[dof], d.direction[m.seat.place[dof]])
    for tree in m.tree.rows():
        spread_motion(m, d, tree, d.qacc, d.dof_push)
    for dof in m.dof.rows():
        d.total_force[dof] = with_slope(d.total_force[dof], d.dof_push[dof])


def follow_forces(m: ModelView, d: Data, model: ContactModel | None) -> None:
    for row in all_rows(m, d):
        d.row_force[row.index] = _row_force(d, row, d.qacc)
    if model is not None:
        remember_contacts(d)
        for patch in live_patches(m, d):
            for block, _, force in _contact_forces(m, d, patch, model):
                remember_force(d, block, force, model)


def _row_force(d: Data, row: Row, qacc: Array[Value]) -> Value:
    """The excess keeps the solver's value, which J a - aref would lose to rounding."""
    excess = var(-d.row_aref[row.slot])
    for dof, derivative in row.terms():
        excess.set(excess + derivative * qacc[dof])
    return row.law(with_slope(d.row_expected[row.slot], excess))[0]


def _contact_forces(
    m: ModelView, d: Data, patch: Patch, model: ContactModel
) -> Iterator[tuple[Value, list[Spatial], Vector]]:
    """Each block with its rows and its force, at the acceleration that was last spread."""
    motion = patch.relative(d.dof_motion, patch.a, patch.b)
    for block in patch.blocks():
        rows, law = jacobian(d, block, model), contact_law(m, d, block, model)
        excess = along(rows, motion) - model.vectors(Extra.of(d).block_reference)[block]
        force = law.force(with_slope(law.guess.excess, excess))
        yield block, rows, with_slope(law.guess.force, force)


def _apply(m: ModelView, d: Data, patch: Patch, wrench: Spatial) -> None:
    """To the dofs that move b, and its opposite to those that move a."""
    for side in loop(2):
        last, sign = select(side == 0, patch.b, patch.a), select(side == 0, 1.0, -1.0)
        with when(last >= 0):
            arm = d.patch_origin[patch.index] - d.body_pos[m.chain.tree_root[last]]
            force = Spatial.of(wrench.angular + arm.cross(wrench.linear), wrench.linear) * sign
            for entry in span(m.chain.entry_start[last], m.chain.depth[last] + 1):
                dof = m.entry_dof.index[entry]
                d.descent[m.seat.place[dof]] += d.dof_axis[dof].dot(force)
