"""A runtime and a batch that pass for a GPU's, and put what they are asked into a `Trace`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lavender_taichi.core.masks import Mask
from lavender_taichi.engine.backends.batch import Slots
from lavender_taichi.engine.backends.cpu_batch import CpuBatch
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.pipeline.layout import ArrayKey
from lavender_taichi.env.compiled.arrays import Namespace, Traced
from lavender_taichi.env.compiled.trace import Node, Place


class TracingRuntime:
    torch = shares_tensors = True
    device = None

    def __init__(self, real: Runtime, xp: Namespace) -> None:
        self.require_current, self.xp = real.require_current, xp

    def holds(self, values: Any) -> bool:
        return isinstance(values, Traced)

    def give(self, values: Any) -> Any:
        return self.xp.asarray(values)


class TracingBatch:
    """Physics runs in a pause. Other kernels are called for each tile in its turn."""

    def __init__(self, real: CpuBatch, xp: Namespace, step: Callable[[], None]) -> None:
        self._real, self._xp, self._trace, self._step = real, xp, xp.trace, step

    def step(self, *_: Any) -> None:
        self._trace.pause(self._step)

    def run_some(self, kernels: tuple[str, ...], mask: Mask | None) -> None:
        self._trace.append(Node("run", None, _cell(mask), self._real.program(kernels)))

    def read_tensor(self, array: ArrayKey, slots: Slots, envs: None) -> Traced:
        places = self._places(array, slots)
        cells = [self._trace.append(Node("load", place.dtype, (), place)) for place in places]
        return Traced(self._xp, [cells], self._real.arena(array).dtype)

    def write(self, array: ArrayKey, slots: Slots, mask: Mask | None, values: Any) -> None:
        if not isinstance(slots, range):
            self.write_tensor(array, slots, None, values, mask)
            return
        (first,) = self._places(array, slots[:1])
        row = np.broadcast_to(values, (1, len(slots))).astype(first.dtype)
        detail = first, self._trace.buffer(row), len(slots)
        self._trace.append(Node("fill", first.dtype, _cell(mask), detail))

    def write_tensor(
        self, array: ArrayKey, slots: Slots, envs: None, values: Any, mask: Mask | None
    ) -> None:
        cells = self._xp.astype(values, self._real.arena(array).dtype).cells.ravel()
        for place, cell in zip(self._places(array, slots), cells, strict=True):
            self._trace.append(Node("store", place.dtype, (cell, *_cell(mask)), place))

    def _places(self, array: ArrayKey, slots: Slots) -> list[Place]:
        arena = self._real.arena(array)
        buffer, (tile, slot, lane) = self._trace.buffer(arena), arena.strides
        return [Place(buffer, int(each) * slot, tile, lane, arena.dtype) for each in slots]


def _cell(mask: Mask | None) -> tuple[int, ...]:
    return () if mask is None else (mask.flags.cells.item(),)
