"""What a `set` stage can change in a part, and the setters that do it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pydantic import model_validator

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.transforms import euler_to_quat
from lavender_taichi.core.validation import KeyPath, Settings, invalid
from lavender_taichi.experiments.schema.values import Flag, Slot, Value

_VECTORS = ("com", "size", "position", "euler", "linear_velocity", "angular_velocity")
_SIGNED = ("com", "position", "euler", "rotation", "velocity", *_VECTORS[-2:])
_LEAST = {"mass": 1e-12, "size": 1e-6, "radius": 1e-6, "length": 1e-6}
_SETTERS = {"rotation": "set_quat", "linear_velocity": "set_vel", "angular_velocity": "set_ang"}


class PartValues(Settings):
    """They are applied in the order of the keys here."""

    @model_validator(mode="after")
    def _set_something(self) -> "PartValues":
        if all(written is None for _, written in self):
            raise invalid(message=f"give one or more of {', '.join(type(self).model_fields)}")
        return self

    def slots(self, *path: str | int) -> Iterator[Slot]:
        for key, written in self:
            if written is not None:
                least = -math.inf if key in _SIGNED else _LEAST.get(key, 0.0)
                place: KeyPath = (*path, key)
                yield Slot(place, written, self._width(key), False, least, key == "rotation")

    def apply(self, part: Any, key: str, values: Mapping[str, Floats], envs: Ints) -> None:
        getattr(part, f"set_{key}")(values[key], envs)

    def _width(self, key: str) -> int | None:
        return None


class BodyValues(PartValues):
    size: Value | None = None
    radius: Value | None = None
    length: Value | None = None
    mass: Value | None = None
    com: Value | None = None
    friction: Value | None = None
    dynamic_friction: Value | None = None
    present: Flag | None = None
    position: Value | None = None
    rotation: Value | None = None
    euler: Value | None = None
    linear_velocity: Value | None = None
    angular_velocity: Value | None = None

    @model_validator(mode="after")
    def _agree(self) -> "BodyValues":
        if self.rotation is not None and self.euler is not None:
            raise invalid("euler", message="give either euler or rotation, not both")
        if self.dynamic_friction is not None and self.friction is None:
            raise invalid("dynamic_friction", message="give friction too, which is the static one")
        return self

    def apply(self, part: Any, key: str, values: Mapping[str, Floats], envs: Ints) -> None:
        if key in ("size", "radius", "length"):  # together, as a capsule's must fit each other
            radius, length = values.get("radius"), values.get("length")
            part.set_size(values.get("size"), envs, radius=radius, length=length)
        elif key == "friction":
            part.set_friction(values[key], envs, dynamic=values.get("dynamic_friction"))
        elif key == "position":
            part.set_pos(values[key], envs)
        elif key == "euler":
            part.set_quat(euler_to_quat(np.radians(values[key]), "XYZ"), envs)
        elif key != "dynamic_friction":
            getattr(part, _SETTERS.get(key, f"set_{key}"))(values[key], envs)

    def _width(self, key: str) -> int | None:
        return 4 if key == "rotation" else 3 if key in _VECTORS else None


class JointValues(PartValues):
    damping: Value | None = None
    armature: Value | None = None
    kp: Value | None = None
    kv: Value | None = None
    position: Value | None = None
    velocity: Value | None = None


class ActuatorValues(PartValues):
    kp: Value | None = None
    kv: Value | None = None
    strength: Value | None = None
    delay: Value | None = None
