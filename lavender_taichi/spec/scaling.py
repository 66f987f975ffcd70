"""An entity at another size, made of the same materials.

With lengths scaled by s, masses scale by s^3. Gravity stays as it is, so times scale by the root
of s (Froude similarity), forces by s^3 and torques by s^4. Springs, dampers, gains and force limits
follow, so the entity holds itself up and moves as the original does, on the longer or shorter
timescale. `solref` and `solimp` are settings of the solver, and stay.

A control keeps its numbers, except that of a position or velocity servo, which stays in the units
of what it sets.
"""

import math
from dataclasses import replace
from itertools import chain, repeat
from operator import mul
from typing import Any, TypeVar, cast

from lavender_taichi.core.enums import GeomType, JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.spec.parts import (
    DOF_COUNTS,
    ActuatorSpec,
    BodyEqualitySpec,
    BodySpec,
    ContactSpec,
    CouplingSpec,
    EntitySpec,
    EqualitySpec,
    GeomSpec,
    HeightfieldSpec,
    InertiaRules,
    JointSpec,
    KeyframeSpec,
    RecordSpec,
    SiteSpec,
    TendonSpec,
    Vector,
    finite_vector,
)

T = TypeVar("T")
Contact = TypeVar("Contact", bound=ContactSpec)
Meshed = TypeVar("Meshed", SiteSpec, RecordSpec)
FACTOR_RANGE = (1e-4, 1e4)  # inertias scale by the fifth power, and kernels work in float32


def scaled(entity: EntitySpec, factor: float) -> EntitySpec:
    """The entity scaled about the origin of its file."""
    (factor,) = finite_vector("scale", factor, 1)
    low, high = FACTOR_RANGE
    if not low <= factor <= high:
        raise ModelError(f"scale must be between {low:g} and {high:g}, not {factor:g}")
    return entity if factor == 1 else _Scaler(entity, factor).entity()


def _times(part: T, **factors: float | Vector) -> T:
    """The part with each named field multiplied, as a whole or entry by entry. None stays."""
    changes: dict[str, Any] = {}
    for name, factor in factors.items():
        value = getattr(part, name)
        if isinstance(value, tuple):
            each = chain(factor, repeat(1.0)) if isinstance(factor, tuple) else repeat(factor)
            changes[name] = tuple(map(mul, value, each))
        elif value is not None:
            changes[name] = value * factor
    return cast(T, replace(cast(Any, part), **changes))


