"""What an experiment costs, against the bare engine doing the same steps.

python bench/experiment.py [--n-envs 4096] [--backend cpu]
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import lavender_taichi as lt
from lavender_taichi.core.paths import CONFIGS_DIR
from lavender_taichi.core.progress import quietly
from lavender_taichi.experiments.running.run_folder import run_into_folder
from lavender_taichi.experiments.running.runner import Run, run_experiment
from lavender_taichi.experiments.schema.config import load_experiment

LEAST_SHARE = 0.8
REPEATS = 3


def bare_franka_reach(n_envs: int) -> None:
    stages: Any = load_experiment("franka_reach").stages
    first, second = stages
    scene = lt.Scene.from_file(CONFIGS_DIR / "franka_reach.yaml")
    scene.build(n_envs=n_envs)
    arm, everyone = scene.get_entity("franka"), np.arange(n_envs)
    hand, dofs = arm.get_link("hand"), list(range(7))
    for stage, envs in ((first, everyone), (second, everyone[1::2])):
        pos = np.resize(stage.pos, (len(envs), 3))
        qpos = arm.inverse_kinematics(hand, pos, stage.quat, dofs_idx_local=dofs, envs_idx=envs)
        arm.control_dofs_position(qpos[:, :7], dofs, envs)
        scene.step(stage.steps)
    hand.get_pos()


def bare_friction_study(n_envs: int) -> None:
    scene = lt.Scene.from_file(CONFIGS_DIR / "friction_study.yaml")
    scene.build(n_envs=n_envs)
    block = scene.get_link("block")
    mu = np.resize(np.linspace(0.2, 1, 64).repeat(64), n_envs)
    mass = np.resize(np.geomspace(0.1, 10, 64), n_envs)
    block.set_mass(mass)
    block.set_friction(mu)
    scene.step(20)
    settled = scene.snapshot()
    for share in (0.9, 1.5):
        block.set_external_force(np.outer(share * mu * mass * 9.81, [1, 0, 0]))
        scene.step(50)
    scene.restore(settled)
    block.set_vel([2, 0, 0])
    scene.step(120)
    block.get_pos()


BARE = {"franka_reach": bare_franka_reach, "friction_study": bare_friction_study}


def best_seconds(jobs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, so that a busy machine slows all alike. The first round compiles."""
    rounds: list[dict[str, float]] = []
    for _ in range(REPEATS + 1):
        rounds.append({})
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            rounds[-1][name] = time.perf_counter() - started
    return {name: min(each[name] for each in rounds[1:]) for name in jobs}


def measure(name: str, n_envs: int, backend: lt.Backend) -> float:
    """Each time runs from reading the file to the last result."""

    def bare() -> None:
        lt.init(backend=backend)
        BARE[name](n_envs)

    def sampled() -> None:
        """All that `--out` adds while it steps. The rest is a fixed time, for drawing."""
        with tempfile.TemporaryDirectory() as folder:
            Run(load_experiment(name), backend, n_envs, quietly).execute(folder=Path(folder))

    def with_folder() -> None:
        with tempfile.TemporaryDirectory() as folder:
            run_into_folder(load_experiment(name), folder, backend, n_envs)

    seconds = best_seconds(
        {
            "bare": bare,
            "experiment": lambda: run_experiment(load_experiment(name), backend, n_envs),
            "sampled for plots": sampled,
            "with --out": with_folder,
        }
    )
    shares = (f"{job} {s:.2f} s ({seconds['bare'] / s:.0%})" for job, s in seconds.items())
    print(f"{name}, {n_envs} environments: {', '.join(shares)}")
    return seconds["bare"] / seconds["experiment"]


def main() -> None:
    parser = argparse.ArgumentParser(description="An experiment against the bare engine.")
    parser.add_argument("--n-envs", type=int, default=4096)
    parser.add_argument("--backend", type=lt.Backend, default=lt.cpu)
    args = parser.parse_args()
    if min(measure(name, args.n_envs, args.backend) for name in BARE) < LEAST_SHARE:
        sys.exit(f"an experiment kept less than {LEAST_SHARE:.0%} of the engine's throughput")


if __name__ == "__main__":
    main()
