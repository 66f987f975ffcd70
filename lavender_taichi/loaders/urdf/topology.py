"""How joints connect links into one tree."""

from dataclasses import dataclass

from lavender_taichi.core.validation import suggest
from lavender_taichi.loaders.urdf import values
from lavender_taichi.loaders.urdf.findings import Findings
from lavender_taichi.loaders.xml_tree import Element

_MOST_NAMES_LISTED = 5
_MOST_SUGGESTIONS = 20  # each compares a name with every link's


@dataclass(frozen=True)
class Mount:
    """The joint that carries a link."""

    joint: Element
    parent: str


def by_name(root: Element, tag: str, findings: Findings) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in root.find_all(tag):
        with findings.carry_on():
            first = found.setdefault(values.text(element, "name"), element)
            if first is not element:
                raise element.error(f"the {tag} of line {first.line} already has this name")
    return found


def mounts_of(
    robot: Element, links: dict[str, Element], joints: dict[str, Element], findings: Findings
) -> dict[str, Mount] | None:
    """Each link's mount, in the order of the joints; or None if they do not make one tree."""
    mounts: dict[str, Mount] = {}
    for count, joint in enumerate(joints.values()):
        with findings.carry_on():
            advise = count - len(mounts) < _MOST_SUGGESTIONS
            parent, child = (_link_of(joint, end, links, advise) for end in ("parent", "child"))
            if child in mounts:
                raise joint.error(
                    f"the link {child!r} is already the child of the joint on line "
                    f"{mounts[child].joint.line}; URDF cannot close a loop: remove one joint, or "
                    "use MJCF with a <connect> equality"
                )
            mounts[child] = Mount(joint, parent)
    if len(mounts) == len(joints):
        with findings.carry_on():
            _require_one_tree(robot, links, mounts)
            return mounts
    return None


def _link_of(joint: Element, end: str, links: dict[str, Element], advise: bool) -> str:
    element = values.required(joint, end)
    name = values.text(element, "link")
    if name not in links:
        advice = f"; {suggest(name, links)}" if advise else ""
        raise element.error(f"unknown link {name!r}{advice}")
    return name


def _require_one_tree(robot: Element, links: dict[str, Element], mounts: dict[str, Mount]) -> None:
    if not links:
        raise robot.error("a robot needs at least one <link>")
    roots = [name for name in links if name not in mounts]
    rooted = set(roots)
    for name in links:
        path: dict[str, None] = {}
        link = name
        while link not in rooted:
            if link in path:
                loop = list(path)[list(path).index(link) :]
                raise mounts[link].joint.error(
                    f"the links {_listing(loop)} are their own ancestors: remove one of the joints "
                    "between them"
                )
            path[link] = None
            link = mounts[link].parent
        rooted.update(path)
    if len(roots) > 1:
        raise links[roots[1]].error(
            f"a robot has one root, but no joint has {_listing(roots)} as its child: join them, "
            "or put each in a file of its own"
        )


def _listing(names: list[str]) -> str:
    more = ", ..." if len(names) > _MOST_NAMES_LISTED else ""
    return ", ".join(map(repr, names[:_MOST_NAMES_LISTED])) + more
