"""What the handles to all of a scene's parts have in common."""

from typing import Any

import numpy as np

from lavender_taichi.builder.catalog import Entry
from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.columns import Floats
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.model.abilities import Key
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.description.description import Description
from lavender_taichi.scene.selection import Selection


class Handle:
    def __init__(self, world: World, description: Description, entry: Entry) -> None:
        self._world, self._description, self._entry = world, description, entry
        self._lock, self.name = world.lock, entry.name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    @property
    def _host(self) -> int | None:
        return self._description.blueprint.host(self._entry)

    @property
    def _entity_number(self) -> int:
        return self._description.numbering.number(self._host)


class Numbered(Handle):
    @property
    def idx(self) -> int:
        """Its place among all of the scene's parts of its kind. It follows as parts are added."""
        return self._description.numbering.row(self._entry)

    @property
    def _rows(self) -> range:
        return range(row := self.idx, row + 1)

    def _get(self, field: Field[Any], envs_idx: Indices, rows: range | None = None) -> Array:
        """One number has no axis of its own."""
        values = self._world.get(field, envs_idx, rows or self._rows)
        return values[..., 0] if values.shape[-1] == 1 else values

    def _checked(self, key: Key, given: Any, envs_idx: Indices) -> tuple[Selection, Floats]:
        selection, rows = self._world.choose(envs_idx), self._rows
        values = selection.numbers(key.name, given, len(rows) * key.width)
        row = rows.start if len(rows) == 1 else np.array(rows, np.int32)
        key.check(self._world.model, row, {key.name: values})
        return selection, values
