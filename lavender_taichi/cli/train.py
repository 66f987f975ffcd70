"""`lavender train`. Heavy imports are inside the command, so that `--help` is quick."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lavender_taichi.cli.options import Overrides, Threads, Where
from lavender_taichi.core.enums import Backend


def train(
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK", help="A bundled task, module:Class, file.py:Class or a YAML file."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the run.")],
    seed: Annotated[int | None, typer.Option(metavar="S", help="Short for --set seed=S.")] = None,
    overrides: Overrides = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in DIR.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in DIR.")] = False,
    threads: Threads = None,
    backend: Where = "cpu",
) -> None:
    """Train a policy with PPO."""
    from lavender_taichi.engine.backends import start as backends
    from lavender_taichi.engine.devices.probes import usable_cores
    from lavender_taichi.rl.config import load_config
    from lavender_taichi.rl.extras import require

    config = load_config(task, [*(overrides or ()), *([] if seed is None else [f"seed={seed}"])])
    require("training", "torch", "tensorboard")
    if threads is None:
        threads = max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)
    backends.init(backend, threads=threads)
    # Torch reads this as it loads. Its idle threads would spin on the cores that the physics needs.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import torch

    from lavender_taichi.cli.terminal import printable
    from lavender_taichi.cli.training_progress import training_progress
    from lavender_taichi.rl import training
    from lavender_taichi.rl.team import joined_team

    torch.set_num_threads(threads)
    if backends.current().backend == Backend.cuda and torch.cuda.is_available():
        backends.init(backend, threads=threads, arrays="torch")
    with joined_team() as team:
        if team.rank == 0:
            typer.echo(printable(f"Training {config.task} into {out}"), err=True)
        with training_progress(config.total_steps) as show:
            reason = training.train(config, out, team, show, resume=resume, overwrite=overwrite)
        if team.rank == 0:
            typer.echo(printable(f"Reached {reason}. The run is in {out}"))
