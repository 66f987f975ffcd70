"""Find an arm's payload and damping, and a box's friction, from a noisy recording by MuJoCo.

python examples/identify.py [FOLDER]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import mujoco
import numpy as np

from lavender_taichi.recording import RecordingWriter

MODEL = """<mujoco><option timestep="0.002" cone="elliptic"/><worldbody>
  <geom type="plane" size="3 3 1" friction="0.01"/>
  <body pos="0 1 1"><joint name="yaw" damping="{yaw}" armature=".02"/>
    <geom type="capsule" size=".04" fromto="0 0 0 0 0 .1" contype="0" conaffinity="0"/>
    <body pos="0 0 .1"><joint name="shoulder" axis="0 1 0" damping="{shoulder}" armature=".02"/>
      <geom type="capsule" size=".03" fromto="0 0 0 .35 0 0" contype="0" conaffinity="0"/>
      <body pos=".35 0 0"><joint name="elbow" axis="0 1 0" damping="{elbow}" armature=".02"/>
        <geom type="capsule" size=".02" fromto="0 0 0 .3 0 0" contype="0" conaffinity="0"/>
        <body name="payload" pos=".3 0 0">
          <geom size=".04" mass="{payload}" contype="0" conaffinity="0"/></body>
  </body></body></body>
  <body name="box" pos="0 0 .03"><freejoint name="box"/>
    <geom type="box" size=".1 .1 .03" mass="1" friction="{box}"/></body></worldbody>
  <actuator><position joint="yaw" kp="30"/><position joint="shoulder" kp="60"/>
    <position joint="elbow" kp="30"/><motor joint="box" gear="1 0 0 0 0 0"/></actuator></mujoco>"""
TRUTH = {"payload": 1.3, "yaw": 1.5, "shoulder": 2.0, "elbow": 0.8, "box": 0.45}
BELIEF = {"payload": 0.5, "yaw": 0.5, "shoulder": 0.5, "elbow": 0.5, "box": 0.8}
CONFIG = """version: 1
model: model.xml
log: recording
fit:
  - {link: payload, parameter: mass}
  - {joint: yaw, parameter: damping}
  - {joint: shoulder, parameter: damping}
  - {joint: elbow, parameter: damping}
  - {link: box, parameter: friction, start: 0.2}
"""
ROWS, STEPS_PER_ROW, NOISE = 1000, 5, 1e-3  # in metres and radians


def record(folder: Path) -> None:
    """The arm waves and the box is dragged to and fro. Only positions are measured."""
    model = mujoco.MjModel.from_xml_string(MODEL.format(**TRUTH))
    data, rng = mujoco.MjData(model), np.random.default_rng(0)

    def look() -> dict[str, np.ndarray]:
        qpos = data.qpos.copy()
        mujoco.mj_integratePos(model, qpos, rng.normal(0, NOISE, model.nv), 1)
        return {"time": np.array([data.time]), "qpos": qpos[None]}

    with RecordingWriter(folder, look(), n_envs=1) as writer:
        for _ in range(ROWS):
            data.ctrl[:] = np.sin(data.time * np.array([4, 3, 5, 4])) * (0.8, 0.6, 0.9, 7)
            mujoco.mj_step(model, data, STEPS_PER_ROW)
            writer.step(data.ctrl[None], look())


def main(folder: Path) -> float:
    """Returns the largest relative error."""
    record(folder / "recording")
    (folder / "model.xml").write_text(MODEL.format(**BELIEF))
    (folder / "fit.yaml").write_text(CONFIG)
    command = sys.executable, "-m", "lavender_taichi", "fit", "fit.yaml", "--out", "fitted"
    subprocess.run(command, cwd=folder, check=True)
    found = json.loads((folder / "fitted/fit.json").read_text())["parameters"]
    errors = [each["value"] / truth - 1 for each, truth in zip(found, TRUTH.values(), strict=True)]
    for (name, truth), error in zip(TRUTH.items(), errors, strict=True):
        print(f"{name} is truly {truth}: off by {error:+.2%}")
    return float(np.abs(errors).max())


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else tempfile.mkdtemp(prefix="identify-")))
