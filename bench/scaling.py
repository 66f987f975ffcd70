"""One environment's rate, memory, and how the cost grows with environments, bodies and geoms.

python bench/scaling.py [FILE] [--backend cpu]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np
from engines import FRANKA, Lavender, random_controls, start_of
from workloads import room

import lavender_taichi as lt
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.kernels.data.field import Arena
from lavender_taichi.scene.internals import internals


def seconds_each(*jobs: Callable[[], object]) -> list[float]:
    """Medians of turns that are taken in a ring, after one that warms up."""
    seconds = np.zeros((8, len(jobs)))
    for turn in seconds:
        for side, job in enumerate(jobs):
            started = time.perf_counter()
            job()
            turn[side] = time.perf_counter() - started
    return list(np.median(seconds[1:], axis=0))


def one_environment(path: Path) -> str:
    model, scene = mujoco.MjModel.from_xml_path(str(path)), lt.Scene.from_file(path)
    data, steps = mujoco.MjData(model), 2000
    data.qpos, data.ctrl = start_of(model)
    scene.build()
    scene.set_qpos(data.qpos)
    scene.set_ctrl(data.ctrl)

    def step_ours() -> None:
        for _ in range(steps):
            scene.step()
        scene.get_qpos()

    def step_mujoco() -> None:
        for _ in range(steps):
            mujoco.mj_step(model, data)

    ours, theirs = seconds_each(step_ours, step_mujoco)
    return f"{steps / ours:,.0f} steps/s; MuJoCo {steps / theirs:,.0f}"


def memory(path: Path, backend: str) -> str:
    scene = lt.Scene.from_file(path)
    scene.build(n_envs=1)
    arenas = [Arena.ENVIRONMENT] * (backend == "cpu")  # there, scratch belongs to threads
    return f"{internals(scene).world.simulation.layout.bytes_per_env(False, *arenas) / 1000:.1f} KB"


def many_environments(path: Path) -> str:
    model, rng = mujoco.MjModel.from_xml_path(str(path)), np.random.default_rng(0)

    def job(n_envs: int) -> Callable[[], object]:
        engine, actions = Lavender(path, model, n_envs), random_controls(model, (4, n_envs), rng)
        return lambda: [engine.advance(ctrl, 4) for ctrl in actions]

    few, many = seconds_each(job(1024), job(65_536))
    return f"{many / 64 / few:.2f}"


def resting_bodies(count: int, n_envs: int) -> lt.Scene:
    """Boxes, balls and capsules that lie on the floor, in other places in each environment."""
    scene, rng = lt.Scene(), np.random.default_rng(0)
    scene.add_entity(lt.morphs.Plane())
    shapes = [
        lt.morphs.Box(size=(0.1, 0.1, 0.1)),
        lt.morphs.Sphere(radius=0.05),
        lt.morphs.Capsule(radius=0.05, length=0.2),
    ]
    for k in range(count):
        scene.add_entity(shapes[k % 3])
    scene.build(n_envs=n_envs)
    side = int(np.ceil(count**0.5))
    cells = np.array([rng.permutation(side**2)[:count] for _ in range(n_envs)])
    pos = np.dstack([cells // side, cells % side, 0 * cells]) * 0.5
    pos += rng.uniform([0, 0, 0.05], [0.2, 0.2, 0.05], pos.shape)
    half_yaw = rng.uniform(0, np.pi, cells.shape)
    lying = np.dstack([np.cos(half_yaw), np.sin(half_yaw)]).repeat(2, axis=2) / 2**0.5
    scene.set_qpos(np.dstack([pos, lying]).reshape(n_envs, -1))
    scene.step(20)
    return scene


def many_bodies(n_envs: int = 64) -> str:
    def job(count: int) -> Callable[[], object]:
        scene = resting_bodies(count, n_envs)

        def advance() -> None:
            scene.step(10)
            scene.get_qpos()

        return advance

    few, many = seconds_each(job(60), job(600))
    return f"{many / few:.1f}"


def many_static_geoms(n_envs: int = 256) -> str:
    def job(side: int) -> Callable[[], object]:
        with TemporaryDirectory() as folder:
            path = Path(folder, "room.xml")
            path.write_text(room(side))
            model = mujoco.MjModel.from_xml_path(str(path))
            engine = Lavender(path, model, n_envs)
        actions = random_controls(model, (25, n_envs), np.random.default_rng(0))
        return lambda: [engine.advance(ctrl, 4) for ctrl in actions]

    few, many = seconds_each(job(10), job(100))
    return f"{many / few:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description="How cost and memory scale.")
    parser.add_argument("file", nargs="?", default=FRANKA)
    parser.add_argument("--backend", default="cpu")
    args = parser.parse_args()
    lt.init(backend=args.backend)
    path = find_model_file(args.file)
    print("one environment, step() from Python:", one_environment(path))
    print("memory for an environment:", memory(path, args.backend))
    print("cost per environment at 65,536 over that at 1,024:", many_environments(path))
    print("cost of 600 scattered resting bodies over that of 60:", many_bodies())
    print("cost of a quadruped among 10,000 static geoms over 100:", many_static_geoms())


if __name__ == "__main__":
    main()
