"""A SCARA arm: two level links, and a quill that slides and turns. Its hand points down."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import column_stack, namespace
from lavender_taichi.env.randomness import Envs
from lavender_taichi.env.task import Array, Task
from lavender_taichi.env.tasks.arm_parts import GRAPHITE, LAVENDER, STEEL, UNFELT, WHITE, direction
from lavender_taichi.scene import Scene
from lavender_taichi.scene.handles.parts import Link

_UPPER, _FORE = 0.34, 0.32
REACH = _UPPER + _FORE  # the arm is authored stretched along x, with its hand on the ground
VIEW = (0.85, -0.75, 0.58), (0.26, 0.0, 0.22)

_QUILL_MASS, _FLANGE_MASS, _QUILL_KP = 0.3, 0.1, 2500.0
_MOST_LEAD = np.array([0.025, 0.025, 0.025, 0.3], np.float32)  # of the target over the hand


def scara_scene(name: str, tool_length: float) -> tuple[Scene, Link]:
    """Returns the flange too, whose lower face is `tool_length` above the hand's point."""
    scene = Scene(name, up="z")
    scene.plane(contact_group="ground")

    def drum(
        name: str, radius: float, x: float, low: float, high: float, mass: float, color: ArrayLike
    ) -> Link:
        middle = (x, 0, (low + high) / 2)
        return scene.cylinder(
            name, radius, high - low, position=middle, mass=mass, color=color, **UNFELT
        )

    def beam(name: str, width: float, start: float, span: float, z: float, mass: float) -> Link:
        middle = (start + span / 2, 0, z)
        return scene.box(
            name, (span, width, 0.05), position=middle, mass=mass, color=LAVENDER, **UNFELT
        )

    drum("foot", 0.1, 0, 0, 0.025, 0, GRAPHITE)
    column = drum("column", 0.06, 0, 0.025, 0.3, 0, WHITE)
    drum("shoulder motor", 0.066, 0, 0.3, 0.38, 0, GRAPHITE)
    upper = beam("upper arm", 0.09, 0, _UPPER, 0.34, 1.2)
    fore = beam("forearm", 0.07, _UPPER, _FORE, 0.4, 0.7)
    scene.fixed(
        "elbow mount", upper, drum("elbow motor", 0.052, _UPPER, 0.305, 0.44, 0.4, GRAPHITE)
    )
    scene.fixed("head mount", fore, drum("head", 0.042, REACH, 0.36, 0.46, 0.2, WHITE))
    quill = drum("quill", 0.011, REACH, tool_length + 0.02, 0.49, _QUILL_MASS, STEEL)
    flange = drum("flange", 0.026, REACH, tool_length, tool_length + 0.02, _FLANGE_MASS, GRAPHITE)
    servos = (
        (scene.revolute("shoulder", column, upper, anchor=(0, 0, 0), armature=0.02), 700, 24, 60),
        (scene.revolute("elbow", upper, fore, anchor=(_UPPER, 0, 0), armature=0.02), 350, 12, 30),
        (scene.prismatic("slide", fore, quill, axis=(0, 0, 1)), _QUILL_KP, 85, 80),
        (scene.revolute("wrist", quill, flange, armature=0.003), 20, 0.7, 5),
    )
    for joint, kp, kd, most in servos:
        scene.actuator(f"{joint.name} servo", joint, kp=kp, kd=kd, force_range=(-most, most))
    return scene, flange


class Scara:
    """Drives the arm by its hand's pose: x, y, z and heading. Its servos yield like springs."""

    pose: Array
    velocity: Array

    def __init__(self, task: Task, lowest: ArrayLike, highest: ArrayLike, tool_mass: float) -> None:
        """The target stays between the poses `lowest` and `highest`."""
        self._task, self._bounds = task, task.constant([lowest, highest], np.float32)
        self._sag = (_QUILL_MASS + _FLANGE_MASS + tool_mass) * 9.81 / _QUILL_KP
        self.target = task.remember("hand target", 4)

    @property
    def lead(self) -> Array:
        """From the hand to its target."""
        return self.target - self.pose

    def place(self, envs: Envs, pose: Array, *others: Array | float) -> None:
        """`others` are the scene's coordinates after the arm's four."""
        self.target[envs] = pose
        self._task.sim.scene.set_qpos(column_stack([_joints_at(pose), *others]), envs)

    def move(self, velocity: Array, *others: Array) -> None:
        """`others` are the scene's controls after the arm's four."""
        xp, most = self._task.xp, self._task.constant(_MOST_LEAD)
        lead = xp.clip(self.lead + self._task.control_dt * velocity, -most, most)
        self.target[:] = xp.clip(self.pose + lead, *self._bounds)
        controls = column_stack([_joints_at(self.target), *others])
        controls[:, 2] += self._sag
        self._task.sim.scene.set_ctrl(controls)

    def measure(self, qpos: Array, qvel: Array) -> None:
        (shoulder, elbow, height, wrist), rates = qpos.T[:4], qvel.T
        fore = _FORE * direction(shoulder + elbow)
        x, y, _ = (_UPPER * direction(shoulder) + fore).T
        self.pose = column_stack([x, y, height, shoulder + elbow + wrist])
        along_x, along_y = (
            -y * rates[0] - fore[:, 1] * rates[1],
            x * rates[0] + fore[:, 0] * rates[1],
        )
        self.velocity = column_stack([along_x, along_y, rates[2], rates[0] + rates[1] + rates[3]])


def _joints_at(pose: Array) -> Any:
    (x, y, height, heading), xp = pose.T, namespace(pose)
    elbow = -xp.acos((x * x + y * y - _UPPER**2 - _FORE**2) / (2 * _UPPER * _FORE))
    shoulder = xp.atan2(y, x) - xp.atan2(_FORE * xp.sin(elbow), _UPPER + _FORE * xp.cos(elbow))
    return column_stack([shoulder, elbow, height, heading - shoulder - elbow])
