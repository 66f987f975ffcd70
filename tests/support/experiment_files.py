"""Variants of the format 1 sample, for the tests of experiments."""

import shutil
from pathlib import Path

from released import FILES

from lavender_taichi.experiments.planning.plan import Plan

SAMPLE = FILES / "experiment.yaml"
TEXT = SAMPLE.read_text(encoding="utf-8")


def save(folder: Path, content: str | bytes) -> Path:
    """Write an experiment beside a copy of the sample's model."""
    shutil.copy(SAMPLE.with_name("gantry.xml"), folder)
    path = folder / "trial.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def edited(old: str, new: str) -> str:
    assert old in TEXT
    return TEXT.replace(old, new, 1)


def line_of(text: str) -> int:
    return TEXT[: TEXT.index(text)].count("\n") + 1


def with_stages(folder: Path, *stages: str, top: str = "", n_envs: int | None = 3) -> Path:
    """An experiment on a ball and a 2 kg slider with a motor, in no gravity."""
    listed = "".join(f"\n  - {{{stage}}}" for stage in stages)
    return save(
        folder,
        f"""version: 1
scene:
  backend: cpu
  {f"n_envs: {n_envs}" if n_envs else ""}
  sim_options: {{gravity: [0, 0, 0]}}
  rigid_options: {{max_delay: 0.2}}
  bodies:
    ball: {{type: sphere, radius: 0.1, position: [0, 0, 1]}}
    cart: {{type: box, size: [0.1, 0.1, 0.1], position: [0, 5, 0], mass: 2}}
  joints:
    rail: {{type: prismatic, child: cart}}
  actuators:
    motor: {{target: rail, mode: effort}}
  sensors:
    odd.name: {{type: joint_sensor, joints: rail, sensor: {{noise: 0.01}}}}
{top}
stages:{listed}
""",
    )


def check_names(experiment):
    """As `lavender check` does."""
    Plan(experiment).require_buildable()
