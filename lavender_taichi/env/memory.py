"""The arrays that a task keeps for each environment, which resets and snapshots so know of."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lavender_taichi.core.arrays import tensor_of
from lavender_taichi.core.errors import ConfigError, SnapshotError
from lavender_taichi.core.masks import Mask
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.env.randomness import Envs, start_streams

_PREFIX = "task."


class Memory:
    def __init__(self, count: int, runtime: Runtime) -> None:
        self._count, self.runtime = count, runtime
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
        self._arrays[name] = self.runtime.give(np.zeros((self._count, *shape), dtype, order))
        if lasting:
            self._lasting.add(name)
        return self._arrays[name]

    def add_streams(self) -> None:
        """The state of each environment's random numbers."""
        word = np.int64 if self.runtime.torch else np.uint64
        self.streams = self.add("random stream", (), word, lasting=True)

    def seed(self, rows: Envs, seeds: NDArray[np.uint64]) -> None:
        self._put(self.streams, rows, start_streams(seeds))

    def constant(self, values: Any) -> Any:
        return tensor_of(values, self.runtime.device) if self.runtime.torch else values

    def which(self, flags: Any) -> Any:
        """Where a look at the flags costs no wait, no rows at all are still row numbers."""
        if not self.runtime.torch:
            return flags.nonzero()[0]
        is_empty = not (self.runtime.shares_tensors or flags.any())
        return np.zeros(0, np.intp) if is_empty else Mask(flags != 0)

    def as_envs(self, rows: Any) -> Any:
        """Row numbers, as hooks take them."""
        if not self.runtime.torch or isinstance(rows, Mask):
            return rows
        return Mask(self.runtime.give(np.isin(np.arange(self._count), rows)))

    def clear(self, envs: Envs, lasting_too: bool) -> None:
        for name, values in self._arrays.items():
            if lasting_too or name not in self._lasting:
                values[envs] = 0

    def stored(self, envs: Envs) -> dict[str, NDArray[Any]]:
        """In the types of a snapshot."""
        arrays = self._arrays.items()
        return {_PREFIX + name: _packed(self._on_host(values[envs])) for name, values in arrays}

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
            self._put(values, envs, arrays[_PREFIX + name])

    def _on_host(self, values: Any) -> Any:
        return values.cpu().numpy() if self.runtime.torch else values

    def _put(self, values: Any, envs: Envs, rows: NDArray[Any]) -> None:
        own = self._on_host(values[:0])
        rows = (
            np.array(rows, order="C").view(own.dtype) if _is_long(own) else rows.astype(own.dtype)
        )
        values[envs] = self.runtime.give(rows.reshape(len(rows), *values.shape[1:]))


def _is_long(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "iu" and values.itemsize == 8


def _packed(values: NDArray[Any]) -> NDArray[Any]:
    rows = values.reshape(len(values), int(np.prod(values.shape[1:])))
    if _is_long(rows):
        return rows.view(np.int32)
    return rows if rows.dtype in (np.float32, np.float64) else rows.astype(np.float64)
