"""Inverse kinematics, judged by MuJoCo's forward kinematics."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import DOWN, FRANKA, FRANKA_HOME, franka_scene, scene_of

import lavender_taichi as lt
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.core.transforms import quats_rotate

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


def test_a_point_and_a_site_are_aimed_and_have_mujocos_jacobian():
    scene = lt.Scene(up="z")
    franka = scene.add_entity(lt.morphs.MJCF(file=FRANKA))
    hand, point, goal = franka.get_link("hand"), np.array([0.02, 0, 0.15]), [0.45, 0.1, 0.2]
    site = scene.site("tool", body=hand, position=point, rotation=(0.8, 0.6, 0, 0))
    scene.build(n_envs=2)
    franka.set_qpos(franka.inverse_kinematics(hand, goal, DOWN, FRANKA_HOME, local_point=point))
    assert_allclose(site.get_pos(), [goal] * 2, atol=5e-4)
    franka.set_qpos(franka.inverse_kinematics(site, goal, DOWN, FRANKA_HOME))
    assert_allclose(site.get_pos(), [goal] * 2, atol=5e-4)
    assert_allclose(abs(site.get_quat()), [DOWN] * 2, atol=3e-3)
    data, expected = mujoco.MjData(MODEL), np.zeros((6, 9))
    data.qpos = franka.get_qpos()[0]
    mujoco.mj_forward(MODEL, data)
    mujoco.mj_jac(MODEL, data, expected[:3], expected[3:], site.get_pos()[0], MODEL.body("hand").id)
    assert_allclose(franka.get_jacobian(site)[0], expected, atol=1e-5)
    assert_allclose(franka.get_jacobian(hand, [1], local_point=point)[0], expected, atol=1e-5)


def test_masks_leave_axes_free():
    _, franka = franka_scene(2)
    masks = {"pos_mask": [True, True, False], "rot_mask": [False, False, True]}
    turned = [[0, 0.6, 0.8, 0], [1, 0, 0, 0]]  # down with another heading, and the opposite way
    qpos, error, success = solve(franka, [0.4, 0.1, 9], turned, init_qpos=FRANKA_HOME, **masks)
    pos, quat = hand_poses(qpos)
    assert success.all()
    assert not error[:, 2].any()
    assert_allclose(pos[:, :2], [[0.4, 0.1]] * 2, atol=5e-4)
    assert_allclose(quats_rotate(quat, [0, 0, 1]), [[0, 0, -1], [0, 0, 1]], atol=5e-3)
    assert abs(qpos[0, 6] - FRANKA_HOME[6]) < 1e-3, "the last joint only spins the hand"
    with pytest.raises(lt.ConfigError, match="rot_mask must have one axis"):
        solve(franka, quat=DOWN, rot_mask=[True, True, False])


def test_several_links_are_placed_at_once():
    _, franka = franka_scene(16)
    links = [franka.get_link(name) for name in ("right_finger", "link4", "left_finger")]
    franka.set_qpos(
        np.random.default_rng(2).uniform(0.7 * LOW + 0.3 * HIGH, 0.3 * LOW + 0.7 * HIGH, (16, 9))
    )
    poss, quat = [link.get_pos() for link in links], links[0].get_quat()
    qpos, error = franka.inverse_kinematics_multilink(
        links, poss, [quat, None, None], FRANKA_HOME, return_error=True
    )
    franka.set_qpos(qpos)
    missed = np.stack([pos - link.get_pos() for pos, link in zip(poss, links, strict=True)], axis=1)
    assert abs(missed).max() < 5e-4
    assert_allclose(error[..., :3], missed, atol=1e-5)
    assert abs((quat * links[0].get_quat()).sum(axis=1)).min() > np.cos(5e-3 / 2) - 1e-6
    with pytest.raises(lt.ShapeError, match="an entry for each of the 3 links"):
        franka.inverse_kinematics_multilink(links, poss[:2])
