"""Numbers the bodies, joints, coordinates and dofs of all entities, in one kinematic tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lavender_taichi.enums import JointType
from lavender_taichi.model import Floats
from lavender_taichi.scene_spec import (
    IDENTITY,
    ORIGIN,
    BodySpec,
    EntitySpec,
    JointSpec,
    Part,
    suggestion,
)
from lavender_taichi.transforms import compose, normalized

_DOF_COUNTS = {JointType.FREE: 6, JointType.BALL: 3, JointType.SLIDE: 1, JointType.HINGE: 1}


@dataclass(frozen=True, eq=False)
class Body:
    spec: BodySpec
    parent: int
    pos: Floats  # in the parent's frame, with the entity's pose applied
    quat: Floats
    joints: range
    last_dof: int
    root: int  # its ancestor among the world's children
    weld: int  # the nearest of itself and its ancestors that has a joint, or the world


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


@dataclass(frozen=True, eq=False)
class Entity:
    spec: EntitySpec
    bodies: range
    joints: range
    coordinates: range
    dofs: range
    actuators: range
    joint_rows: dict[str, int]


class Tree:
    def __init__(self, entities: Sequence[EntitySpec]) -> None:
        world = BodySpec(name="world")
        self.bodies = [Body(world, 0, np.array(ORIGIN), np.array(IDENTITY), range(0), -1, 0, 0)]
        self.joints: list[Joint] = []
        self.entities: list[Entity] = []
        self.dof_parent: list[int] = []
        self.qpos0: list[float] = []
        self.qpos_spring: list[float] = []
        self.actuator_count = 0
        for entity in entities:
            self._add_entity(entity)

    def scalar_joint(self, entity: Entity, user: Part, name: str) -> int:
        """The row of the hinge or slide joint that `user` names."""
        row = find(user, "joint", name, entity.joint_rows)
        if not self.joints[row].is_scalar:
            raise user.error(f"the joint {name!r} must be a hinge or a slide")
        return row

    def _counts(self) -> tuple[int, ...]:
        dof_count = len(self.dof_parent)
        return len(self.bodies), len(self.joints), len(self.qpos0), dof_count, self.actuator_count

    def _add_entity(self, spec: EntitySpec) -> None:
        before = self._counts()
        for body in spec.bodies[1:]:
            if body.parent == 0:
                self._add_body(body, 0, *compose(spec.pos, spec.quat, body.pos, body.quat))
            else:
                parent = before[0] + body.parent - 1
                self._add_body(body, parent, np.array(body.pos), normalized(body.quat))
        self.actuator_count += len(spec.actuators)
        bodies, joints, coordinates, dofs, actuators = map(range, before, self._counts())
        names = {self.joints[row].spec.name: row for row in joints if self.joints[row].spec.name}
        self.entities.append(Entity(spec, bodies, joints, coordinates, dofs, actuators, names))

    def _add_body(self, spec: BodySpec, parent: int, pos: Floats, quat: Floats) -> None:
        row, first_joint, above = len(self.bodies), len(self.joints), self.bodies[parent]
        last_dof = above.last_dof
        for joint in spec.joints:
            dofs = range(len(self.dof_parent), len(self.dof_parent) + _DOF_COUNTS[joint.type])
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
        root, weld = above.root or row, row if joints else above.weld
        self.bodies.append(Body(spec, parent, pos, quat, joints, last_dof, root, weld))


def find(user: Part, kind: str, name: str, rows: Mapping[str, int]) -> int:
    if name not in rows:
        raise user.error(f"unknown {kind} {name!r}; {suggestion(name, rows)}")
    return rows[name]


def rows_by_name(parts: Sequence[Part]) -> dict[str, int]:
    return {part.name: row for row, part in enumerate(parts) if part.name}
