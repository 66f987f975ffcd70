"""Commands on their way from the server's thread to the simulation's, and checks of values."""

import threading
from collections.abc import Callable, Hashable
from numbers import Real
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe, listed

FARTHEST = 1e6  # metres, of a point


class CommandQueue:
    """It keeps only the newest command under each key, so no page can fill it."""

    def __init__(self) -> None:
        self._commands: dict[Hashable, Callable[[], None]] = {}
        self._changed = threading.Condition()

    def put(self, key: Hashable, command: Callable[[], None]) -> None:
        with self._changed:
            self._commands.pop(key, None)
            self._commands[key] = command
            self._changed.notify()

    def wait(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._commands, seconds)

    def carry_out(self) -> None:
        """Those that are waiting now, in order."""
        for _ in range(len(self._commands)):
            with self._changed:
                if not self._commands:  # a command has carried out the rest
                    break
                command = self._commands.pop(next(iter(self._commands)))
            command()


def number(name: str, given: Any, limit: float = 1e30) -> float:
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    if not (is_number and abs(given) <= limit):
        raise ConfigError(f"{name} must be a number within ±{limit:g}, got {describe(given)}")
    return float(given)


def vector(name: str, given: Any, length: int = 3) -> Floats:
    items = listed(given)
    if not (isinstance(items, list | tuple) and len(items) == length):
        raise ConfigError(f"{name} must be {length} numbers, got {describe(given)}")
    return np.array([number(f"each part of {name}", item, FARTHEST) for item in items])


def unit_vector(name: str, given: Any, length: int) -> Floats:
    values = vector(name, given, length)
    if (norm := float(np.linalg.norm(values))) < 1e-9:
        raise ConfigError(f"{name} cannot be all zeros")
    return values / norm


def label(given: Any) -> str:
    if not (isinstance(given, str) and given):
        raise ConfigError(f"a name in the viewer must be a non-empty string, got {describe(given)}")
    return given.encode(errors="backslashreplace").decode()
