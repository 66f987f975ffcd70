"""The arrays that a task keeps for each environment, which resets and snapshots so know of."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lavender_taichi.core.errors import ConfigError, SnapshotError
from lavender_taichi.env.randomness import Envs

_PREFIX = "task."


class Memory:
    def __init__(self, count: int) -> None:
        self._count = count
        self._arrays: dict[str, NDArray[Any]] = {}
        self._lasting: set[str] = set()

    def add(
        self,
        name: str,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        lasting: bool,
        order: Literal["C", "F"] = "C",
    ) -> NDArray[Any]:
        if name in self._arrays:
            raise ConfigError(f"the task already remembers {name!r}: choose another name")
        if np.dtype(dtype).kind not in "fiub":
            raise ConfigError(f"the task can remember numbers and flags, but {name!r} is {dtype}")
        self._arrays[name] = np.zeros((self._count, *shape), dtype, order)
        if lasting:
            self._lasting.add(name)
        return self._arrays[name]

    def add_streams(self) -> None:
        """The state of each environment's random numbers."""
        self.streams = self.add("random stream", (), np.uint64, lasting=True)

    def clear(self, envs: Envs, lasting_too: bool) -> None:
        for name, values in self._arrays.items():
            if lasting_too or name not in self._lasting:
                values[envs] = 0

    def stored(self, envs: Envs) -> dict[str, NDArray[Any]]:
        """In the types of a snapshot."""
        return {_PREFIX + name: _packed(values[envs]) for name, values in self._arrays.items()}

    def check(self, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Returns the arrays that are the scene's."""
        own = self.stored(np.arange(1))
        for name in sorted({*own, *(name for name in arrays if name.startswith(_PREFIX))}):
            found = [
                (a.shape[1], a.dtype) for a in (own.get(name), arrays.get(name)) if a is not None
            ]
            if len(found) < 2 or found[0] != found[1] or not np.isfinite(arrays[name]).all():
                raise SnapshotError(f"the snapshot is not of this task: its {name!r} does not fit")
        return {name: values for name, values in arrays.items() if name not in own}

    def restore(self, arrays: Mapping[str, NDArray[Any]], envs: Envs) -> None:
        for name, values in self._arrays.items():
            rows = arrays[_PREFIX + name]
            rows = np.ascontiguousarray(rows).view(values.dtype) if _is_long(values) else rows
            values[envs] = rows.reshape(len(rows), *values.shape[1:])


def _is_long(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "iu" and values.itemsize == 8


def _packed(values: NDArray[Any]) -> NDArray[Any]:
    rows = values.reshape(len(values), int(np.prod(values.shape[1:])))
    if _is_long(rows):
        return rows.view(np.int32)
    return rows if rows.dtype in (np.float32, np.float64) else rows.astype(np.float64)
