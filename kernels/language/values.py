"""Numbers of one environment. Arithmetic on them adds Taichi statements to the current kernel.

A value is *wide*, a vector with one environment in each lane, or else a scalar that is the same
for a whole tile. Mixing the two widens the scalar. On a GPU, and inside `each_lane`, every value
is a scalar.

A product whose first use is a sum in the same block is not rounded before it is added. That is
decided here and not by LLVM, so that scalar and lane-wide kernels give the same bits.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from lavender_taichi.kernels.language.trace import Kind, current

_serials = itertools.count()
_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
}


class Value:
    """An immutable real, integer or mask."""

    def __init__(self, expr: Any, kind: Kind, wide: bool, constant: float | None = None) -> None:
        self._expr, self.kind, self.wide, self.constant = expr, kind, wide, constant
        self.scope = current().scope
        self.key = next(_serials) if constant is None else (kind, constant)
        self.factors: tuple[Value, Value] | None = None  # of a product, until its first use

    @property
    def expr(self) -> Any:
        if self.constant is None and not self.scope.open:
            raise RuntimeError("a value was used outside its block: keep it in a `var`")
        return self._expr

    def get(self) -> Value:
        """The value as it stands here: a variable's contents, and one lane in `each_lane`."""
        trace, self.factors = current(), None
        lane = trace.scope.lane
        if not self.wide or lane is None:
            return self
        if self.kind is Kind.MASK:  # Taichi misreads a lane of a mask
            ones, zeros = (widen(as_value(n)).expr for n in (1, 0))
            flags = trace.emit.operation("select", self.expr, ones, zeros)
            return Value(flags, Kind.INT, wide=True) != 0
        return trace.once(("lane", self.key), lambda: read(self.expr, self.kind, wide=True))

    def set(self, value: Number) -> None:
        raise TypeError("only a `var` can be assigned")

    def __add__(self, other: Number) -> Value:
        return _arithmetic("add", self, other)

    def __radd__(self, other: Number) -> Value:
        return _arithmetic("add", other, self)

    def __sub__(self, other: Number) -> Value:
        return _arithmetic("sub", self, other)

    def __rsub__(self, other: Number) -> Value:
        return _arithmetic("sub", other, self)

    def __mul__(self, other: Number) -> Value:
        return _arithmetic("mul", self, other)

    def __rmul__(self, other: Number) -> Value:
        return _arithmetic("mul", other, self)

    def __truediv__(self, other: Number) -> Value:
        return _arithmetic("div", self, other)

    def __rtruediv__(self, other: Number) -> Value:
        return _arithmetic("div", other, self)

    def __neg__(self) -> Value:
        factors = _factors(self)
        return _product(factors[0], -factors[1]) if factors else _opposite(self)

    def __abs__(self) -> Value:
        return maximum(self, -self)

    def __lt__(self, other: Number) -> Value:
        return _compare("cmp_lt", self, other)

    def __le__(self, other: Number) -> Value:
        return _compare("cmp_le", self, other)

    def __gt__(self, other: Number) -> Value:
        return _compare("cmp_gt", self, other)

    def __ge__(self, other: Number) -> Value:
        return _compare("cmp_ge", self, other)

    def __eq__(self, other: Number) -> Value:  # type: ignore[override]
        return _compare("cmp_eq", self, other)

    def __ne__(self, other: Number) -> Value:  # type: ignore[override]
        return ~(self == other)

    def __and__(self, other: Number) -> Value:
        return _bitwise("bit_and", self, other)

    def __or__(self, other: Number) -> Value:
        return _bitwise("bit_or", self, other)

    def __xor__(self, other: Number) -> Value:
        return _bitwise("bit_xor", self, other)

    def __rshift__(self, other: Number) -> Value:
        return _bitwise("bit_sar", self, other)

    def __invert__(self) -> Value:
        mask = self.get()
        return apply("bit_not" if mask.wide else "logic_not", Kind.MASK, mask)

    def __index__(self) -> int:
        raise TypeError("a kernel's value is unknown while tracing: it can only index its arrays")

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is unknown while tracing: use `when` or `select`")

    __hash__ = None  # type: ignore[assignment]


Number: TypeAlias = Value | float


class Variable(Value):
    """A value that can be assigned. Lanes that are masked off keep what they held."""

    def __init__(self, initial: Value, wide: bool) -> None:
        contents = widen(initial) if wide else initial
        if contents.wide != wide:
            raise TypeError("a shared variable cannot hold a value that differs by environment")
        super().__init__(current().emit.declare(contents.expr), initial.kind, wide)

    def get(self) -> Value:
        return read(self.expr, self.kind, self.wide)

    def set(self, value: Number) -> None:
        masked = current().scope.mask is not self.scope.mask
        write(self.expr, self.kind, self.wide, value, masked)


def as_value(number: Number, kind: Kind | None = None) -> Value:
    if isinstance(number, Value):
        return number.get()
    if kind is None:
        kind = {bool: Kind.MASK, int: Kind.INT}.get(type(number), Kind.REAL)
    if kind is Kind.INT and not isinstance(number, int):
        raise TypeError(f"{number!r} is not an integer")
    number = {Kind.REAL: float, Kind.INT: int, Kind.MASK: bool}[kind](number)
    return Value(current().emit.constant(number, kind), kind, wide=False, constant=number)


