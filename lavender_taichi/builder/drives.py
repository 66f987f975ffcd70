"""The specs of declared tendons and actuators."""

import math
from collections.abc import Sequence
from dataclasses import replace

from lavender_taichi.builder.catalog import Entry
from lavender_taichi.builder.declarations import Actuator, DcMotor, FixedTendon, SuctionCup
from lavender_taichi.spec.devices import MotorSpec
from lavender_taichi.spec.parts import (
    FIRM_SOLIMP,
    FIRM_SOLREF,
    ORIGIN,
    UNLIMITED,
    ActuatorSpec,
    BodySpec,
    TendonSpec,
)

FULL_FORCE_ERROR = 0.05  # of its span of targets, at which a servo without gains gives its all
SERVO_FREQUENCY = 100.0  # rad/s, of one that has no ranges either


def tendon_spec(tendon: FixedTendon, joints: Sequence[Entry]) -> TendonSpec:
    rest = tendon.rest_length
    return TendonSpec(
        name=tendon.name,
        source=tendon.source,
        terms=tuple(zip((joint.key for joint in joints), tendon.joints.values(), strict=True)),
        stiffness=tendon.stiffness,
        damping=tendon.damping,
        spring_range=None if rest is None else (rest, rest),
        range=tendon.limits or UNLIMITED,
        solref=FIRM_SOLREF,
        solimp=FIRM_SOLIMP,
    )


def actuator_spec(actuator: Actuator, target: Entry, lightness: float) -> ActuatorSpec:
    """`lightness` is how many times the target's inertia is above what the compiler will find."""
    spec = ActuatorSpec(
        name=actuator.name,
        source=actuator.source,
        transmission="tendon" if target.kind == "tendon" else "joint",
        target=target.key,
        gain=(actuator.gear, 0.0, 0.0),
        ctrl_range=actuator.control_range or UNLIMITED,
        force_range=actuator.force_range or UNLIMITED,
        max_speed=actuator.max_speed,
        delay=actuator.delay,
    )
    if actuator.activation_tau:
        spec = replace(spec, dynamics="filterexact", time_constant=actuator.activation_tau)
    if actuator.mode == "effort":
        return spec
    holds_position = actuator.mode == "position"
    gain = actuator.kp if holds_position else actuator.kd
    if gain is None and actuator.is_bounded:
        gain = actuator.full_force / (FULL_FORCE_ERROR * actuator.span)
    elif gain is None:
        gain = lightness * SERVO_FREQUENCY ** (2 if holds_position else 1)
        spec = replace(spec, per_inertia=True)
    return replace(
        spec,
        gain=(gain * actuator.gear, 0.0, 0.0),
        bias=(0.0, -gain, -(actuator.kd or 0.0)) if holds_position else (0.0, 0.0, -gain),
        damping_ratio=math.sqrt(lightness) if holds_position and actuator.kd is None else 0.0,
    )


def motor_spec(motor: DcMotor, target: Entry) -> ActuatorSpec:
    voltage = motor.max_voltage or math.inf
    torque = (motor.max_current or math.inf) * motor.motor_constant
    return ActuatorSpec(
        name=motor.name,
        source=motor.source,
        transmission="tendon" if target.kind == "tendon" else "joint",
        target=target.key,
        gear=(motor.gear, 0.0, 0.0, 0.0, 0.0, 0.0),
        gain=ORIGIN,
        ctrl_range=(-voltage, voltage),
        force_range=(-torque, torque),
        armature=motor.rotor_inertia,
        delay=motor.delay,
        device=MotorSpec(
            inputs=("voltage",),
            resistance=motor.resistance,
            constant=motor.motor_constant,
            current_time=motor.inductance / motor.resistance,
        ),
    )


def cup_spec(cup: SuctionCup, link: Entry) -> ActuatorSpec:
    return ActuatorSpec(
        name=cup.name,
        source=cup.source,
        transmission="body",
        target=link.key,
        gain=(cup.force, 0.0, 0.0),
        ctrl_range=(0.0, 1.0),
        dynamics="filterexact" if cup.activation_tau else "none",
        time_constant=cup.activation_tau,
        delay=cup.delay,
    )


def with_reach(body: BodySpec, cup: SuctionCup) -> BodySpec:
    if not any(geom.contype or geom.conaffinity for geom in body.geoms):
        raise cup.error(f"{cup.body!r} has no shape that collides, so it could hold nothing")
    return replace(body, geoms=tuple(replace(g, gap=max(g.gap, cup.reach)) for g in body.geoms))
