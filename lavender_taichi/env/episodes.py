"""Runs a task's hooks through episodes, with a row for each environment."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Space
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Indices, as_array
from lavender_taichi.core.enums import Status
from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.masks import Mask
from lavender_taichi.core.validation import describe
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.state.snapshot import Snapshot, contents
from lavender_taichi.env.memory import Memory
from lavender_taichi.env.pictures import FRAME_SIZE, Eye
from lavender_taichi.env.randomness import Envs, seeds_of
from lavender_taichi.env.task import Array, Parts, Task
from lavender_taichi.scene.internals import internals

Info = dict[str, Any]
LARGEST = 1e6  # of an observed value: only an environment that is blowing up reaches it
_LOST = int(Status.DIVERGED | Status.BAD_INPUT)


class Transition(NamedTuple):
    observation: Any
    reward: Array
    terminated: Array
    truncated: Array
    info: Info


class Episodes:
    """What one environment and a vector of them share. It resets no row unless it is asked to."""

    def __init__(self, task: Task, memory: Memory) -> None:
        self.task, self.count, self.started = task, task.num_envs, False
        self.memory, self._scene, self._all = memory, task.sim.scene, np.arange(task.num_envs)
        self._eye: Eye | None = None

    def prepare(self, history: int, camera: Any) -> Space[Any]:
        """Sets a task with hooks up, and returns the space of a row's observation."""
        task = self.task
        task.setup()
        self._begin(self._all, seeds_of(0, self.count))
        parts: Any = task.observe()
        if parts is None or (isinstance(parts, list | Mapping) and not parts):
            raise ShapeError(
                f"{type(task).__name__}.observe() must return a list or a dict of one or more "
                f"arrays, got {describe(parts)}"
            )
        width = self._joined(parts, "observe").shape[1]
        self._history = task.remember("observations", history, width)
        state = Box(-LARGEST, LARGEST, (history * width,), np.float32)
        if camera is None:
            return state
        self._eye = Eye(task, camera)
        self._pixels = self.memory.runtime.give(
            np.zeros((self.count, *self._eye.space.shape), np.uint8)
        )
        return Dict(state=state, pixels=self._eye.space)

    def reset(self, envs: Envs, seeds: Array | None = None) -> tuple[Any, Info]:
        """`seeds` has one for each of `envs`. The results have all rows."""
        envs = self._restart(envs, seeds)
        return self.observation(envs), {"success": self._full(False, "bool"), **self.privileged()}

    def step(self, actions: Array) -> Transition:
        if not self.started:
            raise ConfigError("call reset() before the first step()")
        task, xp = self.task, self.task.xp
        task.previous_action[:] = task.action
        bound = 1 if task.clip_actions else LARGEST
        if self.memory.runtime.holds(actions):
            actions = self._sound(actions)
        task.action[:] = xp.clip(self.memory.runtime.give(actions), -bound, bound)
        task.act(xp.asarray(task.action, copy=True))
        self._scene.step()
        task.steps += 1
        diverged = self._diverged()
        lost = self.memory.which(diverged)
        with np.errstate(all="ignore") if len(lost) else nullcontext():
            task.measure()
            task.update()
            if self._history.shape[1] > 1:
                self._history[:, 1:] = xp.asarray(self._history[:, :-1], copy=True)
            self._joined(task.observe(), "observe", out=self._history[:, 0])
            terms = {
                name: self._rows(term, name, "float32")
                for name, term in task.reward_terms().items()
            }
            terminated, truncated, info = self._judge(diverged)
            info |= self.privileged()
        info["reward_terms"] = terms
        if len(lost):
            for values in (self._history, *terms.values()):
                values[lost] = 0
        reward = sum(terms.values(), self._full(0, "float32"))
        return Transition(self.observation(), reward, terminated, truncated, info)

    def step_and_reset(self, actions: Array) -> tuple[Any, ...]:
        return self.reset_finished(self.step(actions))

    def reset_finished(self, transition: Transition) -> tuple[Any, ...]:
        """The transition after that, and then its observation and `info` from before."""
        observation, reward, terminated, truncated, info = transition
        if len(envs := self.memory.which(terminated | truncated)):
            self._restart(envs, None)
            observation, info = self.observation(envs), dict(info)
            if "privileged" in info:
                info["privileged"] = known = self.task.xp.asarray(info["privileged"], copy=True)
                known[envs] = self._joined(
                    self.task.observe_privileged(), "observe_privileged", envs
                )
        return observation, reward, terminated, truncated, info, (transition[0], transition.info)

    def step_without(self, envs: Envs, actions: Array) -> Transition:
        """A scene steps all of its rows, so `envs` are put back. Their results mean nothing."""
        of_scene, of_task = self._scene.snapshot(envs), self.memory.stored(envs)
        transition = self.step(actions)
        self._put_back(of_scene, of_task, envs)
        return transition

    def finished(self) -> Array:
        """The rows whose last step ended an episode. A snapshot holds all that decides it."""
        with np.errstate(all="ignore"):
            terminated, truncated, _ = self._judge(self._diverged())
        return as_array("flags", (terminated | truncated) & (self.task.steps > 0))

    def snapshot(self, envs_idx: Indices = None) -> Snapshot:
        fingerprint, arrays = contents(own := self._scene.snapshot(envs_idx))
        remembered = self.memory.stored(self._chosen(envs_idx))
        return Snapshot(len(own), fingerprint, {**arrays, **remembered})

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> None:
        snapshot = snapshot if isinstance(snapshot, Snapshot) else Snapshot.from_bytes(snapshot)
        fingerprint, arrays = contents(snapshot)
        of_scene = Snapshot(len(snapshot), fingerprint, self.memory.check(arrays))
        self._put_back(of_scene, arrays, envs_idx)
        self.started = True

    def observation(self, changed: Envs | None = None) -> Any:
        """Only the pictures of the `changed` rows are taken anew."""
        state = self.task.xp.asarray(self._history.reshape(self.count, -1), copy=True)
        if self._eye is None:
            return state
        if changed is None:
            self._pixels[...] = self._eye.look(self._all)
        elif isinstance(changed, Mask) and self.memory.runtime.holds(changed.flags):
            self._pixels[changed] = self._eye.look(changed)
        elif len(rows := self._chosen(changed)):
            self._pixels[rows] = self._eye.look(rows)
        return {"state": state, "pixels": self.task.xp.asarray(self._pixels, copy=True)}

    @property
    def has_pictures(self) -> bool:
        return self._eye is not None

    def frames(self, count: int | None = None) -> Array:
        """Of the first rows, or of all, from the task's `view`."""
        return as_array("frames", self._filming.look(self._all[:count]))

    @cached_property
    def _filming(self) -> Eye:
        return Eye(self.task, FRAME_SIZE)

    def _restart(self, rows: Envs, seeds: Array | None) -> Envs:
        envs, self.started = self._begin(rows, seeds), True
        self._history[envs] = self._joined(self.task.observe(), "observe", envs)[:, None]
        return envs

    def _begin(self, rows: Envs, seeds: Array | None) -> Envs:
        """Returns the rows as hooks take them."""
        self._scene.reset(rows, self.task.keyframe, seed=seeds)
        self.memory.clear(envs := self.memory.as_envs(rows), lasting_too=seeds is not None)
        if seeds is not None:
            self.memory.seed(rows, seeds)
        self.task.start(envs, self.task.random(envs))
        self.task.measure()
        return envs  # type: ignore[no-any-return]

    def _put_back(self, scene: Snapshot, arrays: Mapping[str, Array], envs_idx: Indices) -> None:
        self._scene.restore(scene, envs_idx)
        self.memory.restore(arrays, self._chosen(envs_idx))
        self.task.measure()

    def _chosen(self, envs_idx: Indices) -> Envs:
        return internals(self._scene).world.select(envs_idx).indices

    def _diverged(self) -> Array:
        return (self._scene.get_status() & _LOST) != 0  # type: ignore[no-any-return]

    def _sound(self, actions: Any) -> Any:
        """An error would mean a wait, so a row that isn't finite is zeroed and its episode ends."""
        xp = self.task.xp
        is_sound = xp.all(abs(actions) < np.inf, axis=1)
        internals(self._scene).world.simulation.flag_bad_input(Mask(~is_sound))
        return xp.where(is_sound[:, None], actions, 0)

    def _judge(self, diverged: Array) -> tuple[Array, Array, Info]:
        """`terminated`, `truncated`, and their reasons."""
        task = self.task
        failure = self._rows(task.failure(), "failure", "bool") | diverged
        success = self._rows(task.success(), "success", "bool") & ~failure
        terminated = failure | (success if task.ends_on_success else False)
        info = {"success": success, "failure": failure, "diverged": diverged}
        return terminated, (task.steps >= task.horizon) & ~terminated, info

    def privileged(self) -> Info:
        """What `info` has for a critic."""
        parts = self.task.observe_privileged()
        return {"privileged": self._joined(parts, "observe_privileged")} if len(parts) else {}

    def _joined(self, parts: Parts, hook: str, envs: Envs | None = None, out: Any = None) -> Array:
        parts = list(parts.values()) if isinstance(parts, Mapping) else parts
        xp, device, columns = self.task.xp, self.memory.runtime.device, []
        for place, given in enumerate([parts] if hasattr(parts, "ndim") else parts):
            part = xp.asarray(given, device=device)
            if part.shape[:1] != (self.count,):
                raise ShapeError(
                    f"part {place} of {type(self.task).__name__}.{hook}() has shape "
                    f"{tuple(part.shape)}, but needs a row for each of the {self.count} "
                    "environments"
                )
            row = part if part.ndim == 2 else part.reshape(len(part), -1)
            columns.append(row if envs is None or self.memory.runtime.torch else row[envs])
        if self.memory.runtime.torch:
            joined = xp.clip(xp.astype(xp.concat(columns, axis=1), xp.float32), -LARGEST, LARGEST)
            if out is not None:
                out[...] = joined
            return joined  # type: ignore[no-any-return]
        if out is None:
            out = np.empty((len(columns[0]), sum(part.shape[1] for part in columns)), np.float32)
        joined = np.concatenate(columns, axis=1, out=out)
        return joined.clip(-LARGEST, LARGEST, out=joined)  # type: ignore[no-any-return]

    def _rows(self, given: ArrayLike, name: str, kind: str) -> Any:
        """A copy, which the task cannot change later."""
        if isinstance(given, float | int):
            return self._full(given, kind)
        xp = self.task.xp
        rows = xp.asarray(
            given, dtype=getattr(xp, kind), device=self.memory.runtime.device, copy=True
        )
        if rows.shape not in ((), (self.count,)):
            raise ShapeError(
                f"{name!r} of {type(self.task).__name__} has shape {tuple(rows.shape)}, but must "
                f"be one value for each of the {self.count} environments, or one for all"
            )
        return rows if rows.shape else xp.tile(rows, (self.count,))

    def _full(self, value: float, kind: str) -> Any:
        xp = self.task.xp
        return xp.full(
            (self.count,), value, dtype=getattr(xp, kind), device=self.memory.runtime.device
        )


def as_given(results: Any, runtime: Runtime) -> Any:
    """With tensors in place of NumPy's arrays, where users are to get those."""
    if not runtime.torch:
        return results
    if isinstance(results, tuple):
        return tuple(as_given(each, runtime) for each in results)
    if isinstance(results, Mapping):
        return {name: as_given(each, runtime) for name, each in results.items()}
    return runtime.give(results)


def checked_action(action: Any, shape: tuple[int, ...], runtime: Runtime) -> Array:
    """A tensor on the simulation's GPU stays there, and its values are not looked at."""
    if runtime.holds(action) and action.shape == shape and action.is_floating_point():
        return action.detach().to(runtime.device)  # type: ignore[no-any-return]
    values = as_array("the action", action)
    if values.shape != shape or values.dtype.kind not in "fiu":
        raise ShapeError(
            f"the action must be numbers of shape {shape}, got {values.dtype} of shape "
            f"{values.shape}; nothing was changed"
        )
    if np.count_nonzero(np.isfinite(values)) < values.size:
        place = np.argwhere(~np.isfinite(values))[0].tolist()
        raise ShapeError(f"action{place} is {values[tuple(place)]}, but must be finite")
    return values.astype(np.float64) if runtime.torch else values
