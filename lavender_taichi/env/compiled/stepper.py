"""Decides whether a batch's step runs on NumPy or as machine code."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from lavender_taichi.core.enums import Backend
from lavender_taichi.env.episodes import Episodes
from lavender_taichi.env.task import Array
from lavender_taichi.scene.internals import internals

if TYPE_CHECKING:
    from lavender_taichi.env.compiled.step import CompiledStep

_FEWEST_ENVS = 256


class Stepper:
    """It waits until compiling is likely to pay, and drops code that has become wrong."""

    patience = 100  # steps

    def __init__(self, episodes: Episodes) -> None:
        self._episodes, self._world = episodes, internals(episodes.task.sim.scene).world
        self.compiled: CompiledStep | None = None
        self._steps, task, simulation = 0, episodes.task, self._world.simulation
        self._is_able = (
            task._is_traceable  # noqa: SLF001
            and simulation.runtime.backend == Backend.cpu
            and task.xp is np
            and not episodes.has_pictures
            and task.num_envs >= _FEWEST_ENVS
            and task.num_envs % simulation.batch.lanes == 0
        )

    def __call__(self, actions: Array) -> Any:
        if not (self._is_able and self._world.built):
            return self._episodes.step_and_reset(actions)
        return self._world.lock.call(self._step, actions)

    def _step(self, actions: Array) -> Any:
        world = self._world
        if world.watchers or world.paths or world.visualizer.after_step or world.simulation.profile:
            return self._episodes.step_and_reset(actions)
        if self.compiled and self.compiled.is_current():
            return self.compiled(actions)
        self.compiled, self._steps = None, self._steps + 1
        if self._steps < self.patience:
            return self._episodes.step_and_reset(actions)
        from lavender_taichi.env.compiled.step import CompiledStep, is_as_bundled, variables

        before = list(map(dict, variables(self._episodes.task)))
        results = self._episodes.step_and_reset(actions)
        self._steps, self.patience = 0, 4 * self.patience
        if is_as_bundled(self._episodes.task):
            with suppress(AttributeError, KeyError, TypeError, ValueError):  # it cannot be traced
                self.compiled = CompiledStep(self._episodes, before)
        return results
