"""A falling ball, whose height has a closed form, and `lavender` as a function."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lavender_taichi.cli import main

BALL = """<mujoco><worldbody><body name="ball" pos="0 0 {height}">
<freejoint/><geom size="0.1"/></body></worldbody></mujoco>"""
DROP = """version: 1
scene:
  backend: cpu
  n_envs: 2
  sim_options: {dt: 0.01, substeps: 1, gravity: [0, 0, -10]}
  entities:
    toy: {type: MJCF, file: ball.xml}
stages:
  - type: wait
    steps: 20
    criteria:
      height: {of: bodies.ball.position.z, min: 0.5}
      speed: {of: bodies.ball.linear_velocity.z, near: -3, tolerance: 2}
"""
ENDLESS = "{seed: %d, scene.n_envs: 5000, stages.0.steps: 1000000}"
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}


def save(folder, sweep=""):
    folder.mkdir(exist_ok=True)
    (folder / "ball.xml").write_text('<mujoco><include file="part.xml"/></mujoco>')
    (folder / "part.xml").write_text(BALL.format(height=1))
    (folder / "drop.yaml").write_text(DROP)
    (folder / "study.yaml").write_text(f"extends: drop.yaml\n{sweep}")
    return folder / "study.yaml"


def height_after(steps, dt=0.01, start=1):
    return pytest.approx(start - 10 * dt**2 * steps * (steps + 1) / 2, abs=1e-5)


def lavender(capsys, *arguments):
    """The exit status, stdout and stderr."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["lavender", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
    return ended.value.code, *capsys.readouterr()


def interruptible(command, **options):
    """A process that hears Ctrl-C, even if pytest is a shell's background job and ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, **options)
    finally:
        signal.signal(signal.SIGINT, before)


def points_in(folder):
    return json.loads((folder / "table.json").read_text())["points"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def processes_in(folder):
    """Those whose current folder is below this one, as a point's is."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if link.readlink().is_relative_to(folder):
                found.append(int(link.parent.name))
        except OSError:
            continue
    return found
