"""What a scene is made of, as plain data: what every loader makes and the compiler takes.

Units are SI, angles are in radians and quaternions are `wxyz`. Parts refer to each other by name,
within their own entity. Each part's `source` says where it was written, and opens its errors.
"""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import dataclass_transform

from lavender_taichi.core.enums import GeomType, JointType, Sleep
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import compose
from lavender_taichi.model.tables import Physics
from lavender_taichi.spec.bounds import Amount, Amounts, Factors, Interval, Quat, Range, Solref
from lavender_taichi.spec.devices import Device, OrientationSpec, PidSpec

Vector = tuple[float, ...]

ORIGIN: Vector = (0.0, 0.0, 0.0)
IDENTITY: Vector = (1.0, 0.0, 0.0, 0.0)
UNLIMITED: Vector = (-math.inf, math.inf)
SOLREF: Vector = (0.02, 1.0)
SOLIMP: Vector = (0.9, 0.95, 0.001, 0.5, 2.0)
FRICTION: Vector = (1.0, 0.005, 0.0001)
GREY: Vector = (0.5, 0.5, 0.5, 1.0)
PAIR_FRICTION: Vector = (1.0, 1.0, 0.005, 0.0001, 0.0001)
# For what states no contact model of its own. MuJoCo's defaults let a grasp sink and creep.
FIRM_SOLREF: Vector = (0.01, 1.0)
FIRM_SOLIMP: Vector = (0.99, 0.99, *SOLIMP[2:])
TERRAIN_DEPTH = 1.0  # of the solid base under a terrain's lowest point
DEFAULT_GROUP = "default"

DOF_COUNTS = {JointType.FREE: 6, JointType.BALL: 3, JointType.SLIDE: 1, JointType.HINGE: 1}

PRIVATE = "\N{MIDDLE DOT}"  # opens the names of parts that users did not make, and never see

MAX_BODIES = 10_000
MAX_GEOMS = 20_000


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, kw_only=True)
class Part:
    name: str = ""
    source: str = field(default="the scene", compare=False)

    def __init_subclass__(cls) -> None:
        """Each kind of part is a dataclass like this one, and so takes no decorator."""
        dataclass(frozen=True, kw_only=True)(cls)

    def error(self, problem: str) -> ModelError:
        return ModelError(f"{self.source}: {problem}")


class PosedSpec(Part):
    pos: Vector = ORIGIN
    quat: Quat = IDENTITY


class MeshSpec(Part):
    """A file, which is read only if physics needs it, or flat lists of vertices and triangles."""

    path: Path | None = None
    vertices: Vector = ()
    faces: tuple[int, ...] = ()
    tangents: Vector = ()  # two for each vertex, along which a tactile sensor feels sliding
    scale: Factors = (1.0, 1.0, 1.0)
    reference_pos: Vector = ORIGIN  # the frame, in the file's axes, that becomes the geom's
    reference_quat: Quat = IDENTITY
    inertia: Literal["convex", "exact", "legacy", "shell"] = "convex"


class HeightfieldSpec(Part):
    """Heights in metres, none below 0. Rows follow each other along +y, and run along +x.

    Its geom's size is the half extents in x and y, and the depth of the base below z = 0.
    """

    heights: Amounts
    column_count: int
    nominal_height: float | None = None  # weighed in place of the greatest of the heights


@dataclass(frozen=True, kw_only=True)
class SurfaceSpec:
    """A material in physical terms, which `compiler/materials.py` mixes. None defers to the other.

    It takes the place of its geom's `friction`.
    """

    static_friction: float | None = None
    dynamic_friction: float | None = None  # None is the same as the static one
    rolling_friction: float = 0.0
    torsional_friction: float = 0.0
    contact_radius: float | None = None
    restitution: float | None = None
    compliance: float = 0.0


