"""A hand that turns the cube in its palm to a goal."""

import numpy as np

from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array
from lavender_taichi.env.tasks.arm_parts import (
    GRAPHITE,
    GREEN,
    ORANGE,
    UNFELT,
    direction,
    heading_of,
    length,
    nearness,
    upright_quat,
)
from lavender_taichi.env.tasks.hand import JOINTS, PALM_HEIGHT, add_hand
from lavender_taichi.scene import Scene

_SIDE = 0.055
_CENTRE, _TOP = (0.0, 0.0, PALM_HEIGHT + _SIDE / 2), PALM_HEIGHT + _SIDE
_LEAST_TURN, _TOLERANCE, _HOLD_STEPS = np.pi / 4, np.pi / 18, 30


class HandCubeTurn(LavenderEnv):
    """It succeeds if after 4 s the cube has been within 10° of its goal for the last 0.5 s."""

    takes_tensors = True
    horizon = 240
    max_substep = 1 / 240
    view = (0.24, -0.24, 0.44), (0.0, 0.0, 0.2)

    def build_scene(self) -> Scene:
        scene = Scene("hand", up="z")
        scene.plane()
        add_hand(scene)
        cube = scene.box(
            "cube", (_SIDE,) * 3, position=_CENTRE, mass=0.1, color=ORANGE, friction=0.5
        )
        mark = scene.box(
            "mark", (_SIDE / 2, 0.008, 0.001), position=(_SIDE / 4, 0, _TOP), mass=1e-4,
            color=GRAPHITE, **UNFELT,
        )  # fmt: skip
        scene.fixed("mark mount", cube, mark)
        scene.sphere("goal", 0.008, mass=0, color=GREEN, **UNFELT)
        return scene

    def setup(self) -> None:
        self.goal_heading, self._error_before = map(self.remember, ("goal heading", "error"))
        self.held = self.remember("held", dtype=np.int32)
        self._cube, self._marker = map(self.sim.scene.get_link, ("cube", "goal"))
        self._centre = self.constant(_CENTRE, np.float32)

    def start(self, envs: Envs, random: Random) -> None:
        heading, turn = random.uniform([-np.pi, _LEAST_TURN], np.pi).T
        goal = heading + random.sign() * turn
        self.goal_heading[envs], self._error_before[envs] = goal, turn
        angles = random.uniform([-0.2, -0.1, -0.3] * 4, [0.2, 0, -0.1] * 4)  # clear of the cube
        place = [random.uniform(-0.002, 0.002, 2), _CENTRE[2]]
        self.sim.scene.set_qpos(self.column_stack([angles, *place, upright_quat(heading)]), envs)
        self._cube.set_mass(random.uniform(0.05, 0.15), envs)
        self._marker.set_pos(self.column_stack([0.1 * direction(goal)[:, :2], _TOP]), envs)

    def act(self, action: Array) -> None:
        self.sim.scene.set_ctrl(action)

    def measure(self) -> None:
        xp, qpos, self.qvel = self.xp, self.sim.scene.get_qpos(), self.sim.scene.get_qvel()
        self.angles, self.offset = qpos[:, :JOINTS], qpos[:, JOINTS:-4] - self._centre
        w, x, y, z = qpos[:, -4:].T
        self.heading = heading_of(qpos[:, -4:])
        self.tilt = 2 * self.column_stack([x * z + w * y, y * z - w * x])
        cos, sin = xp.cos(self.goal_heading / 2), xp.sin(self.goal_heading / 2)
        across = length(self.column_stack([x, y, z * cos - w * sin]))
        self.error = 2 * xp.atan2(across, xp.abs(w * cos + z * sin))  # of the whole rotation

    def update(self) -> None:
        self.progress = (self._error_before - self.error) / self.control_dt
        self._error_before[:] = self.error
        self.held[:] = (self.held + 1) * (self.error < _TOLERANCE)

    def observe(self) -> dict[str, Array]:
        turn = (self.goal_heading - self.heading + np.pi) % (2 * np.pi) - np.pi
        return {
            "joint_position": self.angles,
            "joint_velocity": self.qvel[:, :JOINTS],
            "cube_position": self.offset,
            "cube_tilt": self.tilt,
            "cube_heading": direction(4 * self.heading)[:, :2],  # alike after a quarter turn
            "cube_velocity": self.qvel[:, JOINTS:],
            "turn_to_goal": self.column_stack([turn, self.xp.tanh(turn / 0.3)]),
        }

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        return {
            "progress": 0.5 * xp.clip(self.progress, -4, 4),
            "near": nearness(self.error, 0.4) + 0.5 * (self.error < _TOLERANCE),
            "centred": 0.5 - 10 * length(self.offset),
            "smoothness": -0.005 * xp.sum((self.action - self.previous_action) ** 2, axis=1),
        }

    def success(self) -> Array:
        return (self.steps >= self.horizon) & (self.held >= _HOLD_STEPS)

    def failure(self) -> Array:
        is_dropped: Array = length(self.offset) > 0.05
        return is_dropped
