"""Every part of a scene, imported or declared, and the names that find it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lavender_taichi.builder.declarations import Kind
from lavender_taichi.spec.parts import DOF_COUNTS, PRIVATE, EntitySpec, JointSpec, Part

KINDS: tuple[Kind, ...] = ("link", "joint", "site", "tendon", "actuator", "sensor", "camera")


@dataclass(frozen=True, eq=False)
class Entry:
    """A part's identity, which lasts while the numbering changes."""

    kind: Kind
    name: str  # may be empty, if it was imported
    key: str  # unique among its kind in its entity
    reference: str  # what declarations call it: unique among its kind in the scene
    entity: int | None = None  # that it was imported with
    is_scalar: bool = True  # of a joint
    is_static: bool = False  # of a link
    is_on_world: bool = False  # of a site
    rigid_group: int = 0  # imported links of one entity that share this have no joint between them

    @property
    def is_visible(self) -> bool:
        return bool(self.name) and not self.name.startswith(PRIVATE)


class Catalog:
    def __init__(self) -> None:
        self._by_reference: dict[tuple[Kind, str], Entry] = {}
        self._by_key: dict[tuple[Kind, int | None, str], Entry] = {}
        self._by_name: dict[tuple[Kind, str], list[Entry]] = defaultdict(list)

    def add(self, entry: Entry) -> None:
        self._by_reference.setdefault((entry.kind, entry.reference), entry)
        self._by_key.setdefault((entry.kind, entry.entity, entry.key), entry)
        if entry.is_visible:
            self._by_name[entry.kind, entry.name].append(entry)

    def hide(self, kind: Kind, entity: int, key: str) -> None:
        """An imported part that is no longer in the scene."""
        entry = self._by_key.pop((kind, entity, key))
        if entry.is_visible:
            self._by_name[kind, entry.name].remove(entry)

    def referred(self, kind: Kind, reference: str) -> Entry | None:
        return self._by_reference.get((kind, reference))

    def keyed(self, kind: Kind, entity: int | None, key: str) -> Entry | None:
        """A part that was imported with this entity, or with None a declared one."""
        return self._by_key.get((kind, entity, key))

    def named(self, kind: Kind, name: str) -> Sequence[Entry]:
        return self._by_name.get((kind, name), ())

    def visible(self, kind: Kind) -> list[Entry]:
        """In the order in which they were added."""
        return [each for each in self._by_key.values() if each.kind == kind and each.is_visible]


def parts_of(entity: EntitySpec, kind: Kind) -> Sequence[Part]:
    """In the order of the model."""
    match kind:
        case "link":
            return entity.bodies[1:]
        case "joint":
            return [joint for body in entity.bodies for joint in body.joints]
        case "site":
            return [site for body in entity.bodies for site in body.sites]
        case "camera":
            return [camera for body in entity.bodies for camera in body.cameras]
        case "sensor":
            return [*entity.sensors, *entity.instruments]
    return (
        entity.tendons if kind == "tendon" else [a for a in entity.actuators if a.resting_control]
    )


def key_of(kind: Kind, index: int, part: Part) -> str:
    return part.name or f"{PRIVATE}{kind}#{index}"


def free_joint_key(body: str) -> str:
    return f"{PRIVATE}free {body}"


def carrier_key(joint: str) -> str:
    return f"{PRIVATE}loop {joint}"


def imported_entries(entity: EntitySpec, number: int) -> Iterator[Entry]:
    """A part is referred to as "entity/name", or where that would not do as "entity/kind#3"."""
    groups = [0]
    for index, body in enumerate(entity.bodies[1:], 1):
        groups.append(index if body.joints else groups[body.parent])
    joint_names = {joint.name for joint in parts_of(entity, "joint")}
    for kind in KINDS:
        for index, part in enumerate(parts_of(entity, kind)):
            # An actuator's target is sought among joints and tendons at once.
            is_clear = part.name and not (kind == "tendon" and part.name in joint_names)
            group = groups[index + 1] if kind == "link" else 0
            yield Entry(
                kind,
                part.name,
                key_of(kind, index, part),
                f"{entity.name}/{part.name if is_clear else f'{kind}#{index}'}",
                number,
                is_scalar=not isinstance(part, JointSpec) or DOF_COUNTS[part.type] == 1,
                is_static=kind == "link" and not group,
                is_on_world=kind == "site" and index < len(entity.bodies[0].sites),
                rigid_group=group,
            )
