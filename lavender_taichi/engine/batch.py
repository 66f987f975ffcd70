"""What a backend provides: the arenas of a batch of environments, and kernels over them."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.model import Ints

Progress = Callable[[int, int, str], None]  # done, total, what is under way
Slots = range | Ints


class Batch(Protocol):
    """`envs` of None means all. Values have a row for each environment and a column per slot."""

    def prepare(self, kernels: Sequence[str], progress: Progress) -> None:
        """Compile or load kernels. `run` does so too, but without a word."""

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None: ...

    def read(self, kind: Kind, slots: Slots, envs: Ints | None) -> NDArray[Any]: ...

    def write(self, kind: Kind, slots: Slots, envs: Ints | None, values: NDArray[Any]) -> None:
        """`values` may also be a single row, for all of the environments."""


def quietly(done: int, total: int, name: str) -> None:
    """The `Progress` that shows nothing."""
