"""A batched task's attributes, as Gymnasium's vectors give those of single environments.

One task object serves all rows. An array with a row for each environment is shared out, as batches
of one. Anything else is common to all of them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import as_array, is_tensor, like, namespace
from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.env.task import Array, Task


class UnknownAttributeError(ConfigError, AttributeError):
    """Libraries probe a vector for attributes, and expect Python's error."""


def call_for_rows(
    name: str, args: Sequence[Any], kwargs: Mapping[str, Any], task: Task
) -> list[Any]:
    if not hasattr(task, name):
        known = (each for each in dir(task) if not each.startswith("_"))
        raise UnknownAttributeError(
            f"{type(task).__name__} has no attribute {name!r}; {suggest(name, known)}"
        )
    found = getattr(task, name)
    result = found(*args, **kwargs) if callable(found) else found
    is_common = not callable(found) and getattr(type(task), name, None) is found
    return [result] * task.num_envs if is_common else _shared_out(result, task.num_envs)


def rows_of(name: str, task: Task) -> list[Any]:
    """None for each row, if the attribute is common to them."""
    value: Any = vars(task).get(name)
    return (
        list(as_array(name, value)) if _has_rows(value, task.num_envs) else [None] * task.num_envs
    )


def checked_rows(name: str, values: Sequence[Any], rows: Sequence[Array]) -> Array:
    try:
        pairs = zip(values, rows, strict=True)
        given = [
            np.broadcast_to(
                np.asarray(as_array(name, new) if is_tensor(new) else new, old.dtype),
                (1, *old.shape),
            )
            for new, old in pairs
        ]
    except (TypeError, ValueError, OverflowError):
        given = []
    if not given or not np.isfinite(given).all():
        raise ShapeError(
            f"{name} needs finite numbers of shape {rows[0].shape} for each environment, got "
            f"{describe(values)}"
        )
    return np.concatenate(given)


def write_rows(name: str, task: Task, rows: Array) -> tuple[()]:
    own = getattr(task, name)
    own[:] = like(own, rows)
    return ()


def write_common(name: str, value: Any, task: Task) -> tuple[()]:
    setattr(task, name, value)
    return ()


def _has_rows(value: Any, count: int) -> bool:
    return (isinstance(value, np.ndarray) or is_tensor(value)) and value.shape[:1] == (count,)


def _shared_out(value: Any, count: int) -> list[Any]:
    if _has_rows(value, count):
        return list(namespace(value).asarray(value, copy=True)[:, None])
    if type(value) not in (dict, list, tuple):
        return [value] * count
    named = isinstance(value, dict)
    parts = [_shared_out(part, count) for part in (value.values() if named else value)]
    rows = ([part[row] for part in parts] for row in range(count))
    return [dict(zip(value, row, strict=True)) if named else type(value)(row) for row in rows]
