"""What a `set` stage can change in a part, and the setters that do it."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import create_model, model_validator

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.transforms import euler_to_quat
from lavender_taichi.core.validation import Settings, invalid
from lavender_taichi.experiments.schema.values import Flag, Slot, Value
from lavender_taichi.kernels.data.parameter_fields import offered
from lavender_taichi.model import abilities
from lavender_taichi.model.abilities import Key

_SIZES = {"size": 3, "radius": 1, "length": 1}
_POSE = {"present": 1, "position": 3, "rotation": 4, "euler": 3}
_VELOCITIES = {"linear_velocity": "set_vel", "angular_velocity": "set_ang"}
_SETTERS = {"position": "set_pos", "rotation": "set_quat", **_VELOCITIES}


class PartValues(Settings):
    """They are applied in the order of their keys."""

    keys: ClassVar[dict[str, Key]]

    @model_validator(mode="after")
    def _set_something(self) -> "PartValues":
        if all(written is None for _, written in self):
            raise invalid(message=f"give one or more of {', '.join(self.keys)}")
        return self

    def slots(self, *path: str | int) -> Iterator[Slot]:
        for name, key in self.keys.items():
            if (written := getattr(self, name)) is not None:
                width = key.width if key.width > 1 else None
                yield Slot((*path, name), written, width, False, key.least, name == "rotation")

    def apply(self, part: Any, key: str, values: Mapping[str, Floats], envs: Ints) -> None:
        getattr(part, f"set_{key}")(values[key], envs)


def _with_keys(*keys: Key) -> Any:
    fields: dict[str, Any] = {
        key.name: ((Flag if key.name == "present" else Value) | None, None) for key in keys
    }
    model = create_model("Keys", __base__=PartValues, **fields)
    model.keys = {key.name: key for key in keys}
    return model


# The parameters, and then what is state or is spread over several fields.
_Body = _with_keys(
    *(Key(k, "", n, abilities.LEAST_SIZE, needs=abilities.sized) for k, n in _SIZES.items()),
    *offered("body", "geom"),
    abilities.DYNAMIC_FRICTION,
    *(Key(name, width=width, needs=abilities.root) for name, width in _POSE.items()),
    *(Key(name, width=3, needs=abilities.free) for name in _VELOCITIES),
)
_Joint = _with_keys(*offered("dof"), Key("position"), Key("velocity"))
_Actuator = _with_keys(*abilities.GAINS.values(), *offered("actuator"))


class BodyValues(_Body):  # type: ignore[misc, valid-type]
    @model_validator(mode="after")
    def _agree(self) -> "BodyValues":
        if self.rotation is not None and self.euler is not None:
            raise invalid("euler", message="give either euler or rotation, not both")
        if self.dynamic_friction is not None and self.friction is None:
            raise invalid("dynamic_friction", message="give friction too, which is the static one")
        return self

    def apply(self, part: Any, key: str, values: Mapping[str, Floats], envs: Ints) -> None:
        if key in _SIZES:  # together, as a capsule's must fit each other
            part.set_size(envs_idx=envs, **{name: values.get(name) for name in _SIZES})
        elif key == "friction":
            part.set_friction(values[key], envs, dynamic=values.get("dynamic_friction"))
        elif key == "euler":
            part.set_quat(euler_to_quat(np.radians(values[key]), "XYZ"), envs)
        elif key != "dynamic_friction":
            getattr(part, _SETTERS.get(key, f"set_{key}"))(values[key], envs)


class JointValues(_Joint):  # type: ignore[misc, valid-type]
    """Of a hinge or a slide."""


class ActuatorValues(_Actuator):  # type: ignore[misc, valid-type]
    """Its gains, strength and delay."""
