"""`lavender fit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lavender_taichi.cli.options import AsJson, Overrides, Threads, Where


def fit(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file.")],
    overrides: Overrides = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the values and a plot here.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier fit in that folder.")
    ] = False,
    backend: Where = "cpu",
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model's masses, frictions or gains to a recording or a CSV log.

    Exits with 0, with 1 if it does not converge or cannot tell a value, and with 2 for bad input.
    """
    from lavender_taichi.cli.progress import progress_on_stderr
    from lavender_taichi.cli.terminal import say
    from lavender_taichi.engine.backends.start import init
    from lavender_taichi.fitting import report
    from lavender_taichi.fitting.config import load_fit
    from lavender_taichi.fitting.fit import run_fit

    checked, document = load_fit(config, overrides or ())
    folder = out or Path("runs", f"{document.path.stem}-fit")
    report.FOLDER.require_free(folder, overwrite)
    init(backend, threads=threads)
    with progress_on_stderr() as progress:
        result = run_fit(checked, document, progress)
    with report.FOLDER.claimed(folder, overwrite):
        report.save(result, folder)
    found, unknown = result.estimate, result.estimate.deviations == float("inf")
    if as_json:
        print(json.dumps(report.to_json(result), indent=2, allow_nan=False))
    else:
        for wanted, places in result.wanted:
            pairs = zip(found.values[places], found.deviations[places], strict=True)
            text = ", ".join(f"{value:.5g} +- {deviation:.2g}" for value, deviation in pairs)
            doubt = " (the log cannot tell)" * bool(unknown[places].any())
            say(f"{wanted.part[1]} {wanted.parameter}: {text}{doubt}")
        verdict = "converged" if found.converged else "did not converge"
        say(f"{verdict} in {found.iterations} iterations; see {folder}")
    raise typer.Exit(int(not found.converged or unknown.any()))
