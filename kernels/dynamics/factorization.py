"""The sparse factorisation M = L^T D L of a tree's mass matrix (Featherstone, section 6.5).

A force f is *whitened* as D^-1/2 L^-T f. Then f^T M^-1 g is a dot product of whitened forces,
which is all that the constraint solver needs of M.
"""

from collections.abc import Callable, Iterator
from typing import Any

from lavender_taichi.kernels.data.field import Interval
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.mass_matrix import diagonal_entry
from lavender_taichi.kernels.language import (
    TINY,
    Array,
    Value,
    loop,
    loop_down,
    maximum,
    select,
    sqrt,
    var,
)


def whiten_smooth_force(m: ModelView, d: Data) -> None:
    factorize(m, d, lambda entry: constraint_mass(m, d, entry))
    for dof in m.dof.rows():
        d.whitened[dof] = smooth_force(d, dof)
    for dof in loop_down(0, m.dof.length):
        d.whitened[dof] = whiten_entry(m, d, d.whitened, dof)
    d.solver_scale[0] = motion_size(m, d, d.whitened.__getitem__)


def constraint_mass(m: ModelView, d: Data, entry: Value) -> Value:
    """`discrete` and `RK4` solve constraints in the effective mass, and the others in M."""
    return select(m.settings.in_plain_mass != 0, d.mass_matrix[entry], d.effective_mass[entry])


def solve_in_effective_mass(m: ModelView, d: Data) -> None:
    """The acceleration under the total force, constraints included."""
    solve_in(m, d, d.effective_mass)


def solve_in(m: ModelView, d: Data, mass: Array[Value]) -> None:
    factorize(m, d, mass.__getitem__)
    for dof in loop_down(0, m.dof.length):
        d.whitened[dof] = whiten_entry(m, d, d.total_force, dof)
    solve_acceleration(m, d)


def solve_unsymmetric(m: ModelView, d: Data) -> None:
    """The acceleration in the effective mass and its skew part, by eliminating leaves first."""
    lower, upper, force = d.effective_mass, d.skew_mass, d.total_force  # `upper` is held transposed
    for entry in m.entry_dof.rows():
        lower[entry], upper[entry] = lower[entry] + upper[entry], lower[entry] - upper[entry]
    for dof in loop_down(0, m.dof.length):
        row, depth = m.chain.entry_start[dof], m.chain.depth[dof]
        inverse_pivot = 1.0 / lower[row + depth]
        for level in loop(depth):
            ancestor = m.entry_dof.index[row + level]
            ancestor_row = m.chain.entry_start[ancestor]
            down, across = upper[row + level] * inverse_pivot, lower[row + level] * inverse_pivot
            for column in loop(level + 1):
                lower[ancestor_row + column] -= lower[row + column] * down
                upper[ancestor_row + column] -= upper[row + column] * across
            force[ancestor] -= force[dof] * down
    for dof in m.dof.rows():
        remaining = var(force[dof])
        for entry in span(m.chain.entry_start[dof], m.chain.depth[dof]):
            remaining.set(remaining - lower[entry] * d.qacc[m.entry_dof.index[entry]])
        d.qacc[dof] = remaining / lower[diagonal_entry(m, dof)]


def recover_force(m: ModelView, d: Data) -> None:
    for dof in m.dof.rows():
        force = d.whitened[dof] / d.factor[diagonal_entry(m, dof)]
        d.total_force[dof] = force
        for ancestor, multiplier in _ancestors(m, d, dof):
            d.total_force[ancestor] += force * multiplier


def solve_acceleration(m: ModelView, d: Data) -> None:
    """qacc = L^-1 D^-1/2 times the whitened force."""
    for dof in m.dof.rows():
        acceleration = var(d.whitened[dof] * d.factor[diagonal_entry(m, dof)])
        for ancestor, multiplier in _ancestors(m, d, dof):
            acceleration.set(acceleration - d.qacc[ancestor] * multiplier)
        d.qacc[dof] = acceleration


def whiten_entry(m: ModelView, d: Data, force: Array[Any], dof: Value) -> Any:
    """One entry of a whitened force. It uses `force` up, and must be called last dof first."""
    value = force[dof]
    for ancestor, multiplier in _ancestors(m, d, dof):
        force[ancestor] -= value * multiplier
    return value * d.factor[diagonal_entry(m, dof)]


def motion_size(m: ModelView, d: Data, whitened: Callable[[Value], Value]) -> Interval:
    """Two sums of squares: in the mass matrix's norm, and of plain accelerations.

    The first overlooks light bodies, and the second heavy ones.
    """
    size = var(Interval.zero())
    for dof in m.dof.rows():
        part = whitened(dof)
        parts = Interval(part, part * d.factor[diagonal_entry(m, dof)])
        size.set(size + parts.times(parts))
    return size.get()


def _ancestors(m: ModelView, d: Data, dof: Value) -> Iterator[tuple[Value, Value]]:
    for entry in span(m.chain.entry_start[dof], m.chain.depth[dof]):
        yield m.entry_dof.index[entry], d.factor[entry]


def factorize(m: ModelView, d: Data, matrix: Callable[[Value], Value]) -> None:
    for entry in m.entry_dof.rows():
        d.factor[entry] = matrix(entry)
    for dof in loop_down(0, m.dof.length):
        row, depth = m.chain.entry_start[dof], m.chain.depth[dof]
        inverse_pivot = 1.0 / maximum(TINY, d.factor[row + depth])
        for level in loop_down(0, depth):  # an ancestor's row has the same leading columns
            ancestor_row = m.chain.entry_start[m.entry_dof.index[row + level]]
            multiplier = d.factor[row + level] * inverse_pivot
            for column in loop(level + 1):
                d.factor[ancestor_row + column] -= d.factor[row + column] * multiplier
            d.factor[row + level] = multiplier
        d.factor[row + depth] = sqrt(inverse_pivot)


def smooth_force(d: Data, dof: Value) -> Value:
    return d.passive_force[dof] + d.control_force[dof] - d.bias_force[dof]
