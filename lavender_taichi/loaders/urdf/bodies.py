"""Links and joints, put together as bodies in depth-first order."""

from collections import defaultdict, deque
from dataclasses import replace

import numpy as np

from lavender_taichi.core.enums import JointType
from lavender_taichi.core.transforms import axis_angle_to_quat, compose
from lavender_taichi.loaders.urdf.joints import floating_on_a_moving_link
from lavender_taichi.loaders.urdf.topology import Mount
from lavender_taichi.spec.parts import BodySpec, JointSpec, vector

ROOT_JOINT = "root_joint"


def arrange(links: dict[str, BodySpec], mounts: dict[str, Mount], fixed: bool) -> list[BodySpec]:
    """`links` have their joints, and their poses in their parents with every joint at 0."""
    children = defaultdict(list)
    for name, mount in mounts.items():
        children[mount.parent].append(links[name])
    (root,) = (link for name, link in links.items() if name not in mounts)
    if not fixed and not _only_stands_for_the_world(root, children[root.name]):
        taken = {joint.name for link in links.values() for joint in link.joints}
        name = ROOT_JOINT
        while name in taken:
            name += "_"
        root = replace(
            root, joints=(JointSpec(name=name, source=root.source, type=JointType.FREE),)
        )
    bodies, moves, trees = [BodySpec()], [False], deque([root])
    while trees:
        pending = [trees.popleft()]
        while pending:
            body = pending.pop()
            if _is_free(body) and moves[body.parent]:
                body = replace(body, joints=floating_on_a_moving_link(body.joints[0]))
            elif _is_free(body) and body.parent:
                trees.append(_on_the_world(body, bodies))
                continue
            pending += [replace(each, parent=len(bodies)) for each in children[body.name][::-1]]
            moves.append(moves[body.parent] or bool(body.joints))
            bodies.append(_at_its_start(body))
    return bodies


def welds_of(bodies: list[BodySpec]) -> list[int]:
    """For each body, the nearest of itself and its ancestors that has a joint, or else 0."""
    welds = [0]
    for row, body in enumerate(bodies[1:], 1):
        welds.append(row if body.joints else welds[body.parent])
    return welds


def _is_free(body: BodySpec) -> bool:
    return any(joint.type == JointType.FREE for joint in body.joints)


def _only_stands_for_the_world(root: BodySpec, children: list[BodySpec]) -> bool:
    is_empty = not root.geoms and not (root.inertial and root.inertial.mass)
    return is_empty and bool(children) and all(map(_is_free, children))


def _on_the_world(body: BodySpec, bodies: list[BodySpec]) -> BodySpec:
    while body.parent:
        parent = bodies[body.parent]
        pos, quat = compose(parent.pos, parent.quat, body.pos, body.quat)
        body = replace(body, parent=parent.parent, pos=vector(pos), quat=vector(quat))
    return body


def _at_its_start(body: BodySpec) -> BodySpec:
    """A body's pose in a spec is the one at which each joint has its `reference`."""
    for joint in body.joints:
        if joint.reference:
            slide = joint.reference if joint.type == JointType.SLIDE else 0.0
            turn = axis_angle_to_quat(joint.axis, joint.reference - slide)
            pos, quat = compose(body.pos, body.quat, np.multiply(joint.axis, slide), turn)
            body = replace(body, pos=vector(pos), quat=vector(quat))
    return body
