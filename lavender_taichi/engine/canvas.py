"""A batch whose lanes are pixels. A tile is a patch of one image, which moves along its rows."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.arrays import as_array, namespace
from lavender_taichi.core.columns import Table
from lavender_taichi.core.errors import BackendError
from lavender_taichi.engine.backends.start import batch_type
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.pipeline.layout import Arenas
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.tables import pack_reals, pack_tables
from lavender_taichi.kernels.pictures.fields import PIXEL_FIELDS, Pixels

_PATCH_ROWS = 4
_CPU_RUN = 8  # patches in a tile, so that threads seldom meet at the counter of tiles


def patch_and_run(runtime: Runtime) -> tuple[int, int]:
    """The columns of a patch, and how many patches a tile has."""
    batch = batch_type(runtime)
    return batch.lanes // _PATCH_ROWS, _CPU_RUN if batch.shares_loops else 1


def _on_host(table: Table) -> Table:
    return replace(table, **{name: as_array(name, each) for name, each in vars(table).items()})


class Canvas:
    """`shape` is the images, rows and columns, and `wanted` has the names of fields."""

    def __init__(
        self,
        runtime: Runtime,
        shape: tuple[int, int, int],
        wanted: Collection[str],
        tables: list[Table],
    ) -> None:
        self._runtime, self._shape = runtime, shape
        (images, height, width), (patch, self._run) = shape, patch_and_run(runtime)
        span = patch * self._run
        self._lanes = images, -(-height // _PATCH_ROWS), -(-width // span), _PATCH_ROWS, patch
        lengths = {f.name: self._run * (f.name in wanted) for f in PIXEL_FIELDS}
        self._layout = Arenas(PIXEL_FIELDS, lengths)
        packed = pack_tables(list(map(_on_host, tables)), self._layout.starts)
        try:
            self._batch = batch_type(runtime)(
                runtime, self._layout, packed, int(np.prod(self._lanes))
            )
        except BackendError as error:
            raise BackendError(
                f"{runtime.report.device} has no room for {images:,} images of {width} by "
                f"{height}; lower the resolution, or render fewer environments at a time"
            ) from error
        image, band, strip, row, column = np.indices(self._lanes, np.int32, sparse=True)
        self._write(Pixels.image, image)
        self._write(Pixels.place, strip * span + column + 0.5, band * _PATCH_ROWS + row + 0.5)

    def paint(self, kernel: str, changed: list[Table]) -> None:
        """`changed` takes the place of the first tables, whose integers must stay as they were."""
        self._batch.overwrite_reals(pack_reals(changed))
        self._batch.run((kernel,))
        if self._runtime.report.loop_budget and self._read(Pixels.status).any():
            self._write(Pixels.status, np.zeros(1, np.int32))
            raise BackendError(
                f"a pixel needed more loop turns than {self._runtime.report.device} allows; use "
                "the cpu backend, or show fewer shapes"
            )

    def read(self, field: Field[Any], on_device: bool) -> Any:
        """As (images, rows, columns, parts). It may be a view, of an array that is the caller's."""
        images, height, width = self._shape
        values = self._read(field, on_device).reshape(*self._lanes, self._run, field.width)
        rows = namespace(values).permute_dims(values, (0, 1, 3, 2, 5, 4, 6))
        whole = rows.reshape(images, self._lanes[1] * _PATCH_ROWS, -1, field.width)
        return whole[:, :height, :width]

    def _read(self, field: Field[Any], on_device: bool = False) -> Any:
        read = self._batch.read_tensor if on_device else self._batch.read
        return read((field.arena, field.kind), self._layout.run_of(field), None)

    def _write(self, field: Field[Any], *parts: NDArray[Any]) -> None:
        values = np.column_stack([np.broadcast_to(part, self._lanes).ravel() for part in parts])
        self._batch.write((field.arena, field.kind), self._layout.run_of(field), None, values)
