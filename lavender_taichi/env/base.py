"""`LavenderEnv`: episodes of a task, in one environment for Gymnasium or in a batch."""

from collections.abc import Mapping
from dataclasses import replace
from inspect import isfunction
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box

from lavender_taichi.core.arrays import Indices
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe, require_count
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.env.compiled.stepper import Stepper
from lavender_taichi.env.copies import recipe_for
from lavender_taichi.env.episodes import Episodes, Info, as_given, checked_action
from lavender_taichi.env.memory import Memory
from lavender_taichi.env.randomness import seeds_of
from lavender_taichi.env.task import Task
from lavender_taichi.runtime import CodeSceneEnv
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals


class LavenderEnv(Task, gymnasium.Env[Any, Any]):
    """Fill in the hooks of `Task`, or override `reset` and `step` to run one unbatched `sim`."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 60}  # noqa: RUF012
    _made_from: EnvSpec | None = None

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
        clip_actions: bool | None = None,
    ) -> None:
        """A step takes `control_dt` seconds, and an episode at most `horizon` steps.

        `scene` stands in for `build_scene()`. `history` is how many observations are joined, newest
        first. `make_vec` sets `num_envs`. With `clip_actions=False`, actions may pass -1 and 1.

        With a `camera`, which is a name in the scene or a width and a height for the task's `view`,
        an observation has the keys `state` and `pixels`.
        """
        self.horizon = self.horizon if horizon is None else horizon
        if isinstance(clip_actions, bool):
            self.clip_actions = clip_actions
        elif clip_actions is not None:
            raise ConfigError(f"clip_actions must be true or false, got {describe(clip_actions)}")
        require_count("horizon", self.horizon, 1, 2**31 - 1)
        require_count("history", history, 1, 1000)
        require_count("num_envs", num_envs, 1, 2**24)
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ConfigError(
                f"render_mode must be 'rgb_array' or None, got {describe(render_mode)}"
            )
        self._has_hooks = self.is_batched() or self._extends_a_task()
        if not self._has_hooks and (history != 1 or camera is not None):
            raise ConfigError(
                f"{type(self).__name__} overrides reset or step, so it makes its own observations, "
                "and history and camera do not apply"
            )
        self.render_mode, self.num_envs = render_mode, num_envs
        self.sim = CodeSceneEnv(
            self.build_scene() if scene is None else scene,
            self.control_dt if control_dt is None else control_dt,
            n_envs=num_envs if self._has_hooks else 0,
            max_substep=self.max_substep,
        )
        internals(self.sim.scene).world.task = self
        self.control_dt = self.sim.control_dt
        self.metadata = {**self.metadata, "render_fps": max(round(1 / self.control_dt), 1)}
        self._simulation = simulation = internals(self.sim.scene).world.simulation
        self._runtime = simulation.runtime
        if self._runtime.torch and (reason := self._needs_numpy()):
            simulation.runtime = self._runtime.without_tensors()
            if self._runtime.shares_tensors:
                warn_caller(f"{reason}, so it runs on NumPy, and each step waits for the GPU")
        self._memory, self.xp = Memory(num_envs, simulation.runtime), simulation.runtime.xp
        self._episode_runner = Episodes(self, self._memory)
        if self._has_hooks:
            size = len(self.sim.action_names) if self.action_size is None else self.action_size
            self._memory.add_streams()
            self.steps = self.remember("steps", dtype=np.int32)
            self.action = self.remember("action", size)
            self.previous_action = self.remember("before", size)
            self.observation_space = self._episode_runner.prepare(history, camera)
            self._stepper = Stepper(self._episode_runner)
            bound = 1 if self.clip_actions else np.inf
            self.action_space = Box(-bound, bound, (size,), np.float32)

    @property
    def spec(self) -> EnvSpec | None:
        """What it was made from. With hooks, `max_episode_steps` is its `horizon`."""
        if self._made_from is None or not self._has_hooks:
            return self._made_from
        return replace(self._made_from, max_episode_steps=self.horizon)

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._made_from = spec

    @classmethod
    def is_batched(cls) -> bool:
        """Whether it leaves `reset` and `step` as they are, and so can run as one batch."""
        return cls.step is LavenderEnv.step and cls.reset is LavenderEnv.reset

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start an episode, and return its observation and `info`. A `seed` restarts all draws."""
        if seed is not None:
            super().reset(seed=int(seeds_of(seed, 1)[0]))
        if not self._has_hooks:
            return self.sim.reset(seed)
        if seed is None and not self._episode_runner.started:
            seed = int(self.np_random.integers(2**63))
        seeds = None if seed is None else seeds_of(seed, self.num_envs)
        result = self._episode_runner.reset(np.arange(self.num_envs), seeds)
        return self._given(result)  # type: ignore[no-any-return]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Act for `control_dt`. Returns the observation, reward, terminated, truncated and info."""
        if not self._has_hooks:
            raise ConfigError(
                f"{type(self).__name__} overrides reset or step, so its hooks do not run: write "
                "all of both, or override them in a subclass of the class with the hooks"
            )
        actions = checked_action(action, tuple(self.action.shape[1:]), self._memory.runtime)[None]
        return self._given(tuple(self._episode_runner.step(actions)))  # type: ignore[no-any-return]

    def snapshot(self, envs_idx: Indices = None) -> Snapshot:
        """The scene's, with all that the task remembers."""
        return self._episode_runner.snapshot(envs_idx)

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> Any:
        """Go back to a `snapshot()` of this task, or to its bytes, and return the observation."""
        runner = self._episode_runner
        runner.restore(snapshot, envs_idx)
        return self._given(runner.observation()) if self._has_hooks else self.sim.observe()

    def render(self) -> Any:
        """A frame from the task's `view`, with `render_mode="rgb_array"`."""
        return self._episode_runner.frames(1)[0] if self.render_mode else None

    def close(self) -> None:
        """Release the scene."""
        self._simulation.runtime = self._runtime
        self.sim.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return recipe_for(self, self, self._episode_runner.started)

    def _given(self, rows: Any) -> Any:
        """A class that overrides `reset` or `step` builds on NumPy's arrays."""
        return _only_row(as_given(rows, self._runtime) if self.is_batched() else rows)

    @classmethod
    def _needs_numpy(cls) -> str:
        """Why, or nothing."""
        if not cls.is_batched():
            return f"{cls.__name__} overrides reset or step"
        for kind in cls.__mro__[: cls.__mro__.index(LavenderEnv)]:
            has_code = any(map(isfunction, vars(kind).values()))
            if not vars(kind).get("takes_tensors", not has_code):
                return f"{kind.__name__} does not say takes_tensors = True"
        return ""

    @classmethod
    def _extends_a_task(cls) -> bool:
        """Whether a base class has the hooks, on which its own `reset` and `step` then build."""
        bases = (base for base in cls.__mro__ if issubclass(base, LavenderEnv))
        return any(base.is_batched() and base.observe is not Task.observe for base in bases)


def episodes_of(env: LavenderEnv) -> Episodes:
    """For a vector, which runs all of its rows."""
    return env._episode_runner  # noqa: SLF001, RUF100


def stepper_of(env: LavenderEnv) -> Stepper:
    return env._stepper  # noqa: SLF001, RUF100


def _only_row(rows: Any) -> Any:
    if isinstance(rows, tuple):
        return tuple(map(_only_row, rows))
    if isinstance(rows, Mapping):
        return {name: _only_row(below) for name, below in rows.items()}
    return rows[0] if rows.ndim > 1 else rows[0].item()
