"""Linearisations against `mjd_transitionFD`, and a gradient against its rollout, on one core.

python bench/derivatives.py [MODEL] [--envs 256] [--steps 100]
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np
import torch

import lavender_taichi as lt

GO1 = Path(__file__).resolve().parents[2] / "shared/models/unitree_go1/scene.xml"
LEAST_SPEEDUP, MOST_ROLLOUTS, TURNS, PEER_CALLS = 4, 40, 7, 20


def seconds(**jobs: Callable[[], object]) -> dict[str, float]:
    """The median CPU time of each. They take turns, after one in which kernels are compiled."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(1 + TURNS):
        for name, job in jobs.items():
            start = time.process_time()
            job()
            times[name].append(time.process_time() - start)
    return {name: float(np.median(each[1:])) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="What derivatives cost.")
    parser.add_argument("model", nargs="?", type=Path, default=GO1, help="MJCF with a keyframe")
    parser.add_argument("--envs", type=int, default=256)
    parser.add_argument("--steps", type=int, default=100)
    args, rng = parser.parse_args(), np.random.default_rng(0)
    lt.init(backend=lt.cpu, threads=1)
    torch.set_num_threads(1)
    scene = lt.Scene.from_file(args.model)
    scene.build(n_envs=args.envs)
    scene.reset(keyframe=0)
    stance = scene.get_ctrl() + rng.normal(0, 0.02, scene.get_ctrl().shape)
    scene.set_ctrl(stance)
    scene.step(500)
    standing = scene.snapshot()

    model = mujoco.MjModel.from_xml_path(str(args.model))
    data, states = mujoco.MjData(model), 2 * model.nv + model.na
    mujoco.mj_resetDataKeyframe(model, data, 0)
    data.ctrl[:] = stance[0]
    mujoco.mj_step(model, data, 500)
    a, b = np.zeros((states, states)), np.zeros((states, model.nu))

    def differences(centred: bool) -> None:
        for _ in range(PEER_CALLS):
            mujoco.mjd_transitionFD(model, data, 1e-6, centred, a, b, None, None)

    taken = seconds(
        ours=scene.linearize, forward=lambda: differences(False), central=lambda: differences(True)
    )
    rate = args.envs / taken.pop("ours")
    speedups = {name: rate * each / PEER_CALLS for name, each in taken.items()}
    print(f"{rate:,.0f} linearisations a second")
    for name, speedup in speedups.items():
        print(f"  {speedup:.1f} times mjd_transitionFD with {name} differences")

    wobble = rng.normal(0, 0.05, (args.envs, args.steps, model.nu))
    controls = (stance[:, None] + wobble).astype(np.float32)

    def gradient() -> None:
        wanted = torch.tensor(controls, requires_grad=True)
        torch.as_tensor(scene.rollout(wanted)["qpos"]).square().sum().backward()  # type: ignore[no-untyped-call]

    taken = seconds(
        restore=lambda: scene.restore(standing),
        rollout=lambda: scene.rollout(controls),
        restore_again=lambda: scene.restore(standing),
        gradient=gradient,
    )
    rollouts = taken["gradient"] / taken["rollout"]
    print(f"{args.steps} steps with their gradient cost {rollouts:.1f} rollouts")
    sys.exit(int(speedups["forward"] < LEAST_SPEEDUP or rollouts > MOST_ROLLOUTS))


if __name__ == "__main__":
    main()
