"""An arm that grasps a box, and lifts it, with jaws that feel it."""

import numpy as np

from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.arm_parts import (
    GRAPHITE,
    ORANGE,
    WHITE,
    heading_of,
    length,
    nearness,
    upright_quat,
)
from lavender_taichi.env.tasks.scara import REACH, VIEW, Scara, scara_scene
from lavender_taichi.scene import Scene

LIFT, HOLD_STEPS = 0.1, 60

_OPEN = 0.09  # the gap between the jaws
_JAW = (0.03, 0.01, 0.07)
_GRIP_POINT = np.array([0, 0, 0.015], np.float32)  # from between the jaws' tips
_PALM_MASS, _JAW_MASS = 0.15, 0.05
_LEAST_TOUCH = 0.2  # newtons on a patch
_TOP_SPEEDS = np.array([0.3, 0.3, 0.3, 2.0], np.float32)
_LOWEST, _HIGHEST = (0.22, -0.2, 0.004, -1.0), (0.54, 0.2, 0.2, 1.0)
_SIDES = {"left": 1, "right": -1}


class TactileGripperLift(LavenderEnv):
    """It succeeds if after 4 s the box has been held for the last second.

    Held means 10 cm higher than it stood, slower than 0.1 m/s, and pressed by both jaws' patches.
    """

    takes_tensors = True
    horizon = 240
    max_substep = 1 / 180
    view = VIEW

    def build_scene(self) -> Scene:
        scene, flange = scara_scene("lift", tool_length=_JAW[2] + 0.024)
        palm = scene.box(
            "palm", (0.04, 0.12, 0.024), position=(REACH, 0, _JAW[2] + 0.012), mass=_PALM_MASS,
            color=WHITE, collides_with=["box"],
        )  # fmt: skip
        scene.fixed("palm mount", flange, palm)
        for side, sign in _SIDES.items():
            jaw = scene.box(
                f"{side} jaw", _JAW, position=(REACH, sign * _JAW[1] / 2, _JAW[2] / 2),
                mass=_JAW_MASS, color=GRAPHITE, collides_with=["box"],
            )  # fmt: skip
            scene.prismatic(side, palm, jaw, axis=(0, sign, 0), limits=(0, 0.05), armature=0.1)
            pad = scene.site(f"{side} pad", jaw, position=(0, -sign * _JAW[1] / 2, 0))
            scene.tactile(f"{side} patch", pad, size=_JAW[::2], cells=(2, 3), normal=(0, -sign, 0))
        # One tendon closes both jaws, and a stiff second one keeps them centred.
        gap = scene.fixed_tendon("gap", {"left": 1, "right": 1})
        scene.fixed_tendon("balance", {"left": 1, "right": -1}, stiffness=2000, damping=20)
        scene.actuator("grip", gap, kp=400, kd=15, force_range=(-12, 12), max_speed=0.3)
        scene.box(
            "box", (0.04, 0.04, 0.04), position=(0.38, 0, 0.02), mass=0.2, color=ORANGE,
            friction=0.8, contact_group="box",
        )  # fmt: skip
        return scene

    def setup(self) -> None:
        scene = self.sim.scene
        self.size, self.held = self.remember("size", 3), self.remember("held", dtype=np.int32)
        self.arm = Scara(self, _LOWEST, _HIGHEST, _PALM_MASS + 2 * _JAW_MASS)
        self._box = scene.get_link("box")
        self._patches = [scene.get_sensor(f"{side} patch") for side in _SIDES]

    def start(self, envs: Envs, random: Random) -> None:
        self.size[envs] = random.uniform(0.03, 0.05, 3)
        self._box.set_size(self.size[envs], envs)
        self._box.set_mass(random.uniform(0.05, 0.4), envs)
        x, y, heading = random.uniform([0.3, -0.1, -np.pi / 4], [0.46, 0.1, np.pi / 4]).T
        box = self.column_stack([x, y, self.size[envs, 2] / 2])
        hand = random.uniform([0.32, -0.08, 0.08, -0.3], [0.44, 0.08, 0.14, 0.3])
        self.arm.place(envs, hand, _OPEN / 2, _OPEN / 2, box, upright_quat(heading))

    def act(self, action: Array) -> None:
        self.arm.move(self.constant(_TOP_SPEEDS) * action[:, :4], _OPEN / 2 * (1 + action[:, 4]))

    def policy_metadata(self) -> dict[str, list[str]]:
        return {"action_names": ["x_speed", "y_speed", "z_speed", "turn_speed", "opening"]}

    def measure(self) -> None:
        xp = self.xp
        qpos, qvel = self.sim.scene.get_qpos(), self.sim.scene.get_qvel()
        self.arm.measure(qpos, qvel)
        self.gap, self.box_velocity = qpos[:, 4] + qpos[:, 5], qvel[:, 6:9]
        self.to_box = qpos[:, 6:9] - self.arm.pose[:, :3] - self.constant(_GRIP_POINT)
        self.twist = heading_of(qpos[:, 9:]) - self.arm.pose[:, 3]
        self.lift = qpos[:, 8] - self.size[:, 2] / 2
        forces = [patch.read()["force"].reshape(-1, 6) for patch in self._patches]
        self.touch = xp.stack(forces, axis=1)
        self.grasped = xp.all(xp.sum(self.touch, axis=2) > _LEAST_TOUCH, axis=1)

    def update(self) -> None:
        holding = self.grasped & (self.lift > LIFT) & (length(self.box_velocity) < 0.1)
        self.held[:] = (self.held + 1) * holding

    def observe(self) -> list[Array]:
        xp = self.xp
        return Named(
            tool_pose=self.arm.pose,
            tool_velocity=self.arm.velocity,
            gap=self.gap,
            to_box=self.to_box,
            to_box_nearby=xp.tanh(self.to_box / 0.02),
            twist_sine=xp.sin(4 * self.twist),  # the jaws can take either pair of its sides
            twist_cosine=xp.cos(4 * self.twist),
            box_velocity=self.box_velocity,
            box_size=self.size,
            touch=self.touch,
        )

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        distance = length(self.to_box)
        return {
            "reach": 0.5 * (nearness(distance, 0.1) + nearness(distance, 0.02)),
            "align": 0.1 * xp.cos(4 * self.twist),
            "jaws": 0.2 * xp.where(distance < 0.02, 1 - self.action[:, 4], 0.5 * self.action[:, 4]),
            "grasp": 0.5 * self.grasped,
            "rise": 0.3 * self.grasped * xp.where(self.lift < LIFT, self.action[:, 2], 1),
            "lift": 2 * self.grasped * xp.clip(self.lift / (1.3 * LIFT), 0, 1),
            "hold": 0.5 * (self.held > 0),
            "effort": -0.01 * xp.sum(self.action**2, axis=1),
        }

    def success(self) -> Array:
        return (self.steps >= self.horizon) & (self.held >= HOLD_STEPS)
