"""`LavenderEnv`: episodes of a task, in one environment for Gymnasium or in a batch."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from numpy.typing import ArrayLike, DTypeLike

from lavender_taichi.core.enums import Status
from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.validation import describe, require_count
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.env.copies import recipe_for
from lavender_taichi.env.memory import Memory
from lavender_taichi.env.pictures import FRAME_SIZE, Eye
from lavender_taichi.env.randomness import Envs, Seed, seeds_of, start_streams
from lavender_taichi.env.task import Array, Task
from lavender_taichi.runtime import CodeSceneEnv
from lavender_taichi.scene import Scene
from lavender_taichi.scene.selection import Indices, as_array

Info = dict[str, Any]
_LARGEST = 1e6  # of an observed value: only an environment that is blowing up reaches it
_DIVERGED = int(Status.DIVERGED)


class Transition(NamedTuple):
    observation: Any
    reward: Array
    terminated: Array
    truncated: Array
    info: Info


class LavenderEnv(Task, gymnasium.Env[Any, Any]):
    """Fill in the hooks of `Task`, or override `reset` and `step` to run one unbatched `sim`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 60}  # noqa: RUF012

    def __init__(
        self,
        scene: Scene | None = None,
        *,
        control_dt: float | None = None,
        horizon: int | None = None,
        history: int = 1,
        camera: str | tuple[int, int] | None = None,
        render_mode: str | None = None,
        num_envs: int = 1,
    ) -> None:
        """`history` is how many observations are joined. `make_vec` sets `num_envs`.

        With a `camera`, which is a name in the scene or a width and a height for the task's `view`,
        an observation has the keys `state` and `pixels`.
        """
        self.horizon = self.horizon if horizon is None else horizon
        require_count("horizon", self.horizon, 1, 2**31 - 1)
        require_count("history", history, 1, 1000)
        require_count("num_envs", num_envs, 1, 2**24)
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ConfigError(
                f"render_mode must be 'rgb_array' or None, got {describe(render_mode)}"
            )
        if backends.current().torch:
            raise ConfigError("tasks work on NumPy arrays: call lt.init without arrays='torch'")
        self._has_hooks = self.is_batched() or self._extends_a_task()
        if not self._has_hooks and (history != 1 or camera is not None):
            raise ConfigError(
                f"{type(self).__name__} overrides reset or step, so it makes its own observations, "
                "and history and camera do not apply"
            )
        self.render_mode, self.num_envs, self._started = render_mode, num_envs, False
        self.sim = CodeSceneEnv(
            self.build_scene() if scene is None else scene,
            self.control_dt if control_dt is None else control_dt,
            n_envs=num_envs if self._has_hooks else 0,
            max_substep=self.max_substep,
        )
        self.control_dt = self.sim.control_dt
        self.metadata = {**self.metadata, "render_fps": max(round(1 / self.control_dt), 1)}
        self._memory, self._all = Memory(num_envs), np.arange(num_envs)
        self._eye: Eye | None = None
        if self._has_hooks:
            self._prepare(history, camera)

    @classmethod
    def is_batched(cls) -> bool:
        """Whether it leaves `reset` and `step` as they are, and so can run as one batch."""
        return cls.step is LavenderEnv.step and cls.reset is LavenderEnv.reset

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if seed is not None:
            super().reset(seed=int(seeds_of(seed, 1)[0]))
        if not self._has_hooks:
            return self.sim.reset(seed)
        return _only_row(self._reset(self._all, seed))  # type: ignore[no-any-return]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if not self._has_hooks:
            raise ConfigError(
                f"{type(self).__name__} overrides reset or step, so its hooks do not run: write "
                "all of both, or override them in a subclass of the class with the hooks"
            )
        actions = checked_action(action, self.action.shape[1:])[None]
        return _only_row(tuple(self._step(actions)))  # type: ignore[no-any-return]

    def snapshot(self, envs_idx: Indices = None) -> Snapshot:
        """The scene's, with all that the task remembers."""
        own, envs = self.sim.snapshot(envs_idx), self.sim.scene._world.select(envs_idx).indices
        return Snapshot(len(own), own._fingerprint, {**own._arrays, **self._memory.stored(envs)})

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> Any:
        """Returns the observation."""
        self._restore(snapshot, envs_idx)
        return _only_row(self._observation()) if self._has_hooks else self.sim.observe()

    def render(self) -> Any:
        """A frame from the task's `view`, with `render_mode="rgb_array"`."""
        return self._filming.look(self._all[:1])[0] if self.render_mode else None

    def close(self) -> None:
        self.sim.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return recipe_for(self, self)

    @classmethod
    def _extends_a_task(cls) -> bool:
        """Whether a base class has the hooks, on which its own `reset` and `step` then build."""
        bases = (base for base in cls.__mro__ if issubclass(base, LavenderEnv))
        return any(base.is_batched() and base.observe is not Task.observe for base in bases)

    @cached_property
    def _filming(self) -> Eye:
        return Eye(self, FRAME_SIZE)

    def _prepare(self, history: int, camera: Any) -> None:
        size = len(self.sim.action_names) if self.action_size is None else self.action_size
        self._streams = self.remember("random stream", dtype=np.uint64, lasting=True)
        self.steps = self.remember("steps", dtype=np.int32)
        self.action, self.previous_action = (self.remember(n, size) for n in ("action", "before"))
        self.setup()
        self._begin(self._all, seeds_of(0, self.num_envs))
        parts: Any = self.observe()
        if parts is None or isinstance(parts, Mapping) or (isinstance(parts, list) and not parts):
            raise ShapeError(
                f"{type(self).__name__}.observe() must return a list of one or more arrays, got "
                f"{describe(parts)}"
            )
        width = self._joined(parts, "observe").shape[1]
        self._history = self.remember("observations", history, width)
        self.action_space = Box(-1, 1, (size,), np.float32)
        self.observation_space = Box(-_LARGEST, _LARGEST, (history * width,), np.float32)
        if camera is not None:
            self._eye = Eye(self, camera)
            self._pixels = np.zeros((self.num_envs, *self._eye.space.shape), np.uint8)
            self.observation_space = Dict(state=self.observation_space, pixels=self._eye.space)

    def _begin(self, envs: Envs, seeds: Array | None) -> None:
        self.sim.scene.reset(envs, self.keyframe, seed=seeds)
        self._memory.clear(envs, lasting_too=seeds is not None)
        if seeds is not None:
            self._streams[envs] = start_streams(seeds)
        self.start(envs, self.random(envs))
        self.measure()

    def _reset(self, envs: Envs, seed: Seed) -> tuple[Any, Info]:
        if seed is None and not self._started:
            seed = int(self.np_random.integers(2**63))
        self._begin(envs, None if seed is None else seeds_of(seed, self.num_envs)[envs])
        self._started = True
        self._history[envs] = self._joined(self.observe(), "observe", envs)[:, None]
        info = {"success": np.zeros(self.num_envs, bool), **self._privileged()}
        return self._observation(envs), info

    def _step(self, actions: Array) -> Transition:
        if not self._started:
            raise ConfigError("call reset() before the first step()")
        self.previous_action[:] = self.action
        actions.clip(-1, 1, out=self.action)
        self.act(self.action.copy())
        self.sim.scene.step()
        self.steps += 1
        diverged = (self.sim.scene.get_status() & _DIVERGED).astype(bool)
        lost = diverged.nonzero()[0]
        with np.errstate(all="ignore") if len(lost) else nullcontext():
            self.measure()
            self.update()
            if self._history.shape[1] > 1:
                self._history[:, 1:] = self._history[:, :-1]
            self._joined(self.observe(), "observe", out=self._history[:, 0])
            terms = {
                name: self._rows(term, name, np.float32)
                for name, term in self.reward_terms().items()
            }
            failure = self._rows(self.failure(), "failure", bool) | diverged
            success = self._rows(self.success(), "success", bool) & ~failure
            info: Info = {"success": success, "failure": failure, "diverged": diverged}
            info |= self._privileged()
        info["reward_terms"] = terms
        if len(lost):
            for values in (self._history, *terms.values()):
                values[lost] = 0
        reward = np.zeros(self.num_envs, np.float32)
        for term in terms.values():
            reward += term
        terminated = failure | success if self.ends_on_success else failure.copy()
        return Transition(
            self._observation(),
            reward,
            terminated,
            (self.steps >= self.horizon) & ~terminated,
            info,
        )

    def _restore(self, snapshot: Snapshot | bytes, envs_idx: Indices) -> None:
        snapshot = snapshot if isinstance(snapshot, Snapshot) else Snapshot.from_bytes(snapshot)
        of_scene = self._memory.check(snapshot._arrays)
        self.sim.scene.restore(Snapshot(len(snapshot), snapshot._fingerprint, of_scene), envs_idx)
        self._memory.restore(snapshot._arrays, self.sim.scene._world.select(envs_idx).indices)
        self._started = True
        self.measure()

    def _observation(self, changed: Envs | None = None) -> Any:
        state = self._history.reshape(self.num_envs, -1).copy()
        if self._eye is None:
            return state
        changed = self._all if changed is None else changed
        self._pixels[changed] = self._eye.look(changed)
        return {"state": state, "pixels": self._pixels.copy()}

    def _privileged(self) -> Info:
        parts = self.observe_privileged()
        return {"privileged": self._joined(parts, "observe_privileged")} if len(parts) else {}

    def _joined(
        self, parts: Sequence[ArrayLike], hook: str, envs: Envs | None = None, out: Any = None
    ) -> Array:
        arrays, columns = [parts] if isinstance(parts, np.ndarray) else map(np.asarray, parts), []
        for place, part in enumerate(arrays):
            if part.shape[:1] != (self.num_envs,):
                raise ShapeError(
                    f"part {place} of {type(self).__name__}.{hook}() has shape {part.shape}, but "
                    f"needs a row for each of the {self.num_envs} environments"
                )
            row = part if part.ndim == 2 else part.reshape(len(part), -1)
            columns.append(row if envs is None else row[envs])
        if out is None:
            out = np.empty((len(columns[0]), sum(part.shape[1] for part in columns)), np.float32)
        joined: Array = np.concatenate(columns, axis=1, out=out)
        return joined.clip(-_LARGEST, _LARGEST, out=joined)

    def _rows(self, given: ArrayLike, name: str, dtype: DTypeLike) -> Array:
        """A copy, which the task cannot change later."""
        rows = np.array(given, dtype)
        if rows.shape not in ((), (self.num_envs,)):
            raise ShapeError(
                f"{name!r} of {type(self).__name__} has shape {rows.shape}, but must be one "
                f"value for each of the {self.num_envs} environments, or one for all"
            )
        return rows if rows.shape else np.full(self.num_envs, rows)


def checked_action(action: Any, shape: tuple[int, ...]) -> Array:
    values = as_array("the action", action)
    if values.shape != shape or values.dtype.kind not in "fiu":
        raise ShapeError(
            f"the action must be numbers of shape {shape}, got {values.dtype} of shape "
            f"{values.shape}; nothing was changed"
        )
    if np.count_nonzero(np.isfinite(values)) < values.size:
        place = np.argwhere(~np.isfinite(values))[0].tolist()
        raise ShapeError(f"action{place} is {values[tuple(place)]}, but must be finite")
    return values


def _only_row(rows: Any) -> Any:
    if isinstance(rows, tuple):
        return tuple(map(_only_row, rows))
    if isinstance(rows, Mapping):
        return {name: _only_row(below) for name, below in rows.items()}
    return rows[0] if rows.ndim > 1 else rows[0].item()
