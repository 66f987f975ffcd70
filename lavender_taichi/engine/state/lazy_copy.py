"""Lets an observation be read lazily, even after the simulation has moved on.

Just before a change, the raw state is copied, but only if somebody still holds its `LazyCopy`.
Reading from it later swaps that state in and out again.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lavender_taichi.engine.backends.batch import Batch
from lavender_taichi.engine.pipeline.layout import LASTING, OF_CONTACTS, ArrayKey, Layout
from lavender_taichi.kernels.data.field import Arena, Role
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language.trace import Kind

Copy = list[tuple[ArrayKey, range, Any]]


class LazyCopy:
    copy: Copy | None = None  # None while it is the present


class CopyOnWrite:
    def __init__(self, batch: Batch, layout: Layout) -> None:
        self._batch, self._layout = batch, layout
        self._present: weakref.ref[LazyCopy] | None = None
        self._parameters: Copy | None = None  # shared by all copies until one is changed
        self._runs: dict[tuple[bool, int], list[tuple[ArrayKey, range]]] = {}

    def now(self) -> LazyCopy:
        lazy = (self._present and self._present()) or LazyCopy()
        self._present = weakref.ref(lazy)
        return lazy

    def before_change(self, of_parameters: bool) -> None:
        if self._present and (lazy := self._present()):
            if self._parameters is None:
                self._parameters = self._copy(parameters=True)
            lazy.copy = self._parameters + self._copy(parameters=False)
        self._present = None
        if of_parameters:
            self._parameters = None

    @contextmanager
    def revisit(self, copy: Copy) -> Iterator[None]:
        present = [(key, slots, self._batch.copy_out(key, slots)) for key, slots, _ in copy]
        try:
            for run in copy:
                self._batch.copy_in(*run)
            yield
        finally:
            for run in present:
                self._batch.copy_in(*run)

    def _copy(self, parameters: bool) -> Copy:
        counts = self._layout.slots(Data.contact_count)
        used = int(self._batch.read((Arena.ENVIRONMENT, Kind.INT), counts, None).max())
        if (parameters, used) not in self._runs:
            self._runs[parameters, used] = self._find_runs(parameters, used)
        return [(*run, self._batch.copy_out(*run)) for run in self._runs[parameters, used]]

    def _find_runs(self, parameters: bool, contacts: int) -> list[tuple[ArrayKey, range]]:
        runs: list[tuple[ArrayKey, range]] = []
        for field in sorted(LASTING, key=lambda field: field.kind.value):
            observed = field.role is not Role.CACHE or field in OF_CONTACTS
            key, slots = (field.arena, field.kind), self._layout.lasting_slots(field, contacts)
            if observed and slots and (field.role is Role.PARAMETER) == parameters:
                if runs and runs[-1][0] == key and runs[-1][1].stop == slots.start:
                    slots = range(runs.pop()[1].start, slots.stop)
                runs.append((key, slots))
        return runs
