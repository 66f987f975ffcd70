"""What the legged tasks share: a commanded velocity, the rule for success, and a gait's clock."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np

from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array
from lavender_taichi.scene.internals import internals

_STINT = 3.0  # seconds for which a command lasts
_SETTLING = 1.0  # the first of those, which are not judged
_SMOOTHING = 0.25  # a time constant, which evens out the strides
_LEAST_COMMAND = 2.5  # in tolerances, so that standing still fails


class CommandTask(LavenderEnv):
    """A new command comes every 3 s. The task succeeds if the robot has followed each of them.

    A command is followed if, from its second second on, the smoothed velocity is on average within
    the tolerance of it. Arrays that are not given out have the environment last, which is faster.
    """

    takes_tensors = True
    horizon = 360
    _is_traceable = True
    tolerance: Array  # for each of the parts that `sizes` gives
    stride: float  # seconds
    foot_phases: tuple[float, ...]  # where each foot is in the stride when the clock is at 0
    swing_share = 0.5  # of a stride, for which a foot is in the air
    velocity: Array  # set by `measure`, with a row for each part of the command

    def sizes(self, velocity: Array) -> Array:
        """The parts of a velocity that are judged apart."""
        return abs(velocity)

    def setup(self) -> None:
        self.read_columns = internals(self.sim.scene).world.simulation.read_columns
        self.command = self._remember_columns("command", len(self.command_range[0])).T
        self._smoothed = self._remember_columns("smoothed velocity", len(self.command_range[0]))
        self._error_sum = self._remember_columns("sum of errors", len(self.tolerance))
        self._missed = self.remember("missed a command", dtype=bool)
        self._stint, self._settling, self._stride = (
            max(round(time / self.control_dt), 1) for time in (_STINT, _SETTLING, self.stride)
        )
        turns = np.arange(self._stride) / self._stride
        swing = (np.add.outer(self.foot_phases, turns) % 1 / self.swing_share).clip(max=1)
        dial = np.array([np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)])
        ages = (np.arange(self._stint) - 1) % self._stint + 1
        self._lifts, self._dial = self._by_step(np.sin(np.pi * swing)), self._by_step(dial)
        self._ages, self._judged = self._by_step(ages), self._by_step(ages > self._settling)

    def start(self, envs: Envs, random: Random) -> None:
        self.give_command(envs, random.uniform(*self.command_range))

    def give_command(self, envs: Envs, drawn: Array) -> None:
        """One that is too gentle is scaled up."""
        xp, tolerance = self.xp, self.constant(self.tolerance)[:, None]
        size = xp.max(self.sizes(drawn.T) / tolerance, axis=0)
        self.command.T[:, envs] = drawn.T * xp.clip(_LEAST_COMMAND / size, 1, None)

    def act(self, action: Array) -> None:
        self.sim.scene.set_ctrl(action)

    def update(self) -> None:
        self._smoothed += min(self.control_dt / _SMOOTHING, 1) * (self.velocity - self._smoothed)
        age, command = self._now(self._ages), self.command.T
        self.error = self.sizes(self.velocity - command)
        self._error_sum += self.sizes(self._smoothed - command) * self._now(self._judged)
        due = (age == self._stint) | (self.steps == self.horizon)
        if len(envs := self.which(due)):
            judged = self.xp.clip(age[envs] - self._settling, 0, None)
            allowed = self.constant(self.tolerance)[:, None] * judged
            self._missed[envs] |= self.xp.any(self._error_sum[:, envs] > allowed, axis=0)
            self._error_sum[:, envs] = 0
            going_on = envs[self.steps[envs] != self.horizon]
            self.give_command(going_on, self.random(going_on).uniform(*self.command_range))

    def success(self) -> Array:
        return (self.steps >= max(self.horizon, self._settling + 1)) & ~self._missed

    def clock(self) -> Array:
        """The sine and the cosine of the place in the stride."""
        return self._now(self._dial).T

    def lifts(self) -> Array:
        """How high each foot should be now, from 0 to 1."""
        return self._now(self._lifts)

    def jerkiness(self) -> Array:
        """The squared change of the action."""
        return squares((self.action - self.previous_action).T)

    def _by_step(self, cycle: Array) -> Any:
        return self.constant(cycle, np.float32)

    def _now(self, cycle: Array) -> Any:
        return self.xp.take(cycle, self.steps % cycle.shape[-1], axis=cycle.ndim - 1)

    def _remember_columns(self, name: str, count: int) -> Array:
        return self._memory.add(name, (count,), np.float32, lasting=False, order="F").T


def total(rows: Array) -> Array:
    """The sum of the rows. NumPy's own rounds in another order where there is one environment."""
    return reduce(add, rows)


def squares(rows: Array) -> Array:
    return total(rows * rows)
