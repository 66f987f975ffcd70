"""The options of the quadruped tasks."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from lavender_taichi.core.validation import Settings, invalid

Share = Annotated[float, Field(ge=0, le=0.9)]
Friction = Annotated[float, Field(ge=0.05, le=10)]


class Randomization(Settings):
    """What differs from one episode to the next. Each is drawn evenly, and 0 turns it off."""

    mass: Share = 0.2  # of the base, either way
    com: Annotated[float, Field(ge=0, le=1)] = 0.02  # metres along each axis of the base
    friction: tuple[Friction, Friction] = (0.5, 1.25)
    strength: Share = 0.15  # of each servo's gains and force limit, either way
    delay: Annotated[float, Field(ge=0, le=0.2)] = 0.02  # seconds, at most
    noise: Annotated[float, Field(ge=0, le=10)] = 1.0  # times that of usual sensors
    push: Annotated[float, Field(ge=0, le=10)] = 0.4  # m/s along each level axis, at most

    @model_validator(mode="after")
    def _order_friction(self) -> "Randomization":
        if self.friction[0] > self.friction[1]:
            raise invalid("friction", message="give the lowest first, and then the highest")
        return self


def switch(given: Any) -> Any:
    return {} if given is True else None if given is False else given


def _pose(given: Any) -> Any:
    is_angles = isinstance(given, dict) and all(
        isinstance(angle, int | float) and abs(angle) < 100 for angle in given.values()
    )
    if not (given is None or isinstance(given, str) or is_angles):
        raise invalid(message="expected the name of a keyframe, or joints' names with radians")
    return given


class QuadrupedOptions(Settings):
    """docs/locomotion.md describes them."""

    robot: Path | None = None
    base: str | None = None
    joints: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    feet: tuple[str, ...] | None = None
    pose: Annotated[str | dict[str, float] | None, BeforeValidator(_pose)] = None
    kp: PositiveFloat | None = None
    kd: Annotated[float, Field(ge=0)] | None = None
    max_torque: PositiveFloat | None = None
    randomize: Annotated[Randomization | None, BeforeValidator(switch)] = None
    observe_velocity: bool = True

    @model_validator(mode="after")
    def _require_a_file(self) -> "QuadrupedOptions":
        for name in ("base", "joints", "feet", "pose", "kp", "kd", "max_torque"):
            if self.robot is None and getattr(self, name) is not None:
                raise invalid(name, message="it describes your own robot, so give robot= too")
        return self
