"""What a sensor reads."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from weakref import WeakSet

import numpy as np

from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.engine.simulation import Rows
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.sensors import Quantity, SensorRows
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.selection import Array, Indices
from lavender_taichi.spec.parts import suggestion

_warned_of: WeakSet[SensorRows] = WeakSet()


class SensorReading(ABC):
    _world: World
    name: str
    _found: tuple[tuple[SensorRows, ...], SensorRows] | None = None

    @property
    @abstractmethod
    def _entity_number(self) -> int:
        """The place in the scene of the entity that it belongs to."""

    @property
    def quantities(self) -> tuple[str, ...]:
        """The keys of what `read` returns."""
        return tuple(self._sensor_rows.quantities)

    def read(self, envs_idx: Indices = None) -> dict[str, Array]:
        """Each of its quantities. Reading changes nothing, not even the noise."""
        return {name: read_quantity(self, name, envs_idx) for name in self.quantities}

    @property
    def _sensor_rows(self) -> SensorRows:
        """A scene that is changed and built again has other rows."""
        sensors = self._world.model.sensing.sensors
        if self._found is None or self._found[0] is not sensors:
            entity = self._entity_number
            own = {each.name: each for each in sensors if each.entity == entity}
            if self.name not in own:
                raise ModelError(f"there is no sensor {self.name!r}; {suggestion(self.name, own)}")
            self._found = sensors, own[self.name]
        return self._found[1]


def read_quantity(sensor: SensorReading, name: str, envs_idx: Indices = None) -> Array:
    """One entry of `sensor.read`, without copying the others."""
    world, rows = sensor._world, sensor._sensor_rows
    selection, quantity = world.select(envs_idx), rows.quantities[name]
    warn_of_shortfall(rows)
    field = Data.file_reading if rows.from_file else Data.instrument_reading
    values = world.simulation.fetch(field, selection.envs, rows_of([quantity]))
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
        warnings.warn(sensor.shortfall, ModelWarning, stacklevel=3)
