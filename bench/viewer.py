"""What an open viewer costs a run at full speed.

python bench/viewer.py [FILE] [--n-envs 1024] [--backend cpu]

The tab is another process, which takes every message and draws nothing, as a browser on another
machine would. Short turns of the same steps alternate, with the viewer and with it detached.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from engines import FRANKA

import lavender_taichi as lt
from lavender_taichi.core.columns import Floats
from lavender_taichi.scene.internals import internals
from lavender_taichi.viewer import Viewer

TAB = """
import sys, viser
from websockets.sync.client import connect
url, protocols = sys.argv[1], [f"viser-v{viser.__version__}"]
with connect("ws" + url[4:], origin=url, subprotocols=protocols, max_size=None, proxy=None) as tab:
    for message in tab:
        pass
"""


def turn(scene: lt.Scene, controls: Floats) -> tuple[float, float]:
    """Seconds of the clock, and of all threads' processor time. Each step is a call."""
    scene.reset(keyframe=0 if internals(scene).world.model.keyframes else None)
    started, used = time.perf_counter(), time.process_time()
    for ctrl in controls:
        scene.set_ctrl(ctrl)
        for _ in range(20):
            scene.step()
    scene.get_status()  # waits for a GPU
    return time.perf_counter() - started, time.process_time() - used


@contextmanager
def open_tab(viewer: Viewer) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", TAB, viewer.url]) as tab:
        try:
            while not viewer.n_tabs:
                if tab.poll() is not None:
                    raise SystemExit("the tab could not connect")
                time.sleep(0.05)
            yield
        finally:
            tab.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=FRANKA)
    parser.add_argument("--n-envs", type=int, default=1024)
    parser.add_argument("--backend", type=lt.Backend, default=lt.cpu)
    parser.add_argument("--turns", type=int, default=40)
    given = parser.parse_args()
    lt.init(backend=given.backend)
    scene = lt.Scene.from_file(given.file)
    scene.build(given.n_envs)
    scene.reset(keyframe=0 if internals(scene).world.model.keyframes else None)
    start, pictures = scene.get_ctrl(), 0
    controls = start + np.random.default_rng(0).uniform(-0.3, 0.3, (15, *start.shape))

    def count(envs: Floats) -> Floats:
        nonlocal pictures
        pictures += 1
        return np.zeros((len(envs), 0, 3))

    seconds = np.zeros((2, given.turns, 2))
    with Viewer(scene, port=0, speed=None) as viewer, open_tab(viewer):
        turn(scene, controls)
        viewer.add_points("count", count)
        for number in range(given.turns):
            for is_watched in (number % 2, 1 - number % 2):
                internals(scene).world.watchers[:] = [viewer] * is_watched
                seconds[is_watched, number] = turn(scene, controls)
        internals(scene).world.watchers[:] = [viewer]
    alone, watched = seconds
    steps = 20 * len(controls) * given.n_envs
    print(f"without a viewer  {steps / alone[:, 0].mean():12,.0f} steps/s")
    print(f"with an open tab  {steps / watched[:, 0].mean():12,.0f} steps/s")
    print(f"pictures          {pictures / watched[:, 0].sum():12.1f} a second")
    for name, more in zip(("clock", "processor"), (100 * (watched - alone)).T, strict=True):
        costs = more / alone[:, int(name == "processor")].mean()
        print(f"cost by {name:10}{costs.mean():12.1f} % ± {costs.std() / len(costs) ** 0.5:.1f}")


if __name__ == "__main__":
    main()
