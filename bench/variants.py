"""What a list of 32 meshes, one in each environment, costs beside scenes of one mesh each.

python bench/variants.py [--envs 256]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import ConvexHull

import lavender_taichi as lt

COUNT = 32


def rocks(folder: Path) -> list[lt.morphs.Mesh]:
    rng, morphs = np.random.default_rng(0), []
    for number in range(COUNT):
        points = rng.normal(size=(60, 3))
        points *= rng.uniform(0.02, 0.04, 3) / np.linalg.norm(points, axis=1, keepdims=True)
        lines = [f"v {x} {y} {z}" for x, y, z in points]
        lines += [f"f {a} {b} {c}" for a, b, c in ConvexHull(points).simplices + 1]
        (file := folder / f"{number}.obj").write_text("\n".join(lines))
        morphs.append(lt.morphs.Mesh(file=file, pos=(0.5, 0, 0.1), convexify=True))
    return morphs


def seconds(morphs: list[lt.morphs.Mesh], n_envs: int, cell: bool, runs: bool = False) -> float:
    """Of the processor, for a drop onto a plane, or onto a table beside an arm."""
    scene = lt.Scene()
    scene.add_entity(lt.morphs.Plane())
    if cell:
        scene.add_entity(lt.morphs.MJCF(file="xml/franka_emika_panda/panda.xml"))
        scene.add_entity(lt.morphs.Box(size=(0.4, 0.4, 0.04), pos=(0.5, 0, 0.02), fixed=True))
    link = scene.add_entity(morphs if len(morphs) > 1 else morphs[0]).links[0]
    scene.build(n_envs=n_envs)
    if runs:
        link.set_variant(np.arange(n_envs) * len(morphs) // n_envs)
    turns, times = np.random.default_rng(1).normal(size=(n_envs, 4)), []
    for _ in range(3):
        scene.reset()
        link.set_quat(turns)
        started = time.process_time()
        scene.step(50)
        times.append(time.process_time() - started)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=256)
    n_envs = parser.parse_args().envs
    lt.init(backend=lt.cpu, threads=1)
    with TemporaryDirectory() as folder:
        morphs = rocks(Path(folder))
        for name, cell in (("on a plane", False), ("beside an arm", True)):
            one = np.mean([seconds([morph], n_envs, cell) for morph in morphs[:4]])
            dealt, in_runs = (seconds(morphs, n_envs, cell, runs) / one for runs in (False, True))
            print(f"{name}: {dealt:.2f} times one mesh when dealt in turn, {in_runs:.2f} in runs")


if __name__ == "__main__":
    main()
