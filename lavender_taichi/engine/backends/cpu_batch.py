"""A batch on the CPU: an environment in each SIMD lane, and threads that share out the tiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.engine.backends.batch import Batch, Slots, too_large
from lavender_taichi.engine.backends.clock import Clock
from lavender_taichi.engine.backends.cpu_program import Program
from lavender_taichi.engine.codegen.code_cache import fetch_code
from lavender_taichi.engine.codegen.machine_code import LANES, Library
from lavender_taichi.engine.devices.probes import physical_memory
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.pipeline.layout import ARRAYS, TAPE, Arenas, ArrayKey
from lavender_taichi.kernels.data.field import Arena
from lavender_taichi.kernels.language.trace import Kind

_ALIGNMENT = 128  # bytes: a cell of 16 doubles
_TILE_STEPS_PER_CALL = 20_000  # Python sees Ctrl-C only between calls

_libraries: dict[tuple[str, bool], dict[str, Library]] = {}  # by target and precision


class CpuBatch(Batch):
    target = "cpu"
    lanes, shares_loops = LANES[target], True

    def __init__(
        self, runtime: Runtime, layout: Arenas, tables: tuple[Floats, Ints], n_envs: int
    ) -> None:
        self._runtime, self._float64, self._n_envs = runtime, runtime.float64, n_envs
        self._loaded = _libraries.setdefault((self.target, self._float64), {})
        self._tiles = -(-n_envs // self.lanes)
        self._require_memory(layout.bytes_per_env(runtime.float64, Arena.ENVIRONMENT))
        self._tables = [tables[0].astype(runtime.dtype(Kind.REAL)), tables[1]]
        self._arenas = {
            array: self._new_arena(array, layout.sizes[array])
            for array in ARRAYS
            if array[0] in (Arena.ENVIRONMENT, Arena.TAPE)
        }
        self._scratch = [
            {
                (arena, kind): _aligned_zeros(
                    (layout.sizes[arena, kind], self.lanes if arena is Arena.SCRATCH else 1),
                    runtime.dtype(kind),
                )
                for arena, kind in ARRAYS
                if (arena, kind) not in self._arenas
            }
            for _ in range(min(runtime.threads, self._tiles))
        ]
        self._all_tiles = np.arange(self._tiles, dtype=np.int64)
        self._stride = max(1, _TILE_STEPS_PER_CALL // self._tiles)
        self._programs: dict[tuple[str, ...], Program] = {}

    def resize_tape(self, slots: int) -> None:
        if slots > self._arenas[TAPE].shape[1]:
            self._require_memory(2 * slots * self._arenas[TAPE].itemsize)
            self._arenas[TAPE] = self._new_arena(TAPE, slots)
            self._programs.clear()

    def prepare(self, kernels: Sequence[str], progress: Progress) -> None:
        missing = [name for name in dict.fromkeys(kernels) if name not in self._loaded]
        for name, code in fetch_code(missing, self.target, self._float64, progress).items():
            self._loaded[name] = Library(code, f"lavender_{name}")

    def overwrite_reals(self, reals: Floats) -> None:
        self._tables[0][: len(reals)] = reals

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None:
        program = self.program(kernels)
        for done in range(0, repeats, self._stride):
            program.launch(self._all_tiles, min(self._stride, repeats - done))

    def run_some(self, kernels: tuple[str, ...], envs: Ints | None) -> None:
        if envs is None:
            self.run(kernels)
        elif len(envs):
            self.program(kernels).launch(np.bincount(envs // self.lanes).nonzero()[0], 1)

    def time(self, kernels: tuple[str, ...]) -> list[float]:
        """The tile loop calls a clock between the kernels."""
        self.prepare(kernels, quietly)
        clock = Clock()
        addresses = [clock.address] * 2
        for name in kernels:
            addresses += [self._loaded[name].address, clock.address]
        self._bind(addresses, threads=1).launch(self._all_tiles, 1)
        return list(clock.intervals(len(kernels) + 2))

    def arena(self, array: ArrayKey) -> NDArray[Any]:
        """By tile, slot and lane."""
        return self._arenas[array]

    def read(self, array: ArrayKey, slots: Slots, envs: Ints | None) -> NDArray[Any]:
        arena = self._arenas[array]
        if envs is not None:
            return np.asarray(arena[self._cells(slots, envs)])
        if self._tiles == 1:
            return arena[0, _as_index(slots), : self._n_envs].T.copy()
        rows = arena[:, _as_index(slots)].transpose(0, 2, 1).copy()
        return rows.reshape(self._tiles * self.lanes, len(slots))[: self._n_envs]

    def read_columns(self, array: ArrayKey, slots: Slots) -> NDArray[Any]:
        arena = self._arenas[array]
        cells = arena.view(f"V{self.lanes * arena.itemsize}")[..., 0]  # each is copied whole
        return cells.T[_as_index(slots)].copy().view(arena.dtype)[:, : self._n_envs]

    def write(self, array: ArrayKey, slots: Slots, envs: Ints | None, values: NDArray[Any]) -> None:
        arena = self._arenas[array]
        if envs is not None:
            arena[self._cells(slots, envs)] = values
            return
        if self._tiles == 1:
            arena[0].T[: self._n_envs, _as_index(slots)] = values
            return
        (full, rest), index = divmod(self._n_envs, self.lanes), _as_index(slots)
        whole, part = values[..., None], values[..., None]
        if values.ndim == 2:
            whole = values[: full * self.lanes].reshape(full, self.lanes, len(slots)).swapaxes(1, 2)
            part = values[full * self.lanes :].T
        if full:
            arena[:full, index] = whole
        if rest:
            arena[full][index, :rest] = part

    def copy_out(self, array: ArrayKey, slots: range) -> Any:
        return self._arenas[array][:, _as_index(slots)].copy()

    def copy_in(self, array: ArrayKey, slots: range, copy: Any) -> None:
        self._arenas[array][:, _as_index(slots)] = copy

    def program(self, kernels: tuple[str, ...]) -> Program:
        if kernels not in self._programs:
            self.prepare(kernels, quietly)
            addresses = [self._loaded[name].address for name in kernels]
            self._programs[kernels] = self._bind(addresses, len(self._scratch))
        return self._programs[kernels]

    def _require_memory(self, bytes_per_env: int) -> None:
        if self._n_envs * bytes_per_env > physical_memory():
            raise too_large(self._runtime, self._n_envs, bytes_per_env)

    def _new_arena(self, array: ArrayKey, slots: int) -> NDArray[Any]:
        return _aligned_zeros((self._tiles, slots, self.lanes), self._runtime.dtype(array[1]))

    def _bind(self, addresses: list[int], threads: int) -> Program:
        strides = [self._arenas[key][0].nbytes if key in self._arenas else 0 for key in ARRAYS]
        arrays = [
            [*self._tables, *map((self._arenas | scratch).__getitem__, ARRAYS)]
            for scratch in self._scratch[:threads]
        ]
        return Program(addresses, arrays, (0, 0, *strides))

    def _cells(self, slots: Slots, envs: Ints) -> tuple[Any, ...]:
        tiles, lanes = np.divmod(envs, self.lanes)
        if isinstance(slots, range):
            return tiles, _as_index(slots), lanes
        return tiles[:, None], slots, lanes[:, None]


class ScalarCpuBatch(CpuBatch):
    """For so few environments that most lanes would be idle. The results have the same bits."""

    target = "scalar_cpu"
    lanes = LANES[target]


class PixelCpuBatch(CpuBatch):
    """Neighbouring rays go the same way, so more of them are worth running together."""

    target = "pixel_cpu"
    lanes = LANES[target]


def _aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 2 * _ALIGNMENT, np.uint8)  # the excess keeps threads off one cache line
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(shape)


def _as_index(slots: Slots) -> slice | Ints:
    return slice(slots.start, slots.stop) if isinstance(slots, range) else slots
