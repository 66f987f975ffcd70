"""A policy that is steered from the page."""

import numpy as np
import pytest

import lavender_taichi as lt
from lavender_taichi.rl.live import LivePolicy


def live(watch, task):
    envs = lt.make_vec(task, 2)
    tab, seen = watch(envs.sim.scene), []

    def idle(observation):
        seen.append(observation)
        return np.zeros(envs.action_space.shape)

    idle.reset = lambda envs_idx=None: None
    steered = LivePolicy(idle, envs, tab.viewer)
    tab.sync()
    return envs.task, tab, steered, seen


def test_sliders_set_the_command_that_the_policy_sees(watch):
    task, tab, steered, seen = live(watch, "QuadrupedCommand")
    drawn = task.command.copy()
    tab.viewer.run(steered.step, 2)
    assert np.array_equal(task.command, drawn)
    tab.set("forwards", 0.625)
    tab.sync()
    tab.viewer.run(steered.step, 2)
    assert task.command.tolist() == [[0.625, 0, 0]] * 2
    assert (seen[-1] == 0.625).any(axis=1).all()


def test_the_goal_marker_follows_the_task_until_it_is_dragged(watch):
    task, tab, steered, _ = live(watch, "CartPoleBalance")
    marker, seen = tab.nodes[path := max(tab.shown("target"), key=lambda p: (-len(p), p))], set()

    def after(action):
        action()
        tab.sync()
        tab.viewer.run(steered.step, 1)
        tab.sync()
        return pytest.approx(marker["position"], abs=1e-6)

    for _ in range(2):
        assert after(lambda: tab.press("Reset")) == task.goal[0].tolist()
        seen.add(task.goal[0, 0])
    assert len(seen) == 2
    assert after(lambda: tab.set("Environment", 1)) == task.goal[1].tolist()
    marker["position"] = [3, 0, 0.5]  # as the page would, past where this task's goal can go
    after(lambda: tab.move(path, marker["position"]))
    assert after(lambda: tab.press("Reset")) == [3, 0, 0.5]
    assert task.goal[:, 0].tolist() == [1, 1]
    after(lambda: tab.set("set from here", False))
    assert after(lambda: tab.press("Reset")) == task.goal[1].tolist()


@pytest.mark.parametrize(
    ("task", "goal"),
    [
        ("CartPoleBalance", (0.3, 0)),
        ("TiltMaze", (0.15, 0.05)),
        ("RoverWaypoint", (0.3, 0.07)),
        ("ManipulatorPush", (0.3, 0.07)),
    ],
)
def test_a_click_sets_the_goal_and_it_outlasts_a_reset(watch, task, goal):
    task, tab, steered, _ = live(watch, task)
    tab.set("Grid", False)
    tab.sync()
    tab.click([0.3, 0.07, 5], [0, 0, -1])
    tab.sync()
    tab.press("Reset")
    tab.sync()
    tab.viewer.run(steered.step, 1)
    assert task.goal[:, :2] == pytest.approx(np.array([goal] * 2), abs=1e-3)
