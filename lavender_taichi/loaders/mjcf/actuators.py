"""The elements of <actuator>."""

from collections.abc import Mapping

from lavender_taichi.loaders.mjcf.attributes import Values, refuse_unsupported
from lavender_taichi.loaders.mjcf.defaults import Defaults
from lavender_taichi.loaders.mjcf.settings import Settings
from lavender_taichi.loaders.mjcf.shortcuts import GENERAL, as_general
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.scene_spec import ORIGIN, UNLIMITED, ActuatorSpec, Vector


def read_actuator(
    element: Element,
    settings: Settings,
    defaults: Defaults,
    written_ranges: Mapping[str, Mapping[str, Vector]],
) -> ActuatorSpec:
    """`written_ranges` has the ranges of joints and of tendons, for `inheritrange`."""
    values = as_general(element, defaults.of(element).actuator)
    if values["dyntype"] == "filterexact" and element.tag == "position":
        raise element.error("timeconst is not supported yet")
    refuse_unsupported(element, GENERAL, values)
    targets = [kind for kind in ("joint", "tendon") if values[kind] is not None]
    if len(targets) != 1:
        raise element.error("give exactly one of joint and tendon")
    (transmission,) = targets
    target = values[transmission]
    gain, bias, damping_ratio = values["gainprm"][:3], values["biasprm"][:3], 0.0
    if values["gaintype"] == "fixed":
        gain = (gain[0], 0.0, 0.0)
    if values["biastype"] == "none":
        bias = ORIGIN
    elif gain[0] == -bias[1]:
        if bias[2] > 0:
            bias, damping_ratio = (*bias[:2], 0.0), bias[2]
        # An unknown target is left for the compiler to report.
        written_range = written_ranges[transmission].get(target)
        if values["inheritrange"] > 0 and values["gaintype"] == "fixed" and written_range:
            values["ctrlrange"] = _inherited_range(element, values, written_range)
    ctrl_range = settings.limits(element, values, "ctrl")
    return ActuatorSpec(
        name=values["name"],
        source=element.source,
        transmission="joint" if transmission == "joint" else "tendon",
        target=target,
        gear=values["gear"],
        gain=gain,
        bias=bias,
        damping_ratio=damping_ratio,
        ctrl_range=ctrl_range if settings.enabled("clampctrl") else UNLIMITED,
        force_range=settings.limits(element, values, "force"),
    )


def _inherited_range(element: Element, values: Values, target_range: Vector) -> Vector:
    low, high = target_range
    if low >= high:
        raise element.error("inheritrange needs a joint or tendon that has a range")
    middle, reach = (low + high) / 2, (high - low) / 2 * values["inheritrange"]
    return (middle - reach, middle + reach)
