"""Runs the inverse kinematics kernel, with restarts for the rows that it does not solve."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.arrays import alike, namespace
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.engine.motion.robot import lineage
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.kernels.queries.inverse_kinematics import TARGET_WIDTH, room_for
from lavender_taichi.model.tables import Model

_ROTATION_WEIGHT = 0.3  # metres: a radian of error counts as this much
_FIRST_RADIUS, _RADIUS_GROWTH = 0.1, 1.3  # of restarts, as a share of each joint's range


@dataclass(frozen=True)
class Target:
    """A `pos` or a `quat` of None leaves that part of the pose free."""

    body: int
    point: Floats  # in the body's frame
    axis: Floats  # the one to align, in the body's frame; or zeros for the whole orientation
    pos: Floats | None
    quat: Floats | None
    pos_mask: Floats

    def packed(self, rows: int) -> Any:
        pos = np.zeros(3) if self.pos is None else self.pos
        quat = np.eye(4)[0] if self.quat is None else self.quat
        weights = (
            self.pos_mask * (self.pos is not None),
            np.array([_ROTATION_WEIGHT * (self.quat is not None)]),
        )
        xp = namespace((parts := alike(self.point, self.axis, pos, quat, *weights))[0])
        return xp.concat([xp.broadcast_to(part, (rows, part.shape[-1])) for part in parts], axis=1)


@dataclass(frozen=True)
class Request:
    """Arrays have a row for each of `envs`."""

    envs: Any  # indices, but for a single attempt also a mask or None
    targets: list[Target]
    start: Floats  # all of the scene's coordinates
    dofs: Ints  # those that may move
    respect_limits: bool
    tolerances: tuple[float, float]
    attempts: int
    iterations: int
    collides: Callable[[Ints, Floats], NDArray[np.bool_]] | None  # given rows and their coordinates


def solve(
    simulation: Simulation, request: Request
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]:
    """The best coordinates, what is left to the target, and whether that is within tolerance."""
    envs, write, count = request.envs, simulation.write, len(request.targets)
    simulation.reserve_room(room_for(count, len(simulation.model.dof)))
    slots = range(count * TARGET_WIDTH)
    errors = range(slots.stop, slots.stop + 6 * count)
    write(Data.ik_link, [target.body for target in request.targets], None, range(count))
    packed = alike(*(target.packed(len(request.start)) for target in request.targets))
    simulation.write_slots(Data.tape, slots, namespace(packed[0]).concat(packed, axis=1), envs)
    write(Data.ik_target_count, [count])
    write(Data.ik_tolerance, request.tolerances)
    write(Data.ik_movable, np.isin(np.arange(len(simulation.model.dof)), request.dofs))
    write(Data.ik_respect_limits, [request.respect_limits])
    write(Data.ik_best_cost, [HUGE])

    def attempt_from(start: Floats, some: Any) -> None:
        write(Data.ik_iterations, [0])
        write(Data.ik_iterations, [request.iterations], some)
        write(Data.ik_qpos, start, some)
        simulation.run(("kinematics", "inverse_kinematics"))

    if request.attempts == 1 and not request.collides:  # nothing needs a look, or a wait for a GPU
        attempt_from(request.start, envs)
        left = simulation.fetch_slots(Data.tape, errors, envs).reshape(len(request.start), count, 6)
        is_met = simulation.fetch(Data.ik_best_cost, envs)[:, 0] < 0
        return simulation.fetch(Data.ik_best_qpos, envs), left, is_met

    restarts = _Restarts(simulation.model, request, simulation.runtime.seed)
    qpos, error = request.start.copy(), np.zeros((len(envs), 6 * count), request.start.dtype)
    unsolved, rejected = np.ones(len(envs), bool), np.zeros(len(envs), bool)
    for attempt in range(request.attempts):
        rows = np.flatnonzero(unsolved).astype(np.int32)
        attempt_from(restarts.start_of(attempt, request.start[rows]), envs[rows])
        best = simulation.read(Data.ik_best_qpos, envs[rows])
        met = simulation.read(Data.ik_best_cost, envs[rows])[:, 0] < 0
        solved = met.copy()
        if request.collides:
            solved[met] = ~request.collides(rows[met], best[met])
            write(Data.ik_best_cost, [HUGE], envs[rows[met]])
        kept = solved | ~rejected[rows]  # the first answer that collides is the best effort
        qpos[rows[kept]] = best[kept]
        error[rows[kept]] = simulation.read_slots(Data.tape, errors, envs[rows[kept]])
        rejected[rows] |= met
        unsolved[rows] = ~solved
        if not unsolved.any() or not len(restarts.coordinates):
            break
    return qpos, error.reshape(len(envs), count, 6), ~unsolved


class _Restarts:
    """Starts that stray ever further from the first, so that near branches are tried first.

    Every row draws the same numbers, so its answer does not depend on its place in the batch.
    """

    def __init__(self, model: Model, request: Request, seed: int) -> None:
        chain = [dof for target in request.targets for dof in lineage(model, target.body)]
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
