"""Printing that keeps the user's text as text."""

import io

from rich.console import Console

from lavender_taichi.experiments.report.printing import printable

__all__ = ["plain_console", "printable"]


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup, and survives characters that the terminal lacks."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if isinstance(console.file, io.TextIOWrapper):
        console.file.reconfigure(errors="backslashreplace")
    return console
