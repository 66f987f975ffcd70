"""Collects a file's errors and warnings, so that one reading reports them all."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lavender_taichi.core.errors import ModelError, ModelWarning

_MOST_PROBLEMS_SHOWN = 10


class UrdfError(ModelError):
    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        hidden = len(self.problems) - _MOST_PROBLEMS_SHOWN
        rest = [f"and {hidden} more, which `lavender check` lists"] if hidden > 0 else []
        return "\n".join([*self.problems[:_MOST_PROBLEMS_SHOWN], *rest])


class Findings:
    def __init__(self) -> None:
        self._problems: dict[str, None] = {}
        self._warnings: dict[str, list[str]] = {}
        self._excused: list[str] = []

    @property
    def has_errors(self) -> bool:
        return bool(self._problems)

    def refuse(self, error: ModelError) -> None:
        self._problems[str(error)] = None

    @contextmanager
    def carry_on(self) -> Iterator[None]:
        """Note an error that is raised inside, and go on after the block."""
        try:
            yield
        except ModelError as error:
            self.refuse(error)

    def warn(self, source: str, message: str) -> None:
        """A message that recurs is given once, with its first place and a count."""
        self._warnings.setdefault(message, []).append(source)

    def excuse(self, error: ModelError, outcome: str) -> None:
        """Turn an error into a warning of its own."""
        self._excused.append(f"{error}; {outcome}")

    def report(self) -> None:
        for message, (first, *others) in self._warnings.items():
            more = f" (and in {len(others)} more place{'s' * (len(others) > 1)})" if others else ""
            warnings.warn(f"{first}: {message}{more}", ModelWarning, stacklevel=3)
        for message in self._excused:
            warnings.warn(message, ModelWarning, stacklevel=3)
        if self._problems:
            raise UrdfError(list(self._problems))
