"""Branches and loops. Where lanes disagree, a block runs under a mask."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lavender_taichi.kernels.language.trace import Kind, current
from lavender_taichi.kernels.language.values import (
    Number,
    Value,
    Variable,
    apply,
    as_value,
    choose,
    maximum,
    widen,
)


def any_lane(condition: Value) -> Value:
    """Whether the condition holds in some environment that takes part in this block."""
    condition = _within_mask(condition.get())
    return _fold("bit_or", choose(condition, 1, 0)) != 0 if condition.wide else condition


def largest_lane(number: Value) -> Value:
    """The largest of an integer over the tile's environments."""
    number = number.get()
    return _fold("max", number) if number.wide else number


@contextmanager
def when(condition: Value) -> Iterator[None]:
    """Run a block for the environments where the condition holds; skip it if there are none."""
    trace, condition = current(), condition.get()
    mask = _within_mask(condition) if condition.wide else None
    with trace.emit.branch(any_lane(condition).expr), trace.block(mask):
        yield


def loop(start: Number, stop: Number | None = None) -> Iterator[Value]:
    """Count as `range` does, between bounds that are the same for the whole tile."""
    trace = current()
    first, end = (as_value(n) for n in ((0, start) if stop is None else (start, stop)))
    if first.wide or end.wide:
        raise TypeError("these bounds differ by environment: loop to the `largest_lane`")
    with trace.emit.counted_loop(first.expr, end.expr) as index, trace.block():
        yield Value(index, Kind.INT, wide=False)


def loop_down(start: Number, stop: Number) -> Iterator[Value]:
    """The numbers of `loop(start, stop)`, last first."""
    last = as_value(stop) - 1
    for step in loop(maximum(as_value(stop) - start, 0)):
        yield last - step


@contextmanager
def repeat() -> Iterator[None]:
    """Run a block again and again, until a `break_if` in it holds."""
    trace = current()
    with trace.emit.endless_loop(), trace.block():
        yield


def break_if(condition: Value) -> None:
    condition = condition.get()
    if condition.wide:
        raise TypeError("lanes cannot leave a loop one by one: mask them, and test `any_lane`")
    with current().emit.branch(condition.expr):
        current().emit.leave_loop()


@contextmanager
def each_lane(condition: Value) -> Iterator[None]:
    """Run a block as scalar code, for one environment after another where the condition holds.

    It is for work that diverges. Inside, each environment has its own indices and loops.
    """
    trace = current()
    if not trace.wide:
        with when(condition):
            yield
        return
    powers = [as_value(1 << lane).expr for lane in range(trace.lanes)]
    lane_bits = Value(trace.emit.vector(powers, Kind.INT), Kind.INT, wide=True)
    wanted = choose(_within_mask(widen(condition.get())), lane_bits, 0)
    waiting = Variable(_fold("bit_or", wanted), wide=False)
    with repeat():
        break_if(waiting == 0)
        lane = apply("popcnt", Kind.INT, (waiting & -waiting) - 1)
        waiting.set(waiting & (waiting - 1))
        with trace.block(lane=lane):
            yield


def gathered(fetch: Callable[[], Sequence[Value]]) -> Sequence[Value]:
    """The reals that `fetch` reads in each lane, for a few loads whose indices differ by lane.

    It is unrolled and has no branch, so the indices must be valid in masked lanes too. Of
    what differs by lane it may use reals only: `llvm_text` would take integers for a fold.
    """
    trace, lanes = current(), []
    if not trace.wide:
        return fetch()
    for lane in range(trace.lanes):
        with trace.block(lane=as_value(lane)):
            lanes.append([value.expr for value in fetch()])
    vectors = (trace.emit.vector(list(parts), Kind.REAL) for parts in zip(*lanes, strict=True))
    return [Value(vector, Kind.REAL, wide=True) for vector in vectors]


def each_value(number: Value, condition: Value) -> Iterator[Value]:
    """Run a block once for each value, from 0, that an integer has where the condition holds.

    The environments with that value take part, and share it, so it can serve as an index.
    """
    trace, number = current(), number.get()
    if not trace.wide:
        with when(condition):
            yield number
        return
    waiting = Variable(choose(_within_mask(widen(condition.get())), number, -1), wide=True)
    with repeat():
        value = largest_lane(waiting)
        break_if(value < 0)
        chosen = waiting == value
        waiting.set(choose(chosen, -1, waiting))
        with trace.block(chosen):
            yield value


def _within_mask(condition: Value) -> Value:
    mask = current().scope.mask
    return condition if mask is None or not condition.wide else mask & condition


def _fold(name: str, number: Value) -> Value:
    trace = current()
    return trace.once(
        ("fold", name, number.key),
        lambda: Value(trace.emit.fold_lanes(name, number.expr, trace.lanes), Kind.INT, False),
    )
