"""Which elements of MJCF may stand inside which: read, passed over or refused."""

from collections.abc import Iterator
from typing import NamedTuple

from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.validation import suggest
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import overlay
from lavender_taichi.loaders.xml_tree import Element


class Children(NamedTuple):
    """Each is a list of tags with spaces between them."""

    read: str = ""
    passed_over: str = ""
    refused: str = ""


SECTIONS = "asset worldbody contact tendon equality actuator sensor keyframe extension deformable"

_ACTUATORS = " ".join(schema.ACTUATORS)
_JOINTLESS = Children(
    "body geom site camera light frame replicate attach", refused="composite flexcomp plugin"
)
_JOINTED = _JOINTLESS._replace(read=f"{_JOINTLESS.read} joint freejoint inertial")
_CHILDREN = {
    "mujoco": Children(f"compiler option default {SECTIONS}", "size statistic visual custom"),
    "compiler": Children("lengthrange"),
    "option": Children("flag"),
    "default": Children(
        f"default mesh joint geom site pair equality tendon {_ACTUATORS}",
        "material texture camera light flex",
    ),
    "asset": Children("mesh hfield model", "material texture skin"),
    "mesh": Children(refused="plugin"),
    "worldbody": _JOINTLESS,
    "replicate": _JOINTLESS,
    "body": _JOINTED,
    "frame": _JOINTED,
    "geom": Children(refused="plugin"),
    "contact": Children("pair exclude"),
    "tendon": Children("fixed spatial"),
    "fixed": Children("joint"),
    "spatial": Children("site geom pulley"),
    "equality": Children("connect weld joint tendon", refused="flex flexvert flexstrain"),
    "actuator": Children(_ACTUATORS, refused="plugin"),
    "sensor": Children(" ".join(schema.SENSORS), refused="plugin"),
    "keyframe": Children("key"),
    "extension": Children(refused="plugin"),
    "deformable": Children(passed_over="skin", refused="flex"),
}
_ALTERNATIVES = {
    "composite": "write its bodies out, or make them with <replicate>",
    "plugin": "plugins run only in MuJoCo, so remove it to simulate without it",
}


def walk(root: Element) -> Iterator[tuple[Element, Element, ModelError | None]]:
    """Each element that is read or at fault, after its parent and with its fault, in file order."""
    pending = [(root, child) for child in reversed(root.children)]
    while pending:
        parent, element = pending.pop()
        read, passed, refused = map(str.split, _CHILDREN.get(parent.tag, Children()))
        if element.tag in read:
            yield parent, element, None
            pending.extend((element, child) for child in reversed(element.children))
        elif element.tag in refused:
            fix = _ALTERNATIVES.get(element.tag, "only rigid bodies are simulated")
            problem = f"this element of <{parent.tag}> is not supported yet; {fix}"
            yield parent, element, element.error(problem)
        elif element.tag not in passed and parent.tag != "sensor":
            hint = suggest(element.tag, read + passed + refused)
            yield parent, element, element.error(f"unknown element in <{parent.tag}>; {hint}")


def check_structure(root: Element) -> None:
    """Refuse the first element that is unknown, out of place or unsupported."""
    for section in root.find_all(*SECTIONS.split()):
        overlay(section, {})
    for _, _, problem in walk(root):
        if problem:
            raise problem
