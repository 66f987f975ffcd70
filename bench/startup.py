"""The time from the start of a process to the end of its first step."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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
