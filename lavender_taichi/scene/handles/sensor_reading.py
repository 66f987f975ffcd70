"""The handle to a sensor, and where its readings lie."""

from collections.abc import Iterable
from weakref import WeakSet

import numpy as np

from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.validation import suggest
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.engine.simulation import Rows
from lavender_taichi.engine.state.tape import Track
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.sensors import Quantity, SensorRows
from lavender_taichi.scene.handles.handle import Handle

_warned_of: WeakSet[SensorRows] = WeakSet()


@synchronized
class Sensor(Handle):
    """One of the builder's, or of an MJCF file."""

    _found: tuple[tuple[SensorRows, ...], SensorRows] | None = None

    @property
    def quantities(self) -> tuple[str, ...]:
        """The keys of what `read` returns."""
        return tuple(self._sensor_rows.quantities)

    def read(self, envs_idx: Indices = None) -> dict[str, Array]:
        """Each of its quantities. Reading changes nothing, not even the noise."""
        return {name: self._read(name, envs_idx) for name in self.quantities}

    @property
    def _sensor_rows(self) -> SensorRows:
        """A scene that is changed and built again has other rows."""
        sensors = self._world.model.sensing.sensors
        if self._found is None or self._found[0] is not sensors:
            entity = self._entity_number
            own = {each.name: each for each in sensors if each.entity == entity}
            if self.name not in own:
                raise ModelError(f"there is no sensor {self.name!r}; {suggest(self.name, own)}")
            self._found = sensors, own[self.name]
        return self._found[1]

    def _place(self, name: str) -> tuple[Track, Quantity]:
        rows = self._sensor_rows
        warn_of_shortfall(rows)
        field = Data.file_reading if rows.from_file else Data.instrument_reading
        return (field, rows_of([rows.quantities[name]])), rows.quantities[name]

    def _read(self, name: str, envs_idx: Indices = None) -> Array:
        selection, ((field, rows), quantity) = self._world.choose(envs_idx), self._place(name)
        values = self._world.simulation.fetch(field, selection.envs, rows)
        values = values if quantity.shape else values[:, 0]
        return selection.give(values > 0 if quantity.is_flag else values, *quantity.shape)


def rows_of(quantities: Iterable[Quantity]) -> Rows:
    """Where some quantities that follow each other lie among the readings; -1 reads as zero."""
    parts = list(quantities)
    if all(part.output >= 0 for part in parts):
        return range(parts[0].output, parts[-1].output + parts[-1].width) if parts else range(0)
    runs = (np.arange(part.width) * (part.output >= 0) + part.output for part in parts)
    return np.concatenate(list(runs)).astype(np.int32)


def warn_of_shortfall(sensor: SensorRows) -> None:
    if sensor.shortfall and sensor not in _warned_of:
        _warned_of.add(sensor)
        warn_caller(sensor.shortfall)
