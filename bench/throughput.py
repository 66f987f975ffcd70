"""Throughput over batch sizes, beside MuJoCo's batch runner and, where installed, MuJoCo Warp.

    python bench/throughput.py [FILE ...] [--backend cpu] [--envs 1 16 ...] [--out DIR]
    python bench/throughput.py --workloads [NAME ...] [--envs 1 256]

The engines take turns on the same MJCF file and actions. Each gets new random controls every four
steps and hands its positions back to Python. The first turn warms up, and the figures are medians
of the others. A workload of `workloads.py` counts only if its free bodies end as high as MuJoCo's.
"""

import argparse
import json
import time
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import mujoco
import numpy as np
from engines import FRANKA, Array, Engine, Lavender, MujocoBatch, MujocoWarp, random_controls
from rich.console import Console
from rich.table import Table
from rich.text import Text
from workloads import WORKLOADS

import lavender_taichi as lt
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.engine.backends import start as backends

STEPS_PER_ACTION, ACTIONS_PER_TURN, TURNS = 4, 25, 5
OURS = "Lavender"
_SAMPLES = 64  # environments: with fewer, chaos is allowed more


def free_height(model: Any, qpos: Array) -> float:
    free = model.jnt_qposadr[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
    return float(qpos[:, free + 2].mean()) if len(free) else 0.0


def compare(path: Path, n_envs: int, peers: list[str], tolerance: float) -> list[dict[str, Any]]:
    model, rng = mujoco.MjModel.from_xml_path(str(path)), np.random.default_rng(0)
    engines: dict[str, Engine] = {OURS: Lavender(path, model, n_envs)}
    if "mujoco" in peers:
        engines["MuJoCo"] = MujocoBatch(model, n_envs, backends.current().threads)
    if "warp" in peers:
        engines["MuJoCo Warp"] = MujocoWarp(model, n_envs)
    seconds, heights = np.zeros((TURNS + 1, len(engines))), {}
    for turn in seconds:
        actions = random_controls(model, (ACTIONS_PER_TURN, n_envs), rng)
        for side, (name, engine) in enumerate(engines.items()):
            started = time.perf_counter()
            for ctrl in actions:
                qpos = engine.advance(ctrl, STEPS_PER_ACTION)
            turn[side] = time.perf_counter() - started
            if not np.isfinite(qpos).all():
                raise SystemExit(f"{path}: {name} did not stay finite")
            heights[name] = free_height(model, qpos)
    if np.ptp(list(heights.values())) > tolerance * max(1, _SAMPLES / n_envs) ** 0.5:
        raise SystemExit(f"{path}: the free bodies end at different heights: {heights}")
    rates = STEPS_PER_ACTION * ACTIONS_PER_TURN / np.median(seconds[1:], axis=0)
    return [
        {
            "model": f"{path.parent.name}/{path.name}",
            "envs": n_envs,
            "engine": name,
            "steps_per_second": rates[side],
            "env_steps_per_second": rates[side] * n_envs,
            "our_speed_over_its": np.median(seconds[1:, side] / seconds[1:, 0]),
            "contacts_per_env": engine.contacts(),
            "free_height": heights[name],
        }
        for side, (name, engine) in enumerate(engines.items())
    ]


def show(rows: list[dict[str, Any]], title: str) -> None:
    table = Table(*(key.replace("_", " ") for key in rows[0]), title=Text(title), box=None)
    for row in rows:
        forms = "", ",", "", ",.0f", ",.0f", ".2f", ".1f", ".4f"
        table.add_row(*(Text(f"{v:{form}}") for v, form in zip(row.values(), forms, strict=True)))
    Console(width=150).print(table)
    ratios = defaultdict(list)
    for row in rows:
        ratios[row["engine"], row["envs"]].append(row["our_speed_over_its"])
    for (engine, n_envs), each in ratios.items():
        if engine != OURS and len(each) > 1:
            mean, spread = geometric_mean(each), f"{min(each):.2f} to {max(each):.2f}"
            print(f"{n_envs} environments: {mean:.2f} times {engine} in the mean, from {spread}")


def plot(rows: list[dict[str, Any]], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    models = list(dict.fromkeys(row["model"] for row in rows))
    figure = Figure((5.5 * len(models), 4), layout="constrained")
    for axes, model in zip(figure.subplots(1, len(models), squeeze=False)[0], models, strict=True):
        for engine in dict.fromkeys(row["engine"] for row in rows):
            own = [row for row in rows if (row["model"], row["engine"]) == (model, engine)]
            sizes, rates = ([row[key] for row in own] for key in ("envs", "env_steps_per_second"))
            axes.loglog(sizes, rates, "o-", label=engine)
        axes.set(title=model, xlabel="environments", ylabel="environment steps/s")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.suptitle(title, fontsize="medium")
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description="Throughput over batch sizes, beside MuJoCo.")
    parser.add_argument("files", nargs="*")
    parser.add_argument("--workloads", nargs="*", choices=WORKLOADS, help="all, if none is named")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--envs", type=int, nargs="+")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--peers", nargs="*", choices=["mujoco", "warp"])
    parser.add_argument("--out", type=Path, default=Path("bench-results"))
    args = parser.parse_args()
    lt.init(backend=args.backend, threads=args.threads)
    runtime, installed = backends.current(), ["mujoco", *["warp"] * bool(find_spec("mujoco_warp"))]
    title = f"{args.backend} on {runtime.report.device}; {runtime.threads} CPU threads"
    args.out.mkdir(parents=True, exist_ok=True)
    names = WORKLOADS if args.workloads == [] else args.workloads or []
    files = args.files or [FRANKA] * (not names)
    tolerances = dict.fromkeys(map(find_model_file, files), np.inf) | {
        WORKLOADS[name].write(args.out / f"{name}.xml"): WORKLOADS[name].tolerance for name in names
    }
    rows = [
        row
        for path, tolerance in tolerances.items()
        for n_envs in args.envs or ([1, 256] if names else [1, 16, 128, 1024, 8192])
        for row in compare(path, n_envs, installed if args.peers is None else args.peers, tolerance)
    ]
    show(rows, title)
    stem = args.out / f"throughput-{args.backend}"
    stem.with_suffix(".json").write_text(json.dumps({"machine": title, "rows": rows}, indent=1))
    plot(rows, title, stem.with_suffix(".png"))
    print(f"wrote {stem}.json and {stem}.png")


if __name__ == "__main__":
    main()
