"""Joints that follow others, and a starting pose that obeys both them and the limits."""

from dataclasses import dataclass, replace

from lavender_taichi.core.enums import JointType
from lavender_taichi.core.validation import suggest
from lavender_taichi.loaders.mjcf.attributes import MAX_MAGNITUDE
from lavender_taichi.loaders.urdf import values
from lavender_taichi.loaders.urdf.findings import Findings
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import FIRM_SOLREF, SOLIMP, CouplingSpec, JointSpec

# A mimic stands for gears or a linkage. Softness grows as links get lighter, so at the default a
# gripper's fingers would fold under its own motor.
RIGID_SOLIMP = (0.9999, 0.9999, *SOLIMP[2:])

Joints = dict[str, tuple[JointSpec, ...]]  # by the name of the <joint>


@dataclass(frozen=True)
class Mimic:
    element: Element
    leader: str
    multiplier: float
    offset: float


def read_mimics(
    elements: dict[str, Element], joints: Joints, findings: Findings
) -> dict[str, Mimic]:
    """By follower, each in terms of the joint at the head of its chain."""
    direct = {}
    for name, specs in joints.items():
        # Exporters leave a <mimic> on a joint that they have made fixed.
        if specs and elements[name].find_all("mimic"):
            with findings.carry_on():
                direct[name] = _read(
                    values.optional(elements[name], "mimic"), name, elements, joints
                )
    resolved: dict[str, Mimic] = {}
    with findings.carry_on():
        for name in direct:
            _resolve(name, direct, resolved)
    return {name: resolved[name] for name in direct if name in resolved}


def _read(element: Element, follower: str, elements: dict[str, Element], joints: Joints) -> Mimic:
    leader = values.text(element, "joint")
    if leader not in elements:
        raise element.error(f"unknown joint {leader!r}; {suggest(leader, elements)}")
    for name in (follower, leader):
        types = [joint.type for joint in joints.get(name, ())]
        if types not in ([], [JointType.HINGE], [JointType.SLIDE]):
            raise element.error(f"the joint {name!r} must be revolute, continuous or prismatic")
    multiplier = values.number(element, "multiplier", 1.0)
    return Mimic(element, leader, multiplier, values.number(element, "offset", 0.0))


def _resolve(name: str, direct: dict[str, Mimic], resolved: dict[str, Mimic]) -> None:
    chain: dict[str, Mimic] = {}
    while name in direct and name not in resolved:
        if name in chain:
            raise direct[name].element.error(
                f"the joint {name!r} follows itself in the end: remove one <mimic> of the loop"
            )
        chain[name] = direct[name]
        name = direct[name].leader
    for follower, own in reversed(chain.items()):
        above = resolved.get(own.leader, replace(own, multiplier=1.0, offset=0.0))
        multiplier = own.multiplier * above.multiplier
        offset = own.multiplier * above.offset + own.offset
        if max(abs(multiplier), abs(offset)) > MAX_MAGNITUDE:
            raise own.element.error(f"this chain multiplies to more than {MAX_MAGNITUDE:g}")
        resolved[follower] = Mimic(own.element, above.leader, multiplier, offset)


def with_starts(joints: Joints, mimics: dict[str, Mimic], findings: Findings) -> Joints:
    """Set each `reference` to where the joint starts: 0, unless a limit or a leader forbids it."""
    started = {
        name: tuple(_within_limits(joint, findings) for joint in specs)
        for name, specs in joints.items()
        if name not in mimics
    }
    for name, mimic in mimics.items():
        lead = sum(leader.reference for leader in started.get(mimic.leader, ()))
        (joint,) = joints[name]
        joint = replace(joint, reference=mimic.multiplier * lead + mimic.offset, gains="none")
        started[name] = (joint,)
    return started


def _within_limits(joint: JointSpec, findings: Findings) -> JointSpec:
    start = min(max(0.0, joint.range[0]), joint.range[1])
    if start:
        findings.warn(
            joint.source, "0 is outside the limits, so the joint starts at the nearer one"
        )
    return replace(joint, reference=start)


def equalities(mimics: dict[str, Mimic], joints: Joints) -> tuple[CouplingSpec, ...]:
    """An equality relates motions from the start, which already holds the offset."""
    return tuple(
        CouplingSpec(
            name=follower,
            source=mimic.element.source,
            kind="joint",
            first=follower,
            second=mimic.leader if joints.get(mimic.leader) else None,
            polynomial=(0.0, mimic.multiplier, 0.0, 0.0, 0.0),
            solref=FIRM_SOLREF,
            solimp=RIGID_SOLIMP,
        )
        for follower, mimic in mimics.items()
    )
