"""Runs the inverse kinematics kernel, with restarts for the rows that it does not solve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.model.tables import Model

_ROTATION_WEIGHT = 0.3  # metres: a radian of error counts as this much
_FIRST_RADIUS, _RADIUS_GROWTH = 0.1, 1.3  # of restarts, as a share of each joint's range


@dataclass(frozen=True)
class Request:
    """Arrays have a row for each of `envs`. A target of None leaves that part of the pose free."""

    envs: Ints
    body: int
    pos: Floats | None
    quat: Floats | None
    start: Floats  # all of the scene's coordinates
    dofs: Ints  # those that may move
    respect_limits: bool
    tolerances: tuple[float, float]
    attempts: int
    iterations: int


def solve(
    simulation: Simulation, request: Request
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]:
    """The best coordinates, what is left to the target, and whether that is within tolerance."""
    envs, write = request.envs, simulation.write
    write(Data.asked_link, [request.body])
    write(Data.ik_target_pos, np.zeros(3) if request.pos is None else request.pos, envs)
    write(Data.ik_target_quat, np.eye(4)[0] if request.quat is None else request.quat, envs)
    write(Data.ik_weight, [request.pos is not None, _ROTATION_WEIGHT * (request.quat is not None)])
    write(Data.ik_tolerance, request.tolerances)
    write(Data.ik_movable, np.isin(np.arange(len(simulation.model.dof)), request.dofs))
    write(Data.ik_respect_limits, [request.respect_limits])
    write(Data.ik_best_cost, [HUGE])

    restarts = _Restarts(simulation.model, request, simulation.runtime.seed)
    unsolved = np.ones(len(envs), bool)
    for attempt in range(request.attempts):
        write(Data.ik_iterations, [0])
        write(Data.ik_iterations, [request.iterations], envs[unsolved])
        write(Data.ik_qpos, restarts.start_of(attempt, request.start[unsolved]), envs[unsolved])
        simulation.run(("kinematics", "inverse_kinematics"))
        unsolved = simulation.read(Data.ik_best_cost, envs)[:, 0] >= 0
        if not unsolved.any() or not len(restarts.coordinates):
            break
    return (
        simulation.read(Data.ik_best_qpos, envs),
        simulation.read(Data.ik_best_error, envs),
        ~unsolved,
    )


class _Restarts:
    """Starts that stray ever further from the first, so that near branches are tried first.

    Every row draws the same numbers, so its answer does not depend on its place in the batch.
    """

    def __init__(self, model: Model, request: Request, seed: int) -> None:
        chain, dof = [], model.body.last_dof[request.body]
        while dof >= 0:
            chain.append(dof)
            dof = model.dof.parent[dof]
        joints = model.dof.joint[np.intersect1d(chain, request.dofs).astype(int)]
        joints = joints[model.joint.type[joints] >= JointType.SLIDE]
        self.coordinates = model.joint.qpos_start[joints]
        self._low, self._high = model.joint.range[joints].T
        unlimited = np.where(model.joint.type[joints] == JointType.HINGE, 2 * np.pi, 1.0)
        self._width = np.where(
            np.isfinite(self._high - self._low), self._high - self._low, unlimited
        )
        self._random = np.random.default_rng(seed)

    def start_of(self, attempt: int, first: Floats) -> Floats:
        if attempt == 0:
            return first
        radius = self._width * min(1.0, _FIRST_RADIUS * _RADIUS_GROWTH ** min(attempt - 1, 20))
        centre = first[:, self.coordinates].clip(self._low, self._high)
        low, high = np.maximum(centre - radius, self._low), np.minimum(centre + radius, self._high)
        start = first.copy()
        start[:, self.coordinates] = low + (high - low) * self._random.random(len(radius))
        return start
