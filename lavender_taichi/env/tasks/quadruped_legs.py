"""Finds the legs and the feet of a quadruped in its model, and a pose in which it can stand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.core.validation import suggest
from lavender_taichi.model.tables import Model

BASE_DOFS = 6
_CROUCH = 0.72  # the height at which it stands, over that of its straight legs


@dataclass(frozen=True, eq=False)
class Leg:
    dofs: list[int]  # from the base outwards
    foot: int  # a body
    shape: int  # which of the foot's colliding shapes is at its tip
    sole: Floats  # in the foot's frame, the centre of a ball that stands for its tip
    radius: float

    def tip(self, posture: Posture) -> Floats:
        return np.asarray(posture.pos[self.foot] + posture.rotation[self.foot] @ self.sole)


def find_legs(model: Model, tree: Tree, feet: Sequence[str] | None) -> list[Leg]:
    """Front left, front right, rear left and rear right. The base is at the origin, unturned."""
    body, moved_by = model.body, model.body.last_dof[model.geom.body]
    posture = Posture(tree, tree.qpos0)
    if feet is None:
        ends = {int(dof) for dof in moved_by if dof >= BASE_DOFS}
        ends -= {above for dof in ends for above in chain(model, dof)[:-1]}
        legs = [_leg(model, posture, np.flatnonzero(moved_by == dof)) for dof in sorted(ends)]
        if len(legs) < 4:
            raise ModelError(
                f"a quadruped needs four jointed limbs with shapes that collide, and this robot "
                f"has {len(legs)}"
            )
        legs = sorted(legs, key=lambda leg: leg.tip(posture)[2])[:4]  # not a head or an arm
    else:
        able = {body.name[row]: row for row in model.geom.body[moved_by >= BASE_DOFS]}
        for name in (name for name in feet if name not in able):
            raise ModelError(
                f"feet: {name!r} is not a link of a limb with a shape that collides; "
                f"{suggest(name, able)}"
            )
        legs = [_leg(model, posture, np.flatnonzero(model.geom.body == able[n])) for n in feet]
        if len(legs) != 4 or len({leg.dofs[-1] for leg in legs}) != 4:
            raise ModelError(f"feet must name one link on each of four legs, got {list(feet)}")
    legs.sort(key=lambda leg: -leg.tip(posture)[0])
    pairs = legs[:2], legs[2:]
    return [leg for pair in pairs for leg in sorted(pair, key=lambda leg: -leg.tip(posture)[1])]


def crouched(model: Model, tree: Tree, legs: Sequence[Leg]) -> Floats:
    """The pose as written, within the limits. A leg that hangs straight at angles of 0 is bent."""
    qpos = model.coordinate.qpos0.astype(float)
    for leg in legs:
        joints = model.dof.joint[leg.dofs]
        columns, straight = model.joint.qpos_start[joints], qpos.copy()
        straight[columns], qpos[columns] = 0, qpos[columns].clip(*model.joint.range[joints].T)
        posture = Posture(tree, straight.tolist())
        tip, knee = leg.tip(posture), posture.pos[model.dof.body[leg.dofs[-1]]]
        hip = posture.pos[model.dof.body[leg.dofs[-2:][0]]]
        if hip[2] - tip[2] > 0.95 * (np.linalg.norm(hip - knee) + np.linalg.norm(knee - tip)) > 0:
            target = np.array([*tip[:2], hip[2] + _CROUCH * (tip[2] - hip[2])])
            qpos[columns] = _bend(model, tree, leg, target)
    return qpos


def _bend(model: Model, tree: Tree, leg: Leg, target: Floats) -> Floats:
    """Where its limits allow both ways, the knee points backwards."""
    from scipy.optimize import least_squares

    joints, qpos = model.dof.joint[leg.dofs], np.array(tree.qpos0)
    low, high = model.joint.range[joints].T

    def placed(angles: Floats) -> Posture:
        qpos[model.joint.qpos_start[joints]] = angles
        return Posture(tree, qpos.tolist())

    def miss(angles: Floats) -> Floats:
        return np.asarray(leg.tip(placed(angles)) - target)

    def rank(angles: Floats) -> float:
        knee = placed(angles).pos[model.dof.body[leg.dofs[-1]]]
        return float(10 * np.linalg.norm(miss(angles)) + knee[0])

    starts = [np.clip(knee * np.eye(len(joints))[-1], low, high) for knee in (-1, 1)]
    fits = [least_squares(miss, start, bounds=(low, high)).x for start in starts]
    return np.asarray(min(fits, key=rank))


def chain(model: Model, dof: int) -> list[int]:
    dofs = []
    while dof >= BASE_DOFS:
        dofs.append(int(dof))
        dof = model.dof.parent[dof]
    return dofs[::-1]


def _leg(model: Model, posture: Posture, geoms: Iterable[int]) -> Leg:
    """Its tip is the end of one of these shapes that reaches farthest from the last joint."""
    geom, ends = model.geom, []
    for row in geoms:
        box, axes = geom.bounding_box[row], quat_to_matrix(geom.quat[row])
        foot, radius = int(geom.body[row]), float(np.median(box))
        reach = axes[:, box.argmax()] * (box.max() - radius)
        dofs, shape = chain(model, model.body.last_dof[foot]), int((geom.body[:row] == foot).sum())
        ends += [Leg(dofs, foot, shape, geom.pos[row] + end, radius) for end in (reach, -reach)]
    knee = posture.pos[model.dof.body[ends[0].dofs[-1]]]
    return max(ends, key=lambda leg: float(np.linalg.norm(leg.tip(posture) - knee)) + leg.radius)
