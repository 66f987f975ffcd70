"""<motor>, <position> and <velocity> as the <general> actuators that they stand for."""

from dataclasses import dataclass, field

from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values, overlay
from lavender_taichi.loaders.xml_tree import Element

GENERAL = schema.ACTUATORS["general"]
_PLAIN = {name: attribute.default for name, attribute in GENERAL.items()}
_FORCE_LAW = ("gaintype", "biastype", "dyntype", "gainprm", "biasprm")


@dataclass
class ActuatorDefault:
    """A class has one actuator default, whichever element wrote it."""

    written_as: str = "general"
    values: Values = field(default_factory=_PLAIN.copy)
    parent: "ActuatorDefault | None" = field(default=None, repr=False)

    def force_law_for(self, shortcut: str) -> Values:
        """Gains are inherited only from the same shortcut or from a fixed-gain <general>."""
        default: ActuatorDefault | None = self
        while default:
            is_general = default.written_as == "general" and default.values["gaintype"] == "fixed"
            if is_general or default.written_as == shortcut:
                return default.values
            default = default.parent
        return _PLAIN


def as_general(element: Element, default: ActuatorDefault) -> Values:
    given = overlay(element, schema.ACTUATORS[element.tag], default.values)
    if element.tag == "general":
        return given
    values = {name: (_PLAIN if name in _FORCE_LAW else given)[name] for name in GENERAL}
    inherited = default.force_law_for(element.tag)
    if element.tag == "position":
        values |= _position_law(element, given, inherited)
    elif element.tag == "velocity":
        kv = inherited["gainprm"][0] if given["kv"] is None else given["kv"]
        values |= _servo(kv, 0.0, -kv)
    return values


def _position_law(element: Element, given: Values, inherited: Values) -> Values:
    kv, ratio = given["kv"], given["dampratio"]
    if kv is not None and ratio is not None:
        raise element.error("give kv or dampratio, not both")
    if min(kv or 0, ratio or 0, given["timeconst"]) < 0:
        raise element.error("kv, dampratio and timeconst cannot be negative")
    kp = inherited["gainprm"][0] if given["kp"] is None else given["kp"]
    # In a position servo's bias, a positive third number stands for a damping ratio.
    on_velocity = inherited["biasprm"][2] if ratio is None else ratio
    law = _servo(kp, -kp, on_velocity if kv is None else -kv)
    own = element.attributes
    if given["timeconst"] > 0 if "timeconst" in own else inherited["dyntype"] == "filterexact":
        law["dyntype"] = "filterexact"
    # Either way of giving the control range cancels the other's default.
    gives_range = "ctrlrange" in own and any(given["ctrlrange"])
    if "inheritrange" in own and given["inheritrange"] > 0:
        if gives_range:
            raise element.error("give ctrlrange or inheritrange, not both")
        law["ctrlrange"] = _PLAIN["ctrlrange"]
    else:
        law["inheritrange"] = (
            0.0 if gives_range or "inheritrange" in own else inherited["inheritrange"]
        )
    return law


def _servo(gain: float, on_length: float, on_velocity: float) -> Values:
    return {
        "biastype": "affine",
        "gainprm": (gain, *_PLAIN["gainprm"][1:]),
        "biasprm": (0.0, on_length, on_velocity, *_PLAIN["biasprm"][3:]),
    }
