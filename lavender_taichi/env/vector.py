"""A Gymnasium vector environment on one batched scene."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.validation import describe
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.env.base import Info, LavenderEnv, checked_action
from lavender_taichi.env.copies import recipe_for
from lavender_taichi.env.randomness import Seed, seeds_of
from lavender_taichi.env.task import Array
from lavender_taichi.scene.selection import Indices


class BatchedEnv(VectorEnv[Any, Any, Any]):
    """A row that finishes is reset in the same step.

    `info["final_obs"]` and `info["final_info"]` are then of its last step. They have a row for
    every environment, and `info["_final_obs"]` marks those that finished.
    """

    def __init__(self, task: LavenderEnv) -> None:
        self.task, self.sim, self.num_envs = task, task.sim, task.num_envs
        self.metadata = {**task.metadata, "autoreset_mode": AutoresetMode.SAME_STEP}
        self.render_mode = task.render_mode
        self.single_action_space = task.action_space
        self.single_observation_space = task.observation_space
        self.action_space = batch_space(task.action_space, self.num_envs)
        self.observation_space = batch_space(task.observation_space, self.num_envs)

    def reset(self, *, seed: Seed = None, options: Info | None = None) -> tuple[Any, Info]:
        """`options["reset_mask"]` picks the rows to reset."""
        mask = reset_mask(options, self.num_envs)
        if not (self.task._started or mask.all()):
            raise ConfigError("the first reset() must be of all environments: give no reset_mask")
        if seed is not None:
            super().reset(seed=int(seeds_of(seed, self.num_envs)[0]))
        return self.task._reset(np.flatnonzero(mask), seed)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        task = self.task
        observation, reward, terminated, truncated, info = task._step(
            checked_action(actions, task.action.shape)
        )
        finished = terminated | truncated
        if len(envs := finished.nonzero()[0]):
            final = {"final_obs": observation, "final_info": info, "success": info["success"]}
            observation, fresh = task._reset(envs, None)
            info = {**info, **fresh, **final, "_final_obs": finished, "_final_info": finished}
        return observation, reward, terminated, truncated, info

    def snapshot(self, envs_idx: Indices = None) -> Snapshot:
        return self.task.snapshot(envs_idx)

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> tuple[Any, Info]:
        """Returns the observation and `info`, as `reset` does."""
        self.task._restore(snapshot, envs_idx)
        return self.task._observation(), self.task._privileged()

    def render(self) -> tuple[Any, ...] | None:
        """A frame of each environment."""
        return tuple(self.task._filming.look(self.task._all)) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self.task.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return recipe_for(self, self.task)


def reset_mask(options: Info | None, count: int) -> Array:
    mask = np.asarray((options or {}).get("reset_mask", np.ones(count, bool)))
    if mask.shape != (count,) or mask.dtype != bool:
        raise ShapeError(f"reset_mask must be {count} flags, got {describe(mask)}")
    return mask
