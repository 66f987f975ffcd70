"""The readings of all the files' sensors at once."""

from functools import cached_property

from lavender_taichi.engine.simulation import Rows
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.handles.sensor_reading import rows_of, warn_of_shortfall
from lavender_taichi.scene.selection import Array, Indices


class SceneSensors:
    _world: World

    def get_sensordata(self, envs_idx: Indices = None) -> Array:
        """What the sensors of MJCF files read, side by side in MuJoCo's order and layout."""
        return self._world.get(Data.file_reading, envs_idx, self._sensordata_rows)

    @cached_property
    def _sensordata_rows(self) -> Rows:
        sensors = [each for each in self._world.model.sensing.sensors if each.from_file]
        for sensor in sensors:
            warn_of_shortfall(sensor)
        return rows_of(sensor.quantities["value"] for sensor in sensors)
