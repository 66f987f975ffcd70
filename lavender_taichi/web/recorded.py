"""NumPy arrays whose numbers are registers of a `Trace`, so that arithmetic on them is recorded."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lavender_taichi.web.program import FUNCTIONS, Trace, UnrecordableError

_FLAG, _WHOLE, _REAL = "bif"  # the kinds of numbers, each of which holds those before it
_TESTS = ("less", "greater", "equal", "not_equal", "logical_", "is")
_KEEPING = (  # the kind of their operands
    *("add", "subtract", "multiply", "negative", "positive", "absolute", "remainder"),
    *("floor_divide", "minimum", "maximum", "fmin", "fmax", "clip", "where", "bitwise_"),
)


def kind_of(dtype: Any) -> str:
    return {"b": _FLAG, "i": _WHOLE, "u": _WHOLE}.get(np.dtype(dtype).kind, _REAL)


class _Recording:
    """NumPy hands its functions to these two, if any operand has them."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        name, (out,) = ufunc.__name__, options.get("out", (None,))
        if method not in ("__call__", "reduce") or options.get("where", True) is not True:
            raise UnrecordableError(f"uses np.{name} in a way that a page lacks")
        if method == "reduce":
            axis, keepdims = options.get("axis", 0), options.get("keepdims", False)
            result = _reduced(ufunc, operands[0], axis, keepdims)
            if isinstance(initial := options.get("initial"), int | float | np.generic):
                result = _each(name, result, initial)
        else:
            result = _product(*operands) if name == "matmul" else _each(name, *operands)
        if out is None:
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.where and len(args) == 3:
            return _each("where", *args)
        if function is np.linalg.norm:
            return _length(*args, **options)
        return _recorded(function._implementation(*args, **options))  # noqa: SLF001


class Register(_Recording, NDArrayOperatorsMixin):
    """One number."""

    is_recorded = True

    def __init__(self, trace: Trace, index: int, kind: str = _REAL) -> None:
        self.trace, self.index, self.kind = trace, index, kind

    def __bool__(self) -> bool:
        return self.trace.decide(self.index)

    def __float__(self) -> float:
        raise UnrecordableError(
            "turns a value of the state into a plain number, or puts it into a plain array"
        )

    __int__ = __index__ = __float__
    __iadd__, __isub__ = NDArrayOperatorsMixin.__add__, NDArrayOperatorsMixin.__sub__
    __imul__, __itruediv__ = NDArrayOperatorsMixin.__mul__, NDArrayOperatorsMixin.__truediv__
    __iand__, __ior__ = NDArrayOperatorsMixin.__and__, NDArrayOperatorsMixin.__or__

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """`np.array` makes a plain array of objects, on which NumPy calls such as `.cos()`."""
        if name not in FUNCTIONS or name == "clip":
            raise AttributeError(name)
        return partial(_one, name, self)

    def clip(self, low: Any = None, high: Any = None, **_: Any) -> Any:
        return np.array([self], object).view(Recorded).clip(low, high)[0]


