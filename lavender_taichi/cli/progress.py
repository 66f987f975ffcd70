"""Progress on stderr: a bar in a terminal, and a line per task in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import rich.progress

from lavender_taichi.cli.terminal import plain_console, printable
from lavender_taichi.core.progress import Progress


@contextmanager
def progress_on_stderr() -> Iterator[Progress]:
    console = plain_console(stderr=True)
    bar = rich.progress.Progress(
        rich.progress.SpinnerColumn("line"),
        rich.progress.TimeElapsedColumn(),
        rich.progress.BarColumn(bar_width=20),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_interactive,
    )
    task, shown = bar.add_task(""), None

    def show(done: int, total: int, name: str) -> None:
        nonlocal shown
        if name != shown and not console.is_interactive:
            console.print(printable(name), soft_wrap=True)
        shown = name
        # One short of the end, because rich stops the clock of a finished task for good.
        bar.update(task, completed=done, total=total + 1, description=printable(name))

    # Whatever a library prints must not end up in the results.
    with redirect_stdout(sys.stderr):
        if bar.disable:
            yield show
        else:
            with bar:
                yield show
