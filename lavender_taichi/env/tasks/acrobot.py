"""A double pendulum with a motor at its elbow alone."""

import numpy as np

from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.scene import Scene

_UPPER, _LOWER, _PIVOT = 0.5, 1.2, 1.9  # metres
_WEIGHT, _TOPPLING_TIME = 2 * 9.81, 0.33  # the root of its inertia over its weight times height
_HIGH, _HOLD_STEPS = 0.9, 60  # of the tip's greatest height above the pivot


class AcrobotSwingup(LavenderEnv):
    """It succeeds if after 8 s the tip has been above 90% of its full height for a second."""

    takes_tensors = True
    horizon = 480
    view = (1.5, -6.0, 2.4), (0.0, 0.0, 1.8)

    def build_scene(self) -> Scene:
        scene = Scene("acrobot", up="z")
        scene.plane(collides_with=[])
        post = scene.box(
            "post",
            (0.1, 0.1, _PIVOT),
            position=(0, 0.16, _PIVOT / 2),
            mass=0,
            color=(0.25, 0.25, 0.3),
            collides_with=[],
        )
        upper, lower = (
            scene.capsule(name, 0.05, length + 0.1, position=(0, y, _PIVOT - drop), color=color)
            for name, length, y, drop, color in (
                ("upper", _UPPER, 0.05, _UPPER / 2, (0.5, 0.42, 0.85)),
                ("lower", _LOWER, -0.05, _UPPER + _LOWER / 2, (0.95, 0.6, 0.2)),
            )
        )
        scene.revolute("shoulder", post, upper, anchor=(0, 0, _PIVOT), axis=(0, 1, 0), damping=0.05)
        elbow = scene.revolute(
            "elbow", upper, lower, anchor=(0, 0, _PIVOT - _UPPER), axis=(0, 1, 0), damping=0.05
        )
        scene.actuator("motor", elbow, mode="effort", gear=15, force_range=(-15, 15), max_speed=20)
        return scene

    def setup(self) -> None:
        self.steps_high = self.remember("steps high")

    def start(self, envs: Envs, random: Random) -> None:
        self.sim.scene.set_qpos(random.uniform([-1.0, -1.0], [1.0, 1.0]), envs)
        self.sim.scene.set_qvel(random.uniform(-0.5, 0.5, 2), envs)

    def measure(self) -> None:
        xp = self.xp
        shoulder, elbow = self.sim.scene.get_qpos().T
        self.angles = self.column_stack([shoulder, shoulder + elbow, elbow])
        self.speeds = self.sim.scene.get_qvel()
        drop = _UPPER * xp.cos(shoulder) + _LOWER * xp.cos(shoulder + elbow)
        self.height = -drop / (_UPPER + _LOWER)
        # Upright, it can be caught only while its lean and its momentum about the shoulder cancel.
        momentum = self.sim.scene.get_momentum()
        arm = momentum["com"] - self.constant([0, 0, _PIVOT], np.float32)
        along_x, _, along_z = momentum["linear"].T
        turning = momentum["angular"][:, 1] + (arm[:, 2] * along_x - arm[:, 0] * along_z)
        self.lean = arm[:, 0] + turning / (_WEIGHT * _TOPPLING_TIME)

    def update(self) -> None:
        self.steps_high[:] = (self.steps_high + 1) * (self.height > _HIGH)

    def observe(self) -> list[Array]:
        xp = self.xp
        return Named(
            angle_sine=xp.sin(self.angles),
            angle_cosine=xp.cos(self.angles),
            joint_velocity=self.speeds,
            lean=xp.tanh(self.lean / 0.1),
        )

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        raised, speed = (1 + self.height) / 2, xp.sum(self.speeds**2, axis=1)
        return {
            "height": 0.2 * raised,
            "poise": raised**10 / (1 + 0.05 * speed) / (1 + xp.abs(self.lean) / 0.05),
            "effort": -0.02 * self.action[:, 0] ** 2,
        }

    def success(self) -> Array:
        return self.steps_high >= _HOLD_STEPS
