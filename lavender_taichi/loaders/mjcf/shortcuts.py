"""<motor>, <position> and the other shortcuts, as the <general> actuators that they stand for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values, overlay
from lavender_taichi.loaders.mjcf.motor_shortcut import dc_motor
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.devices import MuscleCurve
from lavender_taichi.spec.parts import Vector

GENERAL = schema.ACTUATORS["general"]
_PLAIN = {name: attribute.default for name, attribute in GENERAL.items()}
_FORCE_LAW = ("gaintype", "biastype", "dyntype", "gainprm", "biasprm", "dynprm", "input", "actdim")
_GAIN_TYPES = {"muscle": "muscle", "pid": "pid", "dcmotor": "dcmotor", "orientation": "so3"}


@dataclass
class ActuatorDefault:
    """A class has one actuator default, whichever element wrote it."""

    written_as: str = "general"
    values: Values = field(default_factory=_PLAIN.copy)
    parent: "ActuatorDefault | None" = field(default=None, repr=False)

    def force_law_for(self, shortcut: str) -> Values:
        """Gains are inherited only from the same shortcut or a <general> with its type of gain.

        A damper's gain is not fixed, so it inherits only from a damper.
        """
        default: ActuatorDefault | None = self
        gain_type = _GAIN_TYPES.get(shortcut, "fixed")
        while default:
            is_general = default.written_as == "general" and default.values["gaintype"] == gain_type
            if (is_general and shortcut != "damper") or default.written_as == shortcut:
                return default.values
            default = default.parent
        return _PLAIN


def as_general(element: Element, default: ActuatorDefault) -> Values:
    given = overlay(element, schema.ACTUATORS[element.tag], default.values)
    if element.tag == "general":
        is_changed = given["gaintype"] != default.values["gaintype"]
        return given | {"input": element.attributes.get("input", "")} if is_changed else given
    for name in ("kv", "dampratio", "timeconst", "tausmooth", "slewmax", "imax"):
        if isinstance(x := given.get(name), float) and x < 0 and element.tag != "velocity":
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
        return law | {bounds: (0.0, 0.0)}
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


def _adhesion(element: Element, given: Values, inherited: Values) -> Values:
    gain = _or(given["gain"], inherited["gainprm"][0])
    if min(gain, *given["ctrlrange"]) < 0:
        raise element.error("an adhesion's gain and ctrlrange cannot be negative")
    return {"gainprm": _padded(gain), "ctrllimited": "true"}


def _cylinder(_: Element, given: Values, inherited: Values) -> Values:
    area = _or(given["area"], inherited["gainprm"][0])
    if given["diameter"] is not None:
        area = math.pi / 4 * given["diameter"] ** 2
    return _affine(area, *given["bias"] or inherited["biasprm"][:3]) | {
        "dyntype": "filter",
        "dynprm": _padded(_or(given["timeconst"], inherited["dynprm"][0])),
    }


def _muscle(_: Element, given: Values, inherited: Values) -> Values:
    """A negative number is as if left out. So is an inherited one that is a plain <general>'s."""

    def filled(name: str, own: Sequence[float | None], usual: Vector) -> Vector:
        each = zip(own, usual, inherited[name], _PLAIN[name], strict=False)
        return _padded(
            *(
                x if x is not None and x >= 0 else default if passed == plain else passed
                for x, default, passed, plain in each
            )
        )

    lengths, times = (given[name] or (None, None) for name in ("range", "timeconst"))
    curve = filled("gainprm", (*lengths, *map(given.get, schema.MUSCLE_CURVE)), MuscleCurve())
    return dict.fromkeys(("gaintype", "biastype", "dyntype"), "muscle") | {
        "gainprm": curve,
        "biasprm": curve,
        "dynprm": filled("dynprm", (*times, given["tausmooth"]), (0.01, 0.04, 0.0)),
    }


def _pid(element: Element, given: Values, inherited: Values) -> Values:
    states = inherited["gainprm"][:1] + inherited["dynprm"][:2]
    ki, limit, slew_rate = map(
        _or,
        (given["ki"], given["imax"], given["slewmax"]),
        states if inherited["dyntype"] == "pid" else (0.0, 0.0, 0.0),
    )
    kp = -inherited["biasprm"][1] if inherited["gaintype"] == "pid" else 1.0
    bounds, law = "ctrlrange", {"input": element.attributes.get("input", inherited["input"])}
    if given["posrange"]:
        bounds, law["ctrlrange"] = "posrange", given["posrange"]
    law |= _servo(element, given, inherited | {"gainprm": (kp,)}, bounds)
    return law | {
        "gaintype": "pid",
        "gainprm": _padded(ki),
        "dyntype": "pid" if ki or slew_rate else "none",
        "dynprm": _padded(limit, slew_rate),
    }


def _orientation(element: Element, given: Values, inherited: Values) -> Values:
    chart = element.attributes.get("input", inherited["input"])
    law = _servo(element, given, inherited, "ctrlrange")
    return law | {"gaintype": "so3", "biastype": "so3", "input": chart}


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
    "muscle": _muscle,
    "adhesion": _adhesion,
    "pid": _pid,
    "orientation": _orientation,
    "dcmotor": dc_motor,
}
