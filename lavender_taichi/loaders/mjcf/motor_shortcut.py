"""<dcmotor>, whose numbers may come from a datasheet in several ways, as a <general>."""

import math

from lavender_taichi.loaders.mjcf.attributes import Values
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import Vector


def dc_motor(element: Element, given: Values, inherited: Values) -> Values:
    gain, bias, dyn = (
        inherited[name] if inherited["gaintype"] == "dcmotor" else (0.0,) * 10
        for name in ("gainprm", "biasprm", "dynprm")
    )

    def numbers(name: str, *defaults: float) -> Vector:
        own: Vector = given[name] if name in element.attributes else ()
        return own + defaults[len(own) :]

    for name in ("motorconst", "inductance", "saturation"):
        if min(numbers(name, 0.0)) < 0:
            raise element.error(f"{name} cannot be negative")
    resistance, constant = _winding(
        numbers("resistance", gain[0])[0],
        numbers("motorconst", gain[1], 0.0),
        numbers("nominal", 0.0, 0.0, 0.0),
        given["damping"][0],
    )
    inductance, lag = numbers("inductance", 0.0, 0.0) if given["inductance"] else (0.0, dyn[0])
    if inductance > 0 and resistance > 0:
        lag = inductance / resistance
    torque, current, rate = numbers("saturation", 0.0, 0.0, dyn[1])
    *gains, slew_rate, integral, voltage = numbers("controller", *gain[4:7], *dyn[7:9], gain[7])
    insulation, capacity, time, *warming, ambient = numbers(
        "thermal", *dyn[2:4], 0.0, *gain[2:4], dyn[4]
    )
    if time > 0 and insulation > 0:
        capacity = time / insulation
    elif time > 0 and capacity > 0:
        insulation = time / capacity
    lugre = numbers("lugre", *dyn[5:7], *bias[3:6])
    law = dict.fromkeys(("gaintype", "biastype", "dyntype"), "dcmotor") | {
        "gainprm": (resistance, constant, *warming, *gains, voltage, 0.0, 0.0),
        "biasprm": (*numbers("cogging", *bias[:3]), *lugre[2:], 0.0, 0.0, 0.0, 0.0),
        "dynprm": (lag, rate, insulation, capacity, ambient, *lugre[:2], slew_rate, integral, 0.0),
        "input": element.attributes.get("input", inherited["input"]),
    }
    if given["saturation"]:
        most = torque or constant * current
        return law | {"forcerange": (-most, most), "forcelimited": "true" if most else "auto"}
    return law


def _winding(
    resistance: float, constants: Vector, nominal: Vector, damping: float
) -> tuple[float, float]:
    """The resistance and the motor constant. With no load, the torque just meets the damping."""
    (per_current, per_speed), (voltage, stall_torque, top_speed) = constants, nominal
    if voltage > 0 and top_speed > 0 and not per_speed:
        per_speed = ideal = voltage / top_speed
        if resistance > 0 and (square := ideal**2 - 4 * resistance * damping) > 0:
            per_speed = (ideal + math.sqrt(square)) / 2
        elif not resistance and stall_torque > damping * top_speed:
            per_speed = ideal - voltage * damping / stall_torque
    constant = math.sqrt(per_current * per_speed) or per_current or per_speed
    if not resistance and stall_torque > 0:
        resistance = constant * voltage / stall_torque
    return resistance, constant
