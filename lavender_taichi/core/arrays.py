"""Arrays and indices as users give them."""

import reprlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ShapeError

Array: TypeAlias = NDArray[Any]
Indices: TypeAlias = Sequence[int] | Array | slice | int | None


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
    if (values < least).any():
        bound = "cannot be negative" if least == 0 else f"must be at least {least:g}"
        raise ShapeError(f"{name} holds {values.min():g}, but {bound}; nothing was changed")
    return values


def at_most(most: float, name: str, values: Floats) -> Floats:
    if (sizes := np.abs(values)).max(initial=0) > most:
        raise ShapeError(
            f"{name} reaches {sizes.max():g}, but must be within {most:g}; nothing was changed"
        )
    return values
