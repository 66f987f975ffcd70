"""Arrays of one environment whose arithmetic goes into a `Trace`, and their namespace."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from lavender_taichi.core.masks import Mask
from lavender_taichi.env.compiled.trace import Trace

_REDUCTIONS = {"min": np.minimum, "max": np.maximum, "any": np.bitwise_or, "all": np.bitwise_and}


def _promoted(*operands: Any) -> Any:
    """Python's own numbers take the precision of the arrays."""
    return np.result_type(*(getattr(each, "dtype", each) for each in operands))


class Traced(NDArrayOperatorsMixin):
    """It passes for a tensor on a GPU. `cells` are the numbers of nodes, and views share them."""

    device = None

    def __init__(self, xp: "Namespace", cells: Any, dtype: Any) -> None:
        self.xp, self.cells, self.dtype = xp, np.asarray(cells), np.dtype(dtype)
        self.shape, self.ndim = self.cells.shape, self.cells.ndim

    def __array_namespace__(self, api_version: str | None = None) -> "Namespace":
        return self.xp

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, out: Any = None) -> "Traced":
        result = self.xp.apply(ufunc, *operands)
        if out is None:
            return result
        out[0][...] = result
        return out[0]  # type: ignore[no-any-return]

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a traced array has no values")

    __bool__ = __array__

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator["Traced"]:
        return map(self._with, self.cells)

    def __getitem__(self, index: Any) -> Any:
        return Mask.index(self, index) if Mask.is_in(index) else self._with(self.cells[index])

    def __setitem__(self, index: Any, values: Any) -> None:
        if Mask.is_in(index):
            Mask.index(self, index, values)
        else:
            self.cells[index] = self.xp.astype(values, self.dtype).cells

    @property
    def T(self) -> "Traced":  # noqa: N802 - the standard's name
        return self._with(self.cells.T)

    def detach(self) -> "Traced":
        return self

    def reshape(self, *shape: Any) -> "Traced":
        return self._with(self.cells.reshape(*shape))

    def _with(self, cells: Any) -> "Traced":
        return Traced(self.xp, cells, self.dtype)


class Namespace:
    """What legged tasks use of the array API standard. It has no sums: they vary in order."""

    bool, int32, int64, float32, float64 = np.bool_, np.int32, np.int64, np.float32, np.float64

    def __init__(self, trace: Trace) -> None:
        self.trace = trace

    def __getattr__(self, name: str) -> Callable[..., Traced]:
        if name in _REDUCTIONS:
            return partial(self._reduce, _REDUCTIONS[name])
        if name in ("stack", "concat"):
            return partial(self._join, getattr(np, name))
        if name in ("tile", "broadcast_to"):
            return partial(self._rearrange, getattr(np, name))
        if isinstance(ufunc := getattr(np, "rint" if name == "round" else name), np.ufunc):
            return partial(self.apply, ufunc)
        raise AttributeError(f"{name} cannot be traced")

    def apply(self, ufunc: Any, *operands: Any) -> Traced:
        if ufunc is np.power and isinstance(operands[1], int) and operands[1] == 2:
            return self.apply(np.multiply, operands[0], operands[0])
        common = _promoted(*operands)
        kinds = (getattr(operand, "dtype", common) for operand in operands)
        *inputs, result = ufunc.resolve_dtypes((*kinds, None))
        arrays = map(self.astype, operands, inputs)
        return self._each(lambda *cells: self.trace.add(ufunc, result, cells), result, *arrays)

    def asarray(self, values: Any, dtype: Any = None, device: Any = None, copy: Any = None) -> Any:
        if not isinstance(values, Traced):
            array = np.asarray(values, dtype)
            cells = [self.trace.add("const", array.dtype, (), v.tobytes()) for v in array.flat]
            return Traced(self, np.reshape(np.array(cells, np.int64), array.shape), array.dtype)
        if dtype is None or values.dtype == dtype:
            return Traced(self, values.cells.copy(), values.dtype) if copy else values
        return self._each(lambda c: self.trace.add("cast", np.dtype(dtype), [c]), dtype, values)

    def astype(self, values: Any, dtype: Any, copy: Any = True) -> Any:
        return self.asarray(values, dtype, copy=copy)

    def full(self, shape: Any, value: float, dtype: Any, device: Any = None) -> Any:
        return self.asarray(np.full(shape, value, dtype))

    def full_like(self, array: Traced, value: float) -> Any:
        return self.full(array.shape, value, array.dtype)

    def where(self, flags: Any, chosen: Any, other: Any) -> Traced:
        dtype = _promoted(chosen, other)
        arrays = self.asarray(flags), self.astype(chosen, dtype), self.astype(other, dtype)
        return self._each(partial(self.trace.choice, dtype=dtype), dtype, *arrays)

    def clip(self, values: Any, low: Any = None, high: Any = None) -> Any:
        values = values if low is None else self.apply(np.maximum, values, low)
        return values if high is None else self.apply(np.minimum, values, high)

    def take(self, table: Any, indices: Traced, axis: int = 0) -> Traced:
        """From plain numbers, along their last axis."""
        table, size = np.ascontiguousarray(table), table.shape[axis]
        rows = np.arange(0, table.size, size).reshape(table.shape[:axis] + (1,) * indices.ndim)
        starts = self.astype(self.clip(indices, 0, size - 1), np.int64) + rows
        buffer = self.trace.buffer(table)
        return self._each(
            lambda c: self.trace.add("take", table.dtype, [c], buffer), table.dtype, starts
        )

    def _each(self, function: Callable[..., int], dtype: Any, *arrays: Traced) -> Traced:
        cells = np.frompyfunc(function, len(arrays), 1)(*(array.cells for array in arrays))
        return Traced(self, np.asarray(cells, np.int64), dtype)

    def _join(self, function: Any, parts: Any, axis: int = 0) -> Traced:
        dtype = _promoted(*parts)
        return Traced(self, function([self.astype(p, dtype).cells for p in parts], axis), dtype)

    def _rearrange(self, function: Any, values: Any, shape: Any) -> Traced:
        array = self.asarray(values)
        return Traced(self, function(array.cells, shape), array.dtype)

    def _reduce(self, ufunc: Any, values: Traced, axis: int) -> Traced:
        rows = Traced(self, np.moveaxis(values.cells, axis, 0), values.dtype)
        return reduce(partial(self.apply, ufunc), rows)
