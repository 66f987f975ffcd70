"""The elements of <actuator>."""

import math
from collections.abc import Mapping
from typing import Literal

from lavender_taichi.loaders.mjcf.attributes import Values, refuse_unsupported
from lavender_taichi.loaders.mjcf.expansion import Occurrence
from lavender_taichi.loaders.mjcf.options import Options
from lavender_taichi.loaders.mjcf.shortcuts import GENERAL, as_general
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import ORIGIN, UNLIMITED, ActuatorSpec, Vector

Transmission = Literal["joint", "jointinparent", "tendon", "site"]
_TRANSMISSIONS: tuple[Transmission, ...] = ("joint", "jointinparent", "tendon", "site")


def read_actuator(
    found: Occurrence, options: Options, written_ranges: Mapping[str, Mapping[str, Vector]]
) -> ActuatorSpec:
    """`written_ranges` has the ranges of joints and of tendons, for `inheritrange`."""
    element, settings = found.element, found.document.settings
    values = as_general(element, found.document.defaults.of(element).actuator)
    refuse_unsupported(element, GENERAL, values)
    targets = [kind for kind in _TRANSMISSIONS if values[kind] is not None]
    if len(targets) != 1:
        raise element.error("give exactly one of joint, jointinparent, tendon and site")
    (transmission,) = targets
    if values["refsite"] and transmission != "site":
        raise element.error("refsite needs a site")
    target, dynamics = values[transmission], values["dyntype"]
    gain, bias, damping_ratio = values["gainprm"][:3], values["biasprm"][:3], 0.0
    if values["gaintype"] == "fixed":
        gain = (gain[0], 0.0, 0.0)
    if values["biastype"] == "none":
        bias = ORIGIN
    elif gain[0] == -bias[1]:
        if bias[2] > 0:
            bias, damping_ratio = (*bias[:2], 0.0), bias[2]
        if values["inheritrange"] > 0 and values["gaintype"] == "fixed":
            ranges = written_ranges.get(transmission.removesuffix("inparent"), {target: (0.0, 0.0)})
            if target in ranges:  # an unknown target is left for the compiler to report
                bounds = "actrange" if dynamics == "integrator" else "ctrlrange"
                values[bounds] = _inherited_range(element, values, ranges[target])
    ctrl_range = settings.limits(element, values, "ctrl")
    return ActuatorSpec(
        name=values["name"],
        source=element.source,
        transmission=transmission,
        target=target,
        reference_site=values["refsite"] or None,
        gear=values["gear"],
        gain=gain,
        bias=bias,
        damping_ratio=damping_ratio,
        ctrl_range=ctrl_range if options.enabled("clampctrl") else UNLIMITED,
        force_range=settings.limits(element, values, "force"),
        dynamics=dynamics,
        time_constant=values["dynprm"][0],
        activation_range=UNLIMITED
        if dynamics == "none"
        else settings.limits(element, values, "act"),
        acts_early=values["actearly"],
        armature=values["armature"],
        damping=values["damping"][0] * options.enabled("damper"),
        higher_damping=tuple(k * options.enabled("damper") for k in values["damping"][1:]),
        enabled=options.actuates(values["group"]),
    )


def _inherited_range(element: Element, values: Values, target_range: Vector) -> Vector:
    low, high = target_range
    if not -math.inf < low < high < math.inf:
        raise element.error(
            "inheritrange needs a joint or tendon that has a range, with two finite ends"
        )
    middle, reach = (low + high) / 2, (high - low) / 2 * values["inheritrange"]
    return (middle - reach, middle + reach)
