"""What else must be told when a joint is sent somewhere, so that nothing works against it."""

import numpy as np
from numpy.polynomial import Polynomial

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import EqualityType, JointType
from lavender_taichi.model.tables import Model


def with_mimics(model: Model, goals: dict[int, Floats]) -> dict[int, Floats]:
    """These positions, by dof, and those that joint equalities then ask of other dofs."""
    equality, joint, goals = model.equality, model.joint, dict(goals)
    rows = np.flatnonzero((equality.type == EqualityType.JOINT) & (equality.second >= 0))
    count = 0
    while count != len(goals):
        count = len(goals)
        for row in rows:
            pair = [equality.first[row], equality.second[row]]
            follower, leader = joint.dof_start[pair].tolist()
            follower_zero, leader_zero = model.coordinate.qpos0[joint.qpos_start[pair]]
            law = Polynomial(equality.polynomial[row]).trim() + follower_zero
            if leader in goals and follower not in goals:
                goals[follower] = law(goals[leader] - leader_zero)
            elif follower in goals and leader not in goals and law.degree():
                nearest = [min((law - goal).roots(), key=abs) for goal in goals[follower]]
                goals[leader] = leader_zero + np.real(nearest)
    return goals


def sharing_actuators(model: Model, dofs: Ints) -> Ints:
    """The other hinges and slides that the actuators of these dofs drive, as through a tendon."""
    runs = zip(model.actuator.term_start, model.actuator.term_count, strict=True)
    driven = (set(model.term.dof[start : start + count].tolist()) for start, count in runs)
    shared = {dof for each in driven if not each.isdisjoint(dofs.tolist()) for dof in each}
    others = np.setdiff1d(list(shared), dofs).astype(np.int32)
    return others[model.joint.type[model.dof.joint[others]] >= JointType.SLIDE]
