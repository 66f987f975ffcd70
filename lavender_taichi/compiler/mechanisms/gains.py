"""The initial gains and force limits of `control_dofs_*`, in joint units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.compiler.bodies.mobility import Mobility
from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import JointType, TransmissionType
from lavender_taichi.model.tables import Activations, Actuators, Physics, Terms

# Frequency times timestep. Explicit integration of a critically damped dof is stable up to 0.83;
# the rest is room for poses in which the dof is lighter than at qpos0.
RADIANS_PER_STEP = 0.25
# The moments of the others change with the pose, so they give no lasting gains.
_STEADY = (TransmissionType.LINEAR, TransmissionType.BALL, TransmissionType.IN_PARENT)


@dataclass(frozen=True, eq=False)
class Gains:
    kp: Floats
    kv: Floats
    force_range: Floats
    driven: NDArray[np.bool_]
    motor_only: NDArray[np.bool_]  # driven, but by nothing that has gains of its own


def control_gains(
    tree: Tree,
    mobility: Mobility,
    actuators: Actuators,
    activations: Activations,
    terms: Terms,
    physics: Physics,
) -> Gains:
    gains = _from_actuators(len(tree.dof_parent), actuators, activations, terms)
    is_free = np.array([j.spec.type == JointType.FREE for j in tree.joints for _ in j.dofs], bool)
    gains.kp[is_free] = gains.kv[is_free] = 0
    for block in mobility.blocks:
        local = np.flatnonzero((gains.kp[block.dofs] == 0) & ~is_free[block.dofs])
        if len(local):
            inverse = block.inverse[np.ix_(local, local)]
            _damp_critically(gains, block.dofs.start + local, inverse, physics.timestep)
    for joint in tree.joints:
        low, high = joint.spec.actuation_range
        gains.force_range[joint.dofs] = gains.force_range[joint.dofs].clip(low, high)
        if joint.spec.pd is not None:
            gains.kp[joint.dofs], gains.kv[joint.dofs] = joint.spec.pd
            gains.force_range[joint.dofs] = low, high
    return gains


def _from_actuators(
    dof_count: int, actuators: Actuators, activations: Activations, terms: Terms
) -> Gains:
    kp, kv, force_range = np.zeros(dof_count), np.zeros(dof_count), np.zeros((dof_count, 2))
    is_driven = np.zeros(dof_count, bool)
    for row, (start, count) in enumerate(
        zip(actuators.term_start, actuators.term_count, strict=True)
    ):
        is_passive = not actuators.gain[row, 0] and not actuators.bias[row].any()
        if is_passive or actuators.transmission[row] not in _STEADY:
            continue
        run = start + np.flatnonzero(terms.coefficient[start : start + count])
        dofs, gear = terms.dof[run], terms.coefficient[run]
        # When all of its dofs move together by 1, the length changes by the sum of the gears.
        share = np.abs(gear) * np.abs(gear).sum()
        kp[dofs] += share * max(-actuators.bias[row, 1], 0)
        kv[dofs] += share * max(-actuators.bias[row, 2], 0)
        force = _reachable_force(actuators, activations, row)
        force_range[dofs] += np.sort(np.outer(gear, force))
        is_driven[dofs] = True
    force_range[~is_driven] = -np.inf, np.inf
    return Gains(kp, kv, force_range, is_driven, motor_only=is_driven & (kp == 0) & (kv == 0))


def _reachable_force(actuators: Actuators, activations: Activations, row: int) -> Floats:
    gain, bias, limits = actuators.gain[row], actuators.bias[row], actuators.force_range[row]
    is_motor = gain[0] and not gain[1:].any() and not bias[1:].any()
    if not is_motor:
        return np.array(limits)
    inputs = actuators.ctrl_range[row]
    if (state := actuators.activation[row]) >= 0:
        is_filter, bounds = activations.decay[state] > 0, activations.range[state]
        inputs = np.clip(inputs, *bounds) if is_filter else bounds
    return np.array(np.clip(gain[0] * inputs + bias[0], limits[0], limits[1]))


def _damp_critically(
    gains: Gains, dofs: NDArray[np.intp], inverse: Floats, timestep: float
) -> None:
    inertia = 1 / np.diag(inverse)
    # Coupled dofs have a common mode that is this many times lighter than any of them alone.
    lightness = np.linalg.eigvalsh(inverse * np.sqrt(np.outer(inertia, inertia)))[-1]
    frequency = RADIANS_PER_STEP / (timestep * lightness)
    # A velocity servo keeps its own kv, with no more stiffness than that can damp.
    kv = np.where(gains.kv[dofs] > 0, gains.kv[dofs], 2 * inertia * frequency)
    gains.kv[dofs] = kv
    gains.kp[dofs] = np.minimum(inertia * frequency**2, kv**2 / (4 * inertia))
