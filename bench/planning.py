"""How quickly and how surely `plan_path` takes a Franka round a wall and into a shelf.

    python bench/planning.py [--problems 100] [--threads 2] [--robot panda.xml]

Each problem is planned alone, from a random clear pose to another, and then all as one batch. The
time includes the shortcuts and the timing. Every path is replayed in MuJoCo, in steps of at most
2 mrad. If `ompl` is installed, its RRT-Connect and simplifier solve the same problems, with
MuJoCo's collision check called from Python at OMPL's default resolution.
"""

import argparse
import importlib.util
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

import lavender_taichi as lt
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.paths import find_model_file

DOWN, AHEAD = (0, 1, 0, 0), (0, 0.5**0.5, 0, 0.5**0.5)
HOME, FINGERTIPS = (0, -0.6, 0, -2.2, 0, 1.6, 0.8, 0.02, 0.02), (0, 0, 0.103)
# The centres and the half extents of boxes; and for the start and the goal, the corners of the
# region of the fingertips and the way that they point.
CELLS: dict[str, tuple[list[Any], list[Any]]] = {
    "wall": (
        [((0.55, 0, 0.35), (0.27, 0.01, 0.35))],
        [
            ((0.35, -0.45, 0.05), (0.6, -0.2, 0.3), DOWN),
            ((0.35, 0.2, 0.05), (0.6, 0.45, 0.3), DOWN),
        ],
    ),
    "shelf": (
        [
            *(((0.72, 0, z), (0.16, 0.4, 0.01)) for z in (0.2, 0.5, 0.8)),
            *(((0.72, y, 0.4), (0.16, 0.01, 0.41)) for y in (-0.4, 0.4)),
            ((0.88, 0, 0.4), (0.01, 0.4, 0.41)),
        ],
        [
            ((0.62, -0.25, 0.3), (0.75, 0.25, 0.4), AHEAD),
            ((0.62, -0.25, 0.6), (0.75, 0.25, 0.7), AHEAD),
        ],
    ),
}
REPLAY_STEP, OMPL_SECONDS = 0.002, 5.0


class Peer:
    """The same cell in MuJoCo."""

    def __init__(self, robot: Path, boxes: list[Any]) -> None:
        spec = mujoco.MjSpec.from_file(str(robot))
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(2, 2, 1))
        for pos, size in boxes:
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=pos, size=size)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.data.qpos = HOME

    def is_clear(self, arm: Floats) -> bool:
        self.data.qpos[:7] = arm[0:7]
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return not self.data.ncon or self.data.contact.dist.min() >= 0

    def replays(self, path: Floats) -> bool:
        pieces = (
            np.linspace(a, b, 2 + int(abs(b - a).max() / REPLAY_STEP))[1:]
            for a, b in pairwise(path)
        )
        return all(self.is_clear(pose) for piece in pieces for pose in piece)

    def plan(self, start: Floats, goal: Floats) -> Floats | None:
        from ompl import base, geometric, util

        util.setLogLevel(util.LOG_ERROR)
        space, bounds = base.RealVectorStateSpace(7), base.RealVectorBounds(7)
        ends = space.allocState(), space.allocState()
        for k, (low, high) in enumerate(self.model.jnt_range[:7]):
            bounds.setLow(k, low - 1e-6)
            bounds.setHigh(k, high + 1e-6)
            ends[0][k], ends[1][k] = float(start[k]), float(goal[k])
        space.setBounds(bounds)
        setup = geometric.SimpleSetup(space)
        setup.setStateValidityChecker(lambda state: bool(self.is_clear(state)))
        setup.setStartAndGoalStates(*ends)
        setup.setPlanner(geometric.RRTConnect(setup.getSpaceInformation()))
        setup.solve(OMPL_SECONDS)
        if not setup.haveExactSolutionPath():
            return None
        setup.simplifySolution()
        return np.array([state[0:7] for state in setup.getSolutionPath().getStates()])


def report(name: str, peer: Peer, plan: Callable[..., Any], problems: Floats) -> None:
    paths, seconds, busy = [], [], []
    for start, goal in problems:
        began = time.perf_counter(), time.process_time()
        paths.append(plan(start, goal))
        seconds.append(time.perf_counter() - began[0])
        busy.append(time.process_time() - began[1])
    found = [path[:, :7] for path in paths if path is not None]
    length = np.median([np.linalg.norm(np.diff(path, axis=0), axis=1).sum() for path in found])
    median, slow = 1e3 * np.percentile(seconds, [50, 95])
    print(
        f"  {name:<9} median {median:6.1f} ms ({1e3 * np.median(busy):.1f} of CPU), "
        f"95th percentile {slow:6.1f} ms, "
        f"found {len(found)} of {len(paths)}, clear in MuJoCo {sum(map(peer.replays, found))}, "
        f"median length {length:.2f} rad"
    )


def compare(robot: Path, boxes: list[Any], regions: list[Any], count: int) -> None:
    scene, random = lt.Scene(), np.random.default_rng(0)
    arm = scene.add_entity(lt.morphs.MJCF(file=robot))
    scene.add_entity(lt.morphs.Plane())
    for pos, size in boxes:
        scene.add_entity(lt.morphs.Box(size=2 * np.array(size), pos=pos, fixed=True))
    scene.build(n_envs=2 * count)
    arm.set_qpos(HOME)
    poses, reached = zip(
        *(
            arm.inverse_kinematics(
                arm.get_link("hand"),
                random.uniform(low, high, (scene.n_envs, 3)),
                quat,
                local_point=FINGERTIPS,
                avoid_collision=True,
                return_success=True,
            )
            for low, high, quat in regions
        ),
        strict=True,
    )
    problems, peer = np.stack(poses, axis=1)[np.all(reached, axis=0)][:count], Peer(robot, boxes)

    def plan(start: Floats, goal: Floats) -> Floats | None:
        path, found = arm.plan_path(goal, start, envs_idx=[0], return_valid_mask=True)
        return path[0] if found[0] else None

    plan(*problems[0])  # it compiles
    report("plan_path", peer, plan, problems)
    began = time.perf_counter()
    arm.plan_path(problems[:, 1], problems[:, 0], envs_idx=range(len(problems)))
    print(f"  as a batch, {1e3 * (time.perf_counter() - began) / len(problems):.1f} ms each")
    if importlib.util.find_spec("ompl"):
        report("OMPL", peer, peer.plan, problems)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--problems", type=int, default=100)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--robot", default="xml/franka_emika_panda/panda.xml")
    arguments = parser.parse_args()
    lt.init(backend=lt.cpu, threads=arguments.threads)
    robot = find_model_file(arguments.robot)
    for name, (boxes, regions) in CELLS.items():
        print(name)
        compare(robot, boxes, regions, arguments.problems)


if __name__ == "__main__":
    main()
