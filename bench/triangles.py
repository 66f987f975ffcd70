"""What a million triangles cost a stepping robot, over a heightfield of the same ground.

python bench/triangles.py [--backend cpu] [--envs 256] [--cell 0.02] [--meshes]
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trimesh
from scipy.ndimage import gaussian_filter
from workloads import quadrupeds

import lavender_taichi as lt

SIDE = 709  # vertices, for 1,002,528 triangles
MOST_RATIO = 2.0


class Turn(NamedTuple):
    seconds: float  # of CPU time, for each environment's step
    loading: float
    height: float


def grounds(cell: float, folder: Path) -> dict[str, lt.morphs.Morph]:
    """Bumps of about 0.2 m across, and 1 cm in standard deviation."""
    heights = gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, SIDE)), 0.06 / cell)
    heights *= 0.01 / heights.std()
    vertices = np.dstack([*np.indices(heights.shape) * cell, heights]).reshape(-1, 3)
    corners = np.arange(SIDE**2).reshape(SIDE, SIDE)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([[0, SIDE, SIDE + 1], [0, SIDE + 1, 1]])
    trimesh.Trimesh(vertices, faces.reshape(-1, 3), process=False).export(folder / "ground.stl")
    pos = -cell * (SIDE - 1) / 2, -cell * (SIDE - 1) / 2, 0
    field = {"height_field": heights, "horizontal_scale": cell, "vertical_scale": 1}
    return {
        "heightfield": lt.morphs.Terrain(pos=pos, **field),
        "triangles": lt.morphs.Mesh(file=folder / "ground.stl", pos=pos, fixed=True),
    }


def trot(ground: lt.morphs.Morph, file: Path, envs: int, spread: float) -> Iterator[Turn]:
    start, rng, scene = time.process_time(), np.random.default_rng(0), lt.Scene()
    scene.add_entity(ground)
    robot = scene.add_entity(lt.morphs.MJCF(file=file))
    scene.build(n_envs=envs)
    scene.reset(keyframe=0)
    robot.set_pos(np.c_[rng.uniform(-spread, spread, (envs, 2)), np.full(envs, 0.36)])
    stance = scene.get_ctrl()
    phase = rng.uniform(0, 2 * np.pi, (envs, 1)) + np.pi * np.array([0, 1, 1, 0])
    scene.step()
    loading = time.process_time() - start
    for turn in range(100):
        lift = np.sin(phase + 0.25 * turn).clip(0)[..., None] * (0, 0.2, -0.4)
        scene.set_ctrl(stance + lift.reshape(envs, -1))
        start = time.process_time()
        scene.step(2)
        height = robot.get_pos()[:, 2].mean()  # a device has finished once this is read
        yield Turn((time.process_time() - start) / (2 * envs), loading, height)


def main() -> None:
    parser = argparse.ArgumentParser(description="A mesh's triangles against a heightfield.")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--envs", type=int, default=256)
    parser.add_argument("--cell", type=float, default=0.02, help="in metres")
    parser.add_argument("--meshes", action="store_true", help="a robot made of hulls")
    args, seconds = parser.parse_args(), {}
    lt.init(backend=args.backend, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        robot = Path(folder, "robot.xml")
        robot.write_text(quadrupeds(ground="", meshes=args.meshes))
        named, spread = grounds(args.cell, Path(folder)), 0.4 * SIDE * args.cell
        runs = [trot(ground, robot, args.envs, spread) for ground in named.values()]
        rounds = list(zip(*runs, strict=True))  # they take turns, and so share the machine's moods
    for k, name in enumerate(named):
        seconds[name] = np.mean([turns[k].seconds for turns in rounds[20:]])
        _, loading, height = rounds[-1][k]
        print(
            f"{name:12}{1e6 * seconds[name]:7.1f} us a step, {loading:5.1f} s to load, "
            f"trunks at {height:.3f} m"
        )
    ratio = seconds["triangles"] / seconds["heightfield"]
    print(f"the triangles cost {ratio:.2f} times as much, and may cost {MOST_RATIO:g}")
    sys.exit(int(ratio > MOST_RATIO))


if __name__ == "__main__":
    main()
