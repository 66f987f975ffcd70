"""Which clusters are near each other, kept from substep to substep.

Each has a loose box, and each two have a bit that is set if those meet in some lane. The bits
stand until a cluster leaves its box. They only spare tests, so their age changes no result.
"""

from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Value,
    any_lane,
    break_if,
    largest_lane,
    loop,
    loop_down,
    maximum,
    minimum,
    repeat,
    select,
    shared_var,
    when,
)

_SHIFT = 4
BLOCK = 1 << _SHIFT  # clusters whose bits share a word, and whose boxes are renewed together
_SLACK = 0.3  # of a moving cluster's longest side


def neighbours(m: ModelView, d: Data) -> Iterator[tuple[Value, Value]]:
    """A moving cluster and a later one, in ascending order."""
    count = m.cluster.length
    blocks = (count + (BLOCK - 1)) >> _SHIFT
    for block in loop(blocks):
        _renew_boxes(m, d, block)
    for own in m.moving_cluster.rows():
        for block in loop(own >> _SHIFT, blocks):
            word, first = own * blocks + block, maximum(block * BLOCK, own + 1)
            with when((d.block_moved[own >> _SHIFT] | d.block_moved[block]) != 0):
                box, found = d.loose_box[own], shared_var(0)
                for other in loop_down(first, _end_of(m, block)):
                    found.set(2 * found + select(any_lane(box.meets(d.loose_box[other])), 1, 0))
                d.neighbour_bits[word] = found
            bits, other = shared_var(largest_lane(d.neighbour_bits[word])), shared_var(first)
            with repeat():
                break_if(bits == 0)
                with when((bits & 1) != 0):
                    yield own, other.get()
                bits.set(bits >> 1)
                other.set(other + 1)


def _renew_boxes(m: ModelView, d: Data, block: Value) -> None:
    moved = shared_var(0)
    for cluster in loop(block * BLOCK, _end_of(m, block)):
        held = d.loose_box[cluster].holds(d.node_box[m.cluster.node[cluster]])
        moved.set(moved | select(any_lane(~held), 1, 0))
    d.block_moved[block] = moved
    with when(moved != 0):
        for cluster in loop(block * BLOCK, _end_of(m, block)):
            box = d.node_box[m.cluster.node[cluster]]
            slack = select(cluster < m.moving_cluster.length, _SLACK, 0.0)
            d.loose_box[cluster] = box.grown(maximum((box.high - box.low).largest(), 0.0) * slack)


def _end_of(m: ModelView, block: Value) -> Value:
    return minimum((block + 1) * BLOCK, m.cluster.length)
