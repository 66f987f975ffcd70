"""A quadruped that trots at a commanded velocity, on level ground."""

from itertools import accumulate
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import namespace
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.commanded import CommandTask, squares, total
from lavender_taichi.env.tasks.domain_randomizer import DomainRandomizer
from lavender_taichi.env.tasks.quadruped_body import USUAL_HEIGHT, add_own_quadruped
from lavender_taichi.env.tasks.quadruped_options import QuadrupedOptions
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.options import RigidOptions
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals

_STEP_HEIGHT = 0.07
_SENSED = "linear_velocity", "angular_velocity", "up", "joint_offset", "joint_velocity"


class QuadrupedCommand(CommandTask):
    """It succeeds if for 6 s it stays up, and follows two commands: forwards, left and turning.

    From 1 s after a command, the smoothed velocity must be off by at most 0.15 m/s and 0.2 rad/s
    on average. Lengths scale with a robot's height, and speeds and times with the root of that.
    """

    takes_tensors = True
    command_names = ("forwards", "left", "turning")
    foot_phases = (0.0, 0.5, 0.5, 0.0)  # a trot
    view = (1.1, -1.3, 0.8), (0.0, 0.0, 0.22)
    fastest = (1.0, 0.5, 1.0)  # of the commands, either way
    option_kind = QuadrupedOptions

    def __init__(self, **options: Any) -> None:
        """It takes the keys of `QuadrupedOptions` and of `LavenderEnv`."""
        if "scene" in options:
            raise ConfigError(
                f"{type(self).__name__} builds its own scene: give robot=FILE instead"
            )
        own = {name: options.pop(name) for name in self.option_kind.model_fields if name in options}
        self.options = self.option_kind(**own)
        super().__init__(**options)

    def build_scene(self) -> Scene:
        delay = self.options.randomize.delay if self.options.randomize else 0.0
        scene = Scene("quadruped", up="z", rigid_options=RigidOptions(max_delay=delay))
        if self.options.robot is None:
            self.body = add_own_quadruped(scene)
        else:
            from lavender_taichi.env.tasks.quadruped_file import add_quadruped_file

            self.body = add_quadruped_file(scene, self.options.robot, self.options)
        self.size, self.followed = self.body.height / USUAL_HEIGHT, self.body.base
        eye, target = (np.multiply(point, self.size).tolist() for point in type(self).view)
        self.view = eye, target
        self._pace = pace = self.size**0.5
        self.stride, self.tolerance = 0.43 * pace, np.array([0.15 * pace, 0.2 / pace])
        fastest = np.multiply(self.fastest, (pace, pace, 1 / pace))
        self.command_range = -fastest, fastest
        self.add_ground(scene)
        return scene

    def add_ground(self, scene: Scene) -> None:
        scene.plane(contact_group="ground")

    def ground_under(self, x: Array, y: Array) -> Array | float:
        return 0.0

    def draw_place(self, envs: Envs, random: Random) -> Floats:
        """The point of the ground on which each episode starts."""
        return self.xp.tile(self.constant([0.0, 0.0, 0.0]), (len(envs), 1))

    def sizes(self, velocity: Array) -> Array:
        xp = self.xp
        return xp.stack([xp.sqrt(squares(velocity[:2])), xp.abs(velocity[2])])

    def setup(self) -> None:
        super().setup()
        scene, body = self.sim.scene, self.body
        joints = [scene.get_joint(name) for name in body.joints]
        coordinates = [joint.qs_idx_local[0] for joint in joints]
        self._coordinates = self.constant(coordinates)
        self._dofs = self.constant([joint.dofs_idx_local[0] for joint in joints])
        links = np.array([scene.get_link(n).idx for n in (*body.feet, *body.knees, body.base)])
        slots = internals(scene).world.simulation.layout.slots
        self._point_slots = np.reshape(slots(Data.body_pos, links), (-1, 3)).T.ravel()
        self._foot_quat_slots = np.reshape(slots(Data.body_quat, links[:4]), (-1, 4)).T.ravel()
        self.pose = self.constant(body.qpos[coordinates], np.float32)
        self._soles = (
            self.constant(body.soles.T[:, :, None], np.float32) if body.soles.any() else None
        )
        self._randomizer = None
        if ranges := self.options.randomize:
            noise = np.repeat([0.1, 0.2, 0.05, 0.01, 1.0], [3, 3, 3, len(joints), len(joints)])
            self._randomizer = DomainRandomizer(self, body, ranges, noise)

    def start(self, envs: Envs, random: Random) -> None:
        xp = self.xp
        super().start(envs, random)
        qpos, half_turn = (
            xp.tile(self.constant(self.body.qpos), (len(envs), 1)),
            random.uniform(0, np.pi),
        )
        qpos[:, :3] += self.draw_place(envs, random) + self.constant([0, 0, 0.02 * self.size])
        qpos[:, 3], qpos[:, 6] = xp.cos(half_turn), xp.sin(half_turn)
        qpos[:, self._coordinates] += random.uniform(-0.1, 0.1, len(self.pose))
        self.sim.scene.set_qpos(qpos, envs)
        if self._randomizer:
            self._randomizer.start(envs, random)

    def act(self, action: Array) -> None:
        super().act(action)
        if self._randomizer:
            self._randomizer.push()

    def measure(self) -> None:
        xp = self.xp
        qpos, qvel = self.read_columns(Data.qpos), self.read_columns(Data.qvel)
        w, x, y, z = qpos[3:7]
        self.up = 2 * xp.stack([x * z - w * y, y * z + w * x, 0.5 - x * x - y * y])  # in its axes
        self.spin, self.linear = qvel[3:6], _turned(-w, qpos[4:7], qvel[:3])
        self.velocity = xp.stack([*self.linear[:2], self.spin[2]])
        self.angles = qpos[self._coordinates] - self.pose[:, None]
        self.speeds = qvel[self._dofs]
        points = self.read_columns(Data.body_pos, self._point_slots).reshape(3, -1, self.num_envs)
        if self._soles is not None:
            quats = self.read_columns(Data.body_quat, self._foot_quat_slots).reshape(4, 4, -1)
            points[:, :4] += _turned(quats[0], quats[1:], self._soles)
        heights = (points[2] - self.ground_under(points[0], points[1])) / self.size
        self.foot_heights = heights[:4] - self.body.sole_radius / self.size
        self.knee_heights, self.height = heights[4:8], heights[8]

    def update(self) -> None:
        super().update()
        if self._randomizer:
            self._randomizer.update()

    def observe(self) -> Named:
        sensed = [self.linear, self.spin, self.up, self.angles, self.speeds]
        if self._randomizer:
            noise, ends = self._randomizer.noise.T, accumulate(map(len, sensed))
            sensed = [p + noise[end - len(p) : end] for p, end in zip(sensed, ends, strict=True)]
        parts = {name: part.T for name, part in zip(_SENSED, sensed, strict=True)}
        if not self.options.observe_velocity:
            del parts["linear_velocity"]
        return Named(**parts, action=self.action, command=self.command, clock=self.clock())

    def observe_privileged(self) -> list[Array]:
        drawn = [self._randomizer.drawn] if self._randomizer else []
        return [self.linear.T, self.height, self.foot_heights.T, *drawn]

    def reward_terms(self) -> dict[str, Array]:
        xp = self.xp
        off_step = xp.abs(xp.clip(self.foot_heights, 0, None) - _STEP_HEIGHT * self.lifts())
        return {
            "speed": 1.5 * xp.exp(self.error[0] * (-2.5 / self._pace)),
            "turning": 0.8 * xp.exp(self.error[1] * (-2 * self._pace)),
            "gait": 1 - 5 * xp.clip(total(off_step), None, 0.3),
            "level": -4 * squares(self.up[:2]) - 0.02 * squares(self.spin[:2]),
            "height": -30 * (self.height - 0.95 * USUAL_HEIGHT) ** 2,
            "posture": -0.1 * squares(self.angles),
            "smoothness": -0.03 * self.jerkiness(),
        }

    def failure(self) -> Array:
        is_down = (self.height < USUAL_HEIGHT / 2) | (self.xp.min(self.knee_heights, axis=0) < 0)
        return is_down | (self.up[2] < 0.7)


def _turned(w: Array, axis: Array, vector: Array) -> Array:
    """By the quaternions that have these scalar and vector parts."""
    twice = 2 * _cross(axis, vector)
    return vector + w * twice + _cross(axis, twice)


def _cross(a: Array, b: Array) -> Array:
    return namespace(a).stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])
