"""A policy that runs in the browser's view, with its goal or command set from the page."""

from functools import partial

import numpy as np

from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.policy import Policy
from lavender_taichi.viewer import Target, Viewer


class LivePolicy:
    """Until the page sets a goal or moves a slider, the task draws its own."""

    def __init__(self, policy: Policy, envs: BatchedEnv, viewer: Viewer) -> None:
        self._policy, self._envs, self._task = policy, envs, envs.task
        self._goal: np.ndarray | None = None
        self._target: Target | None = None
        self._steered = viewer.add_checkbox("set from here", False)
        self._steered.on_change = self._let_go
        viewer.on_reset = self.reset
        self.reset()
        task = self._task
        self._sliders = [
            viewer.add_slider(name, float(low), float(high))
            for name, low, high in zip(task.command_names, *task.command_range, strict=True)
        ]
        for slider in self._sliders:
            slider.on_change = lambda _: self._steer(None)
        if getattr(self._task, "goal", np.empty(0)).shape == (envs.num_envs, 3):
            self._target = viewer.add_target("goal", lambda rows: task.goal[rows])
            self._target.on_change = lambda target: self._steer(np.array(target.pos))
            viewer.goal.on_change = partial(self._click, self._target)
            viewer.add_points("task's goal", lambda rows: self._task.goal[rows])

    def reset(self) -> None:
        self._observation, _ = self._envs.reset()
        self._policy.reset()

    def step(self) -> None:
        if self._steered.value:
            if self._sliders:
                self._task.command[:] = [slider.value for slider in self._sliders]
            if self._goal is not None:
                self._task.set_goal(self._goal)
        self._observation, _, ended, cut, _ = self._envs.step(self._policy(self._observation))
        self._policy.reset(ended | cut)

    def _steer(self, goal: np.ndarray | None) -> None:
        self._steered.value = True
        self._goal = self._goal if goal is None else goal

    def _let_go(self, is_steered: bool) -> None:
        if self._target and not is_steered:
            self._goal, self._target.following = None, True

    def _click(self, target: Target, point: np.ndarray) -> None:
        """The goal keeps its height."""
        goal, up = np.array(point), "xyz".index(self._task.sim.scene.up)
        goal[up] = target.pos[up]
        target.pos, target.following = goal, False
        self._steer(goal)
