"""`lavender sweep`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lavender_taichi.cli.options import AsJson, Overrides, Texts

_EXIT_BY_STATUS = {"passed": 0, "error": 2}  # any other is 1


def sweep(
    config: Annotated[
        str, typer.Argument(metavar="CONFIG", help="A sweep or an experiment: a file or a name.")
    ],
    grid: Annotated[
        Texts, typer.Option("--grid", metavar="KEY=[A,B]", help="Run with each of these values.")
    ] = None,
    points: Annotated[
        Texts, typer.Option("--point", metavar="{KEY: A}", help="Run with these values together.")
    ] = None,
    overrides: Overrides = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder to write, or to resume in.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Run N points at once.")] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run an experiment at several points, and gather one table and one plot.

    Exits with 0 if all pass, 1 if any fails, and 2 for bad input.
    """
    from lavender_taichi.cli.progress import progress_on_stderr
    from lavender_taichi.cli.sweep_table import print_sweep
    from lavender_taichi.sweeps.config import load_sweep
    from lavender_taichi.sweeps.runner import run_sweep

    with progress_on_stderr() as progress:
        progress(0, 1, "checking the points")
        checked = load_sweep(config, overrides or (), grid or (), points or ())
        folder = out or Path("runs", f"{checked.path.stem}-sweep")
        result = run_sweep(checked, folder, jobs, ray, progress)
    if as_json:
        print(json.dumps(result.to_json(), indent=2, allow_nan=False))
    else:
        print_sweep(result)
    raise typer.Exit(max(_EXIT_BY_STATUS.get(row.outcome.status, 1) for row in result.rows))
