"""Minimises (a - a_smooth)^T M (a - a_smooth) / 2 plus the constraints' cost of J a - aref.

That cost is quadratic while no constraint starts or stops pushing or slipping. So the first step
takes the constraints to act as in the last substep, and is exact wherever they do.
"""

from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.contact_cache import remember_contacts, remember_force
from lavender_taichi.kernels.constraints.newton import triples
from lavender_taichi.kernels.constraints.newton.hessian import assemble
from lavender_taichi.kernels.constraints.newton.islands import (
    join_trees,
    live_trees,
    separate_trees,
)
from lavender_taichi.kernels.constraints.newton.patches import Patch
from lavender_taichi.kernels.constraints.newton.rows import Row, all_rows
from lavender_taichi.kernels.constraints.newton.search import search, spread_motion, take_whole_step
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.progress import is_running
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.factorization import constraint_mass, smooth_force
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    break_if,
    epsilon,
    loop,
    maximum,
    select,
    shared_var,
    var,
    when,
)

# Whole steps find the active constraints fastest, but may go round in a circle. Searched steps
# cannot, but crawl along a stiff cone. So runs of each take turns, and the last steps are searched.
_RUN, _LAST_SEARCHED = 8, 24
_FINEST_TOLERANCE = 20.0  # roundings


def start_newton(m: ModelView, d: Data) -> None:
    """From the last substep's acceleration. Patches follow."""
    for entry in m.entry_dof.rows():
        d.solve_mass[entry] = constraint_mass(m, d, entry)
    for tree in m.tree.rows():
        spread_motion(m, d, tree, d.last_qacc, d.constraint_force)
        d.tree_residual[tree] = select(is_running(d), HUGE, 0.0)
    for dof in m.dof.rows():
        d.qacc[dof] = d.last_qacc[dof]
        d.constraint_force[dof] -= smooth_force(d, dof)
    separate_trees(m, d)
    triples.forget_pattern(m, d)
    for row in all_rows(m, d):
        _start_row(m, d, row)
    d.solver_iterations[0] = d.newton_turn[0] = d.patch_count[0] = 0


def _start_row(m: ModelView, d: Data, row: Row) -> None:
    softness, excess = d.row_softness[row.slot], var(-d.row_aref[row.slot])
    for dof, derivative in row.terms():
        excess.set(excess + derivative * d.qacc[dof])
        join_trees(m, d, dof, m.tree.dof_start[row.tree], softness > 0.0)
    d.row_stiffness[row.slot] = select(softness > 0.0, 1.0 / softness, 0.0)
    d.row_excess[row.slot] = excess
    d.row_expected[row.slot] = row.improved(d.row_force[row.index], excess.get())[1]


def solve_by_newton(m: ModelView, d: Data, model: ContactModel | None) -> None:
    """Called again in the same substep, it goes on from where `iterations_per_launch` left it."""
    tolerance = maximum(m.settings.tolerance, _FINEST_TOLERANCE * epsilon())
    for _ in loop(m.settings.iterations_per_launch):
        list_live(m, d, tolerance)
        break_if((d.live_tree_count[0] == 0) | (d.newton_turn[0] == m.settings.iterations))
        assemble(m, d, model)
        triples.solve(m, d)
        take_whole_step(m, d, model)
        turn = d.newton_turn[0]
        late = (turn >= _RUN) & (turn >= m.settings.iterations - _LAST_SEARCHED)
        with when(late | ((turn & _RUN) != 0)):
            search(m, d, model, tolerance)
        _advance(m, d)
        d.newton_turn[0] += 1
    _keep_solution(m, d, model)


def list_live(m: ModelView, d: Data, tolerance: Value) -> None:
    """The trees, rows and patches that some unconverged lane has."""
    trees, rows, patches = map(shared_var, (0, 0, 0))
    for tree in m.tree.rows():
        working = d.tree_residual[tree] > tolerance
        d.tree_working[tree], d.tree_step[tree] = select(working, 1, 0), 1.0
        d.live_tree[trees] = tree
        trees.set(trees + select(any_lane(working), 1, 0))
    for row in all_rows(m, d):
        d.live[rows] = row.slot
        acts = (d.tree_working[row.tree] != 0) & (d.row_stiffness[row.slot] > 0.0)
        rows.set(rows + select(any_lane(acts), 1, 0))
    for index in loop(d.patch_count[0]):
        working, count = d.tree_working[Patch(m, d, index).tree] != 0, shared_var(0)
        for block in loop(d.patch_start[index], d.patch_start[index + 1]):
            count.set(count + select(any_lane(working & (d.block_contact[block] >= 0)), 1, 0))
        d.live_patch[patches], d.patch_live[index] = index, count
        patches.set(patches + select(count > 0, 1, 0))
    d.live_tree_count[0], d.live_row_count[0], d.live_patch_count[0] = trees, rows, patches


def _advance(m: ModelView, d: Data) -> None:
    """An island that has converged is left exactly as it is."""
    moved = var(False)
    for tree in live_trees(d):
        moved.set(moved | (d.tree_working[tree] != 0))
        with when(d.tree_working[tree] != 0):
            for dof in span(m.tree.dof_start[tree], m.tree.dof_count[tree]):
                d.qacc[dof] += d.dof_step[dof] * d.tree_step[tree]
                d.constraint_force[dof] += d.dof_push[dof] * d.tree_step[tree]
    d.solver_iterations[0] += select(moved, 1, 0)


def _keep_solution(m: ModelView, d: Data, model: ContactModel | None) -> None:
    residual = var(0.0)
    for tree in m.tree.rows():
        residual.set(maximum(d.tree_residual[tree], residual))
    d.solver_residual[0] = residual
    for dof in m.dof.rows():
        d.last_qacc[dof] = select(abs(d.qacc[dof]) < HUGE, d.qacc[dof], 0.0)
        d.total_force[dof] = smooth_force(d, dof) + d.constraint_force[dof]
    for row in all_rows(m, d):
        d.row_force[row.index] = row.law(d.row_expected[row.slot])[0]
    if model is not None:
        remember_contacts(d)
        for block in loop(d.block_count[0]):
            remember_force(d, block, model.vectors(d.block_force)[block], model)
