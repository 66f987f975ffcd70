"""Gives an imported robot the servos that its task drives, in place of its own actuators."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.validation import suggest
from lavender_taichi.env.tasks.quadruped_body import ACTION_SCALE
from lavender_taichi.env.tasks.quadruped_options import QuadrupedOptions
from lavender_taichi.model.tables import Model
from lavender_taichi.spec.parts import ActuatorSpec, EntitySpec, JointSpec


class Sizing(NamedTuple):
    """Of servos, where a file does not say. The defaults are those of the bundled quadruped."""

    action_scale: float = ACTION_SCALE
    stiffness: float = 1.3  # kp over weight times height
    torque: float = 0.7  # the most, likewise
    lag: float = 0.024  # kd over kp


def motorised(model: Model) -> dict[str, int]:
    """The dof of each hinge that the file drives; without actuators, of each that mimics none."""
    actuator, terms = model.actuator, model.term.dof
    runs = zip(actuator.term_start, actuator.term_count, strict=True)
    driven = {dof for start, count in runs for dof in terms[start : start + count]}
    driven = driven or set(np.flatnonzero(model.dof.kp))
    return {name: dof for name, dof in _hinges(model).items() if dof in driven}


def with_servos(
    entity: EntitySpec,
    model: Model,
    qpos: Floats,
    joints: tuple[str, ...],
    given: QuadrupedOptions,
    sizing: Sizing,
) -> EntitySpec:
    """A control of 0 holds the pose `qpos`. Springs hold it for the other motorised joints."""
    hinges = _hinges(model)
    for name in (name for name in joints if name not in hinges):
        raise ModelError(f"joints: there is no hinge {name!r}; {suggest(name, hinges)}")
    if not joints or len(set(joints)) < len(joints):
        raise ModelError(f"joints must name the hinges to drive, each once, got {list(joints)}")
    load = float(model.body.mass.sum() * -model.physics.gravity[2] * qpos[2])
    has_servo = {each.target for each in entity.actuators if each.bias[1] < 0}
    held = motorised(model).keys() - set(joints)

    def gains(name: str) -> tuple[float, float, float]:
        dof, is_stated = hinges[name], name in has_servo
        kp = given.kp or float(model.dof.kp[dof] if is_stated else sizing.stiffness * load)
        lacking = max(sizing.lag * kp - model.dof.damping[dof], 0)
        kd = float(model.dof.kv[dof] if is_stated else lacking)
        angle = float(qpos[model.joint.qpos_start[model.dof.joint[dof]]])
        return kp, kd if given.kd is None else given.kd, angle

    def servo(name: str) -> ActuatorSpec:
        (kp, kd, angle), stated = (
            gains(name),
            float(np.abs(model.dof.force_range[hinges[name]]).min()),
        )
        # A limit far beyond any motor's is a placeholder, as is common in URDF.
        most = given.max_torque or (stated if stated < 10 * load else sizing.torque * load)
        return ActuatorSpec(
            name=name,
            transmission="joint",
            target=name,
            gain=(kp * sizing.action_scale, 0.0, 0.0),
            bias=(kp * angle, -kp, -kd),
            force_range=(-most, most),
        )

    def sprung(joint: JointSpec) -> JointSpec:
        if joint.name not in held:
            return joint
        kp, kd, angle = gains(joint.name)
        return replace(joint, stiffness=kp, spring_reference=angle, damping=joint.damping + kd)

    bodies = tuple(replace(body, joints=tuple(map(sprung, body.joints))) for body in entity.bodies)
    return replace(entity, bodies=bodies, actuators=tuple(map(servo, joints)))


def _hinges(model: Model) -> dict[str, int]:
    joint = model.joint
    rows = np.flatnonzero(joint.type == JointType.HINGE)
    return {joint.name[row]: int(joint.dof_start[row]) for row in rows}
