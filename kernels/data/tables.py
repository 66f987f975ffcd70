"""How the model's and the plan's tables are packed into two flat arrays, and read by kernels.

The integer array opens with three words per table: its length, and where its rows start in each
array. Sizes are therefore data, and one compiled kernel serves every model.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.arrays import alike, column_stack, namespace
from lavender_taichi.core.columns import OneRow, Table
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.language import HUGE, Array, Number, Value, Vector, as_value, loop
from lavender_taichi.kernels.language.memory import Buffer
from lavender_taichi.kernels.maths.algebra import Quat, Symmetric3, Vec3
from lavender_taichi.model.scenery import Scenery
from lavender_taichi.model.sensors import Sensing
from lavender_taichi.model.tables import Bodies, Model


def tables_in(*wholes: Any) -> dict[str, type[Table]]:
    return {
        part.name: part.type
        for whole in wholes
        for part in fields(whole)
        if isinstance(part.type, type) and issubclass(part.type, Table)
    }


TABLES: dict[str, type[Table]] = {"body": Bodies}  # the first must never be empty
TABLES |= tables_in(Model, Sensing, Scenery, Plan)
_ELEMENTS: dict[int, Any] = {1: Value, 3: Vec3, 4: Quat, 6: Symmetric3}


class Column(NamedTuple):
    name: str
    width: int


def _columns(table: type[Table], dtype: type) -> list[Column]:
    return [
        Column(column.name, column.metadata["width"])
        for column in fields(table)
        if column.metadata.get("dtype") is dtype
    ]


def table_of(model: Model, plan: Plan, name: str) -> Table:
    wholes = (plan, model, model.sensing, model.scenery)
    table: Table = next(getattr(whole, name) for whole in wholes if hasattr(whole, name))
    return table


def pack(
    model: Model, plan: Plan, field_starts: list[int]
) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    return pack_tables([table_of(model, plan, name) for name in TABLES], field_starts)


def pack_tables(
    tables: list[Table], field_starts: list[int]
) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """The reals and the integers. The starts of the arena's fields follow the header."""
    header: list[int] = []
    ends: dict[type, int] = {np.float64: 0, np.int32: 3 * len(tables) + len(field_starts)}
    for table in tables:
        header += [len(table), *ends.values()]
        for dtype in ends:
            ends[dtype] += len(table) * sum(c.width for c in _columns(type(table), dtype))
    integers = np.concatenate([header, field_starts, *_blocks(tables, np.int32)]).astype(np.int32)
    return pack_reals(tables), integers


def pack_reals(tables: list[Table]) -> Any:
    """A tensor, if some tables have tensors for their reals."""
    blocks = alike(*_blocks(tables, np.float64))
    return namespace(blocks[0]).concat(blocks).clip(-HUGE, HUGE)


def _blocks(tables: list[Table], dtype: type) -> Iterator[Any]:
    for table in tables:
        if columns := _columns(type(table), dtype):
            yield column_stack([getattr(table, c.name) for c in columns]).reshape(-1)


class TableView:
    """A table inside a kernel: `view.column[row]`."""

    def __init__(self, table: type[Table], number: int, reals: Buffer, ints: Buffer) -> None:
        self._table, self._reals, self._ints = table, reals, ints
        self._header = 3 * number

    @property
    def length(self) -> Value:
        return self._ints.load(as_value(self._header))

    def rows(self, first: Number = 0) -> Iterator[Value]:
        return loop(first, self.length)

    def __getattr__(self, name: str) -> Array[Any]:
        for word, dtype, buffer in ((1, np.float64, self._reals), (2, np.int32, self._ints)):
            columns, skip = _columns(self._table, dtype), 0
            for column in columns:
                if column.name == name:
                    start = self._ints.load(as_value(self._header + word))
                    element = _ELEMENTS.get(column.width, Vector)
                    pitch = sum(c.width for c in columns)
                    return Array(buffer, start, element, column.width, pitch, skip)
                skip += column.width
        raise AttributeError(f"{self._table.__name__} has no column {name}")


class SettingsView:
    def __init__(self, table: TableView) -> None:
        self._table = table

    def __getattr__(self, name: str) -> Any:
        return getattr(self._table, name)[0]


class ModelView(Model, Sensing, Scenery, Plan):
    """Their tables inside a kernel. It derives from them so that mypy sees a misspelt column."""

    tables: ClassVar[Mapping[str, type[Table]]] = TABLES

    def __init__(self, reals: Buffer, ints: Buffer) -> None:
        self._ints, self.buffers = ints, (reals, ints)
        for number, (name, table) in enumerate(self.tables.items()):
            view = TableView(table, number, reals, ints)
            vars(self)[name] = SettingsView(view) if issubclass(table, OneRow) else view

    def field_start(self, number: int) -> Value:
        return self._ints.load(as_value(3 * len(self.tables) + number))


def span(start: Value, count: Value) -> Iterator[Value]:
    """The rows of a run."""
    return loop(start, start + count)
