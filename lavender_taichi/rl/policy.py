"""A trained policy, in NumPy alone."""

import os
from collections.abc import Callable, Mapping
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.env.task_ids import BUNDLED_TASKS
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.checkpoint import Checkpoint, damage_reported, read_checkpoint
from lavender_taichi.rl.tasks import build_task, task_name
from lavender_taichi.scene.selection import as_array

NORMALISED_LIMIT = 10.0  # in standard deviations
VARIANCE_FLOOR = 1e-6
_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "elu": lambda x: np.maximum(x, np.expm1(np.minimum(x, 0))),
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


class Policy:
    """Call it with an observation, or with rows of them, for the action without exploration."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._config, stored = checkpoint.config, checkpoint.section("agent")
        self._mean = stored["actor.normaliser.mean"].astype(np.float32)
        variance = stored["actor.normaliser.variance"]
        self._scale = ((variance + VARIANCE_FLOOR) ** -0.5).astype(np.float32)
        names = (f"actor.layers.{index}" for index in count())
        self._layers = [
            (stored[f"{name}.weight"].astype(np.float32), stored[f"{name}.bias"].astype(np.float32))
            for name in takewhile(lambda name: f"{name}.weight" in stored, names)
        ]
        self.task = self._config.task
        self.observation_size, self.action_size = len(self._mean), len(self._layers[-1][1])
        if not np.isfinite(self(self._mean)).all():
            raise ValueError("its weights are not finite")

    def __call__(self, observation: ArrayLike) -> NDArray[np.float32]:
        given = as_array("the observation", observation)
        if given.shape[-1:] != (self.observation_size,) or given.dtype.kind not in "fiu":
            raise ShapeError(
                f"the policy takes rows of {self.observation_size} numbers, got {given.dtype} of "
                f"shape {given.shape}"
            )
        x = (given.astype(np.float32) - self._mean) * self._scale
        x = x.clip(-NORMALISED_LIMIT, NORMALISED_LIMIT)
        for weight, bias in self._layers[:-1]:
            x = _ACTIVATIONS[self._config.activation](x @ weight.T + bias)
        weight, bias = self._layers[-1]
        return np.asarray(x @ weight.T + bias).clip(-1, 1)

    def make_vec(
        self,
        num_envs: int = 1,
        *,
        task: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> BatchedEnv:
        """Its task, with the options of its training. One that is not bundled must be named."""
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
        """One graph from rows of `observation` to rows of `action`, normaliser included."""
        from lavender_taichi.rl.onnx_export import write_onnx

        write_onnx(self, Path(file))


def load_policy(run: str | os.PathLike[str]) -> Policy:
    """From the folder of `lavender train`, or its checkpoint. It runs no code from there."""
    checkpoint = read_checkpoint(Path(run))
    with damage_reported(Path(run)):
        return Policy(checkpoint)
