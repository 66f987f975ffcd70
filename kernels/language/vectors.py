"""Fixed groups of values, and the operations that treat a value and a group alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, TypeVar, overload

from lavender_taichi.kernels.language.graph import frozen_value
from lavender_taichi.kernels.language.trace import Kind, current
from lavender_taichi.kernels.language.values import Number, Value, Variable, as_value, choose

V = TypeVar("V", bound="Vector")


class Vector:
    """Reals that add and scale together. Subclasses fix the `WIDTH` and give them meaning."""

    WIDTH: ClassVar[int]

    def __init__(self, *parts: Number) -> None:
        self.parts = tuple(p if isinstance(p, Value) else as_value(p, Kind.REAL) for p in parts)

    @classmethod
    def zero(cls: type[V]) -> V:
        return cls(*[0.0] * cls.WIDTH)

    def __iter__(self) -> Iterator[Value]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, index: int) -> Value:
        return self.parts[index]

    def map(self: V, function: Callable[..., Number], *others: Vector) -> V:
        return type(self)(*(function(*group) for group in zip(self, *others, strict=True)))

    def __add__(self: V, other: V) -> V:
        return self.map(Value.__add__, other)

    def __sub__(self: V, other: V) -> V:
        return self.map(Value.__sub__, other)

    def __neg__(self: V) -> V:
        return self.map(Value.__neg__)

    def __abs__(self: V) -> V:
        return self.map(Value.__abs__)

    def __mul__(self: V, factor: Number) -> V:
        factor = as_value(factor, Kind.REAL)
        return self.map(lambda part: part * factor)

    def __truediv__(self: V, divisor: Value) -> V:
        return self * (1.0 / divisor)

    def times(self: V, other: Vector) -> V:
        """The product, part by part."""
        return self.map(Value.__mul__, other)

    def dot(self, other: Vector) -> Value:
        return total(self.times(other))

    def dot_onto(self, other: Vector, start: Value) -> Value:
        """`start` plus the dot product, in which each term is one multiply-add."""
        return sum(self.times(other), start)

    def get(self: V) -> V:
        return self.map(lambda part: part.get())

    def set(self: V, value: V) -> None:
        for part, new in zip(self, value.get(), strict=True):
            part.set(new)


def total(values: Iterable[Value]) -> Value:
    return sum(values, as_value(0.0))


@overload
def select(condition: Value, if_true: V, if_false: V) -> V: ...
@overload
def select(condition: Value, if_true: Number, if_false: Number) -> Value: ...
def select(condition: Value, if_true: Any, if_false: Any) -> Any:
    """One of two values. Nothing of the other reaches the result, not even a NaN."""
    condition = condition.get()
    if isinstance(if_true, Vector):
        return if_true.map(lambda a, b: choose(condition, a, b), if_false)
    return choose(condition, if_true, if_false)


@overload
def var(initial: V) -> V: ...
@overload
def var(initial: Number) -> Value: ...
def var(initial: Any) -> Any:
    """A variable of each environment, assigned with `set`. `get` copies what it holds now."""
    if isinstance(initial, Vector):
        return initial.map(var)
    return Variable(as_value(initial), current().wide)


@overload
def frozen(value: V) -> V: ...
@overload
def frozen(value: Value) -> Value: ...
def frozen(value: Any) -> Any:
    """The same numbers, with no derivative. Only for use while `differentiating`."""
    return value.map(frozen_value) if isinstance(value, Vector) else frozen_value(value)


@overload
def with_slope(value: V, model: V) -> V: ...
@overload
def with_slope(value: Value, model: Value) -> Value: ...
def with_slope(value: Any, model: Any) -> Any:
    """The numbers of `value`, with the derivative of `model`."""
    model = model.get()
    return frozen(value) + (model - frozen(model))


def shared_var(initial: Number) -> Value:
    """A variable of the whole tile. An assignment counts if any environment reaches it."""
    return Variable(as_value(initial), wide=False)
