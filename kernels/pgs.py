"""Projected Gauss-Seidel on the dual problem, with Nesterov momentum.

It minimises f^T (A + R) f / 2 + f^T (a_smooth - aref) over the admissible forces f. A = Y Y^T is
never formed: `whitened` holds the smooth force plus Y^T f, so a row's acceleration is one dot
product with it. An iteration is a sweep forwards and one backwards; momentum over sweeps in one
direction alone can diverge.
"""

from lavender_taichi.kernels.algebra import Vec3
from lavender_taichi.kernels.cones import FrictionCone
from lavender_taichi.kernels.contact_cache import remember_contact
from lavender_taichi.kernels.contact_rows import contact_frame, first_unknown
from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.language import (
    HUGE,
    Array,
    Value,
    Vector,
    any_lane,
    break_if,
    loop,
    maximum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.tables import ModelView, span

_NEGLIGIBLE_ACCELERATION = 1.0  # the residual is relative above this, and absolute below it


def solve_constraints(m: ModelView, d: Data, cone_type: type[FrictionCone] | None) -> None:
    """Called again in the same substep, it goes on from where `iterations_per_launch` left it."""
    with when(d.solver_started[0] == 0):
        _start(m, d)
    _iterate(m, d, cone_type)
    _keep_forces(m, d, cone_type)


def _start(m: ModelView, d: Data) -> None:
    d.solver_started[0] = 1
    loaded = var(False)
    for i in loop(d.unknown_count[0]):
        d.unknown_before[i] = d.unknown[i]
        loaded.set(loaded | (d.unknown_response[i] > 0.0))
    for dof in m.dof.rows():
        d.whitened_before[dof] = d.whitened[dof]
    d.momentum_age[0], d.solver_iterations[0] = 0.0, 0
    d.solver_residual[0] = select(loaded, HUGE, 0.0)


def _iterate(m: ModelView, d: Data, cone_type: type[FrictionCone] | None) -> None:
    """Go on until each environment has converged. One that has is left exactly as it is."""
    for _ in loop(m.settings.iterations_per_launch):
        unconverged = d.solver_residual[0] > m.settings.tolerance
        working = unconverged & (d.solver_iterations[0] < m.settings.iterations)
        break_if(~any_lane(working))
        _extrapolate(m, d, working)
        rows = d.active_row_count[0]
        count = rows + d.block_count[0]
        for turn in loop(2 * count):
            index = select(turn < count, turn, 2 * count - 1 - turn)
            with when(index < rows):
                _update_row(m, d, index, working)
            if cone_type is not None:
                with when(index >= rows):
                    _update_block(m, d, index - rows, cone_type, working, turn < count)
        _judge_progress(d, working)


def _keep_forces(m: ModelView, d: Data, cone_type: type[FrictionCone] | None) -> None:
    for slot in loop(d.active_row_count[0]):
        d.row_force[d.active_row[slot]] = d.unknown[slot]
    if cone_type is not None:
        d.contact_count[0] = d.found_count[0]
        for block in loop(d.block_count[0]):
            force = cone_type(m, d, block).force_of(_block_unknowns(d, block, cone_type))
            with when(block < d.found_count[0]):
                remember_contact(d, block, contact_frame(d, block) @ force)


def _extrapolate(m: ModelView, d: Data, working: Value) -> None:
    age = d.momentum_age[0]
    weight = age / (age + 3.0)

    def carry_on(values: Array[Value], before: Array[Value], i: Value) -> Value:
        now = values[i]
        ahead = values[i] = select(working, now + (now - before[i]) * weight, now)
        before[i] = now
        return ahead

    for i in loop(d.unknown_count[0]):
        d.unknown_extrapolated[i] = carry_on(d.unknown, d.unknown_before, i)
    for dof in m.dof.rows():
        carry_on(d.whitened, d.whitened_before, dof)


def _update_row(m: ModelView, d: Data, slot: Value, working: Value) -> None:
    row, force = d.active_row[slot], d.unknown[slot]
    start, count = m.row.support_start[row], m.row.support_count[row]
    acceleration = var(0.0)
    for entry in span(start, count):
        acceleration.set(
            acceleration + d.row_whitened[entry] * d.whitened[m.row_support.index[entry]]
        )
    residual = acceleration - d.row_aref[slot] + d.row_softness[slot] * force
    least = select(m.row.equality[row] >= 0, -HUGE, 0.0)
    updated = select(working, maximum(least, force - residual * d.row_step[slot]), force)
    d.unknown[slot] = updated
    for entry in span(start, count):
        d.whitened[m.row_support.index[entry]] += d.row_whitened[entry] * (updated - force)


def _block_unknowns(d: Data, block: Value, cone_type: type[FrictionCone]) -> Vector:
    first = first_unknown(d, block, cone_type)
    return Vector(*(d.unknown[first + k] for k in range(cone_type.UNKNOWNS)))


def _update_block(
    m: ModelView,
    d: Data,
    block: Value,
    cone_type: type[FrictionCone],
    working: Value,
    forwards: Value,
) -> None:
    cone, unknowns = cone_type(m, d, block), _block_unknowns(d, block, cone_type)
    start, stop = d.block_start[block], d.block_start[block + 1]
    acceleration = var(Vec3.zero())
    for entry in loop(start, stop):
        acceleration.set(acceleration + d.block_whitened[entry] * d.whitened[d.block_dof[entry]])
    excess = acceleration - d.block_aref[block]
    updated = select(working, cone.update(unknowns, excess, forwards), unknowns)
    first, change = first_unknown(d, block, cone_type), cone.force_of(updated - unknowns)
    for k, value in enumerate(updated):
        d.unknown[first + k] = value
    for entry in loop(start, stop):
        d.whitened[d.block_dof[entry]] += d.block_whitened[entry].dot(change)


def _judge_progress(d: Data, working: Value) -> None:
    """Measure the sweeps' corrections as accelerations; drop momentum that they opposed."""
    residual, size, agreement = var(0.0), var(0.0), var(0.0)
    for i in loop(d.unknown_count[0]):
        value, response = d.unknown[i], d.unknown_response[i]
        correction = (value - d.unknown_extrapolated[i]) * response
        residual.set(maximum(residual, abs(correction)))
        size.set(maximum(size, abs(value) * response))
        agreement.set(agreement + correction * (value - d.unknown_before[i]))
    with when(working):
        d.solver_residual[0] = residual / (size + _NEGLIGIBLE_ACCELERATION)
        d.solver_iterations[0] += 1
        d.momentum_age[0] = select(agreement < 0.0, 0.0, d.momentum_age[0] + 1.0)
