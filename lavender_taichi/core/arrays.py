"""Arrays and indices as users give them, and what serves NumPy's arrays and tensors alike."""

import reprlib
import sys
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ShapeError

Array: TypeAlias = NDArray[Any]
Indices: TypeAlias = Sequence[int] | Array | slice | int | None

_LARGEST_KEPT = 2**16  # bytes of a constant


def is_tensor(values: Any) -> bool:
    """Or a traced array, whose values cannot be looked at either, and whose `device` is None."""
    return type(values) is not np.ndarray and hasattr(values, "detach")


def wants_gradient(values: Any) -> bool:
    torch = sys.modules.get("torch")
    if type(values) is np.ndarray or torch is None or not isinstance(values, torch.Tensor):
        return False
    return bool(values.requires_grad and torch.is_grad_enabled())


def namespace(array: Any) -> Any:
    """The functions of the array API standard for an array or a tensor."""
    if isinstance(array, np.ndarray | np.generic | float | int):
        return _numpy()
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    from array_api_compat import array_namespace

    return array_namespace(array)


@cache
def _numpy() -> Any:
    """NumPy's own functions are quicker than wrapped ones, and follow the standard from 2.1 on."""
    is_old = np.lib.NumpyVersion(np.__version__) < "2.1.0"
    return import_module("array_api_compat.numpy") if is_old else np


def tensor_of(values: Any, device: Any) -> Any:
    """It must not be changed: small ones are kept, since a copy to a GPU waits for it."""
    array = np.asarray(values)
    if device is None:
        return array
    make = _tensor_from if array.nbytes <= _LARGEST_KEPT else _tensor_from.__wrapped__
    return make(array.tobytes(), array.dtype, array.shape, str(device))


@lru_cache(4096)
def _tensor_from(data: bytes, dtype: Any, shape: tuple[int, ...], device: str) -> Any:
    torch = sys.modules["torch"]
    with torch.inference_mode(False):
        return torch.from_numpy(np.frombuffer(data, dtype).reshape(shape).copy()).to(device)


def like(array: Any, values: Any) -> Any:
    """Numbers from the host, in a form that can be used together with `array`."""
    if is_tensor(array) and not is_tensor(values):
        return tensor_of(values, array.device)
    return values


def rows_like(array: Any, rows: Any) -> Any:
    """As `like`. Equal rows travel as one, which is kept however many they are."""
    if is_tensor(rows) or not is_tensor(array):
        return rows
    are_equal = np.array_equal(rows[1:], rows[:-1], equal_nan=True)
    return like(array, rows[:1] if are_equal else rows).expand(rows.shape)


def alike(*parts: Any) -> list[Any]:
    """All as tensors, if one is."""
    lead = next(filter(is_tensor, parts), None)
    return [like(lead, part) for part in parts]


def column_stack(parts: Sequence[Any]) -> Any:
    """Arrays with a row for each environment, and plain numbers, side by side."""
    lead = next(part for part in parts if not isinstance(part, float | int))
    xp, first = namespace(lead), lead[:, None] if lead.ndim == 1 else lead[:, :1]
    filled = (xp.full_like(first, p) if isinstance(p, float | int) else p for p in parts)
    return xp.concat([part[:, None] if part.ndim == 1 else part for part in filled], axis=1)


def refused(values: Any, wrong: Any) -> bool:
    """Whether to raise an error. In a tensor, wrong values become NaN instead, which needs no wait.

    A write then leaves their environment as it is, and flags it.
    """
    if is_tensor(values):
        values[...] = namespace(values).where(wrong, np.nan, values)
        return False
    return bool(np.count_nonzero(wrong))


def as_array(name: str, given: Any) -> Array:
    if hasattr(given, "detach"):  # a torch tensor
        given = given.detach().cpu()
        if given.is_floating_point() and given.element_size() < 4:  # NumPy has no bfloat16
            given = given.float()
    try:
        values = np.asarray(given)
    except (TypeError, ValueError, RuntimeError):
        raise ShapeError(
            f"{name} must be an array or a list of equally long rows, got {reprlib.repr(given)}"
        ) from None
    # In half precision, the bound on values would itself be infinite.
    return values.astype(np.float32) if values.dtype == np.float16 else values


def resolve_indices(name: str, given: Indices, count: int, what: str) -> Ints:
    """Distinct indices under `count`, from indices, one index, a slice or a mask."""
    if isinstance(given, slice):
        try:
            return np.arange(count, dtype=np.int32)[given]
        except (TypeError, ValueError) as error:
            raise ShapeError(f"{name} is {given}: {error}") from None
    indices = as_array(name, given)
    if indices.dtype.kind == "b":
        if indices.shape != (count,):
            raise ShapeError(
                f"{name} is a mask of shape {indices.shape}, but there are {count} {what}: "
                f"expected shape ({count},)"
            )
        return np.flatnonzero(indices).astype(np.int32)
    if indices.ndim > 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise ShapeError(
            f"{name} must be a list of whole numbers, a slice or a mask, got {reprlib.repr(given)}"
        )
    indices = indices.reshape(-1)
    is_rising = not np.count_nonzero(indices[1:] <= indices[:-1])
    if is_rising and len(indices) and indices[0] >= 0 and indices[-1] < count:
        return indices.astype(np.int32)
    if len(outside := indices[(indices < 0) | (indices >= count)]):
        raise ShapeError(
            f"{name} holds {outside[0]}, but there are {count} {what}, numbered from 0"
        )
    ordered = np.sort(indices)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        raise ShapeError(f"{name} holds {repeated[0]} more than once; list each only once")
    return indices.astype(np.int32)


def at_least(least: float, name: str, values: Floats) -> Floats:
    if least > -np.inf and refused(values, values < least):
        bound = "cannot be negative" if least == 0 else f"must be at least {least:g}"
        raise ShapeError(f"{name} holds {values.min():g}, but {bound}; nothing was changed")
    return values


def at_most(most: float, name: str, values: Floats) -> Floats:
    if most < np.inf and refused(values, (sizes := abs(values)) > most):
        raise ShapeError(
            f"{name} reaches {sizes.max():g}, but must be within {most:g}; nothing was changed"
        )
    return values