class GeomSpec(PosedSpec):
    """A shape on a body. With `contype` and `conaffinity` both 0 it is only seen and weighed.

    A primitive that has a mesh is fitted to it, which sets its size and adds to its pose.
    """

    shape: GeomType
    size: Vector = ORIGIN  # radius; radius and half length along z; or half extents
    mesh: MeshSpec | None = None
    convexify: bool | None = True  # False: its triangles, if it is fixed. None: its hull, unasked
    fit_scale: float = 1.0
    fit_to_bounds: bool = False  # to the mesh's bounding box, not to its box of equal inertia
    heightfield: HeightfieldSpec | None = None
    density: Amount = 1000.0
    mass: Amount | None = None  # takes the place of the density
    is_shell: bool = False  # a primitive whose mass is on its surface, with a density per area
    fluid_coefficients: Vector | None = None  # given, a fluid acts on it as on an ellipsoid
    contype: int = 1
    conaffinity: int = 1
    contact_group: str = DEFAULT_GROUP
    collides_with: tuple[str, ...] | None = None  # the only groups that it may touch; None is all
    condim: int = 3
    priority: int = 0
    friction: Amounts = FRICTION
    margin: float = 0.0
    solref: Solref = SOLREF
    solimp: Vector = SOLIMP
    surface: SurfaceSpec | None = None
    surface_velocity: Vector = ORIGIN + ORIGIN  # linear, then angular, in its own frame
    adhesion: Amount = 0.0
    gap: Amount = 0.0  # how far beyond its margin adhesion reaches
    rgba: Vector = GREY
    material: str | None = None
    group: int = 0
    variant: int = 0  # in each environment, a body has only the geoms of one

    @property
    def wants_triangles(self) -> bool:
        return self.shape == GeomType.MESH and self.convexify is False


class SiteSpec(PosedSpec):
    shape: GeomType = GeomType.SPHERE
    size: Vector = (0.005, 0.005, 0.005)
    mesh: MeshSpec | None = None  # read only if a sensor needs its shape
    rgba: Vector = GREY
    group: int = 0


class RecordSpec(PosedSpec):
    """A sensor, camera, light, material or texture: an MJCF element with its defaults applied.

    A camera or a light has a pose in its body, and looks along -z.
    """

    kind: str
    attributes: tuple[tuple[str, str], ...] = ()  # names and texts, apart from the name and pose
    mesh: MeshSpec | None = None  # of a tactile sensor


class PassiveSpec(Part):
    """The spring, damper, inertia, dry friction and limits of a joint or a tendon."""

    stiffness: float = 0.0
    damping: float = 0.0
    higher_stiffness: Vector = (0.0, 0.0)  # of the square and the cube of the stretch
    higher_damping: Vector = (0.0, 0.0)  # and of the speed
    armature: Amount = 0.0
    actuation_range: Range = UNLIMITED  # of the force of all actuators, and of direct commands
    friction_loss: Amount = 0.0
    friction_solref: Solref = SOLREF
    friction_solimp: Vector = SOLIMP
    range: Range = UNLIMITED  # of a ball, only the upper end counts: its largest angle
    margin: float = 0.0
    solref: Solref = SOLREF
    solimp: Vector = SOLIMP


class JointSpec(PassiveSpec):
    type: JointType
    pos: Vector = ORIGIN
    axis: Vector = (0.0, 0.0, 1.0)
    reference: float = 0.0  # the coordinate of the pose in which the body was written
    spring_reference: float = 0.0
    stiffness_per_inertia: float = 0.0  # these two add to the plain ones, by the inertia at qpos0
    damping_per_inertia: float = 0.0
    # How `control_dofs_*` starts out: from its actuators or its inertia, or by `holding_gains.py`.
    gains: Literal["gentle", "holding", "none"] = "gentle"
    pd: Vector | None = None  # kp and kv in place of those. It then starts out holding `reference`
    rated_speed: Amount = 0.0  # the fastest that it is meant to move; 0 is no limit
    limits_speed: bool = False  # whether that is a constraint, or only warned of
    actuated_compensation: bool = False  # whether gravity compensation is part of that force


