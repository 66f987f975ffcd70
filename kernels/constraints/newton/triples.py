"""A symmetric matrix over the dofs, in 3 x 3 squares, and its solve by L^T D L, leaves first.

Dofs are grouped in threes along their chains. Only the squares that some lane fills are worked on;
the other lanes hold zeros there, which change none of their sums.
"""

from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    TINY,
    Array,
    Value,
    epsilon,
    loop,
    loop_down,
    maximum,
    shared_var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3


def cell(m: ModelView, later: Value, earlier: Value) -> Value:
    """Where `hessian` holds the entry of two dofs."""
    return m.seat.row_cell[later] + m.seat.column_cell[earlier]


def forget_pattern(m: ModelView, d: Data) -> None:
    for index in loop(m.settings.triple_pairs):
        d.hessian_filled[index] = 0


def clear_tree(m: ModelView, d: Data, tree: Value) -> None:
    """Make room for its mass matrix. A seat without a dof solves for 0."""
    for triple in _triples_of(m, tree):
        row = m.triple.row[triple]
        _squares(d)[row + triple] = Mat3.from_columns(*map(Vec3.axis, range(3)))
        d.descent.of(Vec3)[triple] = Vec3.zero()
        for k in span(m.triple.ancestor_start[triple], m.triple.depth[triple]):
            square = row + m.triple_ancestor.index[k]
            _squares(d)[square], d.hessian_filled[square] = Mat3.zero(), 1


def couple(m: ModelView, d: Data, later: Value, earlier: Value) -> None:
    """Make room for the entries between two triples."""
    square = m.triple.row[later] + earlier
    with when((later != earlier) & (d.hessian_filled[square] == 0)):
        _squares(d)[square], d.hessian_filled[square] = Mat3.zero(), 1


def solve(m: ModelView, d: Data) -> None:
    """`direction` from `descent`, for the live trees. It uses the matrix up."""
    for triple in _live_triples(m, d):
        x, y, z = _squares(d)[m.triple.row[triple] + triple].columns
        d.least_pivot[triple] = Vec3(x.x, y.y, z.z) * (4.0 * epsilon()) + Vec3(TINY, TINY, TINY)
        d.direction.of(Vec3)[triple] = d.descent.of(Vec3)[triple]
    for index in loop_down(0, d.live_tree_count[0]):
        tree = d.live_tree[index]
        first = m.tree.triple_start[tree]
        for triple in loop_down(first, first + m.tree.triple_count[tree]):
            _eliminate(m, d, triple)
    for triple in _live_triples(m, d):
        row, solution = m.triple.row[triple], d.direction.of(Vec3)
        for k in loop(d.hessian_neighbour[row + triple]):
            other = d.hessian_neighbour[row + k]
            solution[triple] -= _squares(d)[row + other] @ solution[other]


def _eliminate(m: ModelView, d: Data, triple: Value) -> None:
    """Its squares become multipliers. Their columns are listed, with the count on the diagonal."""
    row, squares, solution = m.triple.row[triple], _squares(d), d.direction.of(Vec3)
    count = shared_var(0)
    for other in loop(triple):
        d.hessian_neighbour[row + count] = other
        count.set(count + d.hessian_filled[row + other])
        d.hessian_filled[row + other] = 0
    d.hessian_neighbour[row + triple] = count
    pivot, force = _Pivot(squares[row + triple], d.least_pivot[triple]), solution[triple]
    for k in loop_down(0, count):
        later = d.hessian_neighbour[row + k]
        multiplier = Mat3.from_columns(*map(pivot.solve, squares[row + later].columns))
        for j in loop(k + 1):
            earlier = d.hessian_neighbour[row + j]
            couple(m, d, later, earlier)
            target = m.triple.row[later] + earlier
            squares[target] = _less_product(squares[target], multiplier, squares[row + earlier])
        squares[row + later] = multiplier
        solution[later] -= multiplier.transposed() @ force
    solution[triple] = pivot.solve(force)


def _less_product(matrix: Mat3, left: Mat3, right: Mat3) -> Mat3:
    """matrix - left^T right."""
    entries = []
    for entry, (column, row) in zip(
        matrix, ((c, r) for c in right.columns for r in left.columns), strict=True
    ):
        for a, b in zip(row, column, strict=True):
            entry = entry - a * b  # noqa: PLW2901
        entries.append(entry)
    return Mat3(*entries)


class _Pivot:
    """L D L^T of a square's lower half. Where rounding has eaten a pivot, `least` stands in."""

    def __init__(self, square: Mat3, least: Vec3) -> None:
        xx, yx, zx, _, yy, zy, _, _, zz = square
        x = 1.0 / maximum(xx, least.x)
        self._yx, self._zx = yx * x, zx * x
        y, zy = 1.0 / maximum(yy - self._yx * yx, least.y), zy - self._zx * yx
        self._zy = zy * y
        self._inverses = x, y, 1.0 / maximum(zz - self._zx * zx - self._zy * zy, least.z)

    def solve(self, target: Vec3) -> Vec3:
        x, y = target.x, target.y - self._yx * target.x
        z = (target.z - self._zx * x - self._zy * y) * self._inverses[2]
        y = y * self._inverses[1] - self._zy * z
        return Vec3(x * self._inverses[0] - self._yx * y - self._zx * z, y, z)


def _squares(d: Data) -> Array[Mat3]:
    return d.hessian.of(Mat3)


def _triples_of(m: ModelView, tree: Value) -> Iterator[Value]:
    return span(m.tree.triple_start[tree], m.tree.triple_count[tree])


def _live_triples(m: ModelView, d: Data) -> Iterator[Value]:
    for index in loop(d.live_tree_count[0]):
        yield from _triples_of(m, d.live_tree[index])
