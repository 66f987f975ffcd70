"""Plans a path in each of some environments, whose searches share the collision checks."""

from dataclasses import dataclass
from time import monotonic

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.engine.motion.clearance import gauge_for
from lavender_taichi.engine.motion.edges import SIGHT, Edges
from lavender_taichi.engine.motion.robot import Robot, levers
from lavender_taichi.engine.motion.search import Problem, Steps, find_path
from lavender_taichi.engine.simulation import Simulation

_TOGETHER = 64  # environments
_PAST_LIMIT = 1e-3  # by which a goal may be further beyond a limit than the start is
_TRACE_POINTS = 16  # of each edge


@dataclass(frozen=True)
class Effort:
    margin: float  # metres, kept in the first attempt
    draws: int  # in each attempt
    retries: int
    resolution: float | None
    timeout: float | None
    shorten: bool
    collide: bool
    untangle: bool
    seed: int


def plan(
    simulation: Simulation, robot: Robot, envs: Ints, ends: Floats, effort: Effort
) -> list[Floats | None]:
    """The corners of each path, or None. `ends` has the starts, and then the goals."""
    deadline = monotonic() + (effort.timeout or np.inf)
    bounds, explored, allowed = _space(simulation, robot, ends)
    paths: list[Floats | None] = [None] * len(envs)
    if not effort.collide:
        return [ends[:, row] if allowed[row] else None for row in range(len(envs))]
    for first in range(0, len(envs), _TOGETHER):
        part = slice(first, first + _TOGETHER)
        gauge = gauge_for(simulation, robot, envs[part], effort.margin + SIGHT)
        arms = levers(simulation, robot, envs[part], bounds[:, part])
        edges = Edges(gauge, ends[:, part], arms, effort.resolution, effort.untangle)
        problems = {
            row: Problem(start, goal, low, high, explored, arms[row])
            for row, (start, goal, low, high) in enumerate(
                zip(*ends[:, part], *bounds[:, part], strict=True)
            )
            if allowed[first + row] and edges.has_clear_ends[row]
        }
        for attempt in range(1 + effort.retries):
            searches = {
                row: find_path(
                    problem,
                    np.random.default_rng([effort.seed, attempt]),
                    effort.draws,
                    effort.shorten,
                )
                for row, problem in problems.items()
                if paths[first + row] is None
            }
            for row, path in _run(
                searches, edges, effort.margin * (attempt == 0), deadline
            ).items():
                paths[first + row] = path
    return paths


def trace(simulation: Simulation, robot: Robot, env: int, corners: Floats, margin: float) -> Floats:
    """Where the holding link goes along a path, or else the last link that is steered."""
    tip = robot.holder or int(simulation.model.dof.body[list(robot.dofs)].max(initial=0))
    qpos = np.linspace(corners[:-1], corners[1:], _TRACE_POINTS, axis=1).reshape(
        -1, corners.shape[1]
    )
    gauge = gauge_for(simulation, robot, np.array([env], np.int32), margin + SIGHT)
    return gauge.positions(np.zeros(len(qpos), np.int32), qpos, tip)


def _space(simulation: Simulation, robot: Robot, ends: Floats) -> tuple[Floats, Array, Array]:
    """The bounds of the search, the coordinates that it explores, and the goals within limits."""
    joint = simulation.model.joint
    joints = np.array(robot.rows.joints, int)
    joints = joints[joint.type[joints] >= JointType.SLIDE]
    columns = np.searchsorted(robot.rows.coordinates, joint.qpos_start[joints])
    low, high = joint.range[joints].T
    start, goal = np.maximum(np.maximum(low - ends[..., columns], ends[..., columns] - high), 0)
    bounds, explored = np.sort(ends, axis=0), np.zeros(ends.shape[2], bool)
    explored[columns] = np.isin(joint.dof_start[joints], robot.dofs)
    room = np.where(joint.type[joints] == JointType.HINGE, np.pi, 1.0)  # where there is no limit
    for bound, limit, way, further in zip(
        bounds, (low, high), (-1, 1), (np.minimum, np.maximum), strict=True
    ):
        own = bound[:, columns]
        bound[:, columns] = np.where(np.isfinite(limit), further(own, limit), own + way * room)
    return bounds, explored, (goal <= start + _PAST_LIMIT).all(axis=1)


def _run(
    searches: dict[int, Steps[Floats | None]], edges: Edges, margin: float, deadline: float
) -> dict[int, Floats | None]:
    asked = {row: next(search) for row, search in searches.items()}
    paths: dict[int, Floats | None] = {}
    while asked and monotonic() < deadline:
        a, b, prove = zip(*asked.values(), strict=True)
        counts, rows = list(map(len, a)), list(asked)
        shares = edges.clear_shares(
            np.repeat(rows, counts), np.vstack(a), np.vstack(b), np.repeat(prove, counts), margin
        )
        for row, own in zip(rows, np.split(shares, np.cumsum(counts)[:-1]), strict=True):
            try:
                asked[row] = searches[row].send(own)
            except StopIteration as end:
                paths[row] = end.value
                del asked[row]
    return paths
