"""Printing that keeps the user's text as text."""

import io

from rich.console import Console

from lavender_taichi.experiments.report.printing import printable

__all__ = ["plain_console", "printable", "say"]


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup, and survives characters that the terminal lacks."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if isinstance(console.file, io.TextIOWrapper):
        console.file.reconfigure(errors="backslashreplace")
    return console


def say(line: str, style: str = "") -> None:
    """One line on stdout, which is never folded."""
    plain_console().print(printable(line), style=style, soft_wrap=True)
