"""<motor>, <position> and the other shortcuts, as the <general> actuators that they stand for."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values, overlay, text
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import Vector

GENERAL = schema.ACTUATORS["general"]
_PLAIN = {name: attribute.default for name, attribute in GENERAL.items()}
_FORCE_LAW = ("gaintype", "biastype", "dyntype", "gainprm", "biasprm", "dynprm")


@dataclass
class ActuatorDefault:
    """A class has one actuator default, whichever element wrote it."""

    written_as: str = "general"
    values: Values = field(default_factory=_PLAIN.copy)
    parent: "ActuatorDefault | None" = field(default=None, repr=False)

    def force_law_for(self, shortcut: str) -> Values:
        """Gains are inherited only from the same shortcut or from a fixed-gain <general>.

        A damper's gain is not fixed, so it inherits only from a damper.
        """
        default: ActuatorDefault | None = self
        while default:
            is_general = default.written_as == "general" and default.values["gaintype"] == "fixed"
            if (is_general and shortcut != "damper") or default.written_as == shortcut:
                return default.values
            default = default.parent
        return _PLAIN


def as_general(element: Element, default: ActuatorDefault) -> Values:
    if element.tag in schema.OTHER_ACTUATORS:
        # In a default class, it does no harm until a <general> takes its force law from there.
        anything = {name: schema.ACTUATOR.get(name, text()) for name in element.attributes}
        given = overlay(element, anything, default.values)
        gain_type = schema.OTHER_ACTUATORS[element.tag]
        return {name: given[name] for name in GENERAL} | {"gaintype": gain_type}
    given = overlay(element, schema.ACTUATORS[element.tag], default.values)
    if element.tag == "general":
        return given
    for name in ("kv", "dampratio", "timeconst"):
        if (given.get(name) or 0) < 0 and element.tag != "velocity":
            raise element.error(f"{name} cannot be negative")
    values = {name: (_PLAIN if name in _FORCE_LAW else given)[name] for name in GENERAL}
    return values | _LAWS[element.tag](element, given, default.force_law_for(element.tag))


def _position(element: Element, given: Values, inherited: Values) -> Values:
    law = _servo(element, given, inherited, "ctrlrange")
    time_constant = given["timeconst"]
    if time_constant is None and inherited["dyntype"] == "filterexact":
        time_constant = inherited["dynprm"][0]
    if time_constant:
        law |= {"dyntype": "filterexact", "dynprm": _padded(time_constant)}
    return law


def _intvelocity(element: Element, given: Values, inherited: Values) -> Values:
    return _servo(element, given, inherited, "actrange") | {"dyntype": "integrator"}


def _servo(element: Element, given: Values, inherited: Values, bounds: str) -> Values:
    """`bounds` names the range of the position that it is set to."""
    kv, ratio = given["kv"], given["dampratio"]
    if kv is not None and ratio is not None:
        raise element.error("give kv or dampratio, not both")
    kp = _or(given["kp"], inherited["gainprm"][0])
    # In a position servo's bias, a positive third number stands for a damping ratio.
    on_velocity = _or(ratio, inherited["biasprm"][2]) if kv is None else -kv
    law = _affine(kp, 0.0, -kp, on_velocity)
    # Either way of giving the range cancels the other's default.
    own = element.attributes
    gives_range = bounds in own and any(given[bounds])
    if "inheritrange" in own and given["inheritrange"] > 0:
        if gives_range:
            raise element.error(f"give {bounds} or inheritrange, not both")
        return law | {bounds: _PLAIN[bounds]}
    is_cancelled = gives_range or "inheritrange" in own
    return law | {"inheritrange": 0.0 if is_cancelled else inherited["inheritrange"]}


def _velocity(_: Element, given: Values, inherited: Values) -> Values:
    kv = _or(given["kv"], inherited["gainprm"][0])
    return _affine(kv, 0.0, 0.0, -kv)


def _damper(element: Element, given: Values, inherited: Values) -> Values:
    if min(given["ctrlrange"]) < 0:
        raise element.error("a damper's ctrlrange cannot be negative")
    kv = _or(given["kv"], -inherited["gainprm"][2])
    return {"gaintype": "affine", "gainprm": _padded(0.0, 0.0, -kv), "ctrllimited": "true"}


def _cylinder(_: Element, given: Values, inherited: Values) -> Values:
    area = _or(given["area"], inherited["gainprm"][0])
    if given["diameter"] is not None:
        area = math.pi / 4 * given["diameter"] ** 2
    return _affine(area, *given["bias"] or inherited["biasprm"][:3]) | {
        "dyntype": "filter",
        "dynprm": _padded(_or(given["timeconst"], inherited["dynprm"][0])),
    }


def _affine(gain: float, *bias: float) -> Values:
    return {"biastype": "affine", "gainprm": _padded(gain), "biasprm": _padded(*bias)}


def _padded(*start: float) -> Vector:
    return start + (0.0,) * (len(_PLAIN["gainprm"]) - len(start))


def _or(given: float | None, inherited: float) -> float:
    return inherited if given is None else given


_LAWS: dict[str, Callable[[Element, Values, Values], Values]] = {
    "motor": lambda *_: {},
    "position": _position,
    "intvelocity": _intvelocity,
    "velocity": _velocity,
    "damper": _damper,
    "cylinder": _cylinder,
}
