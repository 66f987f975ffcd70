"""What the tasks share in which a free body on legs goes forwards, sideways and round."""

from itertools import accumulate
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import namespace
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.commanded import CommandTask, squares
from lavender_taichi.env.tasks.domain_randomizer import DomainRandomizer, Robot
from lavender_taichi.env.tasks.quadruped_options import QuadrupedOptions
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.internals import internals

_SENSED = "linear_velocity", "angular_velocity", "up", "joint_offset", "joint_velocity"


class WalkingTask(CommandTask):
    """Its `build_scene` sets `body`, and calls `scale_to`. Its `measure` adds the heights."""

    takes_tensors = True
    command_names = ("forwards", "left", "turning")
    fastest: tuple[float, float, float]  # of the commands, either way
    option_kind: type[QuadrupedOptions] = QuadrupedOptions
    start_drop = 0.02  # metres above the ground, at which an episode starts
    start_scatter = 0.1  # radians by which each joint may then be off
    body: Robot
    height: Array
    foot_heights: Array

    def __init__(self, **options: Any) -> None:
        """It takes the keys of its `option_kind` and of `LavenderEnv`."""
        if "scene" in options:
            raise ConfigError(
                f"{type(self).__name__} builds its own scene: give robot=FILE instead"
            )
        own = {name: options.pop(name) for name in self.option_kind.model_fields if name in options}
        self.options = self.option_kind(**own)
        super().__init__(**options)

    def scale_to(self, size: float) -> None:
        """Lengths scale with it, and speeds and times with its root, as for a pendulum."""
        self.size, self.pace, self.followed = size, size**0.5, self.body.base
        eye, target = (np.multiply(point, size).tolist() for point in type(self).view)
        self.view, pace = (eye, target), self.pace
        self.tolerance = np.array([0.15 * pace, 0.2 / pace])
        fastest = np.multiply(self.fastest, (pace, pace, 1 / pace))
        self.command_range = -fastest, fastest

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
        self.pose = self.constant(body.qpos[coordinates], np.float32)
        self._randomizer = None
        if ranges := self.options.randomize:
            noise = np.repeat([0.1, 0.2, 0.05, 0.01, 1.0], [3, 3, 3, len(joints), len(joints)])
            self._randomizer = DomainRandomizer(self, body, ranges, noise)

    def start(self, envs: Envs, random: Random) -> None:
        xp, drop, scatter = self.xp, self.start_drop * self.size, self.start_scatter
        super().start(envs, random)
        qpos, half_turn = (
            xp.tile(self.constant(self.body.qpos), (len(envs), 1)),
            random.uniform(0, np.pi),
        )
        qpos[:, :3] += self.draw_place(envs, random) + self.constant([0, 0, drop])
        qpos[:, 3], qpos[:, 6] = xp.cos(half_turn), xp.sin(half_turn)
        qpos[:, self._coordinates] += random.uniform(-scatter, scatter, len(self.pose))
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
        self.spin, self.linear = qvel[3:6], turned(-w, qpos[4:7], qvel[:3])
        self.velocity = xp.stack([*self.linear[:2], self.spin[2]])
        self.angles = qpos[self._coordinates] - self.pose[:, None]
        self.speeds = qvel[self._dofs]
        self._base_pose = qpos[:7]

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

    def _slots(self, field: Field[Any], rows: Array) -> Array:
        """For `read_columns`, which then gives each part of the field for all of the rows."""
        slots = internals(self.sim.scene).world.simulation.layout.slots(field, rows)
        return np.reshape(slots, (-1, field.width)).T.ravel()


def turned(w: Array, axis: Array, vector: Array) -> Array:
    """By the quaternions that have these scalar and vector parts."""
    twice = 2 * _cross(axis, vector)
    return vector + w * twice + _cross(axis, twice)


def _cross(a: Array, b: Array) -> Array:
    return namespace(a).stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])
