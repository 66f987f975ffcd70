"""A trained policy, in NumPy alone."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.arrays import as_array
from lavender_taichi.core.errors import ConfigError, LavenderError, ShapeError
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.env.task_ids import BUNDLED_TASKS
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.actor import Actor
from lavender_taichi.rl.checkpoint import Checkpoint, damage_reported, read_checkpoint
from lavender_taichi.rl.interface import Interface, interface_of
from lavender_taichi.rl.onnx_export import write_onnx
from lavender_taichi.rl.tasks import build_task, task_name

_ROWS_TO_TRY = 8


class Policy:
    """A trained policy, from `load_policy`. It needs neither torch nor a scene.

    `task` names what it was trained on. `observation_size` and `action_size` count the numbers
    of one row.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._config, self._actor = checkpoint.config, Actor.of(checkpoint)
        self._interface = checkpoint.interface
        self.task, mean = self._config.task, self._actor.mean
        self.observation_size, self.action_size = len(mean), len(self._actor.layers[-1][1])
        if not np.isfinite(self(mean)).all():
            raise ValueError("its weights are not finite")

    def __call__(self, observation: ArrayLike) -> NDArray[np.float32]:
        """From `(..., observation_size)` to `(..., action_size)`, without noise."""
        given = as_array("the observation", observation)
        if given.shape[-1:] != (self.observation_size,) or given.dtype.kind not in "fiu":
            raise ShapeError(
                f"the policy takes rows of {self.observation_size} numbers, got {given.dtype} of "
                f"shape {given.shape}"
            )
        return self._actor(given.astype(np.float32))

    def make_vec(
        self,
        num_envs: int = 1,
        *,
        task: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> BatchedEnv:
        """A batch of its task, with `options` laid over those of its training.

        A task that is not bundled must be named in `task`, as `module:Class` or `file.py:Class`.
        """
        if task is None and self.task not in BUNDLED_TASKS:
            raise ConfigError(
                f"this policy is for {self.task!r}, which is not a bundled task, and code that a "
                "run's folder names is never run unasked; if you trust it, name it with --task, "
                "or task= in Python"
            )
        name = task_name(task or self.task, Path.cwd())
        envs = build_task(name, num_envs, {**self._config.options, **(options or {})})
        sizes = envs.task.observation_space.shape, envs.task.action_space.shape
        if sizes != (own := ((self.observation_size,), (self.action_size,))):
            envs.close()
            raise ConfigError(
                f"the observation and action of {name} have the shapes {sizes}, but the policy "
                f"was trained on {own}; use the task and options of its training"
            )
        return envs

    def export_onnx(self, file: str | os.PathLike[str]) -> None:
        """Write a `.onnx` graph from rows of `observation` to rows of `action`, in float32.

        The normaliser is part of it, and its metadata says how to use it. An earlier file is
        replaced.
        """
        task = {"task": self.task.rpartition(":")[2]}  # without a path of this machine
        write_onnx(self._actor, task | (self._interface or self._find_interface()), Path(file))

    def _find_interface(self) -> Interface:
        """For a checkpoint of version 1."""
        try:
            with closing(self.make_vec(_ROWS_TO_TRY)) as envs:
                return interface_of(envs)
        except LavenderError:
            warn_caller(
                "this run is from a release that stored no names, and its task cannot be built "
                "here, so the ONNX file has none; `lavender train --resume` adds them to the run"
            )
            return {}


def load_policy(run: str | os.PathLike[str]) -> Policy:
    """The policy in a folder of `lavender train`, or in its checkpoint. No code there is run."""
    checkpoint = read_checkpoint(Path(run))
    with damage_reported(Path(run)):
        return Policy(checkpoint)
