"""What a task finds in place of its arrays, its batch and its draws while it is recorded."""

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from lavender_taichi.engine.pipeline.layout import ARRAYS, ArrayKey
from lavender_taichi.env.randomness import Random
from lavender_taichi.env.restoring import restored
from lavender_taichi.env.task import Task
from lavender_taichi.env.tasks import __name__ as _BUNDLED  # noqa: N812
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.web.program import Trace, UnrecordableError
from lavender_taichi.web.recorded import Table, index_of, registers, standing_for


def common_row(trace: Trace, rows: Any) -> list[int]:
    """The registers that each row holds: one program serves all environments."""
    first, *others = ([index_of(trace, number) for number in np.ravel(row)] for row in rows)
    if any(row != first for row in others):
        raise UnrecordableError("treats environments differently, by something not from remember()")
    return first


class RecordingBatch:
    """As much of a `Batch` as getters and setters use."""

    def __init__(self, trace: Trace, count: int, kernels: set[str]) -> None:
        self._trace, self._count, self._kernels = trace, count, kernels

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None:
        self._kernels.update(kernels)
        self._trace.do("run", kernels * repeats)

    def run_some(self, kernels: tuple[str, ...], envs: Any) -> None:
        self.run(kernels)

    def read(self, array: ArrayKey, slots: Any, envs: Any) -> Any:
        row = [self._trace.do("read", ARRAYS.index(array), int(slot)) for slot in slots]
        rows = np.tile(row, (self._selected(envs), 1))
        return registers(self._trace, rows, "i" if array[1] is Kind.INT else "f")

    def read_columns(self, array: ArrayKey, slots: Any) -> Any:
        return self.read(array, slots, None).T

    def write(self, array: ArrayKey, slots: Any, envs: Any, values: NDArray[Any]) -> None:
        if count := self._selected(envs):
            row = common_row(self._trace, np.broadcast_to(values, (count, len(slots))))
            for slot, register in zip(slots, row, strict=True):
                self._trace.do("write", ARRAYS.index(array), int(slot), register)

    def _selected(self, envs: Any) -> int:
        if envs is not None and 0 < len(envs) < self._count:
            raise UnrecordableError("singles out environments by their numbers")
        return self._count if envs is None else len(envs)


class RecordingRandom(Random):
    """The page draws from its own generator."""

    def __init__(self, trace: Trace, count: int) -> None:
        self._trace, self._count = trace, count

    def uniform(self, low: Any = 0.0, high: Any = 1.0, shape: Any = ()) -> Any:
        shape = np.broadcast_shapes(shape, np.shape(low), np.shape(high))
        row = np.reshape([self._trace.do("draw") for _ in range(math.prod(shape))], shape)
        unit = registers(self._trace, np.broadcast_to(row, (self._count, *shape)))
        return low + unit * np.subtract(high, low)

    def normal(self, scale: Any = 1.0, shape: Any = ()) -> Any:
        shape = np.broadcast_shapes(shape, np.shape(scale))
        size, turn = self.uniform(shape=shape), self.uniform(0, math.tau, shape)
        return np.sqrt(-2 * np.log1p(-size)) * np.cos(turn) * scale


@contextmanager
def recording_arrays(
    task: Task, remembered: Mapping[str, NDArray[Any]]
) -> Iterator[dict[str, Any]]:
    """Gives a `Recorded` for each remembered array, of which the task then has its usual views.

    Its other arrays become `Table`s. So do those of the objects that it holds, if they are of its
    own code. Afterwards all of them have their attributes back.
    """
    twins = {
        name: standing_for(a.dtype, np.zeros_like(a, object)) for name, a in remembered.items()
    }
    modules = {base.__module__ for base in type(task).__mro__ if issubclass(base, Task)}
    seen: set[int] = set()

    def replaced(value: Any) -> Any:
        kind = type(value)
        if kind is np.ndarray:
            for name, own in remembered.items():
                if np.may_share_memory(value, own):
                    return _same_view(value, own, twins[name])
            return value.view(Table)
        if kind in (list, tuple):
            return kind(map(replaced, value))
        if kind is dict:
            return {key: replaced(each) for key, each in value.items()}
        is_own = kind.__module__ in modules or kind.__module__.startswith(_BUNDLED)
        if is_own and hasattr(value, "__dict__") and id(value) not in seen:
            seen.add(id(value))
            afterwards.enter_context(restored([vars(value)]))
            vars(value).update(replaced(vars(value)))
        return value

    with ExitStack() as afterwards:
        replaced(task)
        yield twins


def _same_view(view: NDArray[Any], whole: NDArray[Any], twin: Any) -> Any:
    cells = np.asarray(twin).ravel("K")[(view.ctypes.data - whole.ctypes.data) // whole.itemsize :]
    strides = [stride // whole.itemsize * cells.itemsize for stride in view.strides]
    return standing_for(whole.dtype, as_strided(cells, view.shape, strides))
