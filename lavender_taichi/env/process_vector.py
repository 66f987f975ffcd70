"""A vector environment whose batches run in worker processes, perhaps each on its own device."""

import os
import re
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from lavender_taichi.core.errors import ConfigError, LavenderError, SnapshotError
from lavender_taichi.core.validation import describe, require_count
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.devices.probes import usable_cores
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.env import registry
from lavender_taichi.env.base import Info, checked_action
from lavender_taichi.env.randomness import Seed, seeds_of
from lavender_taichi.env.task import Array
from lavender_taichi.env.vector import BatchedEnv, reset_mask
from lavender_taichi.env.worker import Worker

_MOST_WORKERS = 1024
_FINAL = ("final_obs", "final_info")
_DEVICE_VARIABLES = {"cuda": "CUDA_VISIBLE_DEVICES", "vulkan": "TI_VISIBLE_DEVICE"}


class ProcessVectorEnv(VectorEnv[Any, Any, Any]):
    """It gives what `make_vec` gives with the same seed, on the same backend."""

    def __init__(
        self,
        id: str,  # noqa: A002
        num_envs: int,
        workers: int | None = None,
        *,
        devices: Sequence[str] = ("cpu",),
        **options: Any,
    ) -> None:
        """Workers take the `devices`, such as "cuda:1", in turn: by default one for each."""
        self._workers: list[Worker] = []
        self._end = weakref.finalize(self, _end_all, self._workers)
        places = [_place(device) for device in ([devices] if isinstance(devices, str) else devices)]
        count = len(places) if workers is None else workers
        require_count("num_envs", num_envs, 1, 2**24)
        require_count("the number of devices", len(places), 1, _MOST_WORKERS)
        require_count("workers", count, 1, min(num_envs, _MOST_WORKERS))
        self.num_envs, self.spec = num_envs, registry.spec(id)
        self._rows = np.array_split(np.arange(num_envs), count)
        places, threads = (places * count)[:count], max(usable_cores() // count, 1)
        for number, (_, variables) in enumerate(places):
            self._workers.append(Worker(number, variables))
        try:
            self._call(
                _start,
                [
                    (backend, threads, self.spec, len(rows), options)
                    for rows, (backend, _) in zip(self._rows, places, strict=True)
                ],
            )
            described = self._call(_describe)[0]
        except BaseException:
            self._end()
            raise
        self.single_observation_space, self.single_action_space, self.metadata = described
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.render_mode = options.get("render_mode")

    def reset(self, *, seed: Seed = None, options: Info | None = None) -> tuple[Any, Info]:
        mask = reset_mask(options, self.num_envs)
        seeds = None if seed is None else seeds_of(seed, self.num_envs)
        shares = [(None if seeds is None else seeds[rows], mask[rows]) for rows in self._rows]
        return _joined(self._call(_reset, shares))  # type: ignore[no-any-return]

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        actions = checked_action(actions, self.action_space.shape or ())
        replies = self._call(_step, [(actions[rows],) for rows in self._rows])
        observation, reward, terminated, truncated, info = _joined(replies)
        if (finished := terminated | truncated).any():
            info |= {f"_{name}": finished for name in _FINAL}
        else:
            info = {name: values for name, values in info.items() if name not in _FINAL}
        return observation, reward, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        frames = self._call(BatchedEnv.render)
        return None if frames[0] is None else tuple(frame for some in frames for frame in some)

    def snapshot(self) -> Snapshot:
        parts: list[Snapshot] = self._call(BatchedEnv.snapshot)
        arrays = {name: _padded([p._arrays[name] for p in parts]) for name in parts[0]._arrays}
        return Snapshot(self.num_envs, parts[0]._fingerprint, arrays)

    def restore(self, snapshot: Snapshot | bytes) -> tuple[Any, Info]:
        """A snapshot of all environments, or of one for each of them."""
        whole = snapshot if isinstance(snapshot, Snapshot) else Snapshot.from_bytes(snapshot)
        if len(whole) not in (1, self.num_envs):
            raise SnapshotError(
                f"the snapshot holds {len(whole)} environments, not {self.num_envs}"
            )
        before = self._call(BatchedEnv.snapshot)
        try:
            shares = [(_some(whole, rows % len(whole)),) for rows in self._rows]
            return _joined(self._call(BatchedEnv.restore, shares))  # type: ignore[no-any-return]
        except SnapshotError:  # which only some workers may have raised
            self._call(BatchedEnv.restore, [(part,) for part in before])
            raise

    def close_extras(self, **kwargs: Any) -> None:
        self._end()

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


def _start(backend: str, threads: int, spec: EnvSpec, count: int, options: Info) -> BatchedEnv:
    backends.init(backend, threads=threads)
    batch = gymnasium.make_vec(spec, count, **options)
    if not isinstance(batch, BatchedEnv):
        raise ConfigError(
            f"{spec.id} overrides reset or step, so it has no batches to share out; use "
            "gymnasium.make_vec(vectorization_mode='async')"
        )
    return batch


def _describe(batch: BatchedEnv) -> tuple[Any, ...]:
    return batch.single_observation_space, batch.single_action_space, batch.metadata


def _reset(batch: BatchedEnv, seeds: Array | None, mask: Array) -> tuple[Any, Info]:
    return batch.reset(seed=seeds, options={"reset_mask": mask})


def _step(batch: BatchedEnv, actions: Array) -> tuple[Any, ...]:
    """With the same keys whether or not any of its rows finished."""
    *results, info = batch.step(actions)
    plain = {name: values for name, values in info.items() if "final_" not in name}
    final = {"final_obs": results[0], "final_info": plain}
    return *results, plain | {name: info.get(name, final[name]) for name in _FINAL}


def _joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(map(_joined, zip(*parts, strict=True)))
    if isinstance(parts[0], Mapping):
        return {name: _joined([part[name] for part in parts]) for name in parts[0]}
    return np.concatenate(parts)


def _padded(parts: Sequence[Array]) -> Array:
    """Each batch stores only as many contacts as it has."""
    width = max(part.shape[1] for part in parts)
    return np.concatenate([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])


def _some(snapshot: Snapshot, rows: Array) -> Snapshot:
    arrays = {name: values[rows] for name, values in snapshot._arrays.items()}
    return Snapshot(len(rows), snapshot._fingerprint, arrays)