def read(cell: Any, kind: Kind, wide: bool) -> Value:
    """The contents of a variable or an array cell, for the environments of this block."""
    trace = current()
    if wide and trace.scope.lane is not None:
        if kind is Kind.MASK:
            return Value(cell, kind, wide).get()
        cell, wide = trace.emit.subscript(cell, trace.scope.lane.expr), False
    return Value(trace.emit.declare(cell), kind, wide)


def write(cell: Any, kind: Kind, wide: bool, number: Number, masked: bool = True) -> None:
    trace, value = current(), as_value(number, kind)
    mask, lane = trace.scope.mask, trace.scope.lane
    if value.kind is not kind or (value.wide and not wide):
        raise TypeError(f"a {'wide' if wide else 'shared'} {kind.value} cannot hold this value")
    if wide and lane is not None:
        if kind is Kind.MASK:
            raise TypeError("one lane of a mask cannot be assigned: use an integer")
        cell = trace.emit.subscript(cell, lane.expr)
    elif wide:
        if masked and mask is not None:
            value = choose(mask, value, read(cell, kind, wide))
        value = widen(value)
    trace.emit.assign(cell, value.expr)


def widen(value: Value) -> Value:
    trace = current()
    if value.wide:
        return value
    if value.kind is Kind.MASK:
        return widen(choose(value, 1, 0)) != 0
    return trace.once(
        ("widen", value.key),
        lambda: Value(trace.emit.vector([value.expr] * trace.lanes, value.kind), value.kind, True),
    )


def apply(name: str, kind: Kind, *operands: Value) -> Value:
    """One of Taichi's elementwise operations."""
    trace = current()
    wide = any(operand.wide for operand in operands)

    def compute() -> Value:
        exprs = [(widen(operand) if wide else operand).expr for operand in operands]
        if name == "multiply_add":
            return Value(trace.emit.multiply_add(exprs, wide), kind, wide)
        return Value(trace.emit.operation(name, *exprs), kind, wide)

    return trace.once((name, *(operand.key for operand in operands)), compute)


def choose(condition: Value, if_true: Number, if_false: Number) -> Value:
    a, b = _alike(if_true, if_false)
    if a.key == b.key:
        return a
    if a.kind is Kind.MASK:
        return (condition & a) | (~condition & b)
    return apply("select", a.kind, condition.get(), a, b)


def maximum(a: Number, b: Number) -> Value:
    """The larger, or `b` where either is NaN: one instruction, which Taichi's own `max` is not."""
    a, b = _alike(a, b)
    return choose(a > b, a, b)


def minimum(a: Number, b: Number) -> Value:
    a, b = _alike(a, b)
    return choose(a < b, a, b)


def _alike(a: Number, b: Number) -> tuple[Value, Value]:
    kinds = {number.kind for number in (a, b) if isinstance(number, Value)}
    if len(kinds) > 1:
        raise TypeError(f"operands of different kinds: {kinds}")
    kind = kinds.pop() if kinds else None
    return as_value(a, kind), as_value(b, kind)


def _arithmetic(name: str, left: Number, right: Number) -> Value:
    left_factors, right_factors = _factors(left), _factors(right)
    a, b = _alike(left, right)
    if a.constant is not None and b.constant is not None and name in _FOLDS:
        return as_value(_FOLDS[name](a.constant, b.constant), a.kind)
    identity = 0 if name in ("add", "sub") else 1
    if b.constant == identity:
        return _product(*left_factors) if left_factors else a
    if a.constant == identity and name in ("add", "mul"):
        return _product(*right_factors) if right_factors else b
    if name == "mul":
        return as_value(0, a.kind) if 0 in (a.constant, b.constant) else _product(a, b)
    if name != "div" and right_factors and a is not b:
        x, y = right_factors
        return apply("multiply_add", a.kind, x, y if name == "add" else _opposite(y), a)
    if name != "div" and left_factors and a is not b:
        return apply("multiply_add", a.kind, *left_factors, b if name == "add" else _opposite(b))
    return apply(name, a.kind, a, b)


def _product(a: Value, b: Value) -> Value:
    known = apply("mul", a.kind, a, b)
    # A value of its own, since what is known already differs between scalar and wide kernels.
    product = Value(known.expr, known.kind, known.wide)
    product.key = known.key
    if a.kind is Kind.REAL and current().emit.fuses:
        product.factors = a, b
    return product


def _factors(number: Number) -> tuple[Value, Value] | None:
    is_near = isinstance(number, Value) and number.scope is current().scope
    return getattr(number, "factors", None) if is_near else None


def _opposite(value: Value) -> Value:
    value = value.get()
    if value.constant is not None:
        return as_value(-value.constant, value.kind)
    return apply("mul", value.kind, value, as_value(-1, value.kind))


def _compare(name: str, left: Number, right: Number) -> Value:
    return apply(name, Kind.MASK, *_alike(left, right))


def _bitwise(name: str, left: Number, right: Number) -> Value:
    a, b = _alike(left, right)
    if a.kind is Kind.MASK and not (a.wide or b.wide):  # SPIR-V has no bit operations on booleans
        return apply(name, Kind.INT, choose(a, 1, 0), choose(b, 1, 0)) != 0
    return apply(name, a.kind, a, b)
