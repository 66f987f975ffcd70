"""The tasks with an arm: their rules hold in states that we construct, and not in near misses."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import lavender_taichi as lt

SCRIPTED = runpy.run_path(Path(__file__).parents[3] / "examples" / "scripted" / "manipulation.py")
CONTROLLERS, success_rate = SCRIPTED["CONTROLLERS"], SCRIPTED["success_rate"]


def started(name, count, seed=0):
    envs = lt.make_vec(name, num_envs=count)
    return envs, envs.reset(seed=seed)[0]


def play(envs, observation, steps, controller=None):
    """Returns the last observation and `info`. Without a controller the arm stays."""
    for _ in range(steps):
        action = controller(observation) if controller else np.zeros(envs.action_space.shape)
        observation, *_, info = envs.step(action)
    return observation, info


def play_out(envs, observation, controller=None):
    steps = envs.task.horizon - envs.task.steps[0]
    return play(envs, observation, steps, controller)[1]["success"].tolist()


@pytest.mark.parametrize("name", CONTROLLERS)
def test_a_scripted_controller_solves_it(name):
    assert success_rate(name, CONTROLLERS[name], episodes=200) >= 0.8


@pytest.mark.parametrize("name", ["ArmReach", *CONTROLLERS])
def test_an_episode_is_the_same_alone_as_in_a_used_batch(name):
    controller = CONTROLLERS.get(name, lambda observation: np.sin(40 * observation[:, :4]))
    batch, observation = started(name, 19)
    play(batch, observation, 70, controller)
    among = play(batch, batch.reset(seed=100)[0], 90, controller)[0]
    alone = play(*started(name, 1, seed=117), 90, controller)[0]
    np.testing.assert_array_equal(among[17], alone[0])


def test_the_hand_must_be_near_its_goal_and_stay():
    envs, observation = started("ArmReach", 4)
    goal, hand = envs.task.goal, envs.sim.scene.get_link("hand")
    observation, _ = play(envs, observation, 60)
    goal[:] = hand.get_pos() + np.outer([0.017, 0.023, 0.1, 0], [0, 0, 1])
    observation, info = play(envs, observation, 70)
    assert not info["success"].any()
    goal[2], goal[3] = hand.get_pos()[2], goal[3] + 0.1  # one arrives too late, and one leaves
    assert play_out(envs, observation) == [True, False, False, False]


@pytest.mark.parametrize("name", ["ArmReach", "ManipulatorPush"])
def test_the_marker_follows_a_goal_that_is_set(name):
    envs, observation = started(name, 3)
    marker = envs.sim.scene.get_link("goal")
    np.testing.assert_array_equal(marker.get_pos(), envs.task.goal)
    envs.task.goal[1, :2] = 0.3, 0.2
    play(envs, observation, 1)
    np.testing.assert_array_equal(marker.get_pos(), envs.task.goal)


def test_the_arm_stops_at_the_ground():
    envs, observation = started("ArmReach", 8)
    play(envs, observation, 140, lambda _: np.tile([0, 1, 0, 0], (8, 1)))
    assert envs.sim.scene.get_link("hand").get_pos()[:, 2] == pytest.approx(0.022, abs=0.002)


def test_the_hand_pose_is_the_one_that_the_engine_finds():
    envs, observation = started("TactileGripperLift", 8)
    action = np.random.default_rng(0).uniform(-1, 1, (8, 5))
    observation, _ = play(envs, observation, 12, lambda _: action)
    palm, speeds = envs.sim.scene.get_link("palm"), action[:, :4] * [0.3, 0.3, 0.3, 2]
    w, *_, z = palm.get_quat().T
    pose = np.column_stack([palm.get_pos() - [0, 0, 0.082], 2 * np.arctan2(z, w)])
    velocity = np.column_stack([palm.get_vel(), palm.get_ang()[:, 2]])
    np.testing.assert_allclose(observation[:, :8], np.hstack([pose, velocity]), atol=1e-5)
    later, _ = play(envs, observation, 1, lambda _: action)
    np.testing.assert_allclose(60 * (later - observation)[:, :4], speeds, rtol=0.03, atol=0.01)


def test_the_block_must_rest_at_its_goal():
    envs, observation = started("ManipulatorPush", 3)
    block = envs.sim.scene.get_link("block")
    block.set_pos([0.4, 0.4, 0.02])
    envs.task.goal[:] = [[0.4, 0.422, 0], [0.4, 0.428, 0], [0.4, 0.4, 0]]
    observation, _ = play(envs, observation, 285)
    block.set_vel([0.2, 0, 0], [2])  # it slides on by less than 1 cm
    assert play_out(envs, observation) == [True, False, False]


def test_the_block_starts_at_rest_and_away_from_its_goal():
    envs, first = started("ManipulatorPush", 256)
    later, _ = play(envs, first, 5)
    assert np.hypot(*first[:, 6:8].T).min() > 0.099
    np.testing.assert_allclose(later[:, 4:8], first[:, 4:8], atol=1e-4)


def test_the_box_must_be_high_enough_and_stay_held():
    envs, observation = started("TactileGripperLift", 3)

    def lift_to(observation):
        action = CONTROLLERS["TactileGripperLift"](observation)
        action[:, 2] = action[:, 2].clip(max=20 * ([0.15, 0.095, 0.15] - observation[:, 2]))
        if envs.task.steps[2] > 205:
            action[2, 2:] = 0, 0, 1  # lets go
        return action

    observation, _ = play(envs, observation, 200, lift_to)
    assert (envs.sim.scene.get_link("box").get_pos()[:, 2] > 0.09).all()
    assert play_out(envs, observation, lift_to) == [True, False, False]


def test_a_box_that_rides_on_the_palm_is_not_held():
    envs, observation = started("TactileGripperLift", 4)
    palm, box = map(envs.sim.scene.get_link, ("palm", "box"))
    box.set_pos(palm.get_pos() + np.array([0, 0, 0.04]))
    observation, _ = play(envs, observation, 230)
    assert (box.get_pos()[:, 2] > 0.17).all()
    assert not any(play_out(envs, observation))


def test_each_patch_feels_the_tendon_and_the_jaws_stay_centred():
    envs, observation = started("TactileGripperLift", 16)
    observation, _ = play(envs, observation, 180, CONTROLLERS["TactileGripperLift"])
    left, right = (envs.sim.scene.get_joint(side).get_position() for side in ("left", "right"))
    assert observation[:, 23:].reshape(16, 2, 6).sum(axis=2) == pytest.approx(12, rel=0.03)
    assert left == pytest.approx(right, abs=1e-3)
    widths = envs.sim.scene.get_link("box").get_size()["size"][:, :2]
    assert np.abs(widths - (left + right)[:, None]).min(axis=1).max() < 2e-4


def test_the_peg_must_be_deep_and_in_the_hole():
    envs, observation = started("PegInsertion", 3)
    task = envs.task
    poses = np.column_stack([task.hole, 0.06 - np.array([0.042, 0.038, 0.042]), np.zeros(3)])
    poses[2, 0] -= 0.1  # beside the socket
    task.arm.place(np.arange(3), poses)
    task.measure()
    assert play_out(envs, observation) == [True, False, False]


def test_pressing_on_the_socket_is_felt_and_then_fails():
    envs, _ = started("PegInsertion", 1)
    envs.task.arm.place([0], np.array([[*envs.task.hole[0] + 0.03, 0.062, 0]]))
    envs.task.measure()
    felt, touched, failed = [], [], False
    while not failed and len(felt) < 200:
        observation, _, (failed,), _, info = envs.step([[0, 0, -0.1]])
        felt.append(observation[0, 11])
        touched.append(envs.sim.scene.get_contacts()["force"][0, :, 2].sum())
    assert info["failure"]
    assert 19 < felt[-2] < 20
    np.testing.assert_allclose(felt[30:-1], np.abs(touched[30:-1]), atol=0.3)


def test_the_estimate_of_the_hole_is_not_enough():
    def unfeeling(observation):
        over = np.hypot(*observation[:, :2].T) < 0.01
        down = (100 * (0.045 - observation[:, 2])).clip(max=0.5)
        target_to_estimate = observation[:, :2] - observation[:, 6:8]
        return np.column_stack([100 * target_to_estimate, -down * over])

    assert success_rate("PegInsertion", unfeeling, episodes=64) < 0.5
