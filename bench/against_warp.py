"""One part of `gpu.py`: a workload beside MuJoCo Warp on the same device, as a line of JSON.

The engines take turns as in `throughput.py`. A workload has a `path`, a `start`, an `action`, and
an `outcome` on whose mean they must agree within its `tolerance`, at its number of `envs`.
"""

import argparse
import json
import runpy
import time
from typing import Any

import mujoco
import numpy as np
import warp
from engines import Array, Lavender, MujocoWarp
from throughput import ACTIONS_PER_TURN, STEPS_PER_ACTION, TURNS

import lavender_taichi as lt
from lavender_taichi.engine.backends import start as backends

_PILOTS = 8  # environments
_MOST_SHORT = 0.01  # the share of environments that may run out of room for contacts or rows


def actions_of(workload: Any, model: Any, n_envs: int) -> Array:
    """By turn, action and environment."""
    rng = np.random.default_rng(0)
    phase = rng.uniform(0, 2 * np.pi, (n_envs, model.nu))
    times = STEPS_PER_ACTION * model.opt.timestep * np.arange((TURNS + 1) * ACTIONS_PER_TURN)
    actions = [workload.action(model, rng, phase, t).astype(np.float32) for t in times]
    return np.reshape(actions, (TURNS + 1, ACTIONS_PER_TURN, n_envs, model.nu))


def most_needed(model: Any, start: Array, actions: Array) -> Array:
    """Contacts and rows, in MuJoCo. Warp drops those it has no room for, and more room slows it."""
    counts = [(16, 32)]
    for own in np.concatenate(actions[:, :, :_PILOTS]).swapaxes(0, 1):
        data = mujoco.MjData(model)
        data.qpos = start
        for data.ctrl in own.repeat(STEPS_PER_ACTION, axis=0):
            mujoco.mj_step(model, data)
            counts.append((data.ncon, data.nefc))
    return np.asarray(np.max(counts, axis=0))


def compare(workload: Any, n_envs: int) -> dict[str, Any]:
    model = mujoco.MjModel.from_xml_path(str(workload.path))
    start, actions = workload.start(model), actions_of(workload, model, n_envs)
    needed = most_needed(model, start, actions)
    for margin in (1.25, 2, 4):
        contacts, rows = (16 * np.ceil(margin * needed / 16)).astype(int).tolist()
        ours = Lavender(workload.path, model, n_envs, start)
        peer = MujocoWarp(model, n_envs, start, nconmax=contacts, njmax=rows)
        seconds, ends = np.zeros((TURNS + 1, 2)), [start, start]
        for turn, some in zip(seconds, actions, strict=True):
            for side, advance in enumerate((ours.advance, peer.advance)):
                started = time.perf_counter()
                for ctrl in some:
                    ends[side] = advance(ctrl, STEPS_PER_ACTION)
                turn[side] = time.perf_counter() - started
        if peer.short_of_room() <= _MOST_SHORT:
            break
    rates = n_envs * STEPS_PER_ACTION * ACTIONS_PER_TURN / np.median(seconds[1:], axis=0)
    got, wanted = (float(np.mean(workload.outcome(qpos))) for qpos in ends)
    tolerance = workload.tolerance * max(1, workload.envs / n_envs) ** 0.5
    faults = ours.scene.get_status() & int(~lt.Status.UNCONVERGED)
    short = [float(np.mean(faults != 0)), peer.short_of_room()]
    agree = np.isfinite(ends).all() and abs(got - wanted) <= tolerance
    return {
        "envs": n_envs,
        "ours": rates[0],
        "warp": rates[1],
        "ratio": np.median(seconds[1:, 1] / seconds[1:, 0]),
        "passed": bool(agree and max(short) <= _MOST_SHORT),
        "note": f"outcome {got:.3f} and {wanted:.3f}; flagged {short[0]:.1%} and {short[1]:.1%}",
        "contacts": [ours.contacts(), peer.contacts()],
        "room_in_warp": [contacts, rows],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="Python that defines WORKLOADS")
    parser.add_argument("name")
    parser.add_argument("envs", type=int)
    parser.add_argument("--backend", choices=["cuda", "cpu"], default="cuda")
    args = parser.parse_args()
    lt.init(args.backend)
    warp.set_device("cpu" if args.backend == "cpu" else f"cuda:{backends.current().report.card}")
    print(json.dumps(compare(runpy.run_path(args.file)["WORKLOADS"][args.name], args.envs)))


if __name__ == "__main__":
    main()
