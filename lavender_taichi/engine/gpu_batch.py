"""A batch on a GPU: an environment in each thread, and a launch for each kernel."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.engine.backends import Runtime
from lavender_taichi.engine.batch import Progress, Slots, quietly
from lavender_taichi.engine.layout import ARRAYS, WARP, Layout
from lavender_taichi.engine.probes import BackendReport
from lavender_taichi.engine.taichi_kernels import (
    Launcher,
    start_taichi,
    thread_kernel,
    threads_per_launch,
    ti,
    transfer_kernels,
)
from lavender_taichi.errors import BackendError
from lavender_taichi.kernels.fields import Arena
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.model import Floats, Ints
from lavender_taichi.paths import cache_dir

_MOST_CELLS = 2**31 - 1  # of an array: indices are 32 bits
_STEPS_PER_WAIT = 64  # bounds the queue of launches, so that Ctrl-C takes effect

_launchers: dict[str, Launcher] = {}
_transfers: dict[Kind, tuple[Any, Any]] = {}


def start_gpu(report: BackendReport, float64: bool) -> None:
    _launchers.clear()
    try:
        start_taichi(
            report.backend.value, float64, offline_cache_file_path=str(cache_dir() / "taichi")
        )
    except RuntimeError as error:
        raise BackendError(
            f"the backend {report.backend.value} did not start on {report.device}: {error}. "
            "The cpu backend always works"
        ) from error
    _transfers.update({kind: transfer_kernels(kind, float64) for kind in (Kind.REAL, Kind.INT)})


class GpuBatch:
    def __init__(
        self, runtime: Runtime, layout: Layout, tables: tuple[Floats, Ints], n_envs: int
    ) -> None:
        self._runtime, self._layout, self._n_envs = runtime, layout, n_envs
        self._dtypes = {
            Kind.REAL: np.float64 if runtime.float64 else np.float32,
            Kind.INT: np.int32,
        }
        slots = [max(layout.sizes[array], 1) for array in ARRAYS]
        word = 8 if runtime.float64 else 4
        most = min(_MOST_CELLS, runtime.report.largest_array // word) // max(slots) // WARP * WARP
        if n_envs > most:
            raise BackendError(
                f"{runtime.report.device} can address {most:,} environments of this scene, and "
                f"{n_envs:,} were asked for; use fewer, a lower max_contacts, or the cpu backend"
            )
        padded = -(-n_envs // WARP) * WARP
        try:
            self._arenas = {
                array: self._allocate(array[1], count * padded)
                for array, count in zip(ARRAYS, slots, strict=True)
            }
        except RuntimeError as error:
            raise BackendError(
                f"{n_envs:,} environments need {sum(slots) * padded * word / 2**30:.1f} GiB, which "
                f"{runtime.report.device} could not provide; use fewer, or a lower max_contacts"
            ) from error
        reals, ints = self._upload(Kind.REAL, tables[0]), self._upload(Kind.INT, tables[1])
        self._arrays = [
            reals,
            ints,
            *self._arenas.values(),
            self._upload(Kind.INT, np.array(slots)),
        ]

    def prepare(self, kernels: Sequence[str], progress: Progress) -> None:
        missing = [name for name in dict.fromkeys(kernels) if name not in _launchers]
        for done, name in enumerate(missing):
            progress(done, len(missing), name.replace("_", " "))
            kernel = thread_kernel(name, self._runtime.float64, self._runtime.report.software)
            _launchers[name] = Launcher(kernel, self._arrays)

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None:
        self.prepare(kernels, quietly)
        firsts = range(0, self._n_envs, threads_per_launch(self._runtime.report.software))
        for done in range(1, repeats + 1):
            for name, first in product(kernels, firsts):
                _launchers[name].launch(self._arrays, first, self._n_envs)
            if done % _STEPS_PER_WAIT == 0:
                ti.sync()

    def read(self, kind: Kind, slots: Slots, envs: Ints | None) -> NDArray[Any]:
        values = np.empty(
            (self._n_envs if envs is None else len(envs), len(slots)), self._dtypes[kind]
        )
        self._transfer(_transfers[kind][0], kind, slots, envs, values)
        return values

    def write(self, kind: Kind, slots: Slots, envs: Ints | None, values: NDArray[Any]) -> None:
        rows = np.array(values, self._dtypes[kind], order="C", ndmin=2)
        self._transfer(_transfers[kind][1], kind, slots, envs, rows)

    def _transfer(
        self, kernel: Any, kind: Kind, slots: Slots, envs: Ints | None, values: NDArray[Any]
    ) -> None:
        envs = np.arange(self._n_envs, dtype=np.int32) if envs is None else np.array(envs, np.int32)
        if len(envs) and len(slots):
            array = Arena.ENVIRONMENT, kind
            slots = np.array(slots, np.int32)
            kernel(self._arenas[array], self._layout.sizes[array], envs, slots, values)

    def _allocate(self, kind: Kind, cells: int) -> Any:
        real = ti.f64 if self._runtime.float64 else ti.f32
        return ti.ndarray(ti.i32 if kind is Kind.INT else real, cells)

    def _upload(self, kind: Kind, values: NDArray[Any]) -> Any:
        array = self._allocate(kind, len(values))
        array.from_numpy(values.astype(self._dtypes[kind]))
        return array
