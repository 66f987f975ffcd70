"""The stages of an experiment, as they are written."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import (
    Field,
    FiniteFloat,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from lavender_taichi.core.validation import Settings, any_case, invalid
from lavender_taichi.experiments.schema.criteria import Criterion, Mask
from lavender_taichi.experiments.schema.parameters import (
    ActuatorValues,
    BodyValues,
    JointValues,
    PartValues,
)
from lavender_taichi.experiments.schema.signals import Commanded, Signal
from lavender_taichi.experiments.schema.values import Distinct, Name, Slot, Value

MAX_STEPS = 10**9
MODES = ("position", "velocity", "force", "control")


def mask_of(envs_idx: tuple[int, ...] | None, n_envs: int) -> Mask:
    return np.ones(n_envs, bool) if envs_idx is None else np.isin(np.arange(n_envs), envs_idx)


class Stage(Settings):
    """Acts on some environments, advances all of them, then judges each one."""

    name: Name | None = None
    envs_idx: Distinct[NonNegativeInt] | None = None
    steps: int = Field(default=0, ge=0, le=MAX_STEPS)
    seconds: NonNegativeFloat | None = None
    criteria: dict[Name, Criterion] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _have_one_duration(self) -> "Stage":
        if self.steps and self.seconds is not None:
            raise invalid("seconds", message="give either steps or seconds, not both")
        if self._takes_time() and not (self.steps or self.seconds):
            raise invalid("steps", message="this stage takes time: give steps or seconds above 0")
        return self

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    def touched(self, n_envs: int) -> Mask:
        """The environments that the stage acts on."""
        return mask_of(self.envs_idx, n_envs)

    def judged(self, n_envs: int) -> Mask:
        """The environments that the built-in metrics may apply to."""
        return np.ones(n_envs, bool)

    def slots(self) -> Iterator[Slot]:
        """The values that it acts with."""
        return (replace(slot, envs_idx=self.envs_idx) for slot in self._slots())

    def _slots(self) -> Iterator[Slot]:
        return iter(())

    def _takes_time(self) -> bool:
        return False


class Wait(Stage):
    """Changes nothing. All environments share one clock, so `envs_idx` picks those to judge."""

    def touched(self, n_envs: int) -> Mask:
        return np.zeros(n_envs, bool)

    def judged(self, n_envs: int) -> Mask:
        return mask_of(self.envs_idx, n_envs)

    def _takes_time(self) -> bool:
        return True


class Reset(Stage):
    keyframe: Name | None = None


class Snapshot(Stage):
    label: Name = "default"

    def touched(self, n_envs: int) -> Mask:
        return np.zeros(n_envs, bool)


class Restore(Stage):
    label: Name = "default"
    from_env: NonNegativeInt | None = None  # None gives each its own


class Set(Stage):
    """Changes parameters and state."""

    gravity: Value | None = None
    bodies: dict[Name, BodyValues] = Field(default_factory=dict)
    joints: dict[Name, JointValues] = Field(default_factory=dict)
    actuators: dict[Name, ActuatorValues] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _set_something(self) -> "Set":
        if self.gravity is None and not list(self.parts()):
            raise invalid(message="give one or more of gravity, bodies, joints and actuators")
        return self

    def parts(self) -> Iterator[tuple[str, str, PartValues]]:
        for kind in ("bodies", "joints", "actuators"):
            yield from ((kind, name, values) for name, values in getattr(self, kind).items())

    def _slots(self) -> Iterator[Slot]:
        if self.gravity is not None:
            yield Slot(("gravity",), self.gravity, 3)
        for kind, name, values in self.parts():
            yield from values.slots(kind, name)


class Push(Stage):
    """A force and a torque on a body's centre of mass, in world axes, for as long as it lasts."""

    body: Name
    force: Value | None = None
    torque: Value | None = None

    @model_validator(mode="after")
    def _push_somehow(self) -> "Push":
        if self.force is None and self.torque is None:
            raise invalid(message="give a force, a torque or both")
        return self

    def _slots(self) -> Iterator[Slot]:
        for key, written in (("force", self.force), ("torque", self.torque)):
            yield Slot((key,), (0.0, 0.0, 0.0) if written is None else written, 3)

    def _takes_time(self) -> bool:
        return True


