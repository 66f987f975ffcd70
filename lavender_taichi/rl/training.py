"""A training run from start to end: updates, with their files and checkpoints."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.rl.checkpoint import damage_reported, read_checkpoint
from lavender_taichi.rl.config import TrainingConfig
from lavender_taichi.rl.run_folder import TRAINING_FOLDER, RunFolder
from lavender_taichi.rl.team import Team
from lavender_taichi.rl.trainer import Row, Trainer

_FREE_ON_RESUME = {"total_steps", "stop_at_success", "stop_after_seconds", "checkpoint_seconds"}


def train(
    config: TrainingConfig,
    folder: Path,
    team: Team,
    show: Callable[[Row], object],
    *,
    resume: bool = False,
    overwrite: bool = False,
) -> str:
    """Returns the setting that ended it. Only the first process writes and calls `show`."""
    if resume and overwrite:
        raise ConfigError("give --resume or --overwrite, but not both")
    leads = team.rank == 0
    if resume:
        _check_same_run(read_checkpoint(folder).config, config)
    if leads:
        TRAINING_FOLDER.require_free(folder, resume or overwrite)
    with ExitStack() as stack:
        trainer = Trainer(config, team)
        stack.callback(trainer.envs.close)
        if leads:
            stack.enter_context(TRAINING_FOLDER.claimed(folder, resume or overwrite))
        if resume:
            with damage_reported(folder):
                trainer.restore(read_checkpoint(folder))
        start = trainer.checkpoint()
        files = RunFolder(folder, start) if leads else None
        if files:
            stack.callback(files.close, trainer.curve)
        saved_at = trainer.curve[-1]["seconds"] if trainer.curve else 0.0
        while not (reason := trainer.reason_to_stop()):
            row = trainer.update()
            if files:
                files.log([row])
                show(dict(row))
            if trainer.reason_to_stop() or row["seconds"] - saved_at >= config.checkpoint_seconds:
                checkpoint, saved_at = trainer.checkpoint(), row["seconds"]
                if files:
                    files.save(checkpoint)
        return reason


def _check_same_run(earlier: TrainingConfig, config: TrainingConfig) -> None:
    changes = [
        f"{key} was {was!r} and is now {getattr(config, key)!r}"
        for key, was in earlier
        if key not in _FREE_ON_RESUME and was != getattr(config, key)
    ]
    if changes:
        raise ConfigError(
            f"--resume needs the settings that the run began with, but {'; '.join(changes)}\n"
            "Repeat the first command, or give the run's config.yaml as the task"
        )
