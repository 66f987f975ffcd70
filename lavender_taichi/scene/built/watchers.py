"""What wants a say in a scene's steps, such as a viewer or a replay."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol


class Watcher(Protocol):
    def close(self) -> None:
        """It must then leave the scene's `watchers`."""

    def _around_steps(self, wanted: int, step: Callable[[int], int]) -> int:
        """Call `step` once, for 1 to `wanted` steps. Both return how many were taken."""


def step_watched(watchers: Sequence[Watcher], count: int, step: Callable[[int], int]) -> None:
    """The first watcher is the outermost."""
    while count:
        advance = step
        for watcher in watchers[:0:-1]:
            advance = partial(watcher._around_steps, step=advance)
        count -= watchers[0]._around_steps(count, advance) if watchers else step(count)
