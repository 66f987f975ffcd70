"""`lavender eval`. Heavy imports are inside the command, so that `--help` is quick."""

import dataclasses
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from lavender_taichi.cli.options import AsJson, TaskOptions, Threads, Where


def evaluate(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a training run.")],
    seed: Annotated[int, typer.Option(metavar="S", help="Picks the episodes.")] = 0,
    episodes: Annotated[int, typer.Option(metavar="N", help="How many to run.")] = 200,
    task: Annotated[
        str | None,
        typer.Option(
            "--task", metavar="TASK", help="The task to run. One of your own must be named."
        ),
    ] = None,
    overrides: TaskOptions = None,
    onnx: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Export the policy too, with its normaliser."),
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Film the first episodes, as .mp4 or .gif.")
    ] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    backend: Where = "cpu",
) -> None:
    """Measure a trained policy on episodes that training never saw."""
    # NumPy reads this as it loads. Its idle threads would spin on the cores that the physics needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from lavender_taichi.cli.terminal import say
    from lavender_taichi.engine.backends import start as backends
    from lavender_taichi.rl import evaluation, load_policy
    from lavender_taichi.rl.config import load_options

    policy, options = load_policy(run), load_options(overrides or ())
    if video:
        from lavender_taichi.render.video import check_video
        from lavender_taichi.rl.filming import film

        check_video(video, 30)
    backends.init(backend, threads=threads)
    if onnx:  # first, so that a bad name does not cost an evaluation
        policy.export_onnx(onnx)
    with redirect_stdout(sys.stderr):  # whatever a task prints must not end up in the results
        result = evaluation.evaluate(policy, episodes, seed, task, options)
        if video:
            film(policy, video, episodes, seed, task, options)
    if as_json:
        print(json.dumps(dataclasses.asdict(result), indent=2))
        return
    say(f"{result.task}: {result.episodes:,} episodes with seed {result.seed}")
    say(f"success   {result.success_rate:.1%}")
    say(f"failure   {result.failure_rate:.1%}")
    say(f"diverged  {result.diverged_rate:.1%}")
    say(f"length    {result.mean_length:.1f}")
    say(f"return    {result.mean_return:.4g} (standard deviation {result.std_return:.3g})")
    for name, mean in result.reward_terms.items():
        say(f"  {name} {mean:.4g}")
