"""The elements of <actuator>."""

import math
from collections.abc import Mapping
from typing import Literal, get_args

from lavender_taichi.loaders.mjcf import devices
from lavender_taichi.loaders.mjcf.attributes import Values, refuse_unsupported
from lavender_taichi.loaders.mjcf.expansion import Occurrence
from lavender_taichi.loaders.mjcf.options import Options
from lavender_taichi.loaders.mjcf.shortcuts import GENERAL, as_general
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.devices import RangeSearch
from lavender_taichi.spec.parts import ORIGIN, UNLIMITED, ActuatorSpec, Vector

Transmission = Literal["joint", "jointinparent", "tendon", "site", "cranksite", "body"]
Ranges = Mapping[str, Mapping[str, Vector]]  # of joints and of tendons, as they were written


def read_actuator(found: Occurrence, options: Options, ranges: Ranges) -> list[ActuatorSpec]:
    """One for each of its controls, and at least one."""
    element = found.element
    values = as_general(element, found.document.defaults.of(element).actuator)
    refuse_unsupported(element, GENERAL, values)
    plain = _plain(found, values, options, ranges)
    types = {values[f"{part}type"] for part in ("gain", "bias", "dyn")}
    if "dcmotor" in types:
        rows = devices.as_motor(plain, values)
    elif "so3" in types:
        rows = devices.as_orientation(plain, values)
    elif values["gaintype"] == "pid":
        rows = devices.as_pid(plain, values, options.enabled("clampctrl"))
    elif "pid" in types:
        raise element.error("the dyntype pid needs the gaintype pid")
    elif "muscle" in types:
        rows = [devices.as_muscle(plain, values, _length_range(found, plain, values, ranges))]
    else:
        rows = [plain]
    if values["actdim"] > max(states := sum(row.activation_count for row in rows), 1):
        raise element.error(f"actdim is {values['actdim']}, but its dynamics have {states} states")
    return rows


def _plain(found: Occurrence, values: Values, options: Options, ranges: Ranges) -> ActuatorSpec:
    """All but its device."""
    element, settings = found.element, found.document.settings
    transmission = _transmission(element, values)
    target, dynamics, gain_type = values[transmission], values["dyntype"], values["gaintype"]
    gain = {"affine": values["gainprm"][:3]}.get(gain_type, ORIGIN)
    if gain_type in ("fixed", "so3"):
        gain = (values["gainprm"][0], 0.0, 0.0)
    bias, damping_ratio = values["biasprm"][:3], 0.0
    if values["biastype"] not in ("affine", "so3"):
        bias = ORIGIN
    elif gain_type == "pid" or values["gainprm"][0] == -bias[1]:
        if bias[2] > 0:
            bias, damping_ratio = (*bias[:2], 0.0), bias[2]
        if values["inheritrange"] > 0 and gain_type in ("fixed", "pid"):
            written = ranges.get(transmission.removesuffix("inparent"), {target: (0.0, 0.0)})
            if target in written:  # an unknown target is left for the compiler to report
                bounds = "actrange" if dynamics == "integrator" else "ctrlrange"
                values[bounds] = _inherited_range(element, values, written[target])
    ctrl_range, delay = settings.limits(element, values, "ctrl"), max(values["delay"], 0.0)
    if delay and values["nsample"] <= 0:
        raise element.error("a delay needs nsample, the number of past controls to keep")
    return ActuatorSpec(
        name=values["name"],
        source=element.source,
        transmission=transmission,
        target=target,
        reference_site=values["refsite"] or values["slidersite"] or None,
        rod_length=values["cranklength"],
        gear=values["gear"],
        gain=gain,
        bias=bias,
        damping_ratio=damping_ratio,
        ctrl_range=ctrl_range if options.enabled("clampctrl") else UNLIMITED,
        force_range=settings.limits(element, values, "force"),
        dynamics="none" if dynamics in ("pid", "dcmotor") else dynamics,
        time_constant=values["dynprm"][0],
        activation_range=UNLIMITED
        if dynamics == "none"
        else settings.limits(element, values, "act"),
        acts_early=values["actearly"],
        armature=values["armature"],
        damping=values["damping"][0] * options.enabled("damper"),
        higher_damping=tuple(k * options.enabled("damper") for k in values["damping"][1:]),
        delay=delay,
        samples=min(values["nsample"], 2**24) if delay else 0,
        interpolation=("zoh", "linear", "cubic").index(values["interp"]),
        enabled=options.actuates(values["group"]),
    )


def _transmission(element: Element, values: Values) -> Transmission:
    kinds: tuple[Transmission, ...] = get_args(Transmission)
    targets = [kind for kind in kinds if values[kind] is not None]
    if len(targets) != 1:
        raise element.error(f"give exactly one of {', '.join(kinds[:-1])} and {kinds[-1]}")
    for attribute, owner in (("refsite", "site"), ("slidersite", "cranksite")):
        if values[attribute] and targets != [owner]:
            raise element.error(f"{attribute} needs a {owner}")
    if targets == ["cranksite"] and not (values["slidersite"] and values["cranklength"] > 0):
        raise element.error("a cranksite needs a slidersite and a positive cranklength")
    return targets[0]


def _length_range(
    found: Occurrence, muscle: ActuatorSpec, values: Values, ranges: Ranges
) -> Vector | RangeSearch:
    rules, (low, high) = found.document.settings.length_range, values["lengthrange"]
    if low < high and (rules["useexisting"] or rules["mode"] == "none"):
        return low, high
    if rules["mode"] == "none" and "muscle" in (values["gaintype"], values["biastype"]):
        raise muscle.error('a muscle needs a lengthrange where the compiler\'s has mode="none"')
    written = ranges.get(muscle.transmission.removesuffix("inparent"), {})
    low, high = written.get(muscle.target, (0.0, 0.0))
    if rules["uselimit"] and low < high:
        return low, high
    return RangeSearch(*(rules[name] for name in RangeSearch._fields))


def _inherited_range(element: Element, values: Values, target_range: Vector) -> Vector:
    low, high = target_range
    if not -math.inf < low < high < math.inf:
        raise element.error(
            "inheritrange needs a joint or tendon that has a range, with two finite ends"
        )
    middle, reach = (low + high) / 2, (high - low) / 2 * values["inheritrange"]
    return (middle - reach, middle + reach)
