"""The table of actuators, each with its transmission as a run of terms."""

import math

import numpy as np

from lavender_taichi.compiler.couplings import Jacobian, TermList, tendon_jacobian
from lavender_taichi.compiler.mobility import Mobility
from lavender_taichi.compiler.rows import table
from lavender_taichi.compiler.tree import Entity, Tree, find, rows_by_name
from lavender_taichi.enums import JointType
from lavender_taichi.model import Actuators
from lavender_taichi.scene_spec import ActuatorSpec
from lavender_taichi.transforms import quat_to_matrix


def compile_actuators(tree: Tree, mobility: Mobility, terms: TermList) -> Actuators:
    rows = []
    for entity in tree.entities:
        tendon_rows = rows_by_name(entity.spec.tendons)
        for actuator in entity.spec.actuators:
            if actuator.transmission == "tendon":
                tendon = entity.spec.tendons[find(actuator, "tendon", actuator.target, tendon_rows)]
                ungeared = tendon_jacobian(tree, entity, tendon)
                jacobian = {dof: actuator.gear[0] * value for dof, value in ungeared.items()}
            else:
                jacobian = _joint_jacobian(tree, entity, actuator)
            rows.append(
                {
                    "name": actuator.name,
                    **terms.add(jacobian),
                    "transmission": 0,
                    "target": -1,
                    "reference_site": -1,
                    "gear": actuator.gear,
                    "activation": -1,
                    "gain": actuator.gain,
                    "bias": (*actuator.bias[:2], _bias_on_velocity(actuator, jacobian, mobility)),
                    "ctrl_range": actuator.ctrl_range,
                    "force_range": actuator.force_range,
                }
            )
    return table(Actuators, rows)


def _joint_jacobian(tree: Tree, entity: Entity, actuator: ActuatorSpec) -> Jacobian:
    joint = tree.joints[find(actuator, "joint", actuator.target, entity.joint_rows)]
    gear = np.array(actuator.gear[: len(joint.dofs)])
    if joint.spec.type == JointType.BALL and (actuator.gain[1] or actuator.bias[1]):
        raise actuator.error("a force that depends on a ball joint's position is not supported yet")
    if joint.spec.type == JointType.FREE:
        gear[:3] = quat_to_matrix(entity.spec.quat) @ gear[:3]  # this push is in the file's axes
    return dict(zip(joint.dofs, gear.tolist(), strict=True))


def _bias_on_velocity(actuator: ActuatorSpec, jacobian: Jacobian, mobility: Mobility) -> float:
    if not actuator.damping_ratio:
        return actuator.bias[2]
    stiffness, inverse_mass = -actuator.bias[1], mobility.along(jacobian)
    if stiffness < 0 or inverse_mass <= 0:
        raise actuator.error("a damping ratio needs a positive kp and a gear other than 0")
    return -2 * actuator.damping_ratio * math.sqrt(stiffness / inverse_mass)
