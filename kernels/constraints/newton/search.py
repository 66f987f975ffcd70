"""What a Newton step does to the constraints, and how much of it each island takes."""

from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.newton.contact_laws import ContactLaw, contact_law
from lavender_taichi.kernels.constraints.newton.islands import live_trees, sum_over_islands
from lavender_taichi.kernels.constraints.newton.patches import Patch, along, jacobian, live_patches
from lavender_taichi.kernels.constraints.newton.rows import Row, live_rows
from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Array,
    Value,
    Vector,
    any_lane,
    break_if,
    epsilon,
    loop,
    maximum,
    select,
    shared_var,
    sqrt,
    var,
    when,
)
from lavender_taichi.kernels.maths.spatial import Spatial

_NEGLIGIBLE_ACCELERATION = 10.0  # a force's error is judged against this, or the force if larger
_FLAT_ENOUGH, _MOST_TRIALS = 0.1, 12


def spread_motion(
    m: ModelView, d: Data, tree: Value, rates: Array[Value], forces: Array[Value]
) -> None:
    """For accelerations of a tree's dofs: that of each dof's frame, and M times them."""
    for dof in span(m.tree.dof_start[tree], m.tree.dof_count[tree]):
        rate, parent = rates[dof], m.dof.parent[dof]
        carried = select(parent >= 0, d.dof_motion[maximum(parent, 0)], Spatial.zero())
        d.dof_motion[dof] = carried + d.dof_axis[dof] * rate
        start, depth = m.chain.entry_start[dof], m.chain.depth[dof]
        force = var(d.solve_mass[start + depth] * rate)
        for entry in span(start, depth):
            ancestor, mass = m.entry_dof.index[entry], d.solve_mass[entry]
            force.set(force + mass * rates[ancestor])
            forces[ancestor] += mass * rate
        forces[dof] = force


def take_whole_step(m: ModelView, d: Data, model: ContactModel | None) -> None:
    """Move the constraints, and find how far the linear law's forces are from the true one's."""
    # The fall of the cost; the mass's slope and curvature; the constraints' work, effort and error.
    sums = d.tree_sums.grouped(6)
    for tree in live_trees(d):
        dofs, own = (m.tree.dof_start[tree], m.tree.dof_count[tree]), var(Vector(0, 0, 0))
        for dof in span(*dofs):
            d.dof_step[dof] = d.direction[m.seat.place[dof]]
        spread_motion(m, d, tree, d.dof_step, d.dof_push)
        for dof in span(*dofs):
            forces = Vector(d.descent[m.seat.place[dof]], d.constraint_force[dof], d.dof_push[dof])
            own.set(own + forces * d.dof_step[dof])
        sums[tree] = Vector(*own, 0, 0, 0)
    outcomes = d.tree_sums.grouped(3)
    for row in live_rows(m, d):
        rate = var(0.0)
        for dof, derivative in row.terms():
            rate.set(rate + derivative * d.dof_step[dof])
        excess = d.row_excess[row.slot] + rate
        modelled, stiffness = row.model(excess)
        force, expected = row.improved(modelled, excess)
        weight = d.row_weight[row.slot]
        outcomes[2 * row.tree + 1] += _outcome(
            Vector(rate), Vector(force), Vector(modelled), stiffness, weight
        )
        with when(d.tree_working[row.tree] != 0):
            d.row_rate[row.slot], d.row_excess[row.slot] = rate, excess
            d.row_expected[row.slot] = expected
    if model is not None:
        for patch in live_patches(m, d):
            motion = patch.relative(d.dof_motion, patch.a, patch.b)
            for block in patch.blocks():
                law, rates = (
                    contact_law(m, d, block, model),
                    along(jacobian(d, block, model), motion),
                )
                model.vectors(d.block_rate)[block], guess = rates, law.guess.moved(rates)
                tangent = law.tangent(guess)
                linear, stiffness = tangent.force, select(tangent.pushes, law.stiffness, 0.0)
                guess = law.improved(linear, guess.excess + guess.gap)
                weight = d.block_invweight[block]
                outcomes[2 * patch.tree + 1] += _outcome(
                    rates, guess.force, linear, stiffness, weight
                )
                with when(d.tree_working[patch.tree] != 0):
                    law.keep(guess)
    sum_over_islands(d, sums)
    for tree in live_trees(d):
        fall, slope, curvature, work, effort, error = sums[tree]
        left = slope + curvature - work  # rounding in the solve leaves a slope too
        unsolved = (left / maximum(fall, TINY)) * (left / maximum(effort + curvature, TINY))
        with when(d.tree_working[tree] != 0):
            d.tree_residual[tree] = sqrt(error + unsolved)


