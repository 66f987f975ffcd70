"""Printing that keeps the user's text as text."""

import io

from rich.console import Console


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup, and survives characters that the terminal lacks."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if isinstance(console.file, io.TextIOWrapper):
        console.file.reconfigure(errors="backslashreplace")
    return console


def printable(text: str) -> str:
    """Spell out control characters, which could otherwise move the cursor or hide a verdict."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
