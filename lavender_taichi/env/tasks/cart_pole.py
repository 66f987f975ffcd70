"""A pole to keep upright on a cart."""

import numpy as np

from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.scene import Scene

_LAVENDER, _PLUM, _SLATE = (0.62, 0.54, 0.88), (0.36, 0.29, 0.58), (0.17, 0.17, 0.22)


class CartPoleBalance(LavenderEnv):
    """It succeeds if after 5 s the pole is upright and the cart is near its goal."""

    takes_tensors = True
    horizon = 300
    view = (0.0, -3.6, 1.2), (0.0, 0.0, 0.8)

    def build_scene(self) -> Scene:
        scene = Scene("cart-pole", up="z")
        scene.plane()
        rail = scene.box("rail", (4.4, 0.04, 0.04), position=(0, 0, 0.5), mass=0, color=_SLATE)
        cart = scene.box("cart", (0.3, 0.16, 0.12), position=(0, 0, 0.5), mass=1, color=_PLUM)
        pole = scene.capsule(
            "pole", 0.025, 1.0, position=(0, -0.11, 1.0), mass=0.1, color=_LAVENDER
        )
        slide = scene.prismatic("slide", rail, cart, axis=(1, 0, 0))
        scene.revolute("hinge", cart, pole, anchor=(0, -0.11, 0.5), axis=(0, 1, 0))
        scene.actuator("push", slide, mode="effort", gear=15)
        return scene

    def setup(self) -> None:
        self.goal = self.remember("goal", 3)

    def start(self, envs: Envs, random: Random) -> None:
        self.goal[envs, 0], self.goal[envs, 2] = random.uniform(-0.5, 0.5), 0.5
        self.sim.scene.set_qpos(random.uniform([-0.5, -0.15], [0.5, 0.15]), envs)
        self.sim.scene.set_qvel(random.uniform(-0.2, 0.2, 2), envs)

    def set_goal(self, point: Array) -> None:
        self.goal[:, 0] = self.constant(np.clip(point[0], -1, 1))

    def measure(self) -> None:
        self.place, self.tilt = self.sim.scene.get_qpos().T
        self.error = self.place - self.goal[:, 0]
        self.speeds = self.sim.scene.get_qvel()

    def observe(self) -> list[Array]:
        return Named(place=self.place, error=self.error, tilt=self.tilt, speeds=self.speeds)

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        return {
            "upright": xp.cos(3 * self.tilt),
            "distance": -0.5 * xp.clip(xp.abs(self.error), None, 1.5),
            "effort": -0.02 * self.action[:, 0] ** 2,
        }

    def success(self) -> Array:
        xp = self.xp
        arrived = xp.abs(self.error) < 0.15
        return (self.steps >= self.horizon) & arrived & (xp.abs(self.tilt) < 0.05)

    def failure(self) -> Array:
        xp = self.xp
        return (xp.abs(self.tilt) > 0.5) | (xp.abs(self.place) > 2)