class InertialSpec(PosedSpec):
    mass: Amount
    inertia: Vector  # xx, yy, zz and perhaps xy, xz, yz, in the axes of `quat`


@dataclass(frozen=True, kw_only=True)
class InertiaRules:
    """How the masses of an entity's bodies are found and corrected."""

    prefer_geoms: bool = False  # weigh the geoms even of a body that states its inertia
    geom_groups: range = range(6)  # the geoms that count
    least_mass: float = 0.0
    least_moment: float = 0.0
    balance: bool = False  # average the moments that no real body could have
    total_mass: float | None = None

    def counts(self, geom: GeomSpec) -> bool:
        """Whether the geom adds to the mass of a body that is weighed by its geoms."""
        has_mass = (geom.density if geom.mass is None else geom.mass) > 0
        return has_mass and geom.group in self.geom_groups and geom.shape != GeomType.PLANE


class BodySpec(PosedSpec):
    parent: int = 0  # its place among the entity's bodies
    inertial: InertialSpec | None = None  # None takes it from the geoms
    inertia_rules: InertiaRules | None = None  # in place of the entity's, but for its total mass
    align_to_inertia: bool = False  # moves the frame of a free, childless body to its inertial one
    may_be_simple: bool = True  # whether a plain slider's inverse weight is that of its mass alone
    gravity_compensation: float = 0.0
    mocap: bool = False
    sleep: Sleep = Sleep.AUTO
    joints: tuple[JointSpec, ...] = ()
    geoms: tuple[GeomSpec, ...] = ()
    sites: tuple[SiteSpec, ...] = ()
    cameras: tuple[RecordSpec, ...] = ()
    lights: tuple[RecordSpec, ...] = ()


class WrapSpec(Part):
    """A sphere or a cylinder that one segment of a tendon goes round."""

    segment: int
    geom: str
    side_site: str | None = None  # on the side to pass by; one inside the geom leads through it


class TendonSpec(PassiveSpec):
    """A fixed tendon has terms, and a spatial one has segments."""

    terms: tuple[tuple[str, float], ...] = ()  # joints and their coefficients
    segments: tuple[tuple[str, str, float], ...] = ()  # two sites, and the weight of their distance
    wraps: tuple[WrapSpec, ...] = ()
    spring_range: Interval | None = None  # None rests where the joints' springs do


class EqualitySpec(Part):
    active: bool = True
    solref: Solref = SOLREF
    solimp: Vector = SOLIMP


class CouplingSpec(EqualitySpec):
    """The first joint or tendon moves by a polynomial of the second's motion."""

    kind: Literal["joint", "tendon"]
    first: str
    second: str | None = None
    polynomial: Vector = (0.0, 1.0, 0.0, 0.0, 0.0)


class BodyEqualitySpec(EqualitySpec):
    """Joins two bodies at a point, or welds them. What is None follows from the pose at qpos0."""

    body_a: str
    body_b: str | None = None  # None is the world
    weld: bool = False
    anchor_a: Vector | None = None  # the point in each body's frame; at least one is given
    anchor_b: Vector | None = None
    relative_quat: Quat | None = None  # of the second body, in the frame of the first
    torque_scale: float = 1.0


class SiteEqualitySpec(EqualitySpec):
    site_a: str
    site_b: str
    weld: bool = False
    torque_scale: float = 1.0


