"""Takes a legged robot out of a user's MJCF or URDF file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.core.validation import suggest
from lavender_taichi.env.tasks.quadruped_legs import BASE_DOFS
from lavender_taichi.loaders.primitives import morph_spec
from lavender_taichi.loaders.urdf import is_urdf
from lavender_taichi.model.tables import Model
from lavender_taichi.morphs import Plane
from lavender_taichi.scene import Scene
from lavender_taichi.scene.description.sources import WholeFile, load_file
from lavender_taichi.scene.internals import internals
from lavender_taichi.spec.parts import (
    IDENTITY,
    ORIGIN,
    BodySpec,
    EntitySpec,
    GeomSpec,
    SceneSpec,
)

Body = TypeVar("Body")

_STANDING_NAMES = ("home", "stand", "standing")


def add_robot_file(
    scene: Scene, file: Path, prepare: Callable[[EntitySpec], tuple[EntitySpec, Body]]
) -> Body:
    """`prepare` turns all of the file into the robot, and into what a task knows of it."""
    source = WholeFile(file, False if is_urdf(find_model_file(file)) else None)
    whole = load_file(*source).entities[0]
    try:
        entity, body = prepare(whole)
    except ModelError as error:
        raise ModelError(f"{file}: {error}") from None
    internals(scene).description.add_entity(entity, source)
    return body


def model_on_floor(robot: EntitySpec) -> Model:
    """A model lists only those shapes that have something to touch."""
    floor = replace(morph_spec(Plane()).entities[0], name=f"floor under {robot.name}")
    return compile_model(SceneSpec(entities=[colliding(robot, contype=1, conaffinity=1), floor]))


def robot_alone(whole: EntitySpec, base: str | None) -> tuple[EntitySpec, dict[str, Floats]]:
    """Without the file's floor, props and sensors, and with a name for each link and joint.

    Also returns the keyframes, as coordinates of the robot.
    """
    paired = {name for pair in whole.pairs for name in (pair.geom_a, pair.geom_b)}
    bodies = [
        replace(
            body,
            geoms=tuple(replace(g, contype=1) if g.name in paired else g for g in body.geoms),
            name=body.name or f"link {row}",
            joints=tuple(
                replace(joint, name=joint.name or f"joint {row}.{place}")
                for place, joint in enumerate(body.joints)
            ),
        )
        for row, body in enumerate(whole.bodies)
    ]
    free = {b.name: row for row, b in enumerate(bodies) if b.joints[:1] and _is_free(b)}
    if not free:
        raise ModelError("no body is free to move: give the robot's base a <freejoint/>")
    if base is not None and base not in free:
        raise ModelError(f"base: there is no free body {base!r}; {suggest(base, free)}")
    rows = max(
        (_subtree(bodies, row) for name, row in free.items() if base in (None, name)), key=len
    )
    kept = [replace(b, parent=b.parent - rows.start + 1) for b in bodies[rows.start : rows.stop]]
    kept[0] = replace(kept[0], parent=0, pos=ORIGIN, quat=IDENTITY)
    links, joints = {b.name for b in kept}, {j.name for b in kept for j in b.joints}
    others = {j.name for b in bodies for j in b.joints} - joints
    robot = replace(
        whole,
        bodies=(BodySpec(name=whole.bodies[0].name), *kept),
        actuators=tuple(each for each in whole.actuators if each.target not in others),
        excludes=tuple(each for each in whole.excludes if {each.body_a, each.body_b} <= links),
        pairs=(),
        keyframes=(),
        sensors=(),
    )
    start, stop = (_coordinate_count(bodies[:end]) for end in (rows.start, rows.stop))
    frames = [frame for frame in whole.keyframes if len(frame.qpos) >= stop]
    return robot, {frame.name: np.array(frame.qpos[start:stop]) for frame in frames}


def _is_free(body: BodySpec) -> bool:
    return body.joints[0].type == JointType.FREE


def _subtree(bodies: list[BodySpec], root: int) -> range:
    outside = (row for row in range(root + 1, len(bodies)) if bodies[row].parent < root)
    return range(root, next(outside, len(bodies)))


def _coordinate_count(bodies: list[BodySpec]) -> int:
    counts = {JointType.FREE: 7, JointType.BALL: 4}
    return sum(counts.get(joint.type, 1) for body in bodies for joint in body.joints)


def colliding(entity: EntitySpec, **rules: Any) -> EntitySpec:
    """Changes each shape that can collide."""
    bodies = [
        replace(body, geoms=tuple(replace(g, **rules) if collides(g) else g for g in body.geoms))
        for body in entity.bodies
    ]
    return replace(entity, bodies=tuple(bodies))


def collides(geom: GeomSpec) -> bool:
    return bool(geom.contype or geom.conaffinity)


def standing(
    model: Model,
    keyframes: dict[str, Floats],
    pose: str | dict[str, float] | None,
    otherwise: Callable[[], Floats],
) -> Floats:
    """The coordinates of the `pose`. `otherwise` gives them where there is no keyframe."""
    if isinstance(pose, str) and pose not in keyframes:
        advice = suggest(pose, keyframes) if keyframes else "the file has none, so give angles"
        raise ModelError(f"pose: there is no keyframe {pose!r}; {advice}")
    names = [pose] if isinstance(pose, str) else [n for n in _STANDING_NAMES if n in keyframes]
    qpos = keyframes[names[0]] if names else otherwise()
    joint = model.joint
    rows = {joint.name[row]: row for row in model.dof.joint[BASE_DOFS:]}
    for name, angle in pose.items() if isinstance(pose, dict) else ():
        if name not in rows:
            raise ModelError(f"pose: there is no joint {name!r}; {suggest(name, rows)}")
        low, high = joint.range[rows[name]]
        if not low <= angle <= high:
            raise ModelError(f"pose: {name!r} turns from {low:g} to {high:g} rad, got {angle:g}")
        qpos[joint.qpos_start[rows[name]]] = angle
    return qpos
