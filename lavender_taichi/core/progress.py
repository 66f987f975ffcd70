"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]  # done, total, what is under way


def quietly(done: int, total: int, name: str) -> None:
    """The `Progress` that shows nothing."""
