"""The elements and attributes of URDF, and those that other programs have added to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from lavender_taichi.core.validation import nearest, suggest
from lavender_taichi.loaders.urdf.findings import Findings
from lavender_taichi.loaders.xml_tree import Element

XACRO_ADVICE = (
    "this is a xacro template, not URDF: expand it with `xacro FILE -o robot.urdf` "
    "(`pip install xacro`, or `xacrodoc` without ROS), and load robot.urdf"
)
_SUBSTITUTION = re.compile(r"\$\{|\$\((?:arg|env|optenv|eval) ")


@dataclass(frozen=True)
class Rule:
    """What an element may hold. Names are listed with spaces between them, and `@` for attributes.

    `inert` names cannot change the physics. `foreign` names tune another simulator's physics.
    """

    attributes: str = ""
    children: Mapping[str, "Rule"] = field(default_factory=dict)
    inert: str = ""
    foreign: str = ""
    repeats: bool = False


_ORIGIN = Rule("xyz rpy quat_xyzw")
_VALUE = Rule("value")
_ROUND = Rule("radius length")
_GEOMETRY = Rule(
    children={
        "box": Rule("size"),
        "sphere": Rule("radius"),
        "cylinder": _ROUND,
        "capsule": _ROUND,
        "plane": Rule("normal"),
        "mesh": Rule("filename scale"),
        "drake:capsule": _ROUND,
        "drake:ellipsoid": Rule("a b c"),
    },
    inert="@name material",
)
_LINK = Rule(
    "name",
    {
        "inertial": Rule(
            children={"origin": _ORIGIN, "mass": _VALUE, "inertia": Rule("ixx iyy izz ixy ixz iyz")}
        ),
        "collision": Rule(
            children={"origin": _ORIGIN, "geometry": _GEOMETRY},
            inert="@name material verbose",
            foreign="@concave @group @mask contact_coefficients surface contact",
            repeats=True,
        ),
        "contact": Rule(
            children={"lateral_friction": _VALUE},
            foreign="rolling_friction spinning_friction restitution stiffness damping "
            "friction_anchor inertia_scaling contact_cfm contact_erp",
        ),
    },
    inert="@type visual material origin sensor gazebo collision_checking self_collision_checking "
    "self_filter audio_source",
    foreign="@concave gravity kinematic surface contact_coefficients",
    repeats=True,
)
_JOINT = Rule(
    "name type",
    {
        "origin": _ORIGIN,
        "parent": Rule("link"),
        "child": Rule("link"),
        "axis": Rule("xyz", inert="@rpy"),
        "limit": Rule(
            "lower upper effort velocity",
            inert="@acceleration @deceleration @jerk @command_effort @current @gear_velocity",
            foreign="@twist",
        ),
        "dynamics": Rule(
            "damping friction",
            foreign="@D @K @mu_coulomb @mu_viscous @coulomb_window @spring_reference "
            "@spring_stiffness @stiffness @armature",
        ),
        "mimic": Rule("joint multiplier offset"),
    },
    inert="@dont_collapse calibration safety_controller gazebo sensor hardware",
    foreign="joint_properties",
    repeats=True,
)
_MUJOCO = Rule(
    children={
        "compiler": Rule(
            "meshdir assetdir strippath boundmass boundinertia settotalmass inertiafromgeom",
            inert="@balanceinertia @discardvisual @fusestatic @angle @autolimits @texturedir "
            "@usethread @convexhull @saveinertial",
        )
    },
    inert="size visual statistic custom",
)
_ROBOT = Rule(
    "name",
    {"link": _LINK, "joint": _JOINT, "mujoco": _MUJOCO},
    inert="@version @xmlns material gazebo transmission ros2_control sensor webots frame",
    foreign="properties loop_joint drake:joint drake:linear_bushing_rpy drake:ball_constraint "
    "drake:linear_spring_damper drake:tendon_constraint drake:collision_filter_group",
)


def refuse_xacro(root: Element) -> None:
    pending = [root]
    while pending:
        element = pending.pop()
        values = element.attributes.values()
        if element.tag.startswith("xacro:") or any(map(_SUBSTITUTION.search, values)):
            raise element.error(XACRO_ADVICE)
        # A plugin's settings may hold what its own launcher fills in.
        if element.tag not in ("gazebo", "ros2_control"):
            pending += reversed(element.children)


def check_structure(element: Element, findings: Findings, rule: Rule = _ROBOT) -> None:
    attributes = rule.attributes.split()
    for name, value in element.attributes.items():
        if f"@{name}" in rule.foreign.split():
            _note_foreign(element, name, value, findings)
        elif name not in attributes and not _is_inert(f"@{name}", rule):
            advice = suggest(name, attributes + _listed(rule, attributes=True))
            findings.refuse(element.error(f"unknown attribute {name!r}; {advice}"))
    seen: dict[str, Element] = {}
    for child in element.children:
        if child.tag in rule.children:
            first = seen.setdefault(child.tag, child)
            if first is not child and not rule.children[child.tag].repeats:
                findings.warn(child.source, f"only the first <{child.tag}> counts, as in ROS")
            check_structure(child, findings, rule.children[child.tag])
        elif child.tag in rule.foreign.split():
            _note_foreign(child, f"<{child.tag}>", child.attributes.get("value", ""), findings)
        elif _is_inert(child.tag, rule):
            continue
        elif rule in (_MUJOCO, _GEOMETRY) or _may_be_physical(child.tag):
            findings.refuse(child.error(_refusal(child, rule)))
        else:
            findings.warn(child.source, f"<{child.tag}> is not URDF, and is passed over")


def _may_be_physical(tag: str, rule: Rule = _ROBOT) -> bool:
    """Whether it is a soft body, or one of URDF's own elements misplaced or misspelt."""
    if tag.endswith("deformable") or nearest(tag, rule.children, likeness=0.75):
        return True
    return any(_may_be_physical(tag, inner) for inner in rule.children.values())


def _is_inert(name: str, rule: Rule) -> bool:
    return ":" in name or name in rule.inert.split()


def _listed(rule: Rule, *, attributes: bool) -> list[str]:
    names = f"{rule.inert} {rule.foreign}".split()
    return [name.lstrip("@") for name in names if name.startswith("@") == attributes]


def _note_foreign(element: Element, name: str, value: str, findings: Findings) -> None:
    if name == "concave":
        findings.warn(element.source, "a mesh collides as its hull unless decompose=True is given")
    elif not value or value.strip("0. "):
        findings.warn(element.source, f"{name} is for another simulator, and has no effect")


def _refusal(child: Element, rule: Rule) -> str:
    if rule is _MUJOCO:
        return (
            "of <mujoco>, only <compiler> is supported: give options to the Scene, or convert "
            "the robot to MJCF"
        )
    if child.tag.endswith("deformable"):
        return "soft bodies are not supported"
    known = [*rule.children, *_listed(rule, attributes=False)]
    return f"unknown element; {suggest(child.tag, known)}"
