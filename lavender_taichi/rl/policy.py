"""A trained policy, in NumPy alone."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.arrays import Indices, as_array, resolve_indices
from lavender_taichi.core.errors import ConfigError, LavenderError, ShapeError
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.actor import Actor, Singles
from lavender_taichi.rl.checkpoint import Checkpoint, damage_reported, read_checkpoint
from lavender_taichi.rl.interface import Interface, image_shape, interface_of, state_size
from lavender_taichi.rl.onnx_export import write_onnx
from lavender_taichi.rl.tasks import adopted, build_task, is_trusted, task_name

_ROWS_TO_TRY = 8


class Policy:
    """A trained policy, from `train` or `load_policy`. It needs neither torch nor a scene.

    `task` names what it was trained on. `observation_size` and `action_size` count the numbers
    of one row, without any pixels. `is_recurrent` says whether it has a memory.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._config, self._actor = checkpoint.config, Actor.of(checkpoint)
        self._interface, self._memory = checkpoint.interface, cast(Any, None)
        self.task, mean = self._config.task, self._actor.mean
        self.observation_size, self.action_size = len(mean), len(self._actor.layers[-1][1])
        self.is_recurrent = bool(self._actor.gates)
        self._image = image = self._actor.encoder.shape if self._actor.encoder else None
        trial: Any = {"state": mean, "pixels": np.zeros(image, np.uint8)} if image else mean
        if not np.isfinite(self(trial)).all():
            raise ValueError("its weights are not finite")
        self.reset()

    def __call__(self, observation: ArrayLike | Mapping[str, ArrayLike]) -> NDArray[np.float32]:
        """From `(..., observation_size)` to `(..., action_size)`, without noise.

        One that was trained with a camera takes a dict of `state` and `pixels`. A recurrent one
        remembers each call, until `reset`.
        """
        state, pixels = self._checked(observation)
        if not (self._image or self.is_recurrent):
            return cast(Singles, self._actor(state))
        rows = state.reshape(-1, self.observation_size)
        if self._memory is None or not self.is_recurrent:
            self._memory = np.zeros((len(rows), self._actor.memory_size), np.float32)
        if len(rows) != len(self._memory):
            raise ShapeError(
                f"the policy remembers {len(self._memory)} rows, but got {len(rows)}; call reset()"
            )
        action, self._memory = self._actor.step(rows, pixels, self._memory)
        return cast(Singles, action.reshape(*state.shape[:-1], self.action_size))

    def reset(self, envs_idx: Indices = None) -> None:
        """Make a recurrent policy forget all rows, or those whose episodes have ended."""
        if envs_idx is None:
            self._memory = None
        elif self._memory is not None and self.is_recurrent:
            flags = np.atleast_1d(envs_idx) if isinstance(envs_idx, bool | np.bool_) else envs_idx
            self._memory[resolve_indices("envs_idx", flags, len(self._memory), "rows")] = 0

    def make_vec(
        self,
        num_envs: int = 1,
        *,
        task: str | type[LavenderEnv] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> BatchedEnv:
        """A batch of its task, with `options` laid over those of its training.

        A task that is not bundled must be given in `task`: a class, an id, or `file.py:Class`.
        """
        if task is None and not is_trusted(self.task):
            raise ConfigError(
                f"this policy is for {self.task!r}, which is not a bundled task, and code that a "
                "run's folder names is never run unasked; if you trust it, name it with --task, "
                "or task= in Python"
            )
        name = task_name(adopted(task or self.task)[0], Path.cwd())
        envs = build_task(name, num_envs, {**self._config.options, **(options or {})})
        sizes = state_size(envs), image_shape(envs), envs.task.action.shape[1]
        if sizes != (own := (self.observation_size, self._image, self.action_size)):
            envs.close()
            raise ConfigError(
                f"the observation, image and action of {name} have the sizes {sizes}, but the "
                f"policy was trained on {own}; use the task and options of its training"
            )
        return envs

    def export_onnx(self, file: str | os.PathLike[str]) -> None:
        """Write a `.onnx` graph from rows of `observation` to rows of `action`, in float32.

        The normaliser is part of it, and its metadata says how to use it. It also takes any
        `pixels` and `memory`, and then gives `next_memory`. An earlier file is replaced.
        """
        task = {"task": self.task.rpartition(":")[2]}  # without a path of this machine
        write_onnx(self._actor, task | (self._interface or self._find_interface()), Path(file))

    def _checked(self, observation: Any) -> tuple[Singles, Any]:
        """The state as it is, and any pixels as rows."""
        pixels = None
        if self._image:
            if not (isinstance(observation, Mapping) and observation.keys() >= {"state", "pixels"}):
                raise ShapeError(
                    "the policy was trained with a camera: give a dict of state and pixels"
                )
            observation, pixels = observation["state"], as_array("pixels", observation["pixels"])
        given = as_array("the observation", observation)
        if given.shape[-1:] != (self.observation_size,) or given.dtype.kind not in "fiu":
            raise ShapeError(
                f"the policy takes rows of {self.observation_size} numbers, got {given.dtype} of "
                f"shape {given.shape}"
            )
        if self._image and pixels is not None:
            if (
                pixels.shape != (wanted := given.shape[:-1] + self._image)
                or pixels.dtype != np.uint8
            ):
                raise ShapeError(
                    f"the policy takes uint8 pixels of shape {wanted}, got {pixels.dtype} of shape "
                    f"{pixels.shape}"
                )
            pixels = pixels.reshape(-1, *self._image)
        return given.astype(np.float32), pixels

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
