"""Gymnasium's vector interface to a task, and the vector that is one batched scene."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from lavender_taichi.core.arrays import Indices, as_array
from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.env import attributes
from lavender_taichi.env.base import LavenderEnv, episodes_of, stepper_of
from lavender_taichi.env.copies import recipe_for
from lavender_taichi.env.episodes import Info, as_given, checked_action
from lavender_taichi.env.randomness import Seed, seeds_of
from lavender_taichi.env.task import Array
from lavender_taichi.env.vector_info import final_info, with_masks
from lavender_taichi.scene.internals import internals


class TaskVector(VectorEnv[Any, Any, Any]):
    """Rows of a task, in one batch or in several. `autoreset_mode` says when finished ones restart.

    By default, in the same step. `info["final_obs"]` and `info["final_info"]` are then of their
    last step, with a row for every environment, and `info["_final_obs"]` marks those that finished.
    """

    _made_from: EnvSpec | None = None

    def __init__(
        self,
        num_envs: int,
        mode: AutoresetMode,
        observation_space: Space[Any],
        action_space: Space[Any],
        metadata: Info,
        render_mode: str | None,
    ) -> None:
        self.num_envs, self.autoreset_mode, self.render_mode = num_envs, mode, render_mode
        self.metadata = {**metadata, "autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = observation_space, action_space
        self.observation_space = batch_space(observation_space, num_envs)
        self.action_space = batch_space(action_space, num_envs)
        self._all, self._finished = np.ones(num_envs, bool), np.zeros(num_envs, bool)
        self._runtime = runtime = backends.current()
        self._of_tasks = runtime.without_tensors()  # how the batches take actions
        self._every = runtime.give(self._all.copy())

    @property
    def spec(self) -> EnvSpec | None:
        """What it was made from. `max_episode_steps` is the task's `horizon`."""
        return self._made_from

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._made_from = spec and replace(spec, max_episode_steps=self.get_attr("horizon")[0])

    def reset(self, *, seed: Seed = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start episodes in all rows, or in those of `options["reset_mask"]`.

        Row `i` gets `seed + i`, or its own from a list, in which None carries its draws on.
        """
        mask = as_array("reset_mask", (options or {}).get("reset_mask", self._all))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ShapeError(f"reset_mask must be {self.num_envs} flags, got {describe(mask)}")
        seeded = self._all & (seed is not None)
        if isinstance(seed, list | tuple) and len(seed) == self.num_envs:
            seeded = np.array([each is not None for each in seed])
            seed = [0 if each is None else each for each in seed]
        seeds = seeds_of(0 if seed is None else seed, self.num_envs)
        if seeded[0]:
            super().reset(seed=int(seeds[0]))
        observation, info = as_given(self._run(_reset, mask, seeds, seeded), self._runtime)
        self._finished &= ~mask
        return observation, with_masks(info, self._runtime.give(mask.copy()))

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        """`actions` has a row for each environment, and so has each of the results."""
        runtime, waiting = self._runtime, self._finished
        actions = checked_action(actions, self.action_space.shape or (), self._of_tasks)
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            observation, reward, terminated, truncated, info, last = as_given(
                self._run(_same_step, actions), runtime
            )
            info, finished = with_masks(info, self._every), terminated | truncated
            if runtime.torch or np.count_nonzero(finished):  # on a GPU, a look would be a wait
                info |= final_info(last[0], last[1], finished)
            return observation, reward, terminated, truncated, info
        if self.autoreset_mode is AutoresetMode.DISABLED and waiting.any():
            raise ConfigError(
                f"the episode of environment {waiting.argmax()} has ended, and autoreset is "
                "disabled; call reset(options={'reset_mask': terminated | truncated})"
            )
        observation, reward, terminated, truncated, info = as_given(
            self._run(_next_step, actions, waiting), runtime
        )
        self._finished = as_array("flags", terminated | truncated)
        info = with_masks(info, runtime.give(~waiting), success=self._every, privileged=self._every)
        return observation, reward, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        """A frame of each environment, with `render_mode="rgb_array"`."""
        return tuple(self._run(_frames)) if self.render_mode else None

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """A method's result or an attribute, for each environment as `make`'s task would give it.

        A method runs once for each batch, and not for each row.
        """
        if name in ("reset", "step", "close", "snapshot", "restore"):
            raise ConfigError(f"call() cannot {name} single rows; use the vector's own {name}()")
        if name == "render":
            return self.render() or (None,) * self.num_envs
        return tuple(self._run(partial(attributes.call_for_rows, name, args, kwargs)))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The task's attribute, for each environment."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """A list or tuple has a value for each environment. They may differ only in an array."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ShapeError(f"{name} needs {self.num_envs} values, got {len(values)}")
        rows = self._run(partial(attributes.rows_of, name))
        if all(row is not None for row in rows):
            given = attributes.checked_rows(name, values, rows)
            self._run(partial(attributes.write_rows, name), given)
        elif all(each is values[0] or np.array_equal(each, values[0]) for each in values):
            self._run(partial(attributes.write_common, name, values[0]))
        else:
            raise ConfigError(
                f"all environments share the task's {name}; to vary it, keep it with remember()"
            )

    def _run(self, function: Callable[..., Any], *columns: Array) -> Any:
        """Call it with each batch's task and its rows of `columns`, and join the results' rows."""
        raise NotImplementedError

    def _after_restore(self, observation: Any, info: Info) -> tuple[Any, Info]:
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            self._finished = self._run(lambda task: episodes_of(task).finished())
        observation, info = as_given((observation, info), self._runtime)
        return observation, with_masks(info, self._every)


class BatchedEnv(TaskVector):
    """What `make_vec` gives: one `task`, on the one batched scene of its `sim`."""

    def __init__(self, task: LavenderEnv, autoreset_mode: Any = "same_step") -> None:
        super().__init__(task.num_envs, mode_of(autoreset_mode), *described(task))
        self.task, self.sim = task, task.sim
        self._of_tasks = internals(task.sim.scene).world.simulation.runtime

    def snapshot(self, envs_idx: Indices = None) -> Snapshot:
        """The scene's, with all that the task remembers."""
        return self.task.snapshot(envs_idx)

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> tuple[Any, Info]:
        """Go back to a `snapshot()`. Returns the observation and `info`, as `reset` does."""
        return self._after_restore(*restored(self.task, snapshot, envs_idx))

    def close_extras(self, **kwargs: Any) -> None:
        """Release the scene."""
        self.task.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return recipe_for(self, self.task, episodes_of(self.task).started)

    def _run(self, function: Callable[..., Any], *columns: Array) -> Any:
        return function(self.task, *columns)


def mode_of(given: Any) -> AutoresetMode:
    """From Gymnasium's enum, its value such as "NextStep", or "next_step"."""
    modes = {mode.name.lower(): mode for mode in AutoresetMode}
    for name, mode in modes.items():
        if given is mode or str(given).lower().replace("-", "_") in (name, mode.value.lower()):
            return mode
    raise ConfigError(f"there is no autoreset_mode {describe(given)}; {suggest(given, modes)}")


def described(task: LavenderEnv) -> tuple[Space[Any], Space[Any], Info, str | None]:
    return task.observation_space, task.action_space, task.metadata, task.render_mode


def restored(
    task: LavenderEnv, snapshot: Snapshot | bytes, envs_idx: Indices = None
) -> tuple[Any, Info]:
    episodes = episodes_of(task)
    episodes.restore(snapshot, envs_idx)
    return episodes.observation(), episodes.privileged()


def _reset(task: LavenderEnv, mask: Array, seeds: Array, seeded: Array) -> tuple[Any, Info]:
    episodes = episodes_of(task)
    if not episodes.started:
        if not mask.all():
            raise ConfigError("the first reset() must be of all environments: give no reset_mask")
        if not seeded.all():
            drawn = seeds_of(int(task.np_random.integers(2**63)), len(mask))
            seeds = np.where(seeded, seeds, drawn)
        seeded = mask
    anew, onward = np.flatnonzero(mask & seeded), np.flatnonzero(mask & ~seeded)
    if len(anew):
        result = episodes.reset(anew, seeds[anew])
    return episodes.reset(onward) if len(onward) or not len(anew) else result


def _same_step(task: LavenderEnv, actions: Array) -> tuple[Any, ...]:
    """Its last result is the observation and `info` from before any reset."""
    return stepper_of(task)(actions)  # type: ignore[no-any-return]


def _next_step(task: LavenderEnv, actions: Array, waiting: Array) -> tuple[Any, ...]:
    """The `waiting` rows are reset instead."""
    episodes = episodes_of(task)
    if not len(envs := waiting.nonzero()[0]):
        return tuple(episodes.step(actions))
    _, *results, info = episodes.step_without(envs, actions)
    observation, fresh = episodes.reset(envs)
    flags = (info[name] for name in ("success", "failure", "diverged"))
    for values in (*results, *flags, *info["reward_terms"].values()):
        values[envs] = 0
    return observation, *results, info | fresh | {"success": info["success"]}


def _frames(task: LavenderEnv) -> Array:
    return episodes_of(task).frames()
