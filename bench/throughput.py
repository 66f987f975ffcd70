"""Throughput beside mujoco.batch.Batch, on the same MJCF files, actions and cores, in one run.

    python bench/throughput.py [FILE ...] [--backend cpu] [--envs 1024 ...] [--threads N]

The engines take turns. Each gets new random controls every four steps and hands its positions back
to Python. The first turn warms up, and the figures are medians of the others.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from engines import Array, Engine, Lavender, MujocoBatch, start_of
from rich.console import Console
from rich.table import Table
from rich.text import Text
from startup import seconds_to_first_step

import lavender_taichi as lt
from lavender_taichi.engine import backends
from lavender_taichi.paths import find_model_file

FRANKA = "xml/franka_emika_panda/panda.xml"
STEPS_PER_ACTION, ACTIONS_PER_TURN, TURNS = 4, 25, 5


def random_controls(model: Any, n_envs: int, rng: np.random.Generator) -> Array:
    """Servos stray a tenth of their range from the start, and motors use all of theirs."""
    low, high = np.where(model.actuator_ctrllimited, model.actuator_ctrlrange.T, [[-1], [1]])
    reach = (high - low) * np.where(model.actuator_biastype, 0.1, 0.5)
    noise = rng.uniform(-reach, reach, (ACTIONS_PER_TURN, n_envs, model.nu))
    return np.asarray(np.clip(start_of(model)[1] + noise, low, high))


def compare(path: Path, n_envs: int, threads: int) -> list[str]:
    model, rng = mujoco.MjModel.from_xml_path(str(path)), np.random.default_rng(0)
    engines: list[Engine] = [Lavender(path, model, n_envs), MujocoBatch(model, n_envs, threads)]
    seconds = np.zeros((TURNS + 1, len(engines)))
    for turn in seconds:
        actions = random_controls(model, n_envs, rng)
        for side, engine in enumerate(engines):
            started = time.perf_counter()
            for ctrl in actions:
                qpos = engine.advance(ctrl, STEPS_PER_ACTION)
            turn[side] = time.perf_counter() - started
            if not np.isfinite(qpos).all():
                raise SystemExit(f"{path}: {type(engine).__name__} did not stay finite")
    ours, theirs = STEPS_PER_ACTION * ACTIONS_PER_TURN / np.median(seconds[1:], axis=0)
    return [
        *(f"{figure:,.0f}" for figure in (n_envs, ours, ours * n_envs, theirs * n_envs)),
        f"{np.median(seconds[1:, 1] / seconds[1:, 0]):.2f}x",
        " / ".join(f"{engine.contacts():.1f}" for engine in engines),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Throughput beside mujoco.batch.Batch.")
    parser.add_argument("files", nargs="*", default=[FRANKA])
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--envs", type=int, nargs="+", default=[1024])
    parser.add_argument("--threads", type=int)
    args = parser.parse_args()
    lt.init(backend=args.backend, threads=args.threads)
    runtime = backends.current()
    table = Table(
        *("model", "envs", "steps/s", "env steps/s", "MuJoCo's", "ratio", "contacts / MuJoCo's"),
        "first step: cold / cached / MuJoCo's",
        title=Text(f"{args.backend} on {runtime.report.device}; {runtime.threads} CPU threads"),
        box=None,
    )
    for path in map(find_model_file, args.files):
        start = " / ".join(f"{s:.1f} s" for s in seconds_to_first_step(path, args.backend))
        for n_envs in args.envs:
            name = Text(f"{path.parent.name}/{path.name}")
            table.add_row(name, *compare(path, n_envs, runtime.threads), start)
    Console(width=160).print(table)


if __name__ == "__main__":
    main()
