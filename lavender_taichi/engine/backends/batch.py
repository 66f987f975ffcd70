"""What a backend provides: the arenas of a batch of environments, and kernels over them."""

import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, ClassVar, Protocol

from numpy.typing import NDArray

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import BackendError
from lavender_taichi.core.masks import Mask
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.pipeline.layout import Arenas, ArrayKey

Slots = range | Ints
Envs = Ints | Mask | None  # only a device that PyTorch shares is given a mask


class Batch(Protocol):
    """`envs` of None means all. Values have a row for each environment and a column per slot."""

    lanes: ClassVar[int]  # the environments that run in lockstep
    shares_loops: ClassVar[bool] = False  # whether they have one set of indices and lists

    def __init__(
        self, runtime: Runtime, layout: Arenas, tables: tuple[Floats, Ints], n_envs: int
    ) -> None: ...

    def prepare(self, kernels: Sequence[str], progress: Progress) -> None:
        """Compile or load kernels. `run` does so too, but without a word."""

    def resize_tape(self, slots: int) -> None:
        """Make room for at least so many slots in each environment."""

    def overwrite_reals(self, reals: Floats) -> None:
        """Replace the first of the tables' reals. A device that PyTorch shares takes a tensor."""

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None: ...

    def step(self, substep: tuple[str, ...], last: tuple[str, ...], count: int) -> None:
        """Run `count` substeps, of which the last has kernels of its own."""
        if substep == last:
            self.run(substep, count)
        elif count:
            self.run(substep, count - 1)
            self.run(last)

    def run_some(self, kernels: tuple[str, ...], envs: Any) -> None:
        """Run once in these environments, and in as many others as is convenient."""
        self.run(kernels)

    def time(self, kernels: tuple[str, ...]) -> list[float]:
        """Run once, and return each kernel's seconds. A CPU does so on one thread."""

    def read(self, array: ArrayKey, slots: Slots, envs: Ints | None) -> NDArray[Any]: ...

    def read_columns(self, array: ArrayKey, slots: Slots) -> NDArray[Any]:
        """A row for each slot, with all environments in it."""
        return self.read(array, slots, None).T.copy()

    def write(self, array: ArrayKey, slots: Slots, envs: Any, values: NDArray[Any]) -> None:
        """`values` may also be a single row, for all of the environments."""

    def read_tensor(self, array: ArrayKey, slots: Slots, envs: Ints | None) -> Any:
        """As `read`, without waiting. This and the next are for a device that PyTorch shares."""
        raise NotImplementedError

    def write_tensor(
        self, array: ArrayKey, slots: Slots, envs: Ints | None, values: Any, mask: Mask
    ) -> None:
        """`mask` has a flag for each of `envs`."""
        raise NotImplementedError

    def copy_out(self, array: ArrayKey, slots: range) -> Any:
        """Those slots of all environments, in whatever order is quickest."""
        return self.read(array, slots, None)

    def copy_in(self, array: ArrayKey, slots: range, copy: Any) -> None:
        self.write(array, slots, None, copy)


def time_launches(batch: Batch, kernels: tuple[str, ...], wait: Callable[[], None]) -> list[float]:
    """`Batch.time` for a GPU, where `wait` returns once the device is idle."""
    batch.prepare(kernels, quietly)
    wait()
    stamps = [time.perf_counter()]
    for name in kernels:
        batch.run((name,))
        wait()
        stamps.append(time.perf_counter())
    return [end - start for start, end in pairwise(stamps)]


def too_large(runtime: Runtime, n_envs: int, bytes_per_env: int) -> BackendError:
    return BackendError(
        f"{n_envs:,} environments of this scene need {n_envs * bytes_per_env / 2**30:,.1f} GiB, "
        f"which {runtime.report.device} cannot provide; use fewer, or a lower max_contacts"
    )
