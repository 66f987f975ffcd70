"""A <joint>, as the joints of its child's body."""

import math
from dataclasses import replace

from lavender_taichi.core.enums import JointType
from lavender_taichi.core.transforms import quat_to_matrix, z_axis_to_quat
from lavender_taichi.core.validation import suggest
from lavender_taichi.loaders.mjcf.attributes import parse_bound
from lavender_taichi.loaders.urdf import values
from lavender_taichi.loaders.urdf.findings import Findings
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import (
    FIRM_SOLIMP,
    FIRM_SOLREF,
    UNLIMITED,
    JointSpec,
    Vector,
    vector,
)

_TYPES = {
    "revolute": JointType.HINGE,
    "continuous": JointType.HINGE,
    "prismatic": JointType.SLIDE,
    "planar": JointType.SLIDE,
    "spherical": JointType.BALL,
    "floating": JointType.FREE,
}
_AXES = {"X": (1.0, 0.0, 0.0), "Y": (0.0, 1.0, 0.0), "Z": (0.0, 0.0, 1.0)}


def read_joint(element: Element, findings: Findings) -> tuple[JointSpec, ...]:
    kind = values.text(element, "type").strip()
    if kind == "fixed":
        return ()
    if kind not in _TYPES:
        raise element.error(f"unknown type {kind!r}; {suggest(kind, [*_TYPES, 'fixed'])}")
    dynamics, limit = values.optional(element, "dynamics"), values.optional(element, "limit")
    effort = abs(_bound(limit, "effort"))
    joint = JointSpec(
        name=element.attributes["name"],
        source=element.source,
        type=_TYPES[kind],
        damping=values.amount(dynamics, "damping", 0.0),
        friction_loss=values.amount(dynamics, "friction", 0.0),
        actuation_range=(-effort, effort) if effort else UNLIMITED,
        solref=FIRM_SOLREF,
        solimp=FIRM_SOLIMP,
        gains="holding",
    )
    if kind in ("floating", "spherical"):
        if _bound(limit, "lower") or _bound(limit, "upper"):
            findings.warn(limit.source, f"the limits of a {kind} joint have no effect")
        return (replace(joint, gains="none") if kind == "floating" else joint,)
    axis = values.direction(values.optional(element, "axis"), "xyz", _AXES["X"])
    joint = replace(joint, axis=axis, rated_speed=_rated_speed(limit))
    if kind == "continuous":
        return (joint,)
    joint = replace(joint, range=_range(limit, kind, findings))
    return _planar(joint) if kind == "planar" else (joint,)


def floating_on_a_moving_link(joint: JointSpec) -> tuple[JointSpec, ...]:
    """Only a child of the world can have a free joint; three slides and a ball move alike."""
    slides = (
        replace(joint, name=f"{joint.name}_T{letter}", type=JointType.SLIDE, axis=axis)
        for letter, axis in _AXES.items()
    )
    return (*slides, replace(joint, name=f"{joint.name}_R", type=JointType.BALL))


def _planar(slide: JointSpec) -> tuple[JointSpec, ...]:
    """With MuJoCo's names and axes."""
    x, y, _ = quat_to_matrix(z_axis_to_quat(slide.axis)).T
    return (
        replace(slide, name=f"{slide.name}_TX", axis=vector(x)),
        replace(slide, name=f"{slide.name}_TY", axis=vector(y)),
        replace(slide, name=f"{slide.name}_RZ", type=JointType.HINGE, range=UNLIMITED),
    )


def _bound(limit: Element, name: str) -> float:
    try:
        return parse_bound(limit.attributes.get(name, ""))
    except ValueError:
        return values.number(limit, name, 0.0)


def _rated_speed(limit: Element) -> float:
    """What is no finite number sets no limit."""
    try:
        speed = abs(parse_bound(limit.attributes.get("velocity", "")))
    except ValueError:
        return 0.0
    return speed if speed < math.inf else 0.0


def _range(limit: Element, kind: str, findings: Findings) -> Vector:
    if not limit.attributes.keys() & {"lower", "upper"}:
        if kind != "planar":
            advice = '; give both, or type="continuous"' if kind == "revolute" else ""
            findings.warn(limit.source, f"without lower and upper the joint is unlimited{advice}")
        return UNLIMITED
    lower, upper = _bound(limit, "lower"), _bound(limit, "upper")
    if lower < upper:
        return (lower, upper)
    findings.warn(limit.source, "lower is not below upper, so the joint is unlimited, as in MuJoCo")
    return UNLIMITED
