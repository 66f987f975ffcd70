"""Varies a robot and its sensors, and pushes it, so that a policy does not rely on one model."""

from typing import Protocol

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Task
from lavender_taichi.env.tasks.quadruped_options import Randomization
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.internals import internals

_PUSH_GAPS = 1.5, 4.0  # seconds


class Robot(Protocol):
    @property
    def base(self) -> str: ...
    @property
    def joints(self) -> tuple[str, ...]: ...
    @property
    def feet(self) -> tuple[str, ...]: ...
    @property
    def qpos(self) -> Floats: ...


class DomainRandomizer:
    """`drawn` has the mass factor, the shift of the com, the friction, the delay, the strengths."""

    def __init__(self, task: Task, body: Robot, ranges: Randomization, usual_noise: Array) -> None:
        """`usual_noise` is the most that each sensed value is off by, at a `noise` of 1."""
        scene = task.sim.scene
        self._task, self._ranges, self._base = task, ranges, scene.get_link(body.base)
        self._feet = [scene.get_link(name) for name in body.feet]
        self._servos = np.array([scene.get_actuator(name).idx for name in body.joints], np.int32)
        self._mass, self._com = self._base.get_mass()[0], self._base.get_com()[0]
        self._noise_size = ranges.noise * usual_noise
        self._bounds = np.transpose(
            [
                (1 - ranges.mass, 1 + ranges.mass),
                *[(-ranges.com, ranges.com)] * 3,
                ranges.friction,
                (0, ranges.delay),
                *[(1 - ranges.strength, 1 + ranges.strength)] * len(self._servos),
            ]
        )
        self.drawn = task.remember("drawn parameters", self._bounds.shape[1])
        self.noise = task.remember("sensor noise", len(usual_noise))
        self._push = task.remember("next push", 2)
        self._push_step = task.remember("step of the next push", dtype=np.int32)

    def start(self, envs: Envs, random: Random) -> None:
        self.drawn[envs] = drawn = random.uniform(*self._bounds)
        self._base.set_mass(self._mass * drawn[:, 0], envs)
        self._base.set_com(self._com + drawn[:, 1:4], envs)
        for foot in self._feet:
            foot.set_friction(drawn[:, 4], envs)
        xp, world = self._task.xp, internals(self._task.sim.scene).world
        substeps = xp.round(drawn[:, 5:6] / world.model.physics.timestep)
        world.set(
            Data.actuator_delay,
            "delay",
            xp.tile(substeps, (1, len(self._servos))),
            envs,
            self._servos,
        )
        world.set(Data.actuator_strength, "strength", drawn[:, 6:], envs, self._servos)
        self.noise[envs] = random.uniform(-self._noise_size, self._noise_size)
        self._plan_push(envs, random)

    def push(self) -> None:
        """Before a step. A push changes the base's velocity at once."""
        scene = self._task.sim.scene
        if len(envs := self._task.which(self._task.steps == self._push_step)):
            qvel = scene.get_qvel(envs)
            qvel[:, :2] += self._push[envs]
            scene.set_qvel(qvel, envs)

    def update(self) -> None:
        task = self._task
        self.noise[:] = task.random().uniform(-self._noise_size, self._noise_size)
        if len(envs := task.which(task.steps > self._push_step)):
            self._plan_push(envs, task.random(envs))

    def _plan_push(self, envs: Envs, random: Random) -> None:
        gap = self._task.xp.ceil(random.uniform(*_PUSH_GAPS) / self._task.control_dt)
        self._push_step[envs] = self._task.steps[envs] + gap
        self._push[envs] = random.uniform(-self._ranges.push, self._ranges.push, 2)