class _Scaler:
    """The `unit` of a coordinate is the factor on it: s for a length, and 1 for an angle."""

    def __init__(self, entity: EntitySpec, factor: float) -> None:
        self._entity = entity
        self._length, self._time = factor, math.sqrt(factor)
        self._mass, self._energy, self._moment = factor**3, factor**4, factor**5
        self._joints = [joint for body in entity.bodies for joint in body.joints]
        self._joint_types = {joint.name: joint.type for joint in self._joints}
        self._tendon_units = {tendon.name: self._tendon_unit(tendon) for tendon in entity.tendons}
        self._heightfields: dict[int, HeightfieldSpec] = {}

    def entity(self) -> EntitySpec:
        entity, rules = self._entity, self._entity.contact_rules
        return replace(
            _times(entity, pos=self._length),
            bodies=tuple(map(self._body, entity.bodies)),
            tendons=tuple(map(self._tendon, entity.tendons)),
            equalities=tuple(map(self._equality, entity.equalities)),
            actuators=tuple(map(self._actuator, entity.actuators)),
            pairs=tuple(map(self._contact, entity.pairs)),
            sensors=tuple(map(self._meshed, entity.sensors)),
            keyframes=tuple(map(self._keyframe, entity.keyframes)),
            inertia_rules=self._rules(entity.inertia_rules),
            contact_rules=replace(rules, override=rules.override and self._contact(rules.override)),
        )

    def _rules(self, rules: InertiaRules) -> InertiaRules:
        return _times(
            rules, least_mass=self._mass, least_moment=self._moment, total_mass=self._mass
        )

    def _body(self, body: BodySpec) -> BodySpec:
        s, inertial = self._length, body.inertial
        return replace(
            _times(body, pos=s),
            inertial=inertial and _times(inertial, pos=s, mass=self._mass, inertia=self._moment),
            inertia_rules=body.inertia_rules and self._rules(body.inertia_rules),
            joints=tuple(map(self._joint, body.joints)),
            geoms=tuple(map(self._geom, body.geoms)),
            sites=tuple(self._meshed(_times(site, pos=s, size=s)) for site in body.sites),
            cameras=tuple(_times(camera, pos=s) for camera in body.cameras),
            lights=tuple(_times(light, pos=s) for light in body.lights),
        )

    def _meshed(self, part: Meshed) -> Meshed:
        return replace(part, mesh=part.mesh and _times(part.mesh, scale=self._length))

    def _geom(self, geom: GeomSpec) -> GeomSpec:
        s, mesh, field = self._length, geom.mesh, geom.heightfield
        if field and id(field) not in self._heightfields:
            self._heightfields[id(field)] = _times(field, heights=s, nominal_height=s)
        is_shell = (
            mesh.inertia == "shell" if mesh and geom.shape == GeomType.MESH else geom.is_shell
        )
        return replace(
            _times(
                geom,
                pos=s,
                size=s,
                margin=s,
                gap=s,
                mass=self._mass,
                adhesion=self._mass,
                friction=(1, s, s),
                surface_velocity=(s / self._time,) * 3 + (1 / self._time,) * 3,
            ),
            density=geom.density * s if is_shell else geom.density,
            mesh=mesh and _times(mesh, scale=s),
            heightfield=self._heightfields.get(id(field)),
        )

    def _contact(self, contact: Contact) -> Contact:
        s = self._length
        return _times(contact, margin=s, gap=s, adhesion=self._mass, friction=(1, 1, s, s, s))

    def _unit(self, kind: str, name: str | None) -> float:
        if kind == "tendon":
            return self._tendon_units.get(name or "", 1.0)
        return self._length if self._joint_types.get(name or "") == JointType.SLIDE else 1.0

    def _tendon_unit(self, tendon: TendonSpec) -> float:
        is_length = all(self._joint_types.get(name) == JointType.SLIDE for name, _ in tendon.terms)
        return self._length if is_length else 1.0

    def _passive(self, part: T, unit: float) -> T:
        """Scales what joints and tendons have in common."""
        stiffness = self._energy / unit**2
        return _times(
            part,
            stiffness=stiffness,
            damping=stiffness * self._time,
            higher_stiffness=(stiffness / unit, stiffness / unit**2),
            higher_damping=self._higher_damping(unit),
            armature=self._moment / unit**2,
            actuation_range=self._energy / unit,
            friction_loss=self._energy / unit,
            range=unit,
            margin=unit,
        )

    def _higher_damping(self, unit: float) -> Vector:
        return tuple(self._energy / unit * (self._time / unit) ** power for power in (2, 3))

    def _joint(self, joint: JointSpec) -> JointSpec:
        # A free joint has one set of coefficients for both motions; they follow its translation.
        unit = self._length if joint.type in (JointType.SLIDE, JointType.FREE) else 1.0
        return _times(
            self._passive(joint, unit),
            pos=self._length,
            reference=unit,
            spring_reference=unit,
            rated_speed=unit / self._time,
            stiffness_per_inertia=self._time**-2,
            damping_per_inertia=1 / self._time,
        )

    def _tendon(self, tendon: TendonSpec) -> TendonSpec:
        unit = self._tendon_unit(tendon)
        terms = tuple((n, share * unit / self._unit("joint", n)) for n, share in tendon.terms)
        return replace(_times(self._passive(tendon, unit), spring_range=unit), terms=terms)

    def _equality(self, equality: EqualitySpec) -> EqualitySpec:
        s = self._length
        if isinstance(equality, BodyEqualitySpec):
            return _times(equality, anchor_a=s, anchor_b=s, torque_scale=s)
        if not isinstance(equality, CouplingSpec):
            return _times(equality, torque_scale=s)
        first, second = (self._unit(equality.kind, n) for n in (equality.first, equality.second))
        return _times(equality, polynomial=tuple(first / second**power for power in range(5)))

    def _transmission(self, actuator: ActuatorSpec) -> tuple[float, Vector]:
        """The unit of an actuator's length, and the factors on its gear."""
        kind = actuator.transmission
        if actuator.device:
            raise actuator.error(
                "a model with a muscle, a pid, a dcmotor or an orientation cannot be scaled"
            )
        if kind in ("cranksite", "body"):
            return self._length, ()
        is_free = self._joint_types.get(actuator.target) == JointType.FREE
        if kind == "tendon" or (kind != "site" and not is_free):
            return self._unit(kind, actuator.target), ()
        unit = self._length if any(actuator.gear[:3]) else 1.0
        return unit, (1, 1, 1, unit, unit, unit)

    def _inputs(self, actuator: ActuatorSpec) -> tuple[float, float]:
        """The factors on what the gain multiplies, and on the control."""
        unit, _ = self._transmission(actuator)
        gain, (_, on_length, on_velocity) = actuator.gain[0], actuator.bias
        factor = 1.0
        if gain and gain == -on_length:
            factor = unit
        elif gain and gain == -on_velocity and not on_length:
            factor = unit / self._time
        return factor, factor / self._time if actuator.dynamics == "integrator" else factor

    def _actuator(self, actuator: ActuatorSpec) -> ActuatorSpec:
        (unit, gear), (signal, control) = self._transmission(actuator), self._inputs(actuator)
        force = self._energy / unit
        law = (force, force / unit, force / (unit / self._time))
        return _times(
            actuator,
            gear=gear,
            rod_length=self._length,
            gain=tuple(each / signal for each in law),
            bias=law,
            ctrl_range=control,
            force_range=force,
            time_constant=self._time,
            activation_range=signal,
            armature=self._moment / unit**2,
            damping=law[2],
            higher_damping=self._higher_damping(unit),
        )

    def _keyframe(self, key: KeyframeSpec) -> KeyframeSpec:
        qpos: list[float] = []
        qvel: list[float] = []
        for joint in self._joints:
            count = DOF_COUNTS[joint.type]
            lengths = {JointType.FREE: 3, JointType.SLIDE: 1}.get(joint.type, 0)
            units = [self._length] * lengths + [1.0] * (count - lengths)
            qpos += units + [1.0] * (count > 1)
            qvel += [unit / self._time for unit in units]
        actuators = self._entity.actuators
        return _times(
            key,
            time=self._time,
            qpos=tuple(qpos),
            qvel=tuple(qvel),
            ctrl=tuple(self._inputs(each)[1] for each in actuators),
            act=tuple(self._inputs(each)[0] for each in actuators if each.dynamics != "none"),
            mocap_pos=self._length,
        )
