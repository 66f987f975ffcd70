"""The laws of actuators that are not affine. `docs/actuators.md` has their equations."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class MuscleCurve(NamedTuple):
    """Lengths are in optimal lengths, and forces in peak forces."""

    shortest: float = 0.75  # at the two ends of the transmission's length range
    longest: float = 1.05
    force: float = -1.0  # the peak. If negative, it is what gives `acceleration` at qpos0
    acceleration: float = 200.0
    lmin: float = 0.5  # it pulls actively between these two
    lmax: float = 1.6
    vmax: float = 1.5  # it cannot pull while it shortens faster than this
    fpmax: float = 1.3  # the passive force at `lmax`
    fvmax: float = 1.2  # the active force while it is stretched fast


class RangeSearch(NamedTuple):
    """How a length range is found: by pulling each way, against a drag, until all is at rest."""

    accel: float = 20.0
    maxforce: float = 0.0  # 0 is no limit
    timeconst: float = 1.0
    timestep: float = 0.01
    inttotal: float = 10.0
    interval: float = 2.0  # the end of `inttotal`, in which the length is watched
    tolrange: float = 0.05  # the share of the range by which it may still vary then


@dataclass(frozen=True, kw_only=True)
class MuscleSpec:
    """Its forces add to those of the actuator's gain and bias."""

    active: MuscleCurve | None
    passive: MuscleCurve | None
    times: tuple[float, ...]  # to rise and to fall, and the width of the switch between them
    length_range: tuple[float, ...] | RangeSearch


@dataclass(frozen=True, kw_only=True)
class PidSpec:
    """Its kp and kv are the actuator's bias. Inputs after the first are the next actuators'."""

    inputs: tuple[str, ...]  # of pos, vel, ff and a motor's voltage, in this order
    ki: float = 0.0
    integral_limit: float = math.inf
    slew_rate: float = math.inf  # of the first input

    @property
    def states(self) -> dict[str, bool]:
        """Whether it has each, in their order in `act`."""
        return {"setpoint": self.slew_rate < math.inf, "integral": self.ki > 0}


@dataclass(frozen=True, kw_only=True)
class MotorSpec(PidSpec):
    """A DC motor, whose driver turns the controller's torque into a voltage."""

    resistance: float
    constant: float  # torque per current, and back EMF per speed
    voltage_limit: float = math.inf  # of the driver
    current_time: float = 0.0  # inductance over resistance
    current_rate_limit: float = math.inf
    thermal_resistance: float = 0.0
    heat_capacity: float = 0.0
    temperature_coefficient: float = 0.0  # of the resistance
    ambient: float = 0.0  # above the temperature at which the resistance is given
    cogging: tuple[float, ...] = (0.0, 0.0, 0.0)  # amplitude, poles and phase
    bristle_stiffness: float = 0.0  # LuGre friction
    bristle_damping: float = 0.0
    stribeck: tuple[float, ...] = (0.0, 0.0, 0.0)  # sliding and static friction; a speed between

    @property
    def states(self) -> dict[str, bool]:
        return super().states | {
            "warmth": self.thermal_resistance > 0,
            "bristle": self.bristle_stiffness > 0,
            "current": self.current_time > 0,
        }


@dataclass(frozen=True, kw_only=True)
class OrientationSpec:
    """Three actuators in a row, one for each axis, are a servo on an orientation."""

    axis: int
    takes_quaternion: bool  # the last part of which is the control of a fourth


Device = MuscleSpec | PidSpec | OrientationSpec
