"""From a pair's number to its geoms and back. `model/pairs.py` describes the tables."""

from collections.abc import Iterator

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    Array,
    Number,
    Value,
    break_if,
    maximum,
    minimum,
    repeat,
    select,
    shared_var,
    when,
)

SHAPES = len(GeomType)


class Pair:
    """Its `kind` is its row of `pair_kind`, `pair_law` and `pair_friction`."""

    def __init__(self, m: ModelView, index: Value) -> None:
        """The index must be the same for the whole tile, or for the one lane that is running."""
        runs, run = m.pair_run, shared_var(m.pair_block.index[index >> m.settings.pair_shift])
        with repeat():
            break_if(index < runs.first_pair[run] + runs.count[run])
            run.set(run + 1)
        row = runs.start[run] + index - runs.first_pair[run]
        own, other, leads = runs.geom[run], m.partner.geom[row], m.partner.leads[row] != 0
        self.index, self.geom_a, self.geom_b = index, *_in_order(leads, own, other)
        self.kind: Value = m.partner.kind[row]
        self.body_a: Value = m.geom.body[self.geom_a]
        self.body_b: Value = m.geom.body[self.geom_b]


def pair_between(m: ModelView, one: Value, other: Value) -> Iterator[Pair]:
    """Nothing if the two cannot touch, or if their pair is always watched."""
    first, second, runs = minimum(one, other), maximum(one, other), m.pair_run
    family = m.shape_family.index[m.geom.type[one] * SHAPES + m.geom.type[other]]
    row, index = family * m.geom.length + first, shared_var(-1)
    for run in span(m.searched.start[row], m.searched.count[row]):
        start = runs.start[run]
        place = first_not_below(m.partner.geom, start, start + runs.count[run] - 1, second)
        with when(m.partner.geom[place] == second):
            index.set(runs.first_pair[run] + place - start)
    with when(index >= 0):
        yield Pair(m, index.get())


def first_not_below(
    ascending: Array[Value] | Ints, start: Number, stop: Value, wanted: Value
) -> Value:
    """Its place between `start` and `stop`, or `stop` if there is none."""
    low, high = shared_var(start), shared_var(stop)
    with repeat():
        break_if(low >= high)
        middle = (low + high) >> 1
        below = ascending[middle] < wanted
        low.set(select(below, middle + 1, low))
        high.set(select(below, high, middle))
    return low.get()


def _in_order(swapped: Value, first: Value, second: Value) -> tuple[Value, Value]:
    return select(swapped, second, first), select(swapped, first, second)
