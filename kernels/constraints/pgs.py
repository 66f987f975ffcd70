"""Projected Gauss-Seidel on the dual problem, with Nesterov momentum.

It minimises f^T (A + R) f / 2 + f^T (a_smooth - aref) over the admissible forces f. A = Y Y^T is
never formed: `whitened` holds the smooth force plus Y^T f, so a row's acceleration is one dot
product with it. An iteration is a sweep forwards and one backwards; momentum over sweeps in one
direction alone can diverge.
"""

from lavender_taichi.kernels.constraints.cones import ContactModel
from lavender_taichi.kernels.constraints.contact_cache import remember_contacts, remember_force
from lavender_taichi.kernels.constraints.scalar_rows import support
from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.factorization import motion_size, whiten_entry
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Array,
    Value,
    Vector,
    any_lane,
    break_if,
    clamp,
    loop,
    maximum,
    select,
    shared_var,
    sqrt,
    var,
    when,
)

_NEGLIGIBLE_ACCELERATION = 1.0  # stands in for the unconstrained one where that is less
_SHARE_AT_REST = 0.1  # of the unconstrained acceleration: the scale where constraints cancel it
_SHARE_OF_OPPOSED = 0.01
# A warm start that is already within the tolerance must still be improved on. Left alone it lags
# behind the motion, and a stack trembles just enough to exceed the tolerance.
_REDUCTION, _STRICTEST = 0.001, 0.1


def whiten_rows(m: ModelView, d: Data) -> None:
    """Each scalar row gets an unknown, which starts at its last force."""
    d.unknown_count[0], d.solver_started[0] = d.active_row_count[0], 0
    for slot in loop(d.active_row_count[0]):
        row, softness = d.active_row[slot], d.row_softness[slot]
        force, response = d.row_force[row], var(softness)
        for entry, dof in support(m, row):
            d.row_jacobian[dof] = d.row_term[entry]
        for entry, dof in support(m, row):
            whitened = d.row_term[entry] = whiten_entry(m, d, d.row_jacobian, dof)
            response.set(response + whitened * whitened)
            d.whitened[dof] += whitened * force
        d.row_step[slot] = select(softness > 0.0, 1.0 / response, 0.0)
        d.unknown[slot], d.unknown_response[slot] = force, response


def solve_constraints(m: ModelView, d: Data, model: ContactModel | None) -> None:
    """Called again in the same substep, it goes on from where `iterations_per_launch` left it."""
    _solve(m, d, model, hard=False)


def remove_slip(m: ModelView, d: Data, model: ContactModel | None) -> None:
    """Solve for the friction forces again, with no softness and all other forces held."""
    _solve(m, d, model, hard=True)


def _solve(m: ModelView, d: Data, model: ContactModel | None, hard: bool) -> None:
    with when(d.solver_started[0] == int(hard)):
        d.solver_started[0] += 1
        _start(m, d)
    _iterate(m, d, model, hard)
    _keep_forces(m, d, model)


def _start(m: ModelView, d: Data) -> None:
    loaded = var(False)
    for i in loop(d.unknown_count[0]):
        d.unknown_before[i] = d.unknown[i]
        loaded.set(loaded | (d.unknown_response[i] > 0.0))
    for dof in m.dof.rows():
        d.whitened_before[dof] = d.whitened[dof]
    unconstrained = d.solver_scale[0] + Interval(TINY, _NEGLIGIBLE_ACCELERATION**2)
    d.solver_scale[0] = unconstrained * _SHARE_AT_REST**2
    d.momentum_age[0], d.solver_iterations[0], d.solver_goal[0] = 0.0, 0, 0.0
    d.solver_residual[0] = select(loaded, HUGE, 0.0)


def _iterate(m: ModelView, d: Data, model: ContactModel | None, hard: bool) -> None:
    """Go on until each environment has converged. One that has is left exactly as it is."""
    most = m.settings.noslip_iterations if hard else m.settings.iterations
    for _ in loop(m.settings.iterations_per_launch):
        unconverged = d.solver_residual[0] > d.solver_goal[0]
        working = unconverged & (d.solver_iterations[0] < most)
        break_if(~any_lane(working))
        _extrapolate(m, d, working)
        rows, count = d.active_row_count[0], _list_live(d, working)
        for turn in loop(2 * count):
            index = d.live[select(turn < count, turn, 2 * count - 1 - turn)]
            with when(index < rows):
                _update_row(m, d, index, working, hard)
            if model is not None:
                with when(index >= rows):
                    _update_block(m, d, index - rows, model, working, turn < count, hard)
        _judge_progress(m, d, working)


