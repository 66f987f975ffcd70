"""Grows trees of bodies along declared joints."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.builder.catalog import free_joint_key
from lavender_taichi.builder.declarations import Connection, Joint, Revolute
from lavender_taichi.builder.draft import Draft
from lavender_taichi.builder.partition import Partition
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.transforms import normalized, quat_to_matrix
from lavender_taichi.spec.parts import (
    FIRM_SOLIMP,
    FIRM_SOLREF,
    UNLIMITED,
    BodySpec,
    JointSpec,
    vector,
)


class Edge(NamedTuple):
    """A joint, and the names in their entity of the bodies that it joins."""

    joint: Connection
    parent: str | None
    child: str


def grow(draft: Draft, bodies: Mapping[str, BodySpec], edges: Sequence[Edge]) -> list[Edge]:
    """Add the declared bodies to the draft. Returns the joints that close loops.

    Trees follow each other in the order of their roots. A tree that nothing holds is free, and its
    root is the first body that is no joint's child.
    """
    static = {name for name, body in bodies.items() if not body.geoms[0].mass}
    grounded, trees = [*draft.bodies, *static], Partition[str | None]()
    for name in grounded:
        trees.join(None, name)
    loops, children = [], set()
    edges_at: dict[str | None, list[Edge]] = defaultdict(list)
    for edge in edges:
        if trees.together(edge.parent, edge.child):
            loops.append(edge)
        else:
            trees.join(edge.parent, edge.child)
            edges_at[edge.parent].append(edge)
            edges_at[edge.child].append(edge)
            children.add(edge.child)

    def hang(edge: Edge, above: str | None, below: str) -> None:
        joint, _, child = edge
        origin = bodies[child].pos if child in bodies else draft.poses[child][0]
        draft.add_body(above, jointed(bodies[below], joint, origin, 1 if below == child else -1))

    def spread_from(roots: Sequence[str]) -> None:
        waiting = deque(roots)
        while waiting:
            above = waiting.popleft()
            for edge in edges_at[above]:
                below = edge.child if above == edge.parent else edge.parent
                if below is not None and below not in draft.bodies:
                    hang(edge, above, below)
                    waiting.append(below)

    spread_from([name for name in draft.bodies if name])
    on_world = {edge.child: edge for edge in edges_at[None]}
    for name, body in bodies.items():
        if name in on_world:
            hang(on_world[name], None, name)
        elif name in static:
            draft.add_body(None, body)
        elif name not in children and name not in draft.bodies and not trees.together(None, name):
            free = JointSpec(name=free_joint_key(name), source=body.source, type=JointType.FREE)
            draft.add_body(None, replace(body, joints=(free,)))
        else:
            continue
        spread_from([name])
    return loops


def jointed(body: BodySpec, joint: Connection, origin: ArrayLike, sign: int) -> BodySpec:
    """`body` is posed in the world. With a `sign` of -1 it is the joint's parent."""
    if not isinstance(joint, Joint):
        return body
    axes, pd = quat_to_matrix(body.quat), joint.pd
    spec = JointSpec(
        name=joint.name,
        source=joint.source,
        type=JointType.HINGE if isinstance(joint, Revolute) else JointType.SLIDE,
        pos=vector(np.subtract(joint.anchor or origin, body.pos) @ axes),
        axis=vector(sign * normalized(joint.axis) @ axes),
        range=joint.limits or UNLIMITED,
        damping=joint.damping,
        armature=joint.armature,
        friction_loss=joint.friction_loss,
        gains="none",
        pd=(pd.kp, pd.kd) if pd else None,
        actuation_range=(-pd.max_torque, pd.max_torque) if pd and pd.max_torque else UNLIMITED,
        solref=FIRM_SOLREF,
        solimp=FIRM_SOLIMP,
        friction_solref=FIRM_SOLREF,
        friction_solimp=FIRM_SOLIMP,
    )
    return replace(body, joints=(spec,))
