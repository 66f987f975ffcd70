"""Rollouts. The tape lists what to play and what to record, and then holds both for each step.

A list is a count, and then the first slot and the length of each run of an environment's reals.
"""

from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Value,
    as_value,
    each_lane,
    largest_lane,
    loop,
    select,
    shared_var,
    to_integer,
    var,
)


def play_controls(m: ModelView, d: Data) -> None:
    for slot, place in _slots(d, as_value(0)):
        d.zero[slot] = d.tape[place]


def record_state(m: ModelView, d: Data) -> None:
    for slot, place in _slots(d, 1 + 2 * number_at(d, as_value(0))):
        d.tape[place] = d.zero[slot]


def _slots(d: Data, listed: Value) -> Iterator[tuple[Value, Value]]:
    """Each, counted from the field `zero`, with its place on the tape. The head moves past them."""
    head = shared_var(largest_lane(d.tape_head[0]))
    for run in loop(number_at(d, listed)):
        first, count = (number_at(d, listed + 2 * run + k) for k in (1, 2))
        for k in loop(count):
            yield first + k, head + k
        head.set(head + count)
    d.tape_head[0] = select(d.in_use[0] != 0, head, 0)


def number_at(d: Data, place: Value) -> Value:
    number = var(0)
    with each_lane(d.in_use[0] != 0):
        number.set(to_integer(d.tape[place]))
    return largest_lane(number)