def _outcome(
    rate: Vector, force: Vector, modelled: Vector, stiffness: Value, invweight: Value
) -> Vector:
    """A long step against a stiff constraint also errs by rounding, which the next one mends."""
    miss, rounding = force - modelled, stiffness * epsilon()
    size = force.dot(force) * invweight
    error = (miss.dot(miss) + rate.dot(rate) * rounding * rounding) * invweight
    scale = size * invweight + _NEGLIGIBLE_ACCELERATION**2
    return Vector(modelled.dot(rate), size, error * invweight / scale)


def search(m: ModelView, d: Data, model: ContactModel | None, tolerance: Value) -> None:
    """Newton's method on the cost's slope, within a bracket, where the whole step does not do."""
    trials, brackets = d.tree_trial, d.tree_bracket
    for tree in live_trees(d):
        d.tree_searching[tree] = select(d.tree_residual[tree] > tolerance, 1, 0)
        brackets[tree] = Interval(0, HUGE)
    for _ in loop(_MOST_TRIALS):
        _try_steps(m, d, model)
        unsettled = shared_var(0)
        for tree in live_trees(d):
            fall, slope, curvature, *_ = d.tree_sums.grouped(6)[tree]
            step, (work, stiffness), (low, high) = d.tree_step[tree], trials[tree], brackets[tree]
            slope = slope + step * curvature - work
            searching = (d.tree_searching[tree] != 0) & (abs(slope) > _FLAT_ENOUGH * fall)
            low, high = brackets[tree] = select(
                slope < 0.0, Interval(step, high), Interval(low, step)
            )
            better = step - slope / maximum(curvature + stiffness, TINY)
            better = select((better > low) & (better < high), better, 0.5 * (low + high))
            searching = searching & (better < 0.25 * HUGE)
            d.tree_step[tree] = select(searching, better, step)
            d.tree_searching[tree] = select(searching, 1, 0)
            unsettled.set(unsettled + select(any_lane(searching), 1, 0))
        break_if(unsettled == 0)
    for row in live_rows(m, d):
        with when(d.tree_residual[row.tree] > tolerance):
            d.row_excess[row.slot] = d.row_expected[row.slot] = _row_excess(d, row)
    if model is not None:
        for patch in live_patches(m, d):
            with when(d.tree_residual[patch.tree] > tolerance):
                for block in patch.blocks():
                    law = contact_law(m, d, block, model)
                    law.keep(law.at(_block_excess(law, patch)))


def _row_excess(d: Data, row: Row) -> Value:
    """At the island's step, counted back from the whole one."""
    return d.row_excess[row.slot] + d.row_rate[row.slot] * (d.tree_step[row.tree] - 1.0)


def _block_excess(law: ContactLaw, patch: Patch) -> Vector:
    back = law.model.vectors(law.d.block_rate)[law.block] * (law.d.tree_step[patch.tree] - 1.0)
    return law.guess.excess + law.guess.gap + back


def _try_steps(m: ModelView, d: Data, model: ContactModel | None) -> None:
    """The constraints' work and stiffness along the direction, at each island's step."""
    trials = d.tree_trial
    for tree in live_trees(d):
        trials[tree] = Interval(0, 0)
    for row in live_rows(m, d):
        rate = d.row_rate[row.slot]
        force, stiffness = row.law(_row_excess(d, row))
        trials[row.tree] += Interval(force, stiffness * rate) * rate
    if model is not None:
        for patch in live_patches(m, d):
            with when(any_lane(d.tree_searching[patch.tree] != 0)):
                for block in patch.blocks():
                    law, rates = contact_law(m, d, block, model), model.vectors(d.block_rate)[block]
                    excess = _block_excess(law, patch)
                    resistance = law.tangent(law.at(excess)).times(rates)
                    trials[patch.tree] += Interval(-resistance.dot(excess), resistance.dot(rates))
    sum_over_islands(d, trials)
