"""Moves and differences of a model's coordinates, along its dofs."""

import numpy as np
from scipy.spatial.transform import Rotation

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import JointType
from lavender_taichi.model.tables import Model


class Coordinates:
    def __init__(self, model: Model) -> None:
        joint = model.joint
        turning, skipped = joint.type <= JointType.BALL, 3 * (joint.type == JointType.FREE)
        self._quats = (joint.qpos_start + skipped)[turning, None] + [1, 2, 3, 0]  # SciPy's order
        self._turns = (joint.dof_start + skipped)[turning, None] + np.arange(3)
        self._linear_qs = np.setdiff1d(np.arange(len(model.coordinate)), self._quats)
        self._linear_dofs = np.setdiff1d(np.arange(len(model.dof)), self._turns)
        self._dofs = len(model.dof)

    def lengths(self, qpos: Floats) -> Floats:
        """Of its quaternions."""
        return np.asarray(np.linalg.norm(qpos[..., self._quats], axis=-1))

    def moved(self, qpos: Floats, move: Floats) -> Floats:
        moved = qpos.copy()
        moved[:, self._linear_qs] += move[:, self._linear_dofs]
        for quat, turn in zip(self._quats, self._turns, strict=True):
            rotation = Rotation.from_quat(qpos[:, quat]) * Rotation.from_rotvec(move[:, turn])
            moved[:, quat] = rotation.as_quat()
        return moved

    def between(self, start: Floats, end: Floats) -> Floats:
        """The move that leads from one to the other."""
        move = np.empty((*start.shape[:-1], self._dofs))
        move[..., self._linear_dofs] = (end - start)[..., self._linear_qs]
        for quat, turn in zip(self._quats, self._turns, strict=True):
            first, last = (Rotation.from_quat(x[..., quat].reshape(-1, 4)) for x in (start, end))
            move[..., turn] = (first.inv() * last).as_rotvec().reshape(*start.shape[:-1], 3)
        return move
