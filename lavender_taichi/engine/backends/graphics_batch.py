"""A batch on Vulkan or Metal: an environment in each thread, and a launch for each kernel."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import BackendError
from lavender_taichi.core.paths import cache_dir
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.engine.backends.batch import Batch, Slots, time_launches, too_large
from lavender_taichi.engine.codegen.taichi_kernels import (
    Launcher,
    start_taichi,
    thread_kernel,
    threads_per_launch,
    ti,
    transfer_kernels,
)
from lavender_taichi.engine.devices.probes import BackendReport
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.pipeline.layout import ARRAYS, TAPE, WARP, Arenas, ArrayKey
from lavender_taichi.kernels.language.trace import Kind

_MOST_CELLS = 2**31 - 1  # of an array: indices are 32 bits

_launchers: dict[str, Launcher] = {}
_transfers: dict[Kind, tuple[Any, Any, Any]] = {}


def start_device(report: BackendReport, float64: bool) -> None:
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


class GraphicsBatch(Batch):
    lanes = WARP

    def __init__(
        self, runtime: Runtime, layout: Arenas, tables: tuple[Floats, Ints], n_envs: int
    ) -> None:
        self._runtime, self._n_envs = runtime, n_envs
        self._sizes = {array: max(layout.sizes[array], 1) for array in ARRAYS}
        self._require_addressable(max(self._sizes.values()))
        needed = layout.bytes_per_env(runtime.float64)
        if n_envs * needed > runtime.report.memory:
            raise too_large(runtime, n_envs, needed)
        try:
            self._arenas = {key: self._new_arena(key, size) for key, size in self._sizes.items()}
        except RuntimeError as error:
            raise too_large(runtime, n_envs, needed) from error
        self._tables = self._upload(Kind.REAL, tables[0]), self._upload(Kind.INT, tables[1])
        self._arrays = self._bind()

    def resize_tape(self, slots: int) -> None:
        if slots > self._sizes[TAPE]:
            self._require_addressable(slots)
            self._arenas[TAPE], self._sizes[TAPE] = self._new_arena(TAPE, slots), slots
            self._arrays = self._bind()

    def prepare(self, kernels: Sequence[str], progress: Progress) -> None:
        missing = [name for name in dict.fromkeys(kernels) if name not in _launchers]
        for done, name in enumerate(missing):
            progress(done, len(missing), name.replace("_", " "))
            kernel = thread_kernel(name, self._runtime.float64, self._runtime.report)
            _launchers[name] = Launcher(kernel, self._arrays)

    def overwrite_reals(self, reals: Floats) -> None:
        _transfers[Kind.REAL][2](self._tables[0], reals.astype(self._runtime.dtype(Kind.REAL)))

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None:
        self.prepare(kernels, quietly)
        for _, name in product(range(repeats), kernels):
            for first in range(0, self._n_envs, threads_per_launch(name, self._runtime.report)):
                _launchers[name].launch(self._arrays, first, self._n_envs)

    def time(self, kernels: tuple[str, ...]) -> list[float]:
        return time_launches(self, kernels, ti.sync)

    def read(self, array: ArrayKey, slots: Slots, envs: Ints | None) -> NDArray[Any]:
        shape = self._n_envs if envs is None else len(envs), len(slots)
        values = np.empty(shape, self._runtime.dtype(array[1]))
        self._transfer(_transfers[array[1]][0], array, slots, envs, values)
        return values

    def write(self, array: ArrayKey, slots: Slots, envs: Ints | None, values: NDArray[Any]) -> None:
        rows = np.array(values, self._runtime.dtype(array[1]), order="C", ndmin=2)
        self._transfer(_transfers[array[1]][1], array, slots, envs, rows)

    def _transfer(
        self, kernel: Any, array: ArrayKey, slots: Slots, envs: Ints | None, values: NDArray[Any]
    ) -> None:
        envs = np.arange(self._n_envs, dtype=np.int32) if envs is None else np.array(envs, np.int32)
        if len(envs) and len(slots):
            kernel(self._arenas[array], self._sizes[array], envs, np.array(slots, np.int32), values)

    def _require_addressable(self, slots: int) -> None:
        report, word = self._runtime.report, self._runtime.dtype(Kind.REAL).itemsize
        most = min(_MOST_CELLS, report.largest_array // word) // slots // WARP * WARP
        if self._n_envs > most:
            raise BackendError(
                f"{report.device} can address {most:,} such environments, and {self._n_envs:,} "
                "were asked for; use fewer, a lower max_contacts or a shorter rollout"
            )

    def _bind(self) -> list[Any]:
        sizes = self._upload(Kind.INT, np.array(list(self._sizes.values())))
        return [*self._tables, *self._arenas.values(), sizes]

    def _new_arena(self, array: ArrayKey, slots: int) -> Any:
        return self._allocate(array[1], slots * -(-self._n_envs // WARP) * WARP)

    def _allocate(self, kind: Kind, cells: int) -> Any:
        real = ti.f64 if self._runtime.float64 else ti.f32
        return ti.ndarray(ti.i32 if kind is Kind.INT else real, cells)

    def _upload(self, kind: Kind, values: NDArray[Any]) -> Any:
        array = self._allocate(kind, len(values))
        array.from_numpy(values.astype(self._runtime.dtype(kind)))
        return array
