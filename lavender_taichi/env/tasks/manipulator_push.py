"""An arm that pushes a block to a goal with one finger."""

import numpy as np

from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.arm_parts import (
    GREEN,
    ORANGE,
    UNFELT,
    WHITE,
    GoalMarker,
    direction,
    heading_of,
    length,
    nearness,
    upright_quat,
)
from lavender_taichi.env.tasks.scara import REACH, VIEW, Scara, scara_scene
from lavender_taichi.scene import Scene

TOLERANCE, REST_STEPS = 0.025, 30

_WIDTH, _HEIGHT, _FINGER_MASS, _HAND_HEIGHT = 0.06, 0.04, 0.05, 0.003
_TOP_SPEED = 0.4
_LOWEST, _HIGHEST = (0.16, -0.24, _HAND_HEIGHT, 0), (0.58, 0.24, _HAND_HEIGHT, 0)


class ManipulatorPush(LavenderEnv):
    """It succeeds if after 5 s the block has rested within 2.5 cm of the goal for 0.5 s."""

    takes_tensors = True
    horizon = 300
    max_substep = 1 / 180
    action_size = 2
    view = VIEW

    def build_scene(self) -> Scene:
        scene, flange = scara_scene("push", tool_length=0.1)
        finger = scene.capsule(
            "finger", 0.012, 0.11, position=(REACH, 0, 0.055), mass=_FINGER_MASS, color=WHITE,
            collides_with=["block"],
        )  # fmt: skip
        scene.fixed("finger mount", flange, finger)
        scene.box(
            "block", (_WIDTH, _WIDTH, _HEIGHT), position=(0.38, 0, _HEIGHT / 2), mass=0.2,
            color=ORANGE, contact_group="block",
        )  # fmt: skip
        scene.cylinder("goal", TOLERANCE + _WIDTH / 2, 0.002, mass=0, color=GREEN, **UNFELT)
        return scene

    def setup(self) -> None:
        self.goal, self.rested = self.remember("goal", 3), self.remember("rested", dtype=np.int32)
        self.arm = Scara(self, _LOWEST, _HIGHEST, _FINGER_MASS)
        self._marker, self._block = GoalMarker(self, self.goal), self.sim.scene.get_link("block")

    def start(self, envs: Envs, random: Random) -> None:
        way, side, heading = random.uniform(-np.pi, np.pi, 3).T
        middle = random.uniform([0.36, -0.06, 0], [0.4, 0.06, 0])
        half = random.uniform(0.05, 0.09, 1) * direction(way)
        self.goal[envs], block = middle + half, middle - half
        hand = self.column_stack([block + 0.085 * direction(side), 0.0])
        hand[:, 2], block[:, 2] = _HAND_HEIGHT, _HEIGHT / 2
        self.arm.place(envs, hand, block, upright_quat(heading))
        self._block.set_mass(random.uniform(0.1, 0.5), envs)
        self._block.set_friction(random.uniform(0.3, 0.6), envs)
        self._marker.follow()

    def act(self, action: Array) -> None:
        self.arm.move(self.column_stack([_TOP_SPEED * action, 0.0, 0.0]))
        self._marker.follow()

    def policy_metadata(self) -> dict[str, list[str]]:
        return {"action_names": ["x_speed", "y_speed"]}

    def measure(self) -> None:
        xp = self.xp
        qpos, qvel = self.sim.scene.get_qpos(), self.sim.scene.get_qvel()
        self.arm.measure(qpos, qvel)
        self.block, self.heading = qpos[:, 4:7], heading_of(qpos[:, 7:])
        self.block_velocity, self.block_spin = qvel[:, 4:7], qvel[:, 7:]
        self.to_goal = (self.goal - self.block)[:, :2]
        self.to_block = self.block[:, :2] - self.arm.pose[:, :2]
        self.distance, self.gap = length(self.to_goal), length(self.to_block)
        self.way = self.to_goal / xp.clip(self.distance, 1e-6, None)[:, None]
        self.facing = self.to_block / xp.clip(self.gap, 1e-6, None)[:, None]
        (x, y), (u, v) = self.facing.T, self.way.T
        self.off_line = xp.atan2(x * v - y * u, x * u + y * v)

    def update(self) -> None:
        still = (length(self.block_velocity) < 0.01) & (length(self.block_spin) < 0.3)
        self.rested[:] = (self.rested + 1) * (still & (self.distance < TOLERANCE))

    def observe(self) -> list[Array]:
        xp = self.xp
        return Named(
            tool_position=self.arm.pose[:, :2],
            tool_velocity=self.arm.velocity[:, :2],
            to_block=self.to_block,
            to_goal=self.to_goal,
            facing=self.facing,
            way=self.way,
            gap=self.gap,
            distance=self.distance,
            off_line_sine=xp.sin(self.off_line),
            off_line_cosine=xp.cos(self.off_line),
            block_heading=direction(4 * self.heading)[:, :2],  # alike after a quarter turn
            block_velocity=self.block_velocity[:, :2],
            block_spin=self.block_spin[:, 2],
        )

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        detour = xp.clip(self.gap - 0.05, 0, None) + 0.04 * xp.abs(self.off_line)
        return {
            "progress": 10 * xp.sum(self.block_velocity[:, :2] * self.way, axis=1),
            "near": nearness(self.distance, 0.04),
            "behind": -6 * detour * (self.distance > TOLERANCE),
            "resting": 0.5 * (self.rested > 0),
            "effort": -0.02 * xp.sum(self.action**2, axis=1),
        }

    def success(self) -> Array:
        return (self.steps >= self.horizon) & (self.rested >= REST_STEPS)
