"""Typed views of the flat arrays that a kernel is given."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from lavender_taichi.kernels.language.trace import Kind, current
from lavender_taichi.kernels.language.values import Number, Value, as_value, read, write
from lavender_taichi.kernels.language.vectors import V, Vector

T = TypeVar("T", bound=Value | Vector)


@dataclass(frozen=True, eq=False)
class Buffer:
    """A kernel argument. Slot `s` of the present tile or thread is cell `origin + s * stride`."""

    array: Any
    kind: Kind
    wide: bool = False
    origin: Number = 0
    stride: int = 1
    read_only: bool = False

    def load(self, slot: Value, step: int = 0) -> Value:
        if self.read_only:
            key = (id(self), slot.key, step)
            return current().once(key, lambda: read(self._cell(slot, step), self.kind, False))
        return read(self._cell(slot, step), self.kind, self.wide)

    def store(self, slot: Value, step: int, value: Number) -> None:
        write(self._cell(slot, step), self.kind, self.wide, value)

    def _cell(self, slot: Value, step: int) -> Any:
        if slot.wide:
            raise TypeError("this index differs by environment: use it inside `each_lane`")
        index = slot * self.stride + self.origin + step * self.stride
        return current().emit.subscript(self.array, index.expr)


class Array(Generic[T]):
    """A run of values or vectors in a buffer, `pitch` slots apart."""

    def __init__(
        self, buffer: Buffer, start: Value, element: type[T], width: int, pitch: int, skip: int = 0
    ) -> None:
        self._buffer, self._start, self._element = buffer, start, element
        self._steps, self._pitch = range(skip, skip + width), pitch

    def __getitem__(self, index: Number) -> T:
        slot = self._slot(index)
        parts = [self._buffer.load(slot, step) for step in self._steps]
        element: Any = self._element
        return cast(T, parts[0] if element is Value else element(*parts))

    def __setitem__(self, index: Number, value: T | float) -> None:
        slot = self._slot(index)
        parts = value.parts if isinstance(value, Vector) else (cast(Number, value),)
        for step, part in zip(self._steps, parts, strict=True):
            self._buffer.store(slot, step, part)

    def grouped(self, width: int) -> Array[Vector]:
        """An array of values, taken `width` at a time."""
        return Array(self._buffer, self._start, Vector, width, width)

    def of(self, element: type[V]) -> Array[V]:
        """The same, as vectors of a fixed width."""
        return Array(self._buffer, self._start, element, element.WIDTH, element.WIDTH)

    def after(self, count: Number) -> Array[T]:
        """What follows its first elements."""
        return Array(
            self._buffer,
            self._slot(count),
            self._element,
            len(self._steps),
            self._pitch,
            self._steps[0],
        )

    def parts(self) -> Array[Value]:
        """An array of vectors, as all their parts in a row."""
        return Array(self._buffer, self._start, Value, 1, 1)

    def _slot(self, index: Number) -> Value:
        return self._start + as_value(index) * self._pitch
