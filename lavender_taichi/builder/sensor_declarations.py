"""The declarations of sensors."""

import math
from typing import Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from lavender_taichi.builder.declarations import Declaration
from lavender_taichi.builder.values import Area, Direction, Reference, SensorConfig, counted
from lavender_taichi.core.validation import ONE_OR_MANY, invalid, suggest

MOST_RAYS = 4096
MOST_CELLS = 256  # along each side
CIRCLE_SLACK = 0.01  # radians, so that 6.28 is a full circle

_Count = Annotated[int, Field(ge=1, le=MOST_CELLS)]
_Cells = Annotated[tuple[_Count, _Count], counted(2)]
_Fan = Annotated[tuple[Annotated[int, Field(ge=1, le=MOST_RAYS)], NonNegativeFloat], counted(2)]


class Sampled(Declaration):
    """A sensor or a camera."""

    quantities: ClassVar[tuple[str, ...]]

    sensor: SensorConfig | None = None

    @model_validator(mode="after")
    def _check_noise(self) -> "Sampled":
        noise = self.sensor.noise if self.sensor else 0.0
        for quantity in noise if isinstance(noise, dict) else ():
            if quantity not in self.quantities:
                advice = suggest(quantity, self.quantities)
                raise invalid("sensor", "noise", quantity, message=f"unknown quantity; {advice}")
        return self


class Sensor(Sampled):
    kind = "sensor"


class JointSensor(Sensor):
    method, quantities = "joint_sensor", ("position", "velocity", "effort")
    references = {"joints": ("joint",)}  # noqa: RUF012

    joints: Annotated[tuple[Reference, ...], Field(min_length=1), ONE_OR_MANY]


class Mounted(Sensor):
    """It is on a site, or at the origin of a body."""

    references = {"site": ("site", "link"), "body": ("link",)}  # noqa: RUF012
    needs_body: ClassVar[bool] = False  # whether a site on the world would leave nothing to feel

    site: Reference | None = None
    body: Reference | None = None

    @model_validator(mode="after")
    def _be_in_one_place(self) -> "Mounted":
        if (self.site is None) == (self.body is None):
            raise invalid("site", message="give either a site or a body for it to be on")
        return self


class Imu(Mounted):
    method, quantities = "imu", ("orientation", "angular_velocity", "linear_acceleration")


class ForceTorque(Mounted):
    method, quantities, needs_body = "force_torque", ("force", "torque"), True


class ContactSensor(Mounted):
    method, quantities, needs_body = "contact_sensor", ("force",), True


class Rangefinder(Mounted):
    method, quantities = "rangefinder", ("distance",)

    fan: _Fan = (1, 0.0)
    max_distance: PositiveFloat = 10.0
    direction: Direction = (1.0, 0.0, 0.0)

    @model_validator(mode="after")
    def _check_fan(self) -> "Rangefinder":
        count, angle = self.fan
        if angle > math.tau + CIRCLE_SLACK or (count > 1 and not angle):
            raise invalid(
                "fan", 1, message=f"expected radians, above 0 and up to a circle, got {angle:g}"
            )
        return self


class Tactile(Mounted):
    method, quantities, needs_body = "tactile", ("force",), True

    size: Area
    cells: _Cells = (1, 1)
    normal: Direction | None = None  # None is the site's up axis


class HeightScan(Mounted):
    method, quantities = "height_scan", ("height",)

    size: Area
    cells: _Cells = (1, 1)
    max_distance: PositiveFloat = 10.0
