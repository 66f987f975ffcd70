"""An arm that finds a block by the camera in its hand."""

from typing import Any

import numpy as np

from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array
from lavender_taichi.env.tasks.arm_parts import ORANGE, UNFELT, direction, length, nearness
from lavender_taichi.env.tasks.scara import VIEW, Scara, scara_scene
from lavender_taichi.scene import Scene

_SIDE, _HEIGHT = 0.05, 0.2  # of the blocks, and of the camera
_LOWEST, _HIGHEST = (0.22, -0.2, _HEIGHT, 0.0), (0.56, 0.2, _HEIGHT, 0.0)
_COLOURS = {"block": (0.15, 0.75, 0.3), "decoy": ORANGE}
_TOP_SPEED, _TOLERANCE, _HOLD_STEPS = 0.4, 0.015, 15
_PIXELS = 24


class VisualReach(LavenderEnv):
    """It succeeds if after 1 s the hand has been over the green block, within 1.5 cm, for 0.25 s.

    Only the camera shows where that block is, and an orange one lies beside it.
    """

    takes_tensors = True
    horizon = 60
    max_substep = 1 / 180
    action_size = 2
    view = VIEW

    def __init__(self, **options: Any) -> None:
        """It takes the keys of `LavenderEnv`."""
        super().__init__(**{"camera": "hand", **options})

    def build_scene(self) -> Scene:
        scene, flange = scara_scene("visual reach", tool_length=0.002)
        for name, colour in _COLOURS.items():
            scene.box(name, (_SIDE, _SIDE, 0.02), mass=0, color=colour, **UNFELT)
        scene.camera_sensor(
            "hand", (0, 0, -0.012), body=flange, width=_PIXELS, height=_PIXELS, fov_y=85
        )
        return scene

    def setup(self) -> None:
        self.block, self.held = self.remember("block", 3), self.remember("held", dtype=np.int32)
        self.arm = Scara(self, _LOWEST, _HIGHEST, 0)
        self._block, self._decoy = map(self.sim.scene.get_link, _COLOURS)

    def start(self, envs: Envs, random: Random) -> None:
        hand = random.uniform([0.36, -0.05, _HEIGHT, 0], [0.42, 0.05, _HEIGHT, 0])
        way, apart = random.uniform([-np.pi, np.pi / 2], [np.pi, 3 * np.pi / 2]).T
        below = self.column_stack([hand[:, :2], 0.01])
        self.block[envs] = below + random.uniform(0.06, 0.13, 1) * direction(way)
        self._block.set_pos(self.block[envs], envs)
        self._decoy.set_pos(below + random.uniform(0.06, 0.13, 1) * direction(way + apart), envs)
        self.arm.place(envs, hand)

    def act(self, action: Array) -> None:
        self.arm.move(self.column_stack([_TOP_SPEED * action, 0.0, 0.0]))

    def policy_metadata(self) -> dict[str, list[str]]:
        return {"action_names": ["x_speed", "y_speed"]}

    def measure(self) -> None:
        self.arm.measure(self.sim.scene.get_qpos(), self.sim.scene.get_qvel())
        self.to_block = self.block[:, :2] - self.arm.pose[:, :2]
        self.distance = length(self.to_block)

    def update(self) -> None:
        self.held[:] = (self.held + 1) * (self.distance < _TOLERANCE)

    def observe(self) -> dict[str, Array]:
        return {"tool_position": self.arm.pose[:, :2], "tool_velocity": self.arm.velocity[:, :2]}

    def observe_privileged(self) -> dict[str, Array]:
        return {"to_block": self.to_block, "distance": self.distance}

    def reward_terms(self) -> dict[str, Array]:
        return {"distance": -10 * self.distance, "near": nearness(self.distance, 0.03)}

    def success(self) -> Array:
        return (self.steps >= self.horizon) & (self.held >= _HOLD_STEPS)
