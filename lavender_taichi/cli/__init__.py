"""The `lavender` command. Heavy imports are inside the commands, so that `--help` is quick."""

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from lavender_taichi.cli.evaluate import evaluate
from lavender_taichi.cli.export import export
from lavender_taichi.cli.fit import fit
from lavender_taichi.cli.options import AnyBackend, AsJson, Overrides, TaskOptions
from lavender_taichi.cli.schema import schema
from lavender_taichi.cli.sweep import sweep
from lavender_taichi.cli.task_check import check_named_task, names_a_task
from lavender_taichi.cli.train import train
from lavender_taichi.cli.view import LOOPBACK, Host, Port, view, watching
from lavender_taichi.core.errors import ConfigError, LavenderError

EXIT_FAILED, EXIT_BAD_INPUT = 1, 2

app = typer.Typer(
    help="A batched rigid-body simulator for robotics.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def run(
    config: Annotated[
        str,
        typer.Argument(metavar="CONFIG", help="A YAML file, or a bundled name like franka_reach."),
    ],
    backend: AnyBackend = None,
    n_envs: Annotated[
        int | None,
        typer.Option(metavar="N", help="Run N environments, repeating the file's in turn."),
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
    profile: Annotated[bool, typer.Option("--profile", help="Time each kernel too.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the metrics, plots and a report here.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier run in that folder.")
    ] = False,
    video: Annotated[
        bool, typer.Option("--video", help="Film a few environments into the run's folder.")
    ] = False,
    live: Annotated[bool, typer.Option("--view", help="Watch it in the browser.")] = False,
    host: Host = LOOPBACK,
    port: Port = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML file that plays it offline.")
    ] = None,
) -> None:
    """Run an experiment and judge each environment.

    Exits with 0 if all pass, 1 if any fails, and 2 for bad input.
    """
    from lavender_taichi.cli.progress import progress_on_stderr
    from lavender_taichi.cli.report import print_json, print_tables
    from lavender_taichi.experiments.running.run_folder import new_folder, run_into_folder
    from lavender_taichi.experiments.running.runner import run_experiment
    from lavender_taichi.experiments.schema.config import load_experiment

    if overwrite and not out:
        raise ConfigError("--overwrite replaces the run in a folder; name that with --out DIR")
    watch = None
    if live or replay:
        from lavender_taichi.viewer.server import require_viser

        require_viser()
        watch = partial(watching, live=live, host=host, port=port, replay=replay)
    experiment = load_experiment(config, overrides or ())
    if (video or experiment.config.record) and not out:
        out = new_folder(experiment)
    with progress_on_stderr() as progress:
        if out:
            progress(0, 1, f"the run goes to {out}")
            result = run_into_folder(
                experiment,
                out,
                backend,
                n_envs,
                progress,
                profile,
                overwrite,
                "video" if video else "frames",
                watch=watch,
            )
        else:
            result = run_experiment(experiment, backend, n_envs, progress, profile, watch=watch)
    (print_json if as_json else print_tables)(result)
    if not result.passed:
        raise typer.Exit(EXIT_FAILED)


@app.command()
def check(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="An MJCF or URDF model, a YAML file, or a task.")
    ],
    package_root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where a URDF's package:// folders are.")
    ] = None,
    overrides: TaskOptions = None,
    assets: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Where to seek files that are not where the model says."),
    ] = None,
) -> None:
    """Show what a file holds and all that is wrong with it, without compiling a kernel.

    Exits with 0 if it loads, even with warnings, and 2 if it does not. A task, named by its id, as
    module:Class or as file.py:Class, is run through a checklist, and exits with 1 if it fails.
    """
    if names_a_task(file):
        if not check_named_task(file, overrides or ()):
            raise typer.Exit(EXIT_FAILED)
        return
    if overrides:
        raise ConfigError(f"--set is for a task, and {file!r} does not name one")
    from lavender_taichi.cli.checking import check_file
    from lavender_taichi.cli.summary import print_check

    outcome = check_file(file, package_root, assets or ())
    print_check(outcome)
    if outcome.problems:
        raise typer.Exit(EXIT_BAD_INPUT)


app.command()(view)
app.command()(sweep)
app.command()(fit)
app.command()(export)
app.command()(schema)


@app.command()
def info() -> None:
    """Show versions, and which backends work on this machine."""
    from lavender_taichi.cli.machine import print_info

    print_info()


app.command()(train)
app.command("eval")(evaluate)


def _plain_warning(message: Warning | str, *_: object, **__: object) -> str:
    from lavender_taichi.cli.terminal import printable

    return f"warning: {printable(str(message))}\n"


def main() -> None:
    warnings.formatwarning = _plain_warning
    try:
        app(prog_name="lavender")
    except (LavenderError, MemoryError) as error:
        from lavender_taichi.cli.terminal import printable

        lines = str(error).split("\n")
        if isinstance(error, MemoryError):
            lines = ["out of memory; try fewer environments"]
        print("error:", "\n       ".join(map(printable, lines)), file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)
