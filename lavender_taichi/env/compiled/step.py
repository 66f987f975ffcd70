"""Traces a task's step, and runs the code in its place."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from operator import getitem, is_, itemgetter
from typing import Any

import numpy as np

from lavender_taichi.core.masks import Mask
from lavender_taichi.env.compiled.arrays import Namespace, Traced
from lavender_taichi.env.compiled.code import Code
from lavender_taichi.env.compiled.stand_ins import TracingBatch, TracingRuntime
from lavender_taichi.env.compiled.trace import Place, Trace
from lavender_taichi.env.episodes import Episodes
from lavender_taichi.env.restoring import restored
from lavender_taichi.env.task import Array, Task
from lavender_taichi.scene.internals import internals

_OURS = __name__.partition(".")[0] + "."
_PLAIN = "builtins.", "numpy.", "gymnasium.", "pathlib."  # whose objects hold no code of users
_LARGEST_SETTING = 1024  # bytes of an array that is watched for changes in place

Variables = dict[str, Any]


class CompiledStep:
    """`Episodes.step_and_reset`, for as long as `is_current`."""

    def __init__(self, episodes: Episodes, before: list[Variables]) -> None:
        """`before` are copies of the task's `variables` from before its last step."""
        task, own = episodes.task, variables(episodes.task)
        self._count, self._scene = task.num_envs, task.sim.scene
        self._world = world = internals(self._scene).world
        self._simulation, self._batch = world.simulation, world.simulation.batch
        self._trace = trace = Trace(self._batch.lanes)
        self._measured = [
            (each, name, value)
            for each, old in zip(own, before, strict=True)
            for name, value in each.items()
            if value is not old[name]
        ]
        self._actions = trace.buffer(np.zeros_like(task.action))
        self._inputs = [trace.buffer(np.array(v, order="C")) for _, _, v in self._measured]
        self._outputs: list[tuple[int, tuple[int, ...], Any]] = []
        runtime = TracingRuntime(self._simulation.runtime, Namespace(trace))
        batch = TracingBatch(self._batch, runtime.xp, self._step)
        with (
            restored([*own, *map(vars, (episodes, episodes.memory, world))]),
            self._simulation.diverted(batch, runtime, n_envs=1),
        ):
            self._results = _picker(self._record(episodes, own, runtime))
        self._code = Code(trace, self._count // trace.lanes, self._simulation.runtime.threads)
        places = (trace.nodes[n].detail for n, _ in trace.schedule() if trace.nodes[n].op == "load")
        loaded = {place.buffer for place in places}
        self._read = [
            (b, *m[:2]) for b, m in zip(self._inputs, self._measured, strict=True) if b in loaded
        ]
        self._watch([*own, *_of_classes(task), vars(world)])

    def is_current(self) -> bool:
        """Whether all that was taken for a constant is as it was."""
        return (
            self._simulation.batch is self._batch
            and list(map(len, self._watched)) == self._sizes
            and all(map(is_, map(getitem, self._holders, self._names), self._settings))
            and list(map(np.ndarray.tobytes, self._arrays)) == self._bytes
        )

    def __call__(self, actions: Array) -> Any:
        table, buffers = self._code.table, self._trace.buffers
        self._simulation.before_change(of_parameters=True)
        buffers[self._actions][:] = actions
        for buffer, holder, name in self._read:
            buffers[buffer][:] = holder[name]
        for buffer, shape, dtype in self._outputs:
            buffers[buffer] = array = np.empty(shape, dtype)
            table[buffer] = id(array)
        for call in self._code.calls:
            call()
        results, measured = self._results(buffers)
        for (holder, name, _), values in zip(self._measured, measured, strict=True):
            holder[name] = values
        return results

    def _record(self, episodes: Episodes, own: list[Variables], runtime: Any) -> Any:
        """It changes the task and its scene into those of one environment on traced arrays."""
        trace, memory, xp = self._trace, episodes.memory, runtime.xp
        real = vars(memory)["_arrays"]
        remembered = {id(array): self._traced(xp, array) for array in real.values()}
        for holder in (*own, vars(episodes), vars(memory)):
            for name, value in holder.items():
                if isinstance(value, np.ndarray) and id(base := _base(value)) in remembered:
                    holder[name] = _same_view(remembered[id(base)], base, value)
        for (holder, name, _), buffer in zip(self._measured, self._inputs, strict=True):
            holder[name] = self._traced(xp, trace.buffers[buffer])
        vars(memory)["_arrays"] = dict(zip(real, remembered.values(), strict=True))
        memory.runtime, episodes.task.xp = runtime, xp
        episodes.count = episodes.task.num_envs = self._world.n_envs = 1

        def which(flags: Traced) -> Mask:
            trace.masks.add(flags.cells.item())
            return Mask(xp.asarray(flags, copy=True))

        vars(memory)["which"] = which
        transition = episodes.step(self._traced(xp, trace.buffers[self._actions]))
        last = [xp.asarray(holder[name], copy=True) for holder, name, _ in self._measured]
        results = episodes.reset_finished(transition)
        ended = transition.terminated | transition.truncated
        kept = [
            pair
            for array in real.values()
            for pair in zip(self._places(array), remembered[id(array)].cells.flat, strict=True)
        ]
        known: dict[int, int] = {}

        def output(values: Traced, shape: Any = None) -> int:
            if id(values) not in known:
                array = np.empty(shape or (self._count, *values.shape[1:]), values.dtype)
                known[id(values)] = trace.buffer(array)
                self._outputs.append((known[id(values)], array.shape, array.dtype))
                kept.extend(zip(self._places(array), values.cells.flat, strict=True))
            return known[id(values)]

        merged = [
            xp.where(ended, h[name], old)
            for (h, name, _), old in zip(self._measured, last, strict=True)
        ]
        shapes = (value.shape for _, _, value in self._measured)
        outputs = _mapped(output, results), tuple(map(output, merged, shapes))
        trace.keep(kept)
        return outputs

    def _step(self) -> None:
        self._scene.step()
        self._simulation.report_faults()

    def _places(self, array: Array) -> list[Place]:
        """Of the first environment's numbers. Only the axis of the environments is as long."""
        (axis,) = (k for k, size in enumerate(array.shape) if size == self._count)
        stride, dtype = array.strides[axis], np.dtype(array.dtype.str.replace("u8", "i8"))
        buffer, tile = self._trace.buffer(array), stride * self._trace.lanes
        cells = np.ndindex(_of_one(array, self._count))
        return [Place(buffer, int(np.dot(c, array.strides)), tile, stride, dtype) for c in cells]

    def _traced(self, xp: Namespace, array: Array) -> Any:
        places = self._places(array)
        cells = np.reshape(list(map(self._trace.unloaded, places)), _of_one(array, self._count))
        return Traced(xp, cells, places[0].dtype)

    def _watch(self, holders: list[Any]) -> None:
        measured = {(id(holder), name) for holder, name, _ in self._measured}
        pairs = [(h, name) for h in holders for name in h if (id(h), name) not in measured]
        parts = list(_unnested(holder[name] for holder, name in pairs))
        lists = [part for part in parts if isinstance(part, list)]
        holders, pairs = holders + lists, pairs + [(h, k) for h in lists for k in range(len(h))]
        self._watched, self._sizes = holders, list(map(len, holders))
        self._holders, self._names = zip(*pairs, strict=True)
        self._settings = [holder[name] for holder, name in pairs]
        buffers = set(map(id, self._trace.buffers))
        self._arrays = [
            part
            for part in parts
            if isinstance(part, np.ndarray)
            and part.nbytes <= _LARGEST_SETTING
            and id(_base(part)) not in buffers
        ]
        self._bytes = [array.tobytes() for array in self._arrays]


def is_as_bundled(task: Task) -> bool:
    """Other code might keep state in Python, which a trace would take for constants."""
    holders = *variables(task), *_of_classes(task)
    values = list(chain.from_iterable(each.values() for each in holders))
    code = [type(task), *(each for each in values if callable(each) and not isinstance(each, type))]
    return all((getattr(each, "__module__", "") or "").startswith(_OURS) for each in code) and all(
        f"{type(each).__module__}.".startswith((_OURS, *_PLAIN))
        for each in values
        if not isinstance(each, type)
    )


def _unnested(values: Iterable[Any]) -> Iterator[Any]:
    for each in values:
        yield each
        if isinstance(each, tuple | list):
            yield from _unnested(each)


def _package(kind: type) -> str:
    return kind.__module__.rpartition(".")[0]


def _of_classes(task: Task) -> list[Any]:
    return [vars(kind) for kind in type(task).__mro__ if _package(kind) == _package(type(task))]


def variables(task: Task) -> list[Variables]:
    """The task's, and those of its helpers."""
    helpers = (each for each in vars(task).values() if hasattr(each, "__dict__"))
    return [vars(task), *(vars(h) for h in helpers if _package(type(h)) == _package(type(task)))]


def _of_one(array: Array, count: int) -> tuple[int, ...]:
    return tuple(1 if size == count else size for size in array.shape)


def _base(array: Array) -> Any:
    return array if array.base is None else array.base


def _same_view(traced: Traced, base: Array, view: Array) -> Traced:
    """A task keeps what it remembers as it is, or transposed."""
    if view.size != base.size or view.strides not in (base.strides, base.strides[::-1]):
        raise ValueError("this view cannot be traced")
    return traced if (view.shape, view.strides) == (base.shape, base.strides) else traced.T


def _picker(numbers: Any) -> Callable[[list[Any]], Any]:
    """A function that puts a list's items in the place of their nested `numbers`."""
    if isinstance(numbers, int):
        return itemgetter(numbers)
    if isinstance(numbers, dict):
        names, values = list(numbers), _picker(tuple(numbers.values()))
        return lambda items: dict(zip(names, values(items), strict=True))
    if len(numbers) > 1 and all(isinstance(each, int) for each in numbers):
        return itemgetter(*numbers)
    parts = list(map(_picker, numbers))
    return lambda items: tuple([part(items) for part in parts])


def _mapped(function: Callable[[Any], Any], results: Any) -> Any:
    if isinstance(results, tuple):
        return tuple([_mapped(function, each) for each in results])
    if isinstance(results, dict):
        return {name: _mapped(function, each) for name, each in results.items()}
    return function(results)
