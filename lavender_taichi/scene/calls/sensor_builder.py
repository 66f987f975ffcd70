"""The builder's calls that make sensors.

Each but `joint_sensor` is on a site or at the origin of a body. `site` takes either, and `body` is
for the name of a body that a site has too.
"""

from collections.abc import Sequence
from typing import cast

from numpy.typing import ArrayLike

from lavender_taichi.builder import SensorConfig
from lavender_taichi.builder import sensor_declarations as declared
from lavender_taichi.scene.calls.declaring import Declaring
from lavender_taichi.scene.handles.parts import Joint, Link, Sensor, Site


class SensorBuilder(Declaring):
    def imu(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads `orientation`, `angular_velocity` and `linear_acceleration`."""
        return cast(Sensor, self._call(declared.Imu, locals()))

    def joint_sensor(
        self,
        name: str,
        joints: Sequence[Joint | str] | Joint | str,
        *,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `position`, `velocity` and `effort` of hinges and slides."""
        return cast(Sensor, self._call(declared.JointSensor, locals()))

    def rangefinder(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        fan: tuple[int, float] = (1, 0.0),
        max_distance: float = 10.0,
        direction: ArrayLike = (1.0, 0.0, 0.0),
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `distance` along each ray.

        `fan` is their count and their whole angle in radians. They are centred on `direction`, in
        the site's frame, and go anticlockwise about its up axis.
        """
        return cast(Sensor, self._call(declared.Rangefinder, locals()))

    def tactile(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        size: ArrayLike,
        cells: tuple[int, int] = (1, 1),
        normal: ArrayLike | None = None,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `force` on each cell of a patch whose full extents are `size`.

        It faces `normal`, in the site's frame: by default its up axis.
        """
        return cast(Sensor, self._call(declared.Tactile, locals()))

    def force_torque(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `force` and the `torque` between its body and the one that carries it."""
        return cast(Sensor, self._call(declared.ForceTorque, locals()))

    def contact_sensor(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the `force` of its body's contacts, and its time in the air."""
        return cast(Sensor, self._call(declared.ContactSensor, locals()))

    def height_scan(
        self,
        name: str,
        site: Site | Link | str | None = None,
        *,
        size: ArrayLike,
        cells: tuple[int, int] = (1, 1),
        max_distance: float = 10.0,
        body: Link | str | None = None,
        sensor: SensorConfig | None = None,
    ) -> Sensor:
        """Reads the terrain's `height` on a level grid of `size`, which heads along +x."""
        return cast(Sensor, self._call(declared.HeightScan, locals()))
