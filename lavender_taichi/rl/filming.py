"""A video of a policy's first episodes."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.render.video import VideoWriter, mosaic
from lavender_taichi.rl.policy import Policy
from lavender_taichi.rl.tasks import first_row_seed

_MOST_EPISODES, _MOST_FRAMES, _FPS = 4, 900, 30


def film(
    policy: Policy,
    path: Path,
    episodes: int,
    seed: int,
    task: str | None,
    options: Mapping[str, Any],
) -> None:
    """Those that an evaluation starts with, side by side in real time, until each has ended."""
    count = min(episodes, _MOST_EPISODES)
    envs = policy.make_vec(count, task=task, options={**options, "render_mode": "rgb_array"})
    period = max(round(1 / (_FPS * envs.task.control_dt)), 1)
    with closing(envs), VideoWriter(path, 1 / (period * envs.task.control_dt)) as video:
        observation, _ = envs.reset(seed=first_row_seed(seed, training=False))
        policy.reset()
        running = np.ones(count, bool)
        for step in range(period * _MOST_FRAMES):
            if step % period == 0:
                video.add(mosaic(np.array(envs.render())))
            observation, _, terminated, truncated, _ = envs.step(policy(observation))
            if not (running := running & ~terminated & ~truncated).any():
                break
