"""Constraint rows for joint equalities and for the limits of joints and tendons."""

from lavender_taichi.kernels.factorization import whiten_entry
from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.impedance import soften
from lavender_taichi.kernels.language import (
    Value,
    any_lane,
    as_value,
    minimum,
    select,
    shared_var,
    var,
    when,
)
from lavender_taichi.kernels.tables import ModelView, span
from lavender_taichi.kernels.transmission import Transmission


def build_scalar_rows(m: ModelView, d: Data) -> None:
    """Give each row that is active in some lane an unknown, starting at its last force."""
    count = shared_var(0)
    for row in m.row.rows():
        terms, equality = Transmission(m.row_term, m.row, row), m.row.equality[row]
        # The Jacobian is the terms' coefficients, the first and the rest each times a factor.
        violation, first_factor, other_factor = var(0.0), var(1.0), var(0.0)
        with when(equality >= 0):
            error, slope = _equality_error(m, d, equality)
            violation.set(error)
            other_factor.set(-slope)
        with when(equality < 0):
            length, (low, high) = terms.length(d), m.row.range[row]
            violation.set(minimum(length - low, high - length) - m.row.margin[row])
            first_factor.set(select(length - low < high - length, 1.0, -1.0))
            other_factor.set(first_factor)
        active = ((violation < 0.0) | (equality >= 0)) & (d.in_use[0] != 0)
        d.row_force[row] = select(active, d.row_force[row], 0.0)
        with when(any_lane(active)):
            for entry in span(m.row.support_start[row], m.row.support_count[row]):
                d.row_jacobian[m.row_support.index[entry]] = 0.0
            factor, velocity = var(first_factor), var(0.0)
            for dof, moment in terms.moments():
                derivative = select(active, factor * moment, 0.0)
                d.row_jacobian[dof] += derivative
                velocity.set(velocity + derivative * d.qvel[dof])
                factor.set(other_factor)
            _add_unknown(m, d, row, count.get(), active, violation.get(), velocity.get())
            count.set(count + 1)
    d.active_row_count[0] = d.unknown_count[0] = count
    d.block_count[0] = d.solver_started[0] = 0


def _equality_error(m: ModelView, d: Data, equality: Value) -> tuple[Value, Value]:
    """The first joint's excess over the polynomial of the second, and the polynomial's slope."""

    def displacement(joint: Value) -> Value:
        q = m.joint.qpos_start[joint]
        return d.qpos[q] - m.coordinate.qpos0[q]

    second, x = m.equality.joint_b[equality], var(0.0)
    with when(second >= 0):
        x.set(displacement(second))
    value, slope = as_value(0.0), as_value(0.0)
    for coefficient in reversed(m.equality.polynomial[equality].parts):
        value, slope = value * x + coefficient, slope * x + value
    return displacement(m.equality.joint_a[equality]) - value, slope


def _add_unknown(
    m: ModelView, d: Data, row: Value, slot: Value, active: Value, violation: Value, velocity: Value
) -> None:
    law, force = soften(m.row_law, row, violation), d.row_force[row]
    response = var(law.softness)
    for entry in span(m.row.support_start[row], m.row.support_count[row]):
        dof = m.row_support.index[entry]
        whitened = d.row_whitened[entry] = whiten_entry(m, d, d.row_jacobian, dof)
        response.set(response + whitened * whitened)
        d.whitened[dof] += whitened * force
    d.active_row[slot] = row
    d.row_aref[slot] = select(active, law.spring - law.damping * velocity, 0.0)
    d.row_softness[slot] = select(active, law.softness, 0.0)
    d.row_step[slot] = select(active, 1.0 / response, 0.0)
    d.unknown[slot], d.unknown_response[slot] = force, select(active, response, 0.0)
