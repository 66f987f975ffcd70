"""The time from the start of a process to the end of its first step.

python bench/startup.py [FILE ...] [--backend cpu]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from engines import FRANKA

from lavender_taichi.core.paths import find_model_file

_OURS = """
import lavender_taichi as lt
lt.init(backend=sys.argv[2])
scene = lt.Scene.from_file(sys.argv[1])
scene.build(n_envs=int(sys.argv[3]))
scene.step()
scene.get_qpos()
"""
_MUJOCO = """
import mujoco, mujoco.batch
mujoco.batch.Batch(mujoco.MjModel.from_xml_path(sys.argv[1]), int(sys.argv[3]), 1).step(nstep=1)
"""


def seconds_to_first_step(path: Path, backend: str) -> tuple[float, float, float]:
    """With an empty cache, with the cache that this left but another batch size, and MuJoCo's."""
    with tempfile.TemporaryDirectory() as cache:
        # Graphics drivers keep compiled kernels too.
        caches = (
            "LAVENDER_CACHE_DIR CUDA_CACHE_PATH MESA_SHADER_CACHE_DIR __GL_SHADER_DISK_CACHE_PATH"
        )
        environment = os.environ | dict.fromkeys(caches.split(), cache)

        def run(program: str, n_envs: int) -> float:
            source = f"import sys, time\n{program}\nprint(time.time())"
            command = [sys.executable, "-c", source, str(path), backend, str(n_envs)]
            started = time.time()
            printed = subprocess.check_output(command, env=environment, text=True)
            return float(printed.split()[-1]) - started

        return run(_OURS, 64), run(_OURS, 100), run(_MUJOCO, 100)


def seconds_to_run(*arguments: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description="The time to the first step.")
    parser.add_argument("files", nargs="*", default=[FRANKA])
    parser.add_argument("--backend", default="cpu")
    args = parser.parse_args()
    print(f"import: {seconds_to_run('-c', 'import lavender_taichi'):.2f} s")
    print(f"--help: {seconds_to_run('-m', 'lavender_taichi', '--help'):.2f} s")
    for path in map(find_model_file, args.files):
        cold, cached, peer = seconds_to_first_step(path, args.backend)
        print(f"{path}: {cold:.1f} s cold, {cached:.1f} s cached; MuJoCo {peer:.1f} s")


if __name__ == "__main__":
    main()
