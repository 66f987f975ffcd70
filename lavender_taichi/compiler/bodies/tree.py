"""Numbers the bodies, joints, coordinates, dofs and sites of all entities, in one tree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.transforms import compose, normalized
from lavender_taichi.core.validation import suggest
from lavender_taichi.spec.mounts import body_rows, rows_by_entity
from lavender_taichi.spec.parts import (
    DOF_COUNTS,
    IDENTITY,
    ORIGIN,
    BodySpec,
    EntitySpec,
    JointSpec,
    Part,
    SiteSpec,
)


@dataclass(frozen=True, eq=False)
class Body:
    spec: BodySpec
    parent: int
    pos: Floats  # in the parent's frame, with the entity's pose applied
    quat: Floats
    joints: range
    last_dof: int
    root: int  # its ancestor among the world's children
    weld: int  # the nearest of itself and its ancestors that is jointed or mocap, or the world
    mocap: int = -1


@dataclass(frozen=True, eq=False)
class Joint:
    spec: JointSpec
    body: int
    qpos_start: int
    dofs: range
    pos: Floats
    axis: Floats

    @property
    def is_scalar(self) -> bool:
        return len(self.dofs) == 1

    @property
    def coordinates(self) -> range:
        return range(self.qpos_start, self.qpos_start + len(self.dofs) + (not self.is_scalar))


@dataclass(frozen=True, eq=False)
class Site:
    spec: SiteSpec
    body: int
    pos: Floats
    quat: Floats


@dataclass(frozen=True, eq=False)
class Entity:
    spec: EntitySpec
    mount: int  # the body that is its world
    bodies: list[int]  # these have gaps where it carries another entity
    joints: list[int]
    coordinates: list[int]
    dofs: list[int]
    mocaps: list[int]
    actuators: range
    activations: range
    tendons: range
    rows: dict[str, dict[str, int]] = field(default_factory=dict, init=False)  # by kind and name

    def row(self, user: Part, kind: str, name: str) -> int:
        """Of the body, joint, site, tendon or actuator that `user` names."""
        return find(user, kind, name, self.rows[kind])

    def on_body(self, user: Part, kind: str, name: str) -> tuple[int, Any]:
        """The geom or camera that `user` names, after the row of its body."""
        parts, rows = self._body_parts[kind]
        return parts[find(user, kind, name, rows)]

    @cached_property
    def _body_parts(self) -> dict[str, tuple[list[tuple[int, Any]], dict[str, int]]]:
        found = {}
        for kind in ("geom", "camera"):
            bodies = self.body_specs
            parts = [(row, part) for row, body in bodies for part in getattr(body, f"{kind}s")]
            found[kind] = parts, rows_by_name([part for _, part in parts])
        return found

    @property
    def body_specs(self) -> Iterator[tuple[int, BodySpec]]:
        """Each of its bodies with its row, from the world on."""
        return zip([self.mount, *self.bodies], self.spec.bodies, strict=True)

    def placed(self, body: int, pos: ArrayLike, quat: ArrayLike) -> tuple[Floats, Floats]:
        """A pose in a body's frame. What is on the world follows the entity's own pose."""
        if body == self.mount:
            return compose(self.spec.pos, self.spec.quat, pos, quat)
        return np.array(pos, np.float64), normalized(quat)


class Tree:
    def __init__(self, entities: Sequence[EntitySpec]) -> None:
        world = BodySpec(name="world")
        self.bodies = [Body(world, 0, np.array(ORIGIN), np.array(IDENTITY), range(0), -1, 0, 0)]
        self.joints: list[Joint] = []
        self.entities: list[Entity] = []
        self.dof_parent: list[int] = []
        self.qpos0: list[float] = []
        self.qpos_spring: list[float] = []
        self.mocap_bodies: list[int] = []
        self.resting_ctrl: list[float] = []
        self.activation_count = self._tendon_count = 0
        rows = rows_by_entity(entities)
        for number, index in body_rows(entities):
            entity, body = entities[number], entities[number].bodies[index]
            pose = np.array(body.pos), normalized(body.quat)
            if body.parent == 0:
                pose = compose(entity.pos, entity.quat, body.pos, body.quat)
            self._add_body(body, rows[number][body.parent], *pose)
        for entity, (mount, *bodies) in zip(entities, rows, strict=True):
            self._add_entity(entity, mount, bodies)
        self.actuators = sorted(
            ((entity, each) for entity in self.entities for each in entity.spec.actuators),
            key=lambda found: not found[1].resting_control,
        )
        for row, (owner, actuator) in enumerate(self.actuators):
            owner.rows["actuator"] |= rows_by_name([actuator], row)
        self.sites: list[Site] = []
        self._add_sites()

    def dofs_moving(self, body: int) -> set[int]:
        return self.lineage(self.bodies[body].last_dof)

    def lineage(self, dof: int) -> set[int]:
        """A dof and its ancestors."""
        dofs = set()
        while dof >= 0:
            dofs.add(dof)
            dof = self.dof_parent[dof]
        return dofs

    def scalar_joint(self, entity: Entity, user: Part, name: str) -> int:
        """The row of the hinge or slide joint that `user` names."""
        row = entity.row(user, "joint", name)
        if not self.joints[row].is_scalar:
            raise user.error(f"the joint {name!r} must be a hinge or a slide")
        return row

    def _counts(self) -> tuple[int, int, int]:
        return len(self.resting_ctrl), self.activation_count, self._tendon_count

    def _add_entity(self, spec: EntitySpec, mount: int, bodies: list[int]) -> None:
        before = self._counts()
        self.resting_ctrl += [x for each in spec.actuators for x in each.resting_control]
        self.activation_count += sum(each.activation_count for each in spec.actuators)
        self._tendon_count += len(spec.tendons)
        actuators, activations, tendons = map(range, before, self._counts())
        joints = {row: self.joints[row] for body in bodies for row in self.bodies[body].joints}
        entity = Entity(
            spec,
            mount,
            bodies,
            joints=list(joints),
            coordinates=[row for joint in joints.values() for row in joint.coordinates],
            dofs=[row for joint in joints.values() for row in joint.dofs],
            mocaps=[self.bodies[row].mocap for row in bodies if self.bodies[row].mocap >= 0],
            actuators=actuators,
            activations=activations,
            tendons=tendons,
        )
        named = {body.name: row for row, body in entity.body_specs if body.name}
        entity.rows.update(
            body={spec.bodies[0].name: mount} | named,
            joint={joint.spec.name: row for row, joint in joints.items() if joint.spec.name},
            site={},  # numbered once all bodies are
            tendon=rows_by_name(spec.tendons, entity.tendons.start),
            actuator={},
        )
        self.entities.append(entity)

    def _add_sites(self) -> None:
        found = [
            (row, entity, site)
            for entity in self.entities
            for row, body in entity.body_specs
            for site in body.sites
        ]
        for row, entity, site in sorted(found, key=lambda each: each[0]):
            if site.name:
                entity.rows["site"][site.name] = len(self.sites)
            self.sites.append(Site(site, row, *entity.placed(row, site.pos, site.quat)))

    def _add_body(self, spec: BodySpec, parent: int, pos: Floats, quat: Floats) -> None:
        row, first_joint, above = len(self.bodies), len(self.joints), self.bodies[parent]
        last_dof = above.last_dof
        for joint in spec.joints:
            dofs = range(len(self.dof_parent), len(self.dof_parent) + DOF_COUNTS[joint.type])
            anchor = np.array(ORIGIN if joint.type == JointType.FREE else joint.pos)
            axis = normalized(joint.axis if len(dofs) == 1 else (0, 0, 1))
            self.joints.append(Joint(joint, row, len(self.qpos0), dofs, anchor, axis))
            self.dof_parent += [last_dof, *dofs[:-1]]
            last_dof = dofs[-1]
            if len(dofs) == 1:
                self.qpos0.append(joint.reference)
                self.qpos_spring.append(joint.spring_reference)
            else:
                rest = (*pos, *quat) if joint.type == JointType.FREE else IDENTITY
                self.qpos0 += rest
                self.qpos_spring += rest
        joints = range(first_joint, len(self.joints))
        root, weld = above.root or row, row if joints or spec.mocap else above.weld
        mocap = len(self.mocap_bodies) if spec.mocap else -1
        if spec.mocap:
            self.mocap_bodies.append(row)
        self.bodies.append(Body(spec, parent, pos, quat, joints, last_dof, root, weld, mocap))


def find(user: Part, kind: str, name: str, rows: Mapping[str, int]) -> int:
    if name not in rows:
        raise user.error(f"unknown {kind} {name!r}; {suggest(name, rows)}")
    return rows[name]


def rows_by_name(parts: Sequence[Part], start: int = 0) -> dict[str, int]:
    return {part.name: row for row, part in enumerate(parts, start) if part.name}
