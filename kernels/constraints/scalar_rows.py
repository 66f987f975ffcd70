"""Constraint rows along transmissions: equalities, friction loss and limits.

A row that is active in some lane gets a slot. The other lanes have zeros there.
"""

from collections.abc import Iterator

from lavender_taichi.kernels.constraints.impedance import (
    STAND_IN_SHARE,
    Law,
    least_softness,
    soften,
)
from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.kernels.data.progress import is_running
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.mass_matrix import diagonal_entry
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import (
    TINY,
    Number,
    Value,
    any_lane,
    as_value,
    loop,
    maximum,
    minimum,
    select,
    var,
    when,
)


def build_scalar_rows(m: ModelView, d: Data) -> None:
    d.active_row_count[0] = d.block_count[0] = 0
    for row in rows_of(m, RowKind.EQUALITY, RowKind.LIMIT):
        kind, first = m.row.kind[row], Transmission(m, d, m.row.first[row])
        violation, side, slope = var(0.0), var(1.0), var(0.0)
        with when(kind == int(RowKind.EQUALITY)):
            measure_equality(m, d, row, violation, slope)
        with when(kind == int(RowKind.LIMIT)):
            low, high = m.row.range[row]
            violation.set(minimum(first.length - low, high - first.length) - m.row.margin[row])
            side.set(select(first.length - low < high - first.length, 1.0, -1.0))
        may_push = force_range(m, d, row)[1] > 0.0
        active = admit(d, row, ((violation < 0.0) | (kind != int(RowKind.LIMIT))) & may_push)
        with when(any_lane(active)):
            clear_jacobian(m, d, row)
            first.push(d.row_jacobian, side.get())
            with when(m.row.second[row] >= 0):
                Transmission(m, d, m.row.second[row]).push(d.row_jacobian, -slope)
            add_row(m, d, row, active, violation.get())


def rows_of(m: ModelView, first: RowKind, last: RowKind | None = None) -> Iterator[Value]:
    runs, last = m.row_kind, last or first
    return loop(runs.start[int(first)], runs.start[int(last)] + runs.count[int(last)])


def force_range(m: ModelView, d: Data, row: Value) -> Interval:
    """A dof's friction loss is the environment's own."""
    bounds, dof = var(Interval(*m.row.force_range[row])), m.row.owner[row]
    with when((m.row.kind[row] == int(RowKind.FRICTION)) & (dof >= 0)):
        bounds.set(Interval(-d.friction_loss[dof], d.friction_loss[dof]))
    return bounds.get()


def admit(d: Data, row: Value, wanted: Number) -> Value:
    """Whether a row is active. One that is not forgets its force."""
    active = is_running(d) & wanted
    d.row_force[row] = select(active, d.row_force[row], 0.0)
    return active


def support(m: ModelView, row: Value) -> Iterator[tuple[Value, Value]]:
    """The dofs that a row reaches, last first, each with its entry of `row_term`."""
    for entry in span(m.row.support_start[row], m.row.support_count[row]):
        yield entry, m.row_support.index[entry]


def clear_jacobian(m: ModelView, d: Data, row: Value) -> None:
    for _, dof in support(m, row):
        d.row_jacobian[dof] = 0.0


def add_row(
    m: ModelView,
    d: Data,
    row: Value,
    active: Value,
    violation: Value,
    extent: Value | None = None,
    drift: Number = 0.0,
    stand_in: Number = TINY,
) -> None:
    """Add the row whose Jacobian is in `row_jacobian`.

    `extent` sets the impedance in place of the violation. `drift` is dJ/dt times the velocity.
    `stand_in` is for an inverse weight of 0.
    """
    velocity, own = var(0.0), var(0.0)
    for entry, dof in support(m, row):
        derivative = d.row_term[entry] = select(active, d.row_jacobian[dof], 0.0)
        velocity.set(velocity + derivative * d.qvel[dof])
        own.set(own + derivative * derivative / d.mass_matrix[diagonal_entry(m, dof)])
    law = soften(Law.of(m.row_law, row, d.row_invweight[row]), violation, extent)
    slot = d.active_row_count[0]
    d.active_row[slot], d.row_force_range[row] = row, force_range(m, d, row)
    d.row_aref[slot] = select(active, law.spring - law.damping * velocity - drift, 0.0)
    weight = d.row_weight[slot] = maximum(d.row_invweight[row], STAND_IN_SHARE * own + stand_in)
    d.row_softness[slot] = select(active, maximum(law.softness, least_softness(weight)), 0.0)
    d.active_row_count[0] = slot + 1


def measure_equality(m: ModelView, d: Data, row: Value, error: Value, slope: Value) -> None:
    """The first length's excess over the polynomial of the second, and the polynomial's slope."""
    second, x, (first_origin, second_origin) = m.row.second[row], var(0.0), m.row.origin[row]
    with when(second >= 0):
        x.set(d.transmission_length[second] - second_origin)
    value, derivative = as_value(0.0), as_value(0.0)
    for coefficient in reversed(m.equality.polynomial[m.row.owner[row]].parts):
        value, derivative = value * x + coefficient, derivative * x + value
    error.set(d.transmission_length[m.row.first[row]] - first_origin - value)
    slope.set(derivative)
