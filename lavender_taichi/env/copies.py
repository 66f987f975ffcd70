"""Pickling and copying. A built scene holds machine code, so a copy is made anew and restored."""

from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.engine.state.snapshot import Snapshot


def recipe_for(env: Any, task: Any, started: bool) -> tuple[Any, ...]:
    """What `__reduce__` returns for a task, or for its vector environment."""
    if env.spec is None or "scene" in env.spec.kwargs or not task.is_batched():
        raise ConfigError(
            f"this {type(task).__name__} cannot be pickled or copied, as only a task that is all "
            "hooks and was made from its id can; make another, and restore a snapshot() in it"
        )
    spec = replace(env.spec, max_episode_steps=None)  # its options give the horizon
    return _made_anew, (spec, env is not task, task.snapshot() if started else None)


def _made_anew(spec: EnvSpec, is_vector: bool, snapshot: Snapshot | None) -> Any:
    env: Any = (gymnasium.make_vec if is_vector else gymnasium.make)(spec).unwrapped
    if snapshot is not None:
        env.restore(snapshot)
    return env
