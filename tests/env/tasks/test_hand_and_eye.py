"""The task with a hand, and the one that is learnt from pixels."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lavender_taichi as lt


def test_the_cubes_error_is_the_angle_of_its_whole_rotation_from_the_goal():
    envs = lt.make_vec("HandCubeTurn", 32)
    envs.reset(seed=0)
    task, cube = envs.task, envs.sim.scene.get_link("cube")
    assert np.pi / 4 <= task.error.min() < task.error.max() <= np.pi
    qpos = envs.sim.scene.get_qpos()
    qpos[:, -4:] = Rotation.random(32, 0).as_quat()
    envs.sim.scene.set_qpos(qpos)
    task.measure()
    goal = Rotation.from_euler("z", task.goal_heading[:, None].astype(float))
    wanted = (goal.inv() * Rotation.from_quat(np.roll(cube.get_quat(), -1, axis=1))).magnitude()
    assert task.error == pytest.approx(wanted, abs=1e-4)


def test_the_pixels_lead_to_the_green_block_and_the_state_does_not():
    envs = lt.make_vec("VisualReach", 256)
    observation, info = envs.reset(seed=0)
    state, to_block = observation["state"][:, :2], info["privileged"][:, :2]
    assert np.abs(np.corrcoef(state.T, to_block.T)[:2, 2:]).max() < 0.2

    envs = lt.make_vec("VisualReach", 16)
    (observation, _), across = envs.reset(seed=0), np.linspace(-1, 1, 24)
    for _ in range(envs.task.horizon):
        red, green, blue = np.moveaxis(observation["pixels"].astype(int), -1, 0)
        seen = green > np.maximum(red, blue) + 15
        middle = np.column_stack([seen.sum(1) @ across, seen.sum(2) @ -across])
        observation, *_, info = envs.step(6 * middle / seen.sum((1, 2))[:, None].clip(min=1))
    assert info["success"].all()
