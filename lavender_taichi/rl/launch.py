"""Training from Python."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lavender_taichi.engine.backends import start as backends
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.rl.config import config_from
from lavender_taichi.rl.extras import require
from lavender_taichi.rl.policy import Policy, load_policy


def train(
    task: str | os.PathLike[str] | type[LavenderEnv],
    out: str | os.PathLike[str],
    *,
    resume: bool = False,
    overwrite: bool = False,
    on_update: Callable[[dict[str, float]], object] | None = None,
    **settings: Any,
) -> Policy:
    """Train with PPO into the folder `out`, as `lavender train` does, and return the policy.

    `task` is an id, a class, or what that command takes. Any of its settings is a keyword. It runs
    where `lt.init` says, and prints nothing: `on_update` gets each new row of the curve.
    """
    config = config_from(task, settings)
    require("training", "torch", "tensorboard")
    import torch

    from lavender_taichi.rl import training
    from lavender_taichi.rl.team import joined_team

    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, backends.current().threads))
    try:
        with joined_team() as team, torch.random.fork_rng([]):
            show = on_update or (lambda _: None)
            training.train(config, Path(out), team, show, resume=resume, overwrite=overwrite)
            team.wait()  # for the first one to write
    finally:
        torch.set_num_threads(threads)
    return load_policy(out)
