"""Gains for joints whose file names a motor's strength but no controller, as a URDF does.

Commands are integrated implicitly, so these need not be soft enough for the timestep.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.core.enums import JointType
from lavender_taichi.geometry.solids import MassProperties
from lavender_taichi.model.tables import Dofs
from lavender_taichi.spec.parts import CouplingSpec

STANDARD_GRAVITY = 9.81
LEAST_WEIGHT = 20.0  # newtons; a lone gripper holds far more than itself
FULL_FORCE_ERROR = 0.01  # radians or metres from the target, at which a servo gives its all
LEAST_LAG = 0.05  # seconds: kv / kp, the time constant with which it nears its target
LONG_MOVE = {JointType.SLIDE: 0.5, JointType.HINGE: 2.0, JointType.BALL: 2.0}


@dataclass
class Load:
    """Bounds on a body and all that it carries, about its origin, in any pose."""

    mass: float
    moment: float  # mass times distance
    inertia: float
    reach: float

    def carry(self, other: "Load", distance: float) -> None:
        self.mass += other.mass
        self.moment += other.moment + other.mass * distance
        self.inertia += other.inertia + (2 * other.moment + other.mass * distance) * distance
        self.reach = max(self.reach, other.reach + distance)


def with_holding_gains(
    dofs: Dofs, tree: Tree, masses: Sequence[MassProperties], motor_only: NDArray[np.bool_]
) -> Dofs:
    """A hinge or slide with only a motor keeps the gains from its inertia if those are stiffer."""
    kp, kv = dofs.kp.copy(), dofs.kv.copy()
    if not motor_only.any() and all(joint.spec.gains == "gentle" for joint in tree.joints):
        return dofs
    levers, inertias = _felt_by_joints(tree, _loads(tree, masses))
    moving = [mass.mass * bool(body.weld) for body, mass in zip(tree.bodies, masses, strict=True)]
    weights = STANDARD_GRAVITY * np.bincount([body.root for body in tree.bodies], moving)
    for joint, lever, inertia in zip(tree.joints, levers, inertias, strict=True):
        spec = joint.spec
        if spec.pd is not None:
            continue
        if spec.gains == "none":
            kp[joint.dofs] = kv[joint.dofs] = 0
        effort, to_beat = spec.actuation_range[1], 0.0
        if spec.gains == "gentle" and len(joint.dofs) == 1 and motor_only[joint.dofs[0]]:
            effort, to_beat = np.abs(dofs.force_range[joint.dofs]).max(), kp[joint.dofs[0]]
        elif spec.gains != "holding":
            continue
        # Many files give a huge effort for none. A leg needs no more than to carry its robot.
        needed = max(weights[tree.bodies[joint.body].root], LEAST_WEIGHT) * lever
        stiffness = min(effort, needed + spec.friction_loss + spec.damping) / FULL_FORCE_ERROR
        if stiffness <= to_beat:
            continue
        critical = 2 * np.sqrt(inertia / stiffness)
        # A weak motor has to start braking early, or it would overshoot.
        travel = min(LONG_MOVE[spec.type], spec.range[1] - spec.range[0])
        braking = np.sqrt(inertia * travel / (2 * effort))
        kp[joint.dofs], kv[joint.dofs] = stiffness, stiffness * max(LEAST_LAG, critical, braking)
    return replace(dofs, kp=kp, kv=kv)


def _felt_by_joints(tree: Tree, loads: list[Load]) -> tuple[list[float], list[float]]:
    """Each joint's longest lever and greatest inertia, counting the joints that follow it."""
    levers, inertias = [], []
    for joint in tree.joints:
        load, slides = loads[joint.body], joint.spec.type == JointType.SLIDE
        levers.append(1.0 if slides else load.reach)
        inertias.append(load.mass if slides else load.inertia)
    for entity in tree.entities:
        for equality in entity.spec.equalities:
            if isinstance(equality, CouplingSpec) and equality.kind == "joint" and equality.second:
                follower = tree.scalar_joint(entity, equality, equality.first)
                leader = tree.scalar_joint(entity, equality, equality.second)
                ratio = abs(equality.polynomial[1])
                levers[leader] = max(levers[leader], ratio * levers[follower])
                inertias[leader] += ratio**2 * inertias[follower]
    return levers, inertias


def _loads(tree: Tree, masses: Sequence[MassProperties]) -> list[Load]:
    loads = []
    for own in masses:
        arm, spin = float(np.linalg.norm(own.com)), float(own.moments.max())
        reach = arm + (np.sqrt(spin / own.mass) if own.mass else 0.0)
        loads.append(Load(own.mass, own.mass * arm, spin + own.mass * arm**2, reach))
    for row in range(len(loads) - 1, 0, -1):
        body = tree.bodies[row]
        loads[body.parent].carry(loads[row], float(np.linalg.norm(body.pos)))
    return loads