def _list_live(d: Data, working: Value) -> Value:
    """List the rows, and then the blocks, that some unconverged lane has, and count them."""
    rows, count = d.active_row_count[0], shared_var(0)
    for slot in loop(rows):
        d.live[count] = slot
        count.set(count + select(any_lane(working & (d.row_step[slot] > 0.0)), 1, 0))
    for block in loop(d.block_count[0]):
        d.live[count] = rows + block
        count.set(count + select(any_lane(working & (d.block_contact[block] >= 0)), 1, 0))
    return count.get()


def _keep_forces(m: ModelView, d: Data, model: ContactModel | None) -> None:
    for slot in loop(d.active_row_count[0]):
        d.row_force[d.active_row[slot]] = d.unknown[slot]
    if model is not None:
        remember_contacts(d)
        for block in loop(d.block_count[0]):
            force = model.cone(m, d, block).force_of(_block_unknowns(d, block, model))
            remember_force(d, block, force, model)


def _extrapolate(m: ModelView, d: Data, working: Value) -> None:
    age = d.momentum_age[0]
    weight = age / (age + 1.0)

    def carry_on(values: Array[Value], before: Array[Value], i: Value) -> Value:
        now = values[i]
        ahead = values[i] = select(working, now + (now - before[i]) * weight, now)
        before[i] = now
        return ahead

    for i in loop(d.unknown_count[0]):
        d.unknown_extrapolated[i] = carry_on(d.unknown, d.unknown_before, i)
    for dof in m.dof.rows():
        carry_on(d.whitened, d.whitened_before, dof)


def _update_row(m: ModelView, d: Data, slot: Value, working: Value, hard: bool) -> None:
    row, force, acceleration = d.active_row[slot], d.unknown[slot], var(0.0)
    for entry, dof in support(m, row):
        acceleration.set(acceleration + d.row_term[entry] * d.whitened[dof])
    residual = acceleration - d.row_aref[slot]
    if hard:
        working = working & (m.row.kind[row] == int(RowKind.FRICTION))
    else:
        residual = residual + d.row_softness[slot] * force
    updated = clamp(force - residual * d.row_step[slot], *d.row_force_range[row])
    updated = d.unknown[slot] = select(working, updated, force)
    for entry, dof in support(m, row):
        d.whitened[dof] += d.row_term[entry] * (updated - force)


def _block_unknowns(d: Data, block: Value, model: ContactModel) -> Vector:
    first = model.first_unknown(d, block)
    return Vector(*(d.unknown[first + k] for k in range(model.unknowns)))


def _update_block(
    m: ModelView,
    d: Data,
    block: Value,
    model: ContactModel,
    working: Value,
    forwards: Value,
    hard: bool,
) -> None:
    cone, unknowns = model.cone(m, d, block), _block_unknowns(d, block, model)
    start, stop, rows = (
        d.block_start[block],
        d.block_start[block + 1],
        model.vectors(d.block_whitened),
    )
    excess = var(-model.vectors(d.block_aref)[block])
    for entry in loop(start, stop):
        excess.set(excess + rows[entry] * d.whitened[d.block_dof[entry]])
    update = cone.update_without_slip if hard else cone.update
    updated = select(working, update(unknowns, excess.get(), forwards), unknowns)
    first, change = model.first_unknown(d, block), cone.force_of(updated - unknowns)
    for k, value in enumerate(updated):
        d.unknown[first + k] = value
    for entry in loop(start, stop):
        dof = d.block_dof[entry]
        d.whitened[dof] = sum(rows[entry].times(change), d.whitened[dof])


def _judge_progress(m: ModelView, d: Data, working: Value) -> None:
    """Measure by how much the iteration changed the motion, and drop momentum that it opposed.

    Forces that only oppose each other settle slowly, and count for little.
    """
    agreement, unsettled = var(0.0), var(0.0)
    for i in loop(d.unknown_count[0]):
        value = d.unknown[i]
        step = value - d.unknown_extrapolated[i]
        correction = step * d.unknown_response[i]
        unsettled.set(unsettled + correction * step)
        agreement.set(agreement + correction * (value - d.unknown_before[i]))
    change = motion_size(m, d, lambda dof: d.whitened[dof] - d.whitened_before[dof])
    scale = d.solver_scale[0] + motion_size(m, d, d.whitened.__getitem__)
    change += Interval(unsettled * _SHARE_OF_OPPOSED**2, 0)
    energy, acceleration = change.map(Value.__truediv__, scale)
    with when(working):
        residual = d.solver_residual[0] = sqrt(maximum(energy, acceleration))
        tolerance = m.settings.tolerance
        goal = clamp(_REDUCTION * residual, _STRICTEST * tolerance, tolerance)
        d.solver_goal[0] = select(d.solver_iterations[0] == 0, goal, d.solver_goal[0])
        d.solver_iterations[0] += 1
        d.momentum_age[0] = select(agreement < 0.0, 0.0, d.momentum_age[0] + 1.0)
