"""Muscles, PID controllers, DC motors and orientation servos, from a <general>'s numbers."""

import math
from dataclasses import replace

from lavender_taichi.loaders.mjcf.attributes import Values
from lavender_taichi.spec.devices import (
    MotorSpec,
    MuscleCurve,
    MuscleSpec,
    OrientationSpec,
    PidSpec,
    RangeSearch,
)
from lavender_taichi.spec.parts import ORIGIN, UNLIMITED, ActuatorSpec, Vector


def as_muscle(plain: ActuatorSpec, values: Values, span: Vector | RangeSearch) -> ActuatorSpec:
    active, passive = (
        MuscleCurve(*values[f"{part}prm"][:9]) if values[f"{part}type"] == "muscle" else None
        for part in ("gain", "bias")
    )
    for curve in filter(None, (active, passive)):
        if not (curve.shortest < curve.longest and curve.lmin < 1 < curve.lmax):
            raise plain.error("a muscle needs a range from low to high, and lmin < 1 < lmax")
        if min(curve.acceleration, curve.vmax, curve.fpmax, curve.fvmax) <= 0:
            raise plain.error("a muscle's scale, vmax, fpmax and fvmax must be positive")
    muscle = MuscleSpec(
        active=active,
        passive=passive,
        times=values["dynprm"][:3],
        length_range=span if active or passive else (0.0, 1.0),
    )
    return replace(plain, device=muscle)


def as_pid(plain: ActuatorSpec, values: Values, clamps: bool) -> list[ActuatorSpec]:
    ki, (limit, slew_rate) = values["gainprm"][0], values["dynprm"][:2]
    if values["biastype"] != "affine" or values["dyntype"] not in ("none", "pid"):
        raise plain.error("a pid needs the biastype affine, and the dyntype none or pid")
    if values["dyntype"] == "none":
        if ki:
            raise plain.error("a pid with a ki needs the dyntype pid")
        limit = slew_rate = 0.0
    pid = PidSpec(
        inputs=_inputs(plain, values["input"] or "pos vel", "pos vel ff"),
        ki=ki,
        integral_limit=_limit(limit),
        slew_rate=_limit(slew_rate),
    )
    if any(pid.states.values()) and "pos" not in pid.inputs:
        raise plain.error("ki and slewmax need the input pos")
    ranges = {"pos": plain.ctrl_range}
    for name in ("vel", "ff"):
        low, high = values[f"{name}range"]
        ranges[name] = (low, high) if low < high and clamps else UNLIMITED
    rows = _with_inputs(replace(plain, device=pid), pid.inputs[1:])
    return [replace(row, ctrl_range=ranges[n]) for row, n in zip(rows, pid.inputs, strict=True)]


def as_motor(plain: ActuatorSpec, values: Values) -> list[ActuatorSpec]:
    if {values[f"{part}type"] for part in ("gain", "bias", "dyn")} != {"dcmotor"}:
        raise plain.error("a DC motor needs dcmotor as its gaintype, its biastype and its dyntype")
    resistance, constant, coefficient, reference, kp, ki, kd, most_voltage = values["gainprm"][:8]
    lag, most_rate, insulation, capacity, ambient, *bristles = values["dynprm"][:7]
    words = values["input"] or "voltage"
    motor = MotorSpec(
        inputs=() if words.strip() == "none" else _inputs(plain, words, "pos vel ff voltage"),
        ki=ki,
        slew_rate=_limit(values["dynprm"][7]),
        integral_limit=_limit(values["dynprm"][8]),
        resistance=resistance,
        constant=constant,
        voltage_limit=_limit(most_voltage),
        current_time=lag,
        current_rate_limit=_limit(most_rate),
        thermal_resistance=insulation,
        heat_capacity=capacity,
        temperature_coefficient=coefficient,
        ambient=ambient - reference,
        cogging=values["biasprm"][:3],
        bristle_stiffness=bristles[0],
        bristle_damping=bristles[1],
        stribeck=values["biasprm"][3:6],
    )
    if resistance <= 0 or (constant <= 0 and motor.inputs):
        raise plain.error("a DC motor needs a positive resistance and motorconst, or its nominal")
    if (insulation > 0) != (capacity > 0):
        raise plain.error("thermal needs two of its resistance, capacitance and time constant")
    if (kp or kd or motor.states["setpoint"]) and not set(motor.inputs) - {"voltage"}:
        raise plain.error("a controller needs one of the inputs pos, vel and ff")
    if ki and "pos" not in motor.inputs:
        raise plain.error("a controller's ki needs the input pos")
    whole = replace(plain, device=motor, bias=(0.0, -kp, -kd), acts_early=False)
    return _with_inputs(replace(whole, activation_range=UNLIMITED), motor.inputs[1:])


def as_orientation(plain: ActuatorSpec, values: Values) -> list[ActuatorSpec]:
    chart, (low, high) = (values["input"] or "expmap").strip(), plain.force_range
    if values["gaintype"] != values["biastype"] or plain.gain[0] != -plain.bias[1]:
        raise plain.error("so3 must be both the gaintype and the biastype, with the same kp")
    if (chart, plain.dynamics) not in (
        ("expmap", "none"),
        ("expmap", "integrator"),
        ("quat", "none"),
    ):
        raise plain.error("an orientation's input is quat or expmap, which alone has an integrator")
    if plain.transmission != "joint" and not plain.reference_site:
        raise plain.error("an orientation needs a ball joint, or a site and a refsite")
    if low not in (0, -math.inf):
        raise plain.error("an orientation's forcerange bounds the torque's size, so starts at 0")
    is_quat, skipped = chart == "quat", 3 * (plain.transmission == "site")
    rows = _with_inputs(plain, tuple("xyz" if is_quat else "yz"))
    for axis in range(3):
        rows[axis] = replace(
            plain,
            name=rows[axis].name,
            gear=tuple(float(k == skipped + axis) for k in range(6)),
            force_range=(-high, high),
            device=OrientationSpec(axis=axis, takes_quaternion=is_quat),
        )
    return rows


def _inputs(actuator: ActuatorSpec, given: str, known: str) -> tuple[str, ...]:
    inputs = tuple(name for name in known.split() if name in given.split())
    if not inputs or inputs != tuple(given.split()):
        raise actuator.error(f'input="{given}": give some of "{known}", in this order')
    return inputs


def _with_inputs(first: ActuatorSpec, further: tuple[str, ...]) -> list[ActuatorSpec]:
    """Each further input is an actuator that only holds a control."""
    holder = ActuatorSpec(
        source=first.source,
        transmission="none",
        target="",
        gain=ORIGIN,
        ctrl_range=first.ctrl_range,
        delay=first.delay,
        samples=first.samples,
        interpolation=first.interpolation,
    )
    return [first, *(replace(holder, name=first.name and f"{first.name}:{n}") for n in further)]


def _limit(given: float) -> float:
    return given if given > 0 else math.inf