class ActuatorSpec(Part):
    """It has one control. One with no transmission holds a further input of an earlier one."""

    transmission: Literal["joint", "jointinparent", "tendon", "site", "cranksite", "body", "none"]
    target: str
    reference_site: str | None = None  # of a site; or a crank's slider, which runs along its z
    rod_length: float = 0.0  # from the crank to the slider
    device: Device | None = None
    gear: Vector = (1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    gain: Vector = (1.0, 0.0, 0.0)
    bias: Vector = ORIGIN
    damping_ratio: Amount = 0.0  # above 0, sets the bias on velocity from the inertia at qpos0
    ctrl_range: Range = UNLIMITED
    force_range: Range = UNLIMITED
    dynamics: Literal["none", "integrator", "filter", "filterexact", "muscle"] = "none"
    time_constant: float = 1.0  # of a filter
    activation_range: Range = UNLIMITED
    acts_early: bool = False  # whether the force comes from the activation after the step
    armature: Amount = 0.0  # these three add to those of its target, times the gear squared
    damping: float = 0.0
    higher_damping: Vector = (0.0, 0.0)
    per_inertia: bool = False  # whether gain and bias are multiplied by its inertia at qpos0
    max_speed: float | None = None  # at which the force that it can give has fallen to 0
    delay: float = 0.0  # of its control
    samples: int = 0  # above 0, the delay is MuJoCo's: it reads so many controls, zeros at first
    interpolation: int = 0  # between those: 0 holds, 1 is linear and 2 cubic
    enabled: bool = True  # if not, it keeps its control and its activation, and does nothing

    @property
    def activation_count(self) -> int:
        if isinstance(self.device, PidSpec):
            return sum(self.device.states.values())
        return int(self.dynamics != "none")

    @property
    def resting_control(self) -> Vector:
        """Empty for a motor without inputs, which has no place in `ctrl`."""
        if isinstance(self.device, PidSpec) and not self.device.inputs:
            return ()
        return (float(self.device == OrientationSpec(axis=0, takes_quaternion=True)),)


@dataclass(frozen=True, kw_only=True)
class SignalSpec:
    """What becomes of a sensor's true value: noise, a filter, sampling and a delay."""

    noise: float | tuple[tuple[str, float], ...] = 0.0  # a standard deviation, or one per quantity
    cutoff_hz: float | None = None
    interval: float = 0.0
    delay: float = 0.0


class InstrumentSpec(Part):
    """A sensor of the builder. Directions and points are in the frame of its site."""

    kind: Literal[
        "imu", "joint_sensor", "rangefinder", "tactile", "force_torque", "contact_sensor",
        "height_scan",
    ]  # fmt: skip
    site: str | None = None  # all but a joint sensor have one. A contact sensor feels its body
    joints: tuple[str, ...] = ()  # hinges and slides
    directions: tuple[Vector, ...] = ()  # a rangefinder's rays
    max_distance: float = 10.0  # of a ray, also in a height scan
    cells: tuple[int, int] = (1, 1)  # of a tactile patch or a height scan, along x and y
    size: Vector = (0.0, 0.0)  # their full extents. A patch faces +z, and a scan heads along +x
    up: Vector = (0.0, 0.0, 1.0)  # in the world, for a height scan
    signal: SignalSpec = SignalSpec()


class ContactSpec(Part):
    condim: int = 3
    friction: Amounts = PAIR_FRICTION  # sliding along each tangent, torsional, rolling about each
    margin: float = 0.0
    solref: Solref = SOLREF
    friction_solref: Solref | None = None  # None is the same as `solref`
    adhesion: Amount = 0.0
    gap: Amount = 0.0
    solimp: Vector = SOLIMP


class PairSpec(ContactSpec):
    """Two geoms that collide whatever their masks, with parameters in place of their own."""

    geom_a: str
    geom_b: str


class ExcludeSpec(Part):
    body_a: str
    body_b: str


class KeyframeSpec(Part):
    """A state of one entity. What a short vector leaves out stays as the model was written."""

    time: float = 0.0
    qpos: Vector = ()
    qvel: Vector = ()
    ctrl: Vector = ()
    act: Vector = ()
    mocap_pos: Vector = ()
    mocap_quat: Vector = ()


@dataclass(frozen=True, kw_only=True)
class ContactRules:
    """How two geoms of one entity get their contact parameters."""

    friction_mixing: Literal["max", "geometric", "min"] = "max"
    softness_mixing: Literal["average", "series"] = "average"
    override: ContactSpec | None = None  # replaces everything but `condim`, in explicit pairs too


class EntitySpec(PosedSpec):
    """One file or one shape. Its bodies are in depth-first order, after one for the world."""

    bodies: tuple[BodySpec, ...]
    tendons: tuple[TendonSpec, ...] = ()
    equalities: tuple[EqualitySpec, ...] = ()
    actuators: tuple[ActuatorSpec, ...] = ()
    pairs: tuple[PairSpec, ...] = ()
    excludes: tuple[ExcludeSpec, ...] = ()
    keyframes: tuple[KeyframeSpec, ...] = ()
    sensors: tuple[RecordSpec, ...] = ()
    instruments: tuple[InstrumentSpec, ...] = ()
    materials: tuple[RecordSpec, ...] = ()
    textures: tuple[RecordSpec, ...] = ()
    inertia_rules: InertiaRules = InertiaRules()
    contact_rules: ContactRules = ContactRules()
    parents_collide: bool = False  # whether a body can touch the one that it is jointed to
    mount: tuple[int, int] | None = None  # the entity and its body that stand in for the world


Placed = TypeVar("Placed", bound=PosedSpec)


@dataclass
class SceneSpec:
    physics: Physics = field(default_factory=Physics)
    entities: list[EntitySpec] = field(default_factory=list)

    def attach(
        self,
        other: "SceneSpec",
        *,
        name: str | None = None,
        pos: ArrayLike = ORIGIN,
        quat: ArrayLike = IDENTITY,
        gravity_compensation: float = 0.0,
    ) -> None:
        """Add the one entity of `other`, placed at a pose and governed by this scene's physics.

        Without a `name` it keeps its own, numbered if that is taken. A `gravity_compensation`
        other than 0 replaces that of each of its bodies.
        """
        if len(other.entities) != 1:
            raise ModelError(f"attach takes a spec of one entity, not of {len(other.entities)}")
        entity = other.entities[0]
        taken = {present.name for present in self.entities}
        if name in taken:
            raise ModelError(f"the scene already has an entity named {name!r}: choose another name")
        if name is None:
            name, number = entity.name, 1
            while name in taken:
                number += 1
                name = f"{entity.name}_{number}"
        pos, quat = finite_vector("pos", pos, 3), finite_vector("quat", quat, 4)
        if math.hypot(*quat) < 1e-10:
            raise ModelError(f"quat {quat} is no rotation: {IDENTITY} leaves an entity unturned")
        (share,) = finite_vector("gravity_compensation", gravity_compensation, 1)
        bodies = entity.bodies
        if share:
            bodies = tuple(replace(body, gravity_compensation=share) for body in bodies)
        pos, quat = compose(pos, quat, entity.pos, entity.quat)
        self.entities.append(
            replace(entity, name=name, pos=vector(pos), quat=vector(quat), bodies=bodies)
        )


def moved(part: Placed, pos: ArrayLike, quat: ArrayLike) -> Placed:
    """A part that was given in the frame at this pose, expressed in that frame's parent."""
    pos, quat = compose(pos, quat, part.pos, part.quat)
    return replace(part, pos=vector(pos), quat=vector(quat))


def vector(values: ArrayLike) -> Vector:
    return tuple(np.asarray(values, np.float64).ravel().tolist())


def finite_vector(label: str, values: Any, length: int) -> Vector:
    """Check a caller's argument and return it as a Vector."""
    try:
        numbers = vector(values)
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != length or not all(map(math.isfinite, numbers)):
        wanted = "a finite number" if length == 1 else f"{length} finite numbers"
        raise ModelError(f"{label} must be {wanted}, not {values!r}")
    return numbers
