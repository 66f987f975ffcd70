"""The state of the kernel that is being traced."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lavender_taichi.kernels.language.emitter import Emitter
    from lavender_taichi.kernels.language.values import Value


class Kind(Enum):
    REAL = "real"
    INT = "int"
    MASK = "mask"

    __hash__ = object.__hash__  # an `Enum`'s is slow, and every getter looks up an array


@dataclass(eq=False)
class Scope:
    """A block of the kernel, and the environments for which it runs."""

    mask: Value | None = None  # the lanes that take part; None for all
    lane: Value | None = None  # set where the block runs one lane at a time
    known: dict[Hashable, Value] = field(default_factory=dict)
    open: bool = True


class Trace:
    def __init__(self, emit: Emitter, lanes: int) -> None:
        self.emit = emit
        self.lanes = lanes
        self._scopes = [Scope()]

    @property
    def scope(self) -> Scope:
        return self._scopes[-1]

    @property
    def wide(self) -> bool:
        """Whether an environment's value is a vector here."""
        return self.lanes > 1 and self.scope.lane is None

    @contextmanager
    def block(self, mask: Value | None = None, lane: Value | None = None) -> Iterator[None]:
        outer = self.scope
        lane = outer.lane if lane is None else lane
        if lane is None and mask is None:
            mask = outer.mask
        self._scopes.append(Scope(mask, lane))
        yield
        self._scopes.pop().open = False

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Reuse a pure result that this block or an enclosing one has already computed."""
        for scope in reversed(self._scopes):
            if key in scope.known:
                return scope.known[key]
        value = self.scope.known[key] = compute()
        return value


_traces: list[Trace] = []


def current() -> Trace:
    return _traces[-1]


@contextmanager
def tracing(emit: Any, lanes: int) -> Iterator[None]:
    _traces.append(Trace(emit, lanes))
    try:
        yield
    finally:
        _traces.pop()