class Weld(Stage):
    """Holds a body as it now is to another, or to the world."""

    body: Name
    to: Name | None = None


class Release(Weld):
    """Ends such a weld."""


class JointStage(Stage):
    """Takes control of some hinge or slide joints. With an `entity`, names are sought in it."""

    entity: Name | None = None
    joints: Distinct[Name]


class Reach(JointStage):
    """Finds joint positions that put a link at a pose, and commands them."""

    link: Name
    local_point: tuple[FiniteFloat, FiniteFloat, FiniteFloat] = (0.0, 0.0, 0.0)
    pos: Value
    relative_to: Name | None = None
    quat: Value | None = None
    motion: Annotated[Literal["direct", "line", "plan"], any_case(("direct", "line", "plan"))] = (
        "direct"
    )
    holding: Name | None = None
    pos_tol: PositiveFloat = 5e-4
    rot_tol: PositiveFloat = 5e-3

    @model_validator(mode="after")
    def _hold_only_on_a_plan(self) -> "Reach":
        if self.holding and self.motion != "plan":
            raise invalid("holding", message="only a plan keeps it clear, so add motion: plan")
        return self

    def _slots(self) -> Iterator[Slot]:
        yield Slot(("pos",), self.pos, 3)
        if self.quat is not None:
            yield Slot(("quat",), self.quat, 4, is_rotation=True)

    def _takes_time(self) -> bool:
        return self.motion != "direct"


class Grip(JointStage):
    """Closes fingers with a force each, or opens them to a width, which they share."""

    force: Value | None = None
    width: Value | None = None
    speed: Value | None = None

    @model_validator(mode="after")
    def _close_or_open(self) -> "Grip":
        if (self.force is None) == (self.width is None):
            raise invalid(message="give either a force to close with, or a width to move to")
        if self.speed is not None and self.force is None:
            raise invalid("speed", message="it limits the closing, so it goes with a force")
        return self

    def _slots(self) -> Iterator[Slot]:
        if self.width is not None:
            yield Slot(("width",), self.width, least=0)
        else:
            yield Slot(("force",), self.force)  # type: ignore[arg-type]
            yield Slot(("speed",), 0.1 if self.speed is None else self.speed, least=1e-6)


class Command(JointStage):
    """Commands a position, a velocity or a force for each joint, or a control for each actuator."""

    joints: Distinct[Name] = ()
    actuators: Distinct[Name] = ()
    position: Commanded | None = None
    velocity: Commanded | None = None
    force: Commanded | None = None
    control: Commanded | None = None

    @model_validator(mode="after")
    def _command_one_thing(self) -> "Command":
        if bool(self.joints) == bool(self.actuators):
            raise invalid(message="give either joints or actuators")
        given = [mode for mode in MODES if getattr(self, mode) is not None]
        if self.actuators and given != ["control"]:
            raise invalid(message="actuators take a control, and no position, velocity or force")
        if self.joints and (len(given) != 1 or given == ["control"]):
            raise invalid(message="give exactly one of position, velocity and force")
        return self

    @property
    def mode(self) -> str:
        return next((mode for mode in MODES if getattr(self, mode) is not None), MODES[0])

    @property
    def signal(self) -> Signal | None:
        given = getattr(self, self.mode)
        return given if isinstance(given, Signal) else None

    def _slots(self) -> Iterator[Slot]:
        width = len(self.joints or self.actuators)
        whole = Slot((self.mode,), getattr(self, self.mode), width, per_joint=True)
        return self.signal.slots(whole) if self.signal else iter([whole])

    def _takes_time(self) -> bool:
        return self.signal is not None and not self.signal.ends


STAGE_TYPES: dict[str, type[Stage]] = {
    kind.__name__.lower(): kind
    for kind in (Reach, Command, Grip, Push, Weld, Release, Set, Wait, Reset, Snapshot, Restore)
}
