"""A batch on a CUDA device: an environment in each thread, and a graph of launches for a step."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_void_p
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.arrays import is_tensor
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.masks import Mask
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.engine.backends.batch import Batch, Envs, Slots, time_launches, too_large
from lavender_taichi.engine.backends.cuda_driver import Arguments, DeviceMemory, Driver, driver
from lavender_taichi.engine.backends.cuda_graph import Graph
from lavender_taichi.engine.codegen.code_cache import fetch_code
from lavender_taichi.engine.codegen.ptx import compile_ptx, transfer_ir
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.pipeline.layout import ARRAYS, TAPE, WARP, Arenas, ArrayKey
from lavender_taichi.kernels.language.trace import Kind

_THREADS_PER_TRANSFER_BLOCK = 256
_FEW_ENVS = 8192  # up to here a block is one warp, so that the work spreads over the whole card
_LONGEST_GRAPH, _MOST_GRAPHS = 64, 128  # substeps in one, and how many are kept
_ROOM_FOR_ROWS = 2**20  # bytes


@cache
def _transfers(card: Driver) -> dict[str, c_void_p]:
    names = [f"{way}{bits}" for way in ("gather", "scatter") for bits in (32, 64)]
    return dict(zip(names, card.load(compile_ptx(transfer_ir()), *names), strict=True))


def _address(mask: Mask | None) -> int:
    return 0 if mask is None else int(mask.flags.data_ptr())


class _KeptRows:
    """The rows that were last written, such as a reset's, so that they need no second upload."""

    def __init__(self, card: Driver) -> None:
        self._memory, self._used = DeviceMemory(card, _ROOM_FOR_ROWS), 0
        self._places: dict[bytes, int] = {}

    def address(self, row: NDArray[Any]) -> int:
        if (key := row.tobytes()) not in self._places:
            if self._used + len(key) > _ROOM_FOR_ROWS:  # an upload queues behind earlier readers
                self._places, self._used = {}, 0
            self._memory.upload(row, self._used)
            self._places[key] = self._used
            self._used += -(-len(key) // 8) * 8
        return self._memory.address + self._places[key]


class CudaBatch(Batch):
    lanes = WARP

    def __init__(
        self, runtime: Runtime, layout: Arenas, tables: tuple[Floats, Ints], n_envs: int
    ) -> None:
        self._runtime, self._n_envs, self._driver = runtime, n_envs, driver(runtime.report.card)
        reals = tables[0].astype(runtime.dtype(Kind.REAL))
        self._tables = (
            DeviceMemory.holding(self._driver, reals),
            DeviceMemory.holding(self._driver, tables[1]),
        )
        self._sizes = {array: layout.sizes[array] for array in ARRAYS}
        try:
            self._arenas = {array: self._allocate(array) for array in ARRAYS}
        except MemoryError:
            raise too_large(runtime, n_envs, layout.bytes_per_env(runtime.float64)) from None
        self._block = WARP if n_envs <= _FEW_ENVS else 2 * WARP
        self._arguments = self._bind()
        self._graphs: dict[tuple[Any, ...], Graph] = {}
        self._rows = _KeptRows(self._driver)
        self._slot_lists: dict[range | bytes, DeviceMemory] = {}
        self._staging = {
            "envs": DeviceMemory(self._driver, 0),
            "values": DeviceMemory(self._driver, 0),
        }

    def prepare(self, kernels: Sequence[str], progress: Progress) -> None:
        float64 = self._runtime.float64
        if missing := [
            name for name in dict.fromkeys(kernels) if (name, float64) not in self._driver.functions
        ]:
            codes = fetch_code(missing, "cuda", float64, progress)

            def load(name: str) -> None:
                (self._driver.functions[name, float64],) = self._driver.load(
                    codes[name], f"lavender_{name}"
                )

            with ThreadPoolExecutor() as pool:  # the driver compiles PTX that it has not seen
                list(pool.map(load, codes))

    def resize_tape(self, slots: int) -> None:
        if slots > self._sizes[TAPE]:
            self._arenas[TAPE] = self._allocate(TAPE, slots)
            self._sizes[TAPE] = slots
            self._arguments, self._graphs = self._bind(), {}

    def overwrite_reals(self, reals: Any) -> None:
        dtype = self._runtime.dtype(Kind.REAL)
        if is_tensor(reals):
            reals = reals.to(getattr(self._runtime.xp, dtype.name)).contiguous()
            self._tables[0].copy_from(reals.data_ptr(), len(reals) * dtype.itemsize)
        else:
            self._tables[0].upload(reals.astype(dtype))

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None:
        self._launch(kernels, repeats, self._arguments)

    def run_some(self, kernels: tuple[str, ...], envs: Envs) -> None:
        self._launch(kernels, 1, self._bind(envs) if isinstance(envs, Mask) else self._arguments)

    def step(self, substep: tuple[str, ...], last: tuple[str, ...], count: int) -> None:
        for left in range(count, 0, -_LONGEST_GRAPH):
            key = substep, last if left <= _LONGEST_GRAPH else substep, min(left, _LONGEST_GRAPH)
            if key not in self._graphs:
                if len(self._graphs) >= _MOST_GRAPHS:
                    self._graphs.clear()
                functions = self._loaded(substep * (key[2] - 1) + key[1])
                self._graphs[key] = Graph(
                    self._driver, functions, self._n_envs, self._block, self._arguments
                )
            self._graphs[key].launch()

    def time(self, kernels: tuple[str, ...]) -> list[float]:
        return time_launches(self, kernels, self._driver.wait)

    def read(self, array: ArrayKey, slots: Slots, envs: Ints | None) -> NDArray[Any]:
        values = np.empty(self._shape(slots, envs), self._runtime.dtype(array[1]))
        staging = self._stage("values", values.nbytes)
        self._transfer("gather", array, slots, envs, staging.address, len(slots))
        staging.download(values)
        return values

    def write(self, array: ArrayKey, slots: Slots, envs: Envs, values: NDArray[Any]) -> None:
        values = np.asarray(values, self._runtime.dtype(array[1]))
        words = values.view(f"i{values.itemsize}")  # in which -0 is not 0
        if values.ndim > 1 and len(values) and (words == words[0]).all():
            values = values[0]
        if values.ndim == 1 and values.nbytes <= _ROOM_FOR_ROWS:
            address = self._rows.address(values)
        else:
            self._stage("values", values.nbytes).upload(values)
            address = self._staging["values"].address
        listed, mask = (None, envs) if isinstance(envs, Mask) else (envs, None)
        pitch = len(slots) * (values.ndim > 1)
        self._transfer("scatter", array, slots, listed, address, pitch, mask)

    def read_tensor(self, array: ArrayKey, slots: Slots, envs: Ints | None) -> Any:
        import torch

        values = torch.empty(
            self._shape(slots, envs), dtype=self._torch_dtype(array), device=self._runtime.device
        )
        self._transfer("gather", array, slots, envs, values.data_ptr(), len(slots))
        return values

    def write_tensor(
        self, array: ArrayKey, slots: Slots, envs: Ints | None, values: Any, mask: Mask
    ) -> None:
        values = values.to(self._runtime.device, self._torch_dtype(array)).contiguous()
        pitch = len(slots) * (values.ndim > 1)
        self._transfer("scatter", array, slots, envs, values.data_ptr(), pitch, mask)

    def copy_out(self, array: ArrayKey, slots: range) -> Any:
        word = self._runtime.dtype(array[1]).itemsize
        copy = DeviceMemory(self._driver, self._n_envs * len(slots) * word)
        self._transfer("gather", array, slots, None, copy.address, len(slots))
        return copy

    def copy_in(self, array: ArrayKey, slots: range, copy: Any) -> None:
        self._transfer("scatter", array, slots, None, copy.address, len(slots))

    def _loaded(self, kernels: tuple[str, ...]) -> list[c_void_p]:
        self.prepare(kernels, quietly)
        return [self._driver.functions[name, self._runtime.float64] for name in kernels]

    def _launch(self, kernels: tuple[str, ...], repeats: int, arguments: Arguments) -> None:
        functions = self._loaded(kernels)
        for _ in range(repeats):
            for function in functions:
                self._driver.launch(function, self._n_envs, self._block, arguments)

    def _torch_dtype(self, array: ArrayKey) -> Any:
        import torch

        return getattr(torch, self._runtime.dtype(array[1]).name)

    def _shape(self, slots: Slots, envs: Ints | None) -> tuple[int, int]:
        return self._n_envs if envs is None else len(envs), len(slots)

    def _transfer(
        self,
        way: str,
        array: ArrayKey,
        slots: Slots,
        envs: Ints | None,
        values: int,
        pitch: int,
        mask: Mask | None = None,
    ) -> None:
        rows, columns = self._shape(slots, envs)
        if not rows * columns:
            return
        listed = 0
        if envs is not None:
            self._stage("envs", 8 * rows).upload(envs.astype(np.int64))
            listed = self._staging["envs"].address
        arena = self._arenas[array].address, self._sizes[array]
        words = [*arena, listed, rows, self._slot_list(slots).address, columns, values, pitch]
        words.append(_address(mask))
        function = _transfers(self._driver)[f"{way}{8 * self._runtime.dtype(array[1]).itemsize}"]
        self._driver.launch(function, rows * columns, _THREADS_PER_TRANSFER_BLOCK, Arguments(words))

    def _slot_list(self, slots: Slots) -> DeviceMemory:
        key = slots if isinstance(slots, range) else slots.astype(np.int64).tobytes()
        if key not in self._slot_lists:
            if len(self._slot_lists) > 1024:
                self._slot_lists.clear()
            self._slot_lists[key] = DeviceMemory.holding(self._driver, np.array(slots, np.int64))
        return self._slot_lists[key]

    def _stage(self, name: str, size: int) -> DeviceMemory:
        if self._staging[name].size < size:
            self._staging[name] = DeviceMemory(self._driver, size)
        return self._staging[name]

    def _tile_bytes(self, array: ArrayKey, slots: int | None = None) -> int:
        return (slots or self._sizes[array]) * WARP * self._runtime.dtype(array[1]).itemsize

    def _allocate(self, array: ArrayKey, slots: int | None = None) -> DeviceMemory:
        return DeviceMemory(self._driver, -(-self._n_envs // WARP) * self._tile_bytes(array, slots))

    def _bind(self, mask: Mask | None = None) -> Arguments:
        addresses = [memory.address for memory in (*self._tables, *self._arenas.values())]
        strides = map(self._tile_bytes, ARRAYS)
        return Arguments([*addresses, 0, 0, *strides, self._n_envs, _address(mask)])
