"""A two-wheeled rover that finds its way among pillars with a fan of rangefinders."""

import numpy as np

from lavender_taichi.builder import SensorConfig
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.arm_parts import direction, heading_of, turned
from lavender_taichi.scene import Scene

_PILLARS, _PILLAR_RADIUS, _HULL_RADIUS, _SIGHT, _NEAR = 5, 0.2, 0.18, 2.5, 0.2
_WHEEL_RADIUS, _WHEEL_SPEED = 0.06, 25.0


class RoverWaypoint(LavenderEnv):
    """It succeeds once it is within 0.2 m of the goal, and fails if it touches a pillar."""

    takes_tensors = True
    horizon, ends_on_success = 480, True
    view, followed = ((-1.6, -2.2, 2.0), (0.0, 0.0, 0.0)), "hull"

    def build_scene(self) -> Scene:
        scene, dark = Scene("rover", up="z"), (0.2, 0.2, 0.24)
        scene.plane(contact_group="ground")
        hull = scene.cylinder(
            "hull",
            _HULL_RADIUS,
            0.07,
            position=(0, 0, 0.085),
            mass=3,
            color=(0.5, 0.42, 0.85),
            collides_with=["default"],
        )
        for name, side in (("left", 1), ("right", -1)):
            wheel = scene.sphere(
                name,
                _WHEEL_RADIUS,
                position=(0, 0.13 * side, _WHEEL_RADIUS),
                mass=0.3,
                color=dark,
                collides_with=["ground"],
            )
            axle = scene.revolute(name, hull, wheel, axis=(0, 1, 0), armature=2e-3)
            scene.actuator(
                name, axle, mode="velocity", gear=_WHEEL_SPEED, kd=0.1, force_range=(-0.5, 0.5)
            )
        for name, end in (
            ("front", 1),
            ("rear", -1),
        ):  # a little high, so that the wheels bear the load
            skid = scene.sphere(
                name,
                0.025,
                position=(0.14 * end, 0, 0.026),
                mass=0.05,
                color=dark,
                friction=0,
                collides_with=["ground"],
            )
            scene.fixed(name, hull, skid)
        mast = scene.site("mast", hull, position=(0, 0, 0.1))
        scene.rangefinder(
            "fan", mast, fan=(15, 3.5), max_distance=_SIGHT, sensor=SensorConfig(noise=0.01)
        )
        scene.contact_sensor("bumper", hull)
        for number in range(_PILLARS):
            scene.cylinder(
                f"pillar {number}",
                _PILLAR_RADIUS,
                0.5,
                position=(2 + number, 0, 0.25),
                mass=0,
                color=(0.95, 0.6, 0.2),
            )
        scene.cylinder("goal", _NEAR, 0.01, mass=0, color=(0.2, 0.75, 0.4), collides_with=[])
        return scene

    def setup(self) -> None:
        scene = self.sim.scene
        self.hull, self.mark = scene.get_link("hull"), scene.get_link("goal")
        self.pillars = [scene.get_link(f"pillar {number}") for number in range(_PILLARS)]
        self.fan, self.bumper = scene.get_sensor("fan"), scene.get_sensor("bumper")
        self.goal = self.remember("goal", 3)
        self.distance_before, self.progress = self.remember("distance"), self.remember("progress")

    def start(self, envs: Envs, random: Random) -> None:
        """The first pillar is always on the straight way."""
        distance, way = random.uniform(3, 4), random.uniform(-np.pi, np.pi)
        along = random.uniform(0.25, 0.75, _PILLARS) * distance[:, None]
        aside = random.uniform(-1, 1, _PILLARS) * self.constant([0.2, *[1.5] * (_PILLARS - 1)])
        for pillar, x, y in zip(self.pillars, along.T, aside.T, strict=True):
            pillar.set_pos(turned(self.column_stack([x, y, 0.25]), way), envs)
        self.goal[envs], self.distance_before[envs] = distance[:, None] * direction(way), distance
        self.mark.set_pos(self.goal[envs], envs)

    def set_goal(self, point: Array) -> None:
        self.goal[:, :2] = self.constant(point[:2])
        self.mark.set_pos(self.goal)

    def measure(self) -> None:
        xp, qpos, self.speeds = self.xp, self.sim.scene.get_qpos(), self.sim.scene.get_qvel()
        self.heading, (i, j) = heading_of(qpos[:, 3:7]), qpos[:, 4:6].T
        ahead, left, _ = turned(self.goal - qpos[:, :3], -self.heading).T
        self.distance, self.bearing = xp.hypot(ahead, left), xp.atan2(left, ahead)
        self.upright = 1 - 2 * (i * i + j * j)
        self.ranges = self.fan.read()["distance"]
        self.bumps = self.bumper.read()

    def update(self) -> None:
        self.progress[:], self.distance_before[:] = (
            self.distance_before - self.distance,
            self.distance,
        )

    @property
    def to_own_axes(self) -> Array:
        """It turns a vector on the ground, as a complex number, into the rover's axes."""
        return self.xp.exp(-1j * self.heading)

    def observe(self) -> list[Array]:
        xp = self.xp
        return Named(
            distance=self.distance,
            bearing_cosine=xp.cos(self.bearing),
            bearing_sine=xp.sin(self.bearing),
            forward_speed=turned(self.speeds[:, :3], -self.heading)[:, 0],
            turn_and_wheel_speeds=self.speeds[:, 5:],
            inverse_ranges=1 / xp.clip(self.ranges, _HULL_RADIUS, None),
        )

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        return {
            "progress": self.progress,
            "arrival": 3.0 * self.success(),
            "clearance": -0.1 * xp.clip(0.4 - xp.min(self.ranges, axis=1), 0, None),
            "crash": -3.0 * self.failure(),
            "reversing": 0.01 * xp.clip(xp.mean(self.action, axis=1), None, 0),
        }

    def success(self) -> Array:
        return self.distance < _NEAR

    def failure(self) -> Array:
        """Its air time falls behind the episode's with a touch in any substep."""
        touched = self.bumps["air_time"] < (self.steps - 0.5) * self.control_dt
        return touched | (self.upright < 0.5)
