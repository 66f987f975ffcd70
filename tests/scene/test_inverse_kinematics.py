"""Inverse kinematics, judged by MuJoCo's forward kinematics."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import DOWN, FRANKA, FRANKA_HOME, franka_scene, scene_of

import lavender_taichi as lt
from lavender_taichi.core.paths import find_model_file

MODEL = mujoco.MjModel.from_xml_path(str(find_model_file(FRANKA)))
LOW, HIGH = MODEL.jnt_range.T


def hand_poses(qpos):
    data, poses = mujoco.MjData(MODEL), []
    for row in qpos:
        data.qpos = row
        mujoco.mj_kinematics(MODEL, data)
        poses.append([*data.body("hand").xpos, *data.body("hand").xquat])
    return np.split(np.array(poses), [3], axis=1)


def solve(franka, pos=None, quat=None, **arguments):
    hand = franka.get_link("hand")
    return franka.inverse_kinematics(
        hand, pos, quat, return_error=True, return_success=True, **arguments
    )


def test_reachable_poses_are_reached_within_the_limits():
    _, franka = franka_scene(64)
    pos, quat = hand_poses(np.random.default_rng(0).uniform(LOW, HIGH, (64, 9)))
    qpos, error, success = solve(franka, pos, quat)
    reached_pos, reached_quat = hand_poses(qpos)
    assert success.mean() > 0.95
    assert ((qpos >= LOW - 1e-6) & (qpos <= HIGH + 1e-6)).all()
    assert_allclose(error[:, :3], pos - reached_pos, atol=1e-5)
    assert np.linalg.norm(pos - reached_pos, axis=1)[success].max() <= 5e-4
    assert abs((quat * reached_quat).sum(axis=1))[success].min() >= np.cos(5e-3 / 2)


def test_it_prefers_the_branch_nearest_the_start():
    _, franka = franka_scene(32)
    rng = np.random.default_rng(1)
    answers = rng.uniform(0.8 * LOW + 0.2 * HIGH, 0.2 * LOW + 0.8 * HIGH, (32, 9))
    starts = answers + rng.uniform(-0.1, 0.1, (32, 9)) * (np.arange(9) < 7)
    qpos, _, success = solve(franka, *hand_poses(answers), init_qpos=starts)
    assert success.all()
    assert abs(qpos - starts).max() < 0.3


def test_an_unreachable_target_gets_a_best_effort_and_an_honest_residual():
    _, franka = franka_scene(2)
    targets = np.array([[3.0, 0, 0.333], [0.4, 0, 0.4]])
    qpos, error, success = solve(franka, targets)
    assert_array_equal(success, [False, True])
    assert_allclose(error[:, :3], targets - hand_poses(qpos)[0], atol=1e-5)
    assert 2.1 < np.linalg.norm(error[0]) < 2.2  # the hand reaches about 0.86 m from the shoulder


def test_a_target_beyond_all_reason_is_not_answered_with_an_earlier_result():
    _, franka = franka_scene(0)
    solve(franka, [0.4, 0, 0.4])
    qpos, error, success = solve(franka, [1e25, 0, 0], max_samples=2)
    assert np.isfinite(qpos).all()
    assert (error[0], success) == (np.float32(1e25), False)


def test_a_row_does_not_depend_on_the_others_and_nothing_moves():
    scene, franka = franka_scene(20)
    pos, quat = hand_poses(np.random.default_rng(2).uniform(LOW, HIGH, (20, 9)))
    before = scene.get_qpos(), franka.get_links_pos()
    together = solve(franka, pos, quat)[0]
    assert_array_equal(solve(franka, pos[::-3], quat[::-3], envs_idx=range(7))[0], together[::-3])
    assert_array_equal(scene.get_qpos(), before[0])
    assert_array_equal(franka.get_links_pos(), before[1])


def test_only_the_chosen_dofs_move():
    _, franka = franka_scene(0)
    qpos, _, success = solve(
        franka, [0.3, 0.3, 0.5], init_qpos=FRANKA_HOME, dofs_idx_local=[0, 1, 3]
    )
    assert success
    assert_allclose(np.delete(qpos, [0, 1, 3]), np.delete(FRANKA_HOME, [0, 1, 3]), rtol=1e-6)


def test_limits_can_be_ignored():
    _, franka = franka_scene(0)
    beyond = FRANKA_HOME + 3.1 * np.eye(9)[0]
    arguments = {"init_qpos": FRANKA_HOME, "dofs_idx_local": [0]}
    target = hand_poses([beyond])[0][0]
    assert not solve(franka, target, **arguments)[2]
    assert solve(franka, target, respect_joint_limit=False, **arguments)[2]


def test_a_free_body_goes_to_the_target():
    _, box = scene_of(lt.morphs.Box(size=(1, 1, 1)))
    qpos = box.inverse_kinematics(box.links[0], [1, 2, 3], DOWN)
    assert_allclose(abs(qpos), [1, 2, 3, *DOWN], atol=3e-3)


def test_bad_requests_are_named():
    scene, franka = franka_scene(0)
    with pytest.raises(lt.ConfigError, match="needs a target"):
        solve(franka)
    with pytest.raises(lt.ShapeError, match="quaternion of zeros"):
        solve(franka, quat=[0, 0, 0, 0])
    with pytest.raises(lt.ModelError, match="expected a link of"):
        franka.inverse_kinematics(scene.entities[0].links[0], [0, 0, 0])
