"""Inverse kinematics for a reach stage: to the target at once, along a line or a planned path."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.experiments.planning.playback import Course, between, ease
from lavender_taichi.experiments.schema.stages import Reach
from lavender_taichi.scene import Entity, Joint, Link

_SEGMENTS = 16  # joints move evenly within one, which bows a line of 0.4 m by about 0.2 mm


@dataclass(frozen=True, eq=False)
class Arm:
    """Arrays have a row for each of `envs`."""

    stage: Reach
    entity: Entity
    link: Link
    joints: Sequence[Joint]
    envs: Ints
    held: dict[str, Any]  # as `plan_path` takes it

    def reach(self, pos: Floats, quat: Floats | None, steps: int) -> tuple[Course, Floats]:
        """The joints' targets, and the residual: along a line, that of its worst point."""
        columns = [joint.qs_idx_local[0] for joint in self.joints]
        if self.stage.motion == "direct":
            qpos, residual = self._solve(pos, quat)
            return iter([(qpos[:, columns], steps)]), residual
        if self.stage.motion == "plan":
            qpos, residual = self._solve(pos, quat, avoid_collision=True)
            path = self._plan(qpos, steps)
            return ((path[:, k, columns], 1) for k in range(1, steps + 1)), residual
        start = aimed_point(self.link, self.stage.local_point)[self.envs]
        turn = self.link.get_quat(self.envs)
        if quat is not None:  # the shorter way round
            quat = np.where((quat * turn).sum(axis=1, keepdims=True) < 0, -quat, quat)
        shares, poses = np.linspace(0, 1, _SEGMENTS + 1), [self.entity.get_qpos(None, self.envs)]
        worst = np.zeros((len(self.envs), 2, 3))
        for share in shares[1:]:
            qpos, residual = self._solve(
                start + (pos - start) * share,
                None if quat is None else turn + (quat - turn) * share,
                init_qpos=poses[-1],
                max_samples=1,  # a restart could jump to another branch in mid-air
            )
            poses.append(qpos)
            halves = residual.reshape(-1, 2, 3)
            worse = np.linalg.norm(halves, axis=2) > np.linalg.norm(worst, axis=2)
            worst[worse] = halves[worse]
        points = [pose[:, columns] for pose in poses]
        course = ((between(shares, points, ease(k / steps)), 1) for k in range(1, steps + 1))
        return course, worst.reshape(-1, 6)

    def _plan(self, goal: Floats, steps: int) -> Floats:
        path, found = self.entity.plan_path(
            goal,
            num_waypoints=steps + 1,
            dofs_idx_local=[joint.dofs_idx_local[0] for joint in self.joints],
            envs_idx=self.envs,
            return_valid_mask=True,
            **self.held,
        )
        if len(failed := self.envs[~found]):
            message = f"no path was found in environment {failed[0]} and {len(failed) - 1} more"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        return np.asarray(path)

    def _solve(self, pos: Floats, quat: Floats | None, **options: object) -> tuple[Floats, Floats]:
        qpos, residual = self.entity.inverse_kinematics(
            link=self.link,
            pos=pos,
            quat=quat,
            local_point=self.stage.local_point,
            dofs_idx_local=[joint.dofs_idx_local[0] for joint in self.joints],
            pos_tol=self.stage.pos_tol,
            rot_tol=self.stage.rot_tol,
            return_error=True,
            envs_idx=self.envs,
            **options,  # type: ignore[arg-type]
        )
        return qpos, residual


def aimed_point(link: Link, local_point: Sequence[float]) -> Floats:
    return np.asarray(link.get_pos() + quats_rotate(link.get_quat(), local_point), np.float64)