class Table(np.ndarray[Any, Any]):
    """Plain numbers, which recorded ones can index."""

    def __getitem__(self, key: Any) -> Any:
        parts = tuple(map(_decided, key if isinstance(key, tuple) else (key,)))
        if not (places := [k for k, part in enumerate(parts) if _is_recorded(part)]):
            return super().__getitem__(parts)
        if all(_is_recorded(part) or np.asarray(part).dtype.kind in "iu" for part in parts):
            sizes = self.shape[: len(parts)]
            flat = sum(np.mod(p, sizes[k]) * math.prod(sizes[k + 1 :]) for k, p in enumerate(parts))
            return self.reshape(-1, *self.shape[len(parts) :]).take(flat, axis=0)
        place, rest = places[0], [part for part in parts if not _is_recorded(part)]
        if len(places) > 1 or not all(part is ... or _is_whole(part) for part in rest):
            raise UnrecordableError("indexes a table by the state and by a slice or a mask at once")
        from_the_end = any(part is ... for part in parts[:place])
        return self.take(parts[place], axis=place - len(parts) * from_the_end)

    def __setitem__(self, key: Any, values: Any) -> None:
        super().__setitem__(tuple(map(_decided, key if isinstance(key, tuple) else (key,))), values)

    def take(self, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
        if not _is_recorded(indices := _decided(indices)):
            return super().take(indices, axis, out, mode)
        if self.dtype == object:
            raise UnrecordableError("indexes values of the state by other values of the state")
        table, axis = (self.ravel(), 0) if axis is None else (self, axis % self.ndim)
        count, later = table.shape[axis], table.shape[axis + 1 :]
        indices = np.asarray(indices).view(Recorded)
        indices = indices.clip(0, count - 1) if mode == "clip" else indices % count
        places = np.arange(table.size).reshape(table.shape)
        starts = places.take(np.zeros(np.shape(indices), int), axis)
        offsets = np.reshape(indices, (*np.shape(indices), *[1] * len(later))) * math.prod(later)
        trace, kind = _trace_of(np.ravel(offsets)), kind_of(self.dtype)
        look_up = partial(trace.once, "lookUp", trace.table(table))
        return _mapped(
            lambda k: Register(trace, look_up(index_of(trace, k)), kind), starts + offsets
        )


class Recorded(_Recording, Table):
    """An array of registers, among which plain numbers may stand."""

    stands_for: Any = None  # the dtype to which what is put into it is cast

    def __array_finalize__(self, original: Any) -> None:
        self.stands_for = getattr(original, "stands_for", None)

    def __setitem__(self, key: Any, values: Any) -> None:
        if self.stands_for is not None:
            values = _mapped(partial(_cast, self.stands_for), values)
        super().__setitem__(key, values)

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        return self.copy() if np.dtype(dtype) == object else _mapped(partial(_cast, dtype), self)

    def nonzero(self) -> Any:
        return tuple(rows.view(Table) for rows in np.asarray(self).nonzero())


def standing_for(dtype: Any, cells: Any) -> Any:
    recorded = cells.view(Recorded)
    recorded.stands_for = dtype
    return recorded


def registers(trace: Trace, indices: Any, kind: str = _REAL) -> Any:
    return _mapped(lambda index: Register(trace, int(index), kind), np.asarray(indices))


def index_of(trace: Trace, number: Any) -> int:
    if not isinstance(number, Register):
        return trace.constant(number)
    if number.trace is not trace:
        raise UnrecordableError("keeps something from step to step that is not from remember()")
    return number.index


def _cast(dtype: Any, number: Any) -> Any:
    kind = kind_of(dtype)
    if not isinstance(number, Register):
        return np.dtype(dtype).type(number)
    if kind != number.kind and kind != _REAL and number.kind != _FLAG:
        number = _one("not_equal", number, 0) if kind == _FLAG else _one("trunc", number)
    return Register(number.trace, number.index, kind)


def _one(name: str, *numbers: Any) -> Any:
    if not any(isinstance(number, Register) for number in numbers):
        return getattr(np, name)(*numbers)[()]
    kinds = [n.kind if isinstance(n, Register) else kind_of(type(n)) for n in numbers]
    widest = max(kinds[name == "where" :], key="bif".index)
    if widest == _FLAG:
        name = {"invert": "logical_not", "add": "logical_or"}.get(name, name)
    if name not in FUNCTIONS:
        raise UnrecordableError(f"uses np.{name}, which a page lacks")
    kind = _FLAG if name.startswith(_TESTS) else widest if name.startswith(_KEEPING) else _REAL
    trace = _trace_of(numbers)
    return Register(trace, trace.once(name, *(index_of(trace, n) for n in numbers)), kind)


def _each(name: str, *operands: Any) -> Any:
    return _mapped(partial(_one, name), *operands)


def _mapped(function: Callable[..., Any], *operands: Any) -> Any:
    return _recorded(np.frompyfunc(function, len(operands), 1)(*map(np.asarray, operands)))


def _reduced(ufunc: np.ufunc, values: Any, axis: Any, keepdims: bool) -> Any:
    values = np.asarray(values)
    axes = tuple(range(values.ndim)) if axis is None else tuple(np.ravel(axis).tolist())
    rows = np.moveaxis(values, axes, range(len(axes)))
    rows = rows.reshape(math.prod(rows.shape[: len(axes)]), *rows.shape[len(axes) :])
    first = [] if ufunc.identity is None else [np.full(rows.shape[1:], ufunc.identity)]
    result = reduce(partial(_each, ufunc.__name__), [*first, *rows])
    return _recorded(np.expand_dims(np.asarray(result), axes)) if keepdims else result


def _length(values: Any, ord: Any = None, **options: Any) -> Any:  # noqa: A002 - NumPy's name
    if ord is not None:
        raise UnrecordableError("uses a norm other than the length")
    return np.sqrt(np.sum(values * values, **options))


def _product(rows: Any, matrix: Any) -> Any:
    """Rows times plain weights, as in a network's layer, are one instruction."""
    rows, matrix = np.asarray(rows), np.asarray(matrix)
    if matrix.dtype == object or (rows.ndim, matrix.ndim) != (2, 2) or not _has_register(rows):
        return _recorded(rows.astype(object) @ matrix)
    trace, width = _trace_of(rows.flat), matrix.shape[1]
    multiply = partial(trace.once, "multiplyRow", trace.table(matrix.T), results=width)
    firsts = [multiply(*(index_of(trace, number) for number in row)) for row in rows]
    return registers(trace, np.add.outer(firsts, np.arange(width)))


def _recorded(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return type(result)(map(_recorded, result))
    is_objects = isinstance(result, np.ndarray) and result.dtype == object
    return result.view(Recorded) if is_objects else result


def _is_recorded(values: Any) -> bool:
    return isinstance(values, Register) or (
        isinstance(values, np.ndarray) and values.dtype == object
    )


def _decided(key: Any) -> Any:
    """A mask sets the shape of what follows, so each of its flags is a condition."""
    if not (isinstance(key, np.ndarray) and key.dtype == object):
        return key
    plain = np.asarray(key)
    kinds = {n.kind if isinstance(n, Register) else kind_of(type(n)) for n in plain.flat}
    if kinds == {_FLAG}:
        return plain.astype(bool)
    return key if _has_register(plain) else plain.astype(np.intp)


def _is_whole(key: Any) -> bool:
    return isinstance(key, slice) and key == slice(None)


def _has_register(values: Any) -> bool:
    return any(isinstance(number, Register) for number in values.flat)


def _trace_of(numbers: Any) -> Trace:
    return next(number.trace for number in numbers if isinstance(number, Register))
