"""A scene's imported entities and declarations, each checked against those before it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.builder.bodies import located
from lavender_taichi.builder.body_declarations import Body, Mesh
from lavender_taichi.builder.catalog import Entry, carrier_key, free_joint_key, imported_entries
from lavender_taichi.builder.declarations import Connection, Declaration, Fixed, Joint, Kind, Site
from lavender_taichi.builder.directory import Directory
from lavender_taichi.builder.partition import Partition
from lavender_taichi.builder.sensor_declarations import Mounted, Rangefinder
from lavender_taichi.builder.values import UP_AXES, Up
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import normalized
from lavender_taichi.spec.parts import MAX_BODIES, EntitySpec

# An actuator's target is sought among joints and tendons at once.
_ONE_NAMESPACE: tuple[Kind, ...] = ("joint", "weld", "tendon")


@dataclass(frozen=True)
class Addition:
    """A declaration that has passed its checks, with each part named by its lasting reference."""

    declaration: Declaration
    entries: list[Entry]  # its own, and then the private one that it may come to need
    subjects: list[Entry]  # those that it refers to
    host: int | None
    adopted: list[Entry]  # the declared parts that it brings into the host


class Blueprint(Directory):
    def __init__(self, name: str, up: Up) -> None:
        super().__init__(name)
        self.up = up
        self.declarations: dict[Entry, Declaration] = {}
        self.subjects: dict[Entry, list[Entry]] = {}  # what each of those refers to
        self.mounts: dict[int, Entry] = {}  # the link that each attached entity rides on
        self._clusters = Partition[Entry]()  # of the parts that have no host yet
        self._rigid = Partition[Hashable]()
        self._body_count = 0

    def add_entity(self, entity: EntitySpec) -> None:
        entries = list(imported_entries(entity, len(self.entities)))
        for entry in entries:
            if self.catalog.keyed(entry.kind, None, entry.reference):
                raise ModelError(
                    f"the scene has a {entry.kind} named {entry.reference!r}, as one of this "
                    "entity's would be called; give the entity another name"
                )
        self._numbers[entity.name] = len(self.entities)
        self.entities.append(entity)
        for entry in entries:
            self.catalog.add(entry)

    def check(self, declaration: Declaration) -> Addition:
        """Changes nothing, and raises ModelError for a declaration that does not fit."""
        kind, name = declaration.kind, declaration.name
        for other in _ONE_NAMESPACE if kind in _ONE_NAMESPACE else (kind,):
            if self.catalog.referred(other, name):
                raise declaration.error(f"the scene has a {other} of this name; choose another")
        if isinstance(declaration, Body) and self._body_count >= MAX_BODIES:
            raise declaration.error(f"a scene may have at most {MAX_BODIES:,} bodies")
        if isinstance(declaration, Mesh):
            declaration = located(declaration)
        declaration, subjects = self._resolved(declaration)
        if isinstance(declaration, Connection):
            self._check_connection(declaration, subjects)
        elif isinstance(declaration, Mounted):
            self._check_mount(declaration, subjects[0])
        entries = _entries_of(declaration)
        return Addition(
            declaration, entries, subjects, *self._adoption(declaration, entries, subjects)
        )

    def add(self, addition: Addition) -> Entry:
        declaration, own = addition.declaration, addition.entries[0]
        self.declarations[own], self.subjects[own] = declaration, addition.subjects
        self._body_count += isinstance(declaration, Body)
        for entry in addition.entries:
            self.catalog.add(entry)
        if addition.host is None:
            for entry in addition.entries + addition.subjects:
                self._clusters.join(own, entry)
        else:
            self._hosts |= dict.fromkeys(addition.adopted, addition.host)
        if isinstance(declaration, Fixed):
            self._rigid.join(*_rigid_groups(addition.subjects))
        return own

    def up_of(self, mount: Entry) -> Up:
        """The up axis in the frame of a site or a link. Files and morphs have z for theirs."""
        link = (self.subjects.get(mount) or [mount])[0]
        return self.up if link.entity is None else "z"

    def _resolved(self, declaration: Declaration) -> tuple[Declaration, list[Entry]]:
        subjects: list[Entry] = []

        def lasting(key: str, name: str) -> str:
            try:
                entry = self.resolve(declaration.references[key], name)
            except ModelError as error:
                raise declaration.error(f"{key}: {error}") from None
            if not entry.is_scalar:
                raise declaration.error(f"{name!r} has several dofs; give a hinge or a slide")
            subjects.append(entry)
            return entry.reference

        changes: dict[str, Any] = {}
        for key in declaration.references:
            given = getattr(declaration, key)
            if isinstance(given, str):
                changes[key] = lasting(key, given)
            elif isinstance(given, dict):
                changes[key] = {lasting(key, name): value for name, value in given.items()}
            elif given:
                changes[key] = tuple(lasting(key, name) for name in given)
        if len(set(subjects)) < len(subjects):
            twice = next(each for each in subjects if subjects.count(each) > 1)
            raise declaration.error(
                f"it has {twice.reference!r} twice; give different {twice.kind}s"
            )
        if isinstance(declaration, Mounted) and subjects[0].kind == "link":
            changes = {"site": None, "body": subjects[0].reference}
        return declaration.model_copy(update=changes), subjects

    def _check_connection(self, joint: Connection, ends: Sequence[Entry]) -> None:
        child = ends[-1]
        both = f"{repr(joint.parent) if joint.parent else 'the world'} and {joint.child!r}"
        if any(self.host(end) in self.mounts for end in ends):
            raise joint.error(f"one of {both} is in an attached entity, which takes no more joints")
        if all(end.is_static for end in ends):
            raise joint.error(f"{both} are both static; give one of them a mass")
        if self._rigid.together(*_rigid_groups(ends)):
            raise joint.error(f"{both} are rigidly joined already; remove this joint or the weld")
        # Either would pin the parent in place, where the child was meant to ride on it.
        if child.is_static and child.entity is not None:
            raise joint.error(
                f"{joint.child!r} is fixed in the world, so nothing can carry it; make it the "
                "parent, or import it with a free base"
            )
        if child.is_static and isinstance(joint, Fixed):
            raise joint.error(
                f"{joint.child!r} is static, so nothing can carry it; give it a mass, or make it "
                "the parent"
            )

    def _check_mount(self, sensor: Mounted, mount: Entry) -> None:
        if sensor.needs_body and mount.is_on_world:
            raise sensor.error(f"the site {mount.name!r} is on the world; put it on a body")
        if isinstance(sensor, Rangefinder) and sensor.fan[0] > 1:
            up = self.up_of(mount)
            if np.linalg.norm(np.cross(normalized(sensor.direction), UP_AXES[up])) < 1e-6:
                raise sensor.error(
                    f"a fan turns about its site's {up} axis, so rays along that axis would all "
                    "be the same; turn the site instead"
                )

    def _adoption(
        self, declaration: Declaration, entries: list[Entry], subjects: list[Entry]
    ) -> tuple[int | None, list[Entry]]:
        hosts = sorted({host for each in subjects if (host := self.host(each)) is not None})
        if not hosts:
            return None, []
        entity = self.entities[hosts[0]]
        if len(hosts) > 1:
            raise declaration.error(
                f"it would join the imported entities {entity.name!r} and "
                f"{self.entities[hosts[1]].name!r}; before the build, mount one on the other "
                "with child.attach(parent, link_name), or after it call scene.add_weld"
            )
        clusters = [self._clusters.members(each) for each in subjects if self.host(each) is None]
        adopted = entries + [each for one in {c[0]: c for c in clusters}.values() for each in one]
        taken = set()
        if any(entry.kind == "link" and entry.is_visible for entry in adopted):
            if hosts[0] in self.mounts:
                raise declaration.error(f"{entity.name!r} is attached, and takes no more bodies")
            taken = {entity.bodies[0].name, *(g.name for b in entity.bodies for g in b.geoms)}
        for entry in adopted:
            has_twin = self.catalog.keyed(entry.kind, hosts[0], entry.key)
            if has_twin or (entry.kind == "link" and entry.name in taken):
                raise declaration.error(
                    f"the {entry.kind} {entry.name!r} would become part of {entity.name!r}, "
                    "which uses that name already; choose another"
                )
        return hosts[0], adopted


def _entries_of(declaration: Declaration) -> list[Entry]:
    name = declaration.name
    own = Entry(
        declaration.kind,
        name,
        name,
        name,
        is_static=isinstance(declaration, Body) and declaration.is_static,
        is_on_world=isinstance(declaration, Site) and declaration.body is None,
    )
    if isinstance(declaration, Body):
        key = free_joint_key(name)
        return [own, Entry("joint", key, key, key)]
    if isinstance(declaration, Joint):
        key = carrier_key(name)
        return [own, Entry("link", key, key, key)]
    return [own]


def _rigid_groups(ends: Sequence[Entry]) -> list[Hashable]:
    """Of a joint's parent, which may be missing, and its child. None is that of the world."""
    groups: list[Hashable] = [None]
    for end in ends:
        imported = None if end.is_static else (end.entity, end.rigid_group)
        groups.append(imported if end.is_static or end.entity is not None else end)
    return groups[-2:]
