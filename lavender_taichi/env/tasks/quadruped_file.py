"""Makes a user's MJCF or URDF file into the robot of the quadruped tasks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.env.tasks.quadruped_body import QuadrupedBody
from lavender_taichi.env.tasks.quadruped_legs import Leg, crouched, find_legs
from lavender_taichi.env.tasks.quadruped_options import QuadrupedOptions
from lavender_taichi.env.tasks.quadruped_servos import Sizing, motorised, with_servos
from lavender_taichi.env.tasks.robot_file import (
    add_robot_file,
    collides,
    colliding,
    model_on_floor,
    robot_alone,
    standing,
)
from lavender_taichi.scene import Scene
from lavender_taichi.spec.parts import (
    IDENTITY,
    EntitySpec,
    vector,
)

_HEIGHTS = 0.03, 3.0  # metres, of the robots for which the tasks are scaled


def add_quadruped_file(scene: Scene, file: Path, options: QuadrupedOptions) -> QuadrupedBody:
    return add_robot_file(scene, file, lambda whole: _prepare(whole, options))


def _prepare(whole: EntitySpec, options: QuadrupedOptions) -> tuple[EntitySpec, QuadrupedBody]:
    entity, keyframes = robot_alone(whole, options.base)
    model, tree = model_on_floor(entity), Tree([entity])
    legs = find_legs(model, tree, options.feet)
    qpos = standing(model, keyframes, options.pose, lambda: crouched(model, tree, legs))
    posture = Posture(tree, qpos.tolist())
    tips = np.array([leg.tip(posture) for leg in legs])
    radius = float(np.mean([leg.radius for leg in legs]))
    qpos[:7] = 0, 0, radius - tips[:, 2].min(), *IDENTITY
    if not (_HEIGHTS[0] <= qpos[2] <= _HEIGHTS[1] and np.ptp(tips[:, 2]) < 0.2 * qpos[2]):
        raise ModelError(
            f"it cannot stand in this pose: its feet are {np.round(-tips[:, 2], 3).tolist()} m "
            f"down the base's z axis, and must be level and {_HEIGHTS[0]} to {_HEIGHTS[1]} m down; "
            "give pose= or feet="
        )
    able, in_legs = motorised(model), {dof for leg in legs for dof in leg.dofs}
    joints = options.joints or tuple(name for name, dof in able.items() if dof in in_legs)
    entity = with_servos(entity, model, qpos, joints, options, Sizing())
    reach = np.abs(posture.pos[:, 0]).max()
    return _on_balls(entity, legs), QuadrupedBody(
        base=model.body.name[1],
        joints=joints,
        qpos=qpos,
        feet=tuple(model.body.name[leg.foot] for leg in legs),
        knees=tuple(model.body.name[model.dof.body[leg.dofs[-1]]] for leg in legs),
        soles=np.array([leg.sole for leg in legs]),
        sole_radius=radius,
        nose=float(max(reach, tips[:, 0].max() + 0.45 * qpos[2])),
    )


def _on_balls(entity: EntitySpec, legs: list[Leg]) -> EntitySpec:
    """Only a ball at each leg's tip collides. It has the surface of the shape that is there."""
    bodies = list(colliding(entity, collides_with=()).bodies)
    for leg in legs:
        foot = bodies[leg.foot]
        ball = replace(
            list(filter(collides, foot.geoms))[leg.shape],
            name="",
            shape=GeomType.SPHERE,
            mesh=None,
            size=(leg.radius, 0.0, 0.0),
            pos=vector(leg.sole),
            mass=0.0,
            contype=1,
            condim=3,
            collides_with=("ground",),
        )
        bodies[leg.foot] = replace(foot, geoms=(*foot.geoms, ball))
    return replace(entity, bodies=tuple(bodies))
