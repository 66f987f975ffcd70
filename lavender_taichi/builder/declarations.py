"""What every declaration has, and those of sites, joints, tendons and actuators.

A declaration is one call of the builder as plain data: `method` names the call, its keys are the
call's arguments, and it refers to other parts by name.
"""

import math
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from lavender_taichi.builder.values import PD, Direction, Name, Range, Reference, Rotation
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import euler_to_quat, normalized
from lavender_taichi.core.validation import Settings, Vec3, any_case, invalid
from lavender_taichi.spec.parts import IDENTITY, UNLIMITED, Vector, vector

Kind = Literal["link", "joint", "weld", "site", "tendon", "actuator", "sensor", "camera"]
Mode = Literal["position", "velocity", "effort"]


class Declaration(Settings):
    method: ClassVar[str]
    kind: ClassVar[Kind]  # of the part that it makes
    references: ClassVar[dict[str, tuple[Kind, ...]]] = {}  # keys, and the kinds that they name

    name: Name

    @property
    def source(self) -> str:
        return f"{self.method} {self.name!r}"

    def error(self, problem: str) -> ModelError:
        return ModelError(f"{self.source}: {problem}")


class Posed(Declaration):
    position: Vec3 = (0.0, 0.0, 0.0)
    rotation: Rotation | None = None
    euler: Vec3 | None = None  # degrees about the fixed x, y and z axes, in that order

    @model_validator(mode="after")
    def _turn_one_way(self) -> "Posed":
        if self.rotation and self.euler:
            raise invalid("euler", message="give either euler or rotation, not both")
        return self

    @property
    def quat(self) -> Vector:
        if self.euler:
            return vector(euler_to_quat([math.radians(angle) for angle in self.euler], "XYZ"))
        return vector(normalized(self.rotation)) if self.rotation else IDENTITY


class Site(Posed):
    method, kind, references = "site", "site", {"body": ("link",)}

    body: Reference | None = None  # None is the world


class Connection(Declaration):
    references = {"parent": ("link",), "child": ("link",)}  # noqa: RUF012

    parent: Reference | None = None  # None is the world
    child: Reference


class Fixed(Connection):
    method, kind = "fixed", "weld"


class Joint(Connection):
    kind = "joint"

    anchor: Vec3 | None = None  # None is the child's origin
    axis: Direction
    limits: Range | None = None
    damping: NonNegativeFloat = 0.0
    armature: NonNegativeFloat = 0.0
    friction_loss: NonNegativeFloat = 0.0
    pd: PD | None = None


class Revolute(Joint):
    method = "revolute"

    axis: Direction = (0.0, 0.0, 1.0)


class Prismatic(Joint):
    method = "prismatic"

    axis: Direction = (1.0, 0.0, 0.0)


class FixedTendon(Declaration):
    method, kind, references = "fixed_tendon", "tendon", {"joints": ("joint",)}

    joints: Annotated[dict[Reference, float], Field(min_length=1)]
    stiffness: NonNegativeFloat = 0.0
    damping: NonNegativeFloat = 0.0
    rest_length: float | None = None  # None is its length at the authored pose
    limits: Range | None = None

    @model_validator(mode="after")
    def _move_something(self) -> "FixedTendon":
        if not any(self.joints.values()):
            raise invalid("joints", message="give at least one joint a coefficient other than 0")
        return self


class Actuator(Declaration):
    method, kind, references = "actuator", "actuator", {"target": ("joint", "tendon")}

    target: Reference
    mode: Annotated[Mode, any_case(get_args(Mode))] = "position"
    gear: float = 1.0
    control_range: Range | None = None
    force_range: Range | None = None
    activation_tau: NonNegativeFloat = 0.0
    kp: PositiveFloat | None = None
    kd: NonNegativeFloat | None = None
    max_speed: PositiveFloat | None = None
    delay: NonNegativeFloat = 0.0

    @property
    def full_force(self) -> float:
        return max(map(abs, self.force_range or UNLIMITED))

    @property
    def span(self) -> float:
        """From its lowest target to its highest."""
        low, high = self.control_range or UNLIMITED
        return abs(self.gear) * (high - low)

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.full_force) and math.isfinite(self.span)

    @model_validator(mode="after")
    def _fit_the_mode(self) -> "Actuator":
        if not self.gear:
            raise invalid("gear", message="with 0 the control does nothing; the default is 1")
        if self.max_speed and math.isinf(self.full_force):
            raise invalid("max_speed", message="give a finite force_range too, for it to reduce")
        if self.mode != "position" and self.kp is not None:
            raise invalid("kp", message="only mode='position' has one; a velocity's gain is kd")
        if self.mode == "effort" and self.kd is not None:
            raise invalid("kd", message="mode='effort' has no gains; give the joint damping")
        if self.mode == "velocity" and self.kd == 0:
            raise invalid("kd", message="it is the gain of mode='velocity', so make it above 0")
        if self.mode == "position" and self.kd is not None and not (self.kp or self.is_bounded):
            raise invalid("kd", message="give kp too, or a finite control_range and force_range")
        return self


class DcMotor(Declaration):
    method, kind, references = "dc_motor", "actuator", {"target": ("joint", "tendon")}

    target: Reference
    resistance: PositiveFloat  # ohms
    motor_constant: PositiveFloat  # N m/A, which is also V s/rad
    inductance: NonNegativeFloat = 0.0  # henries
    gear: float = 1.0  # the motor's turns for each of the target's
    rotor_inertia: NonNegativeFloat = 0.0
    max_voltage: PositiveFloat | None = None
    max_current: PositiveFloat | None = None
    delay: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _turn_something(self) -> "DcMotor":
        if not self.gear:
            raise invalid("gear", message="with 0 the motor does nothing; the default is 1")
        return self


class SuctionCup(Declaration):
    method, kind, references = "suction_cup", "actuator", {"body": ("link",)}

    body: Reference
    force: PositiveFloat
    reach: NonNegativeFloat = 0.005
    activation_tau: NonNegativeFloat = 0.0
    delay: NonNegativeFloat = 0.0
