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
_BITS = (1 << BLOCK) - 1
_SLACK = 0.3  # of a moving cluster's longest side


def neighbours(m: ModelView, d: Data) -> Iterator[tuple[Value, Value]]:
    """A moving cluster and a later one, in ascending order."""
    blocks, moved = (m.cluster.length + (BLOCK - 1)) >> _SHIFT, shared_var(0)
    for block in loop(blocks):
        _renew_boxes(m, d, block)
        moved.set(moved | d.block_moved[block])
    for own in m.moving_cluster.rows():
        with when(moved != 0):
            _renew_words(m, d, own, blocks)
        block = shared_var(own >> _SHIFT)
        with repeat():
            word = largest_lane(d.neighbour_word[own * blocks + block])
            bits, other = shared_var(word & _BITS), shared_var(maximum(block * BLOCK, own + 1))
            with repeat():
                break_if(bits == 0)
                with when((bits & 1) != 0):
                    yield own, other.get()
                bits.set(bits >> 1)
                other.set(other + 1)
            block.set(word >> BLOCK)
            break_if(block == 0)


def _renew_words(m: ModelView, d: Data, own: Value, blocks: Value) -> None:
    """A word holds a block's bits, and above them the next block that has any, or 0."""
    following = shared_var(0)
    for block in loop_down(own >> _SHIFT, blocks):
        bits = shared_var(largest_lane(d.neighbour_word[own * blocks + block]) & _BITS)
        with when((d.block_moved[own >> _SHIFT] | d.block_moved[block]) != 0):
            box = d.loose_box[own]
            bits.set(0)
            for other in loop_down(maximum(block * BLOCK, own + 1), _end_of(m, block)):
                bits.set(2 * bits + select(any_lane(box.meets(d.loose_box[other])), 1, 0))
        d.neighbour_word[own * blocks + block] = bits + following * (_BITS + 1)
        following.set(select(bits != 0, block, following))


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
