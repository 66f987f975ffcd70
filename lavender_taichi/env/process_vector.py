"""A vector environment whose batches run in worker processes, perhaps each on its own device."""

import os
import re
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from lavender_taichi.core.errors import ConfigError, LavenderError, SnapshotError
from lavender_taichi.core.validation import describe, require_count
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.state.snapshot import Snapshot, contents
from lavender_taichi.env import registry
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.episodes import Info
from lavender_taichi.env.task import Array
from lavender_taichi.env.vector import BatchedEnv, TaskVector, described, mode_of, restored
from lavender_taichi.env.worker import Worker

_MOST_WORKERS = 1024
_DEVICE_VARIABLES = {"cuda": "CUDA_VISIBLE_DEVICES", "vulkan": "TI_VISIBLE_DEVICE"}
_kept: list[BatchedEnv] = []  # in a worker. Gymnasium 1.1 closes a vector that nothing refers to


class ProcessVectorEnv(TaskVector):
    """It gives what `make_vec` gives with the same seed, on the same backend."""

    def __init__(
        self,
        id: str,  # noqa: A002
        num_envs: int,
        workers: int | None = None,
        *,
        devices: Sequence[str] = ("cpu",),
        autoreset_mode: Any = "same_step",
        **options: Any,
    ) -> None:
        """Workers take the `devices`, such as "cuda:1", in turn: by default one for each.

        They have the precision and the seed of `lt.init`, and share its threads.
        """
        self._workers: list[Worker] = []
        self._end = weakref.finalize(self, _end_all, self._workers)
        places = [_place(device) for device in ([devices] if isinstance(devices, str) else devices)]
        count = len(places) if workers is None else workers
        require_count("num_envs", num_envs, 1, 2**24)
        require_count("the number of devices", len(places), 1, _MOST_WORKERS)
        require_count("workers", count, 1, min(num_envs, _MOST_WORKERS))
        spec, mode, own = registry.entry_of(id), mode_of(autoreset_mode), backends.current()
        self._rows = np.array_split(np.arange(num_envs), count)
        threads, places = max(own.threads // count, 1), (places * count)[:count]
        settings = {"precision": 64 if own.float64 else 32, "seed": own.seed, "threads": threads}
        for number, (_, variables) in enumerate(places):
            self._workers.append(Worker(number, variables))
        try:
            self._call(
                _start,
                [
                    (settings | {"backend": backend}, spec, len(rows), options)
                    for rows, (backend, _) in zip(self._rows, places, strict=True)
                ],
            )
            super().__init__(num_envs, mode, *self._call(described)[0])
        except BaseException:
            self._end()
            raise
        self.spec = spec

    def snapshot(self) -> Snapshot:
        """Of all environments, as `make_vec`'s would be."""
        marks, parts = zip(*map(contents, self._call(LavenderEnv.snapshot)), strict=True)
        arrays = {name: _padded([part[name] for part in parts]) for name in parts[0]}
        return Snapshot(self.num_envs, marks[0], arrays)

    def restore(self, snapshot: Snapshot | bytes) -> tuple[Any, Info]:
        """A snapshot of all environments, or of one for each of them. Returns what `reset` does."""
        whole = snapshot if isinstance(snapshot, Snapshot) else Snapshot.from_bytes(snapshot)
        if len(whole) not in (1, self.num_envs):
            raise SnapshotError(
                f"the snapshot holds {len(whole)} environments, not {self.num_envs}"
            )
        before = self._call(LavenderEnv.snapshot)
        try:
            shares = [(_some(whole, rows % len(whole)),) for rows in self._rows]
            return self._after_restore(*_joined(self._call(restored, shares)))
        except SnapshotError:  # which only some workers may have raised
            self._call(restored, [(part,) for part in before])
            raise

    def close_extras(self, **kwargs: Any) -> None:
        """End the workers."""
        self._end()

    def _run(self, function: Callable[..., Any], *columns: Array) -> Any:
        shares = [tuple(column[rows] for column in columns) for rows in self._rows]
        return _joined(self._call(function, shares))

    def _call(
        self, function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]] | None = None
    ) -> list[Any]:
        if not self._end.alive:
            raise ConfigError("this ProcessVectorEnv is closed; make a new one")
        try:
            for worker in self._workers:
                worker.send(function, *(arguments[worker.number] if arguments else ()))
            replies = [worker.receive() for worker in self._workers]
        except BaseException:  # replies that were not taken would answer the wrong requests
            self._end()
            raise
        for reply in replies:
            if isinstance(reply, LavenderError):
                raise reply
        return replies


def _end_all(workers: list[Worker]) -> None:
    for worker in workers:
        worker.end()


def _place(device: str) -> tuple[str, dict[str, str]]:
    """A backend, and the environment variables that pick one of its devices."""
    found = re.fullmatch(
        r"(cpu|metal|gpu|cuda|vulkan)(?::(\d{1,4}))?", str(getattr(device, "value", device))
    )
    if not found or (found[2] and found[1] not in _DEVICE_VARIABLES):
        raise ConfigError(f"a device is like 'cpu', 'vulkan' or 'cuda:1', got {describe(device)}")
    backend, number = found.groups()
    if number is None:
        return backend, {}
    variable = _DEVICE_VARIABLES[backend]
    if visible := os.environ.get(variable):  # it counts among those that this process may use
        if int(number) > visible.count(","):
            raise ConfigError(f"there is no {device} among {variable}={visible}")
        number = visible.split(",")[int(number)]
    return backend, {variable: number}


def _start(settings: Info, spec: EnvSpec, count: int, options: Info) -> LavenderEnv:
    backends.init(**settings)
    batch = gymnasium.make_vec(spec, count, **options)
    if not isinstance(batch, BatchedEnv):
        raise ConfigError(
            f"{spec.id} overrides reset or step, so it has no batches to share out; use "
            "gymnasium.make_vec(vectorization_mode='async', vector_kwargs={'context': 'spawn'}), "
            "since a forked process cannot use a GPU"
        )
    _kept.append(batch)
    return batch.task


def _joined(parts: Sequence[Any]) -> Any:
    """Arrays and lists have rows, and tuples and dicts hold those."""
    if isinstance(parts[0], tuple):
        return tuple(map(_joined, zip(*parts, strict=True)))
    if isinstance(parts[0], Mapping):
        return {name: _joined([part[name] for part in parts]) for name in parts[0]}
    if isinstance(parts[0], list):
        return [row for part in parts for row in part]
    return np.concatenate(parts)


def _padded(parts: Sequence[Array]) -> Array:
    """Each batch stores only as many contacts as it has."""
    width = max(part.shape[1] for part in parts)
    return np.concatenate([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])


def _some(snapshot: Snapshot, rows: Array) -> Snapshot:
    fingerprint, arrays = contents(snapshot)
    return Snapshot(len(rows), fingerprint, {name: values[rows] for name, values in arrays.items()})
