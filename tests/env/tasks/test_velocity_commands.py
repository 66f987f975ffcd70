"""The rule for success that the legged tasks share, and what each of them measures."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import lavender_taichi as lt

TASKS = "HopperCommand", "WalkerCommand", "QuadrupedCommand", "QuadrupedTerrain"


def started(name, count, **options):
    envs = lt.make_vec(name, count, **options)
    envs.reset(seed=3)
    return envs, envs.task


def carried(task, error_at):
    """Success after an episode with the commanded velocity plus an error, and no physics."""
    for step in range(1, task.horizon + 1):
        assert not task.success().any()
        task.steps[:], task.velocity = step, (task.command + error_at(step)).T
        task.update()
    return task.success()


@pytest.mark.parametrize(
    ("name", "errors", "expected"),
    [
        ("WalkerCommand", [[0], [0.13], [-0.13], [0.17], [-0.17]], [1, 1, 1, 0, 0]),
        (
            "QuadrupedCommand",
            [[0.13, 0, 0], [0, 0, -0.18], [0, 0.17, 0], [0.12, 0.12, 0], [0, 0, 0.22]],
            [1, 1, 0, 0, 0],
        ),
    ],
)
def test_success_needs_each_part_within_its_tolerance(name, errors, expected):
    assert carried(started(name, 5)[1], lambda _: np.array(errors)).tolist() == expected


def test_each_command_counts_but_not_its_first_moments_nor_the_sway_of_a_stride():
    def error_at(step):
        late, sway = (step - 1) % 180 < 30, np.sin(2 * np.pi * step / 27)
        drift = np.sign(np.sin(2 * np.pi * step / 120))  # whose mean is 0
        return np.array(
            [[late], [0.4 * sway], [0.2 * (step <= 180)], [0.2 * (step > 180)], [drift]]
        )

    assert carried(started("HopperCommand", 5)[1], error_at).tolist() == [1, 1, 0, 0, 0]


@pytest.mark.parametrize("name", TASKS)
def test_standing_still_or_keeping_to_the_first_command_fails(name):
    envs, task = started(name, 256)
    assert not carried(task, lambda _: -task.command).any()
    envs.reset(seed=4)
    first = task.command.copy()
    assert carried(task, lambda _: first - task.command).mean() < 0.3


def test_an_episode_too_short_to_judge_is_no_success():
    assert not carried(started("WalkerCommand", 2, horizon=60)[1], lambda _: 0).any()


@pytest.mark.parametrize("name", TASKS[:2])
def test_a_planar_foot_is_as_high_as_the_engine_has_it(name):
    _, task = started(name, 8)
    scene = task.sim.scene
    scene.set_qpos(np.random.default_rng(0).uniform(-0.6, 0.6, scene.get_qpos().shape))
    task.measure()
    for leg, heights in zip(task.legs, task.foot_heights, strict=True):
        foot = scene.get_link(f"{leg} foot")
        rise = Rotation.from_quat(foot.get_quat(), scalar_first=True).apply([0, 0, 0.09])[:, 2]
        assert heights == pytest.approx(foot.get_pos()[:, 2] - abs(rise) - 0.035, abs=1e-5)


def test_a_planar_robot_fails_when_it_sinks_or_leans():
    _, task = started("WalkerCommand", 4)
    qpos = np.zeros((4, 9))
    qpos[:, 1:3] = (-0.24, 0), (-0.26, 0), (0, 0.69), (0, -0.71)
    task.sim.scene.set_qpos(qpos)
    task.measure()
    assert task.failure().tolist() == [0, 1, 0, 1]


def test_a_quadruped_senses_in_its_own_axes():
    _, task = started("QuadrupedCommand", 8)
    trunk, rng = task.sim.scene.get_link("trunk"), np.random.default_rng(0)
    turn, (linear, spin) = Rotation.random(8, random_state=0), rng.normal(size=(2, 8, 3))
    trunk.set_quat(turn.as_quat(scalar_first=True))
    trunk.set_vel(linear)
    trunk.set_ang(spin)
    task.measure()
    expected = np.hstack([turn.inv().apply(each) for each in (linear, spin, [0, 0, 1])])
    assert np.hstack(task.observe())[:, :9] == pytest.approx(expected, abs=1e-5)
    assert pytest.approx(expected[:, [0, 1, 5]], abs=1e-5) == task.velocity.T


def test_a_quadruped_fails_when_it_sinks_kneels_or_tips():
    _, task = started("QuadrupedCommand", 6)
    qpos = np.tile(task.body.qpos, (6, 1))
    qpos[:, 2] = 0.17, 0.155, 0.21, 0.19, 0.5, 0.5
    qpos[2:4, 8] = -0.73  # one thigh hangs straight down
    qpos[4:, 3:7] = Rotation.from_rotvec([[0.77, 0, 0], [0, 0.82, 0]]).as_quat(scalar_first=True)
    task.sim.scene.set_qpos(qpos)
    task.measure()
    assert task.failure().tolist() == [0, 1, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("name", "options"), [("WalkerCommand", {}), ("QuadrupedTerrain", {"randomize": True})]
)
def test_a_row_does_not_depend_on_its_batch_or_on_a_restore(name, options):
    many, one = (lt.make_vec(name, count, **options) for count in (19, 1))
    many.reset(seed=10)
    one.reset(seed=27)
    actions = np.random.default_rng(0).normal(0, 0.15, (260, *many.action_space.shape))
    for step, action in enumerate(actions):
        if step == 100:
            snapshot = one.snapshot().to_bytes()
            one.reset(seed=0)
            one.restore(snapshot)
        (*rows, info), (*row, alone) = many.step(action), one.step(action[17:18])
        assert all(np.array_equal(a[17:18], b) for a, b in zip(rows, row, strict=True))
        if "privileged" in info:
            assert np.array_equal(info["privileged"][17:18], alone["privileged"])


@pytest.mark.parametrize("name", TASKS)
def test_commands_are_named_for_a_viewer_and_stay_within_their_range(name):
    task = started(name, 256)[1]
    low, high = task.command_range
    assert len(task.command_names) == len(low) == task.command.shape[1]
    assert ((low <= task.command) & (task.command <= high)).all()
