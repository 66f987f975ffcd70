"""A free cube that stands on an edge by spinning a wheel."""

import numpy as np

from lavender_taichi.builder import SensorConfig
from lavender_taichi.core.arrays import namespace
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.arm_parts import length
from lavender_taichi.scene import Scene

_SIDE, _TOP_SPEED = 0.2, 200.0  # metres; radians a second
_HALF_DIAGONAL = _SIDE / 2**0.5


class ReactionWheelCube(LavenderEnv):
    """It succeeds if after 4 s it stands still on its edge, with the wheel under half speed."""

    takes_tensors = True
    horizon = 240
    view = (0.35, -0.7, 0.35), (0.0, 0.0, 0.13)

    def build_scene(self) -> Scene:
        scene, centre = Scene("reaction wheel cube", up="z"), (0, 0, _HALF_DIAGONAL)
        scene.plane()
        cube = scene.box(
            "cube", (_SIDE,) * 3, position=centre, euler=(0, 45, 0), color=(0.5, 0.42, 0.85)
        )
        wheel = scene.cylinder(
            "wheel", 0.085, 0.015, position=(0, -0.11, _HALF_DIAGONAL), euler=(90, 0, 0), mass=0.3,
            inertia=(1e-3, 1e-3, 1.9e-3), color=(0.95, 0.6, 0.2), collides_with=[],
        )  # fmt: skip
        axle = scene.revolute("axle", cube, wheel, axis=(0, 1, 0))
        scene.actuator(
            "motor", axle, mode="effort", gear=0.6, force_range=(-0.6, 0.6), max_speed=_TOP_SPEED
        )
        upright = scene.site("upright", cube, euler=(0, -45, 0))
        scene.imu(
            "imu",
            upright,
            sensor=SensorConfig(noise={"orientation": 0.002, "angular_velocity": 0.01}),
        )
        return scene

    def setup(self) -> None:
        self.cube, self.imu = self.sim.scene.get_link("cube"), self.sim.scene.get_sensor("imu")

    def start(self, envs: Envs, random: Random) -> None:
        """Its centre of mass is a little off, so where it balances is not known."""
        xp = self.xp
        self.cube.set_com(random.uniform(-0.002, 0.002, 3), envs)
        tilt = random.sign() * random.uniform(0.04, 0.12)
        zero, half = 0 * tilt, (np.pi / 4 + tilt) / 2
        self.cube.set_pos(
            _HALF_DIAGONAL * self.column_stack([xp.sin(tilt), zero, xp.cos(tilt)]), envs
        )
        self.cube.set_quat(self.column_stack([xp.cos(half), zero, xp.sin(half), zero]), envs)

    def measure(self) -> None:
        scene = self.sim.scene
        self.tilt = _lean(scene.get_qpos()[:, 3:7], np.pi / 4)
        speeds = scene.get_qvel()
        self.spin, self.wheel_speed = length(speeds[:, 3:6]), speeds[:, 6]

    def observe(self) -> list[Array]:
        read = self.imu.read()
        return Named(
            lean=_lean(read["orientation"], 0),
            angular_velocity=read["angular_velocity"],
            wheel_speed=self.wheel_speed,
        )

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        return {
            "upright": 1 - 2 * xp.abs(self.tilt),
            "wheel": -0.5 * xp.abs(self.wheel_speed) / _TOP_SPEED,
            "effort": -0.1 * self.action[:, 0] ** 2,
        }

    def success(self) -> Array:
        xp = self.xp
        still = (xp.abs(self.tilt) < 0.05) & (self.spin < 0.3)
        return (self.steps >= self.horizon) & still & (xp.abs(self.wheel_speed) < _TOP_SPEED / 2)

    def failure(self) -> Array:
        return self.xp.abs(self.tilt) > 0.4


def _lean(quats: Array, at_balance: float) -> Array:
    """About the frame's own y axis, whatever its heading."""
    w, x, y, z = quats.T
    return namespace(quats).atan2(2 * (w * y - x * z), 1 - 2 * (x * x + y * y)) - at_balance
