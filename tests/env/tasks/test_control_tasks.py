"""Success and failure of the acrobot, the cube, the maze and the rover, in states that are set."""

import numpy as np
import pytest

import lavender_taichi as lt
from lavender_taichi.env.tasks import tilt_maze


def started(task, count, seed=0):
    env = lt.make_vec(task, count)
    env.reset(seed=seed)
    return env, env.task, env.sim.scene


def idle(env, steps=1):
    """Whether each row succeeded, and whether it failed, at any step."""
    infos = [env.step(np.zeros(env.action_space.shape))[4] for _ in range(steps)]
    return [
        np.any([info[name] for info in infos], axis=0).tolist() for name in ("success", "failure")
    ]


def test_the_acrobot_must_stay_up_and_not_just_pass_the_top():
    env, _, scene = started("AcrobotSwingup", 3)
    scene.set_qpos([[np.pi, 0], [np.pi - 0.3, 0], [np.pi, 1.5]])
    scene.set_qvel([[0, 0], [4, 0], [0, 0]])
    assert idle(env, 59)[0] == [False, False, False]
    assert idle(env, 2)[0] == [True, False, False]


def test_the_cube_falls_by_itself_and_its_wheel_pushes_back():
    env, task, scene = started("ReactionWheelCube", 3)
    lean = np.sign(task.tilt)
    env.step(np.float32([[0], [1], [-1]]) * lean[:, None])
    assert (scene.get_qvel()[:, 4] * lean > 0).tolist() == [True, False, True]
    assert idle(env, 60) == [[False] * 3, [True] * 3]


def test_a_cube_that_ends_with_a_racing_wheel_has_not_succeeded():
    env, task, scene = started("ReactionWheelCube", 2)
    scene.reset()
    task.cube.set_com([0, 0, 0])
    scene.get_joint("axle").set_velocity([10, 150])
    task.steps[:] = task.horizon - 1
    assert idle(env)[0] == [True, False]


def test_the_mazes_walls_are_those_of_its_plan():
    """A ball that is sent at each neighbouring cell gets there only through a passage."""
    centres = tilt_maze._CENTRES
    first, second = np.nonzero(np.isclose(np.linalg.norm(centres[:, None] - centres, axis=2), 0.1))
    env, task, scene = started("TiltMaze", len(first))
    task.ball.set_pos(np.c_[centres[first], np.full(len(first), 0.315)])
    task.ball.set_vel(np.c_[6 * (centres[second] - centres[first]), 0 * first])
    scene.step(12)
    task.measure()
    assert np.array_equal(tilt_maze._cell_of(task.place) == second, task.moves[first, second] == 1)
    assert np.isfinite(task.moves).all()
    env.close()


def test_the_ball_must_linger_at_the_goal():
    env, task, scene = started("TiltMaze", 3)
    assert scene.get_link("mark y").get_pos()[:, :2] == pytest.approx(task.target, abs=1e-6)
    task.ball.set_pos(np.c_[task.target + np.array([[0], [0.022], [0]]), [0.315, 0.315, 0.2]])
    assert idle(env, 30) == [[True, False, False], [False, False, True]]


def test_the_rover_sees_a_pillar_and_fails_by_driving_into_it():
    env, task, _ = started("RoverWaypoint", 2)
    for pillar in task.pillars:
        pillar.set_pos([-9, 0, 0.25])
    task.pillars[0].set_pos([1, 0, 0.25], [0])
    task.goal[:] = 2, 0, 0
    task.measure()
    assert task.ranges[:, 7] == pytest.approx([0.8, 2.5], abs=0.04)
    endings = {}
    for _ in range(200):
        _, _, terminated, _, info = env.step(np.ones((2, 2)))
        for row in np.flatnonzero(terminated):
            endings.setdefault(row, info["success"][row])
    assert endings == {0: False, 1: True}
