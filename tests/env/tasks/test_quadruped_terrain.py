"""The generated terrain, its range fan and its curriculum."""

import numpy as np
import pytest

import lavender_taichi as lt


@pytest.fixture
def envs():
    envs = lt.make_vec("QuadrupedTerrain", 200)
    envs.reset(seed=1)
    return envs


def test_the_fan_ends_on_the_ground_that_the_task_computes(envs):
    task, mount = envs.task, envs.sim.scene.get_site("fan mount")
    w, _, _, z = mount.get_quat().T
    headings = 2 * np.arctan2(z, w)[:, None] + np.linspace(-1.2, 1.2, 7)
    rays = np.array([np.cos(headings), np.sin(headings), np.full_like(headings, -1.2)])
    x, y, z = mount.get_pos().T[:, :, None] + task.ranges * rays / np.hypot(1, 1.2)
    assert np.ptp(z) > 0.2
    assert z == pytest.approx(task.ground_under(x, y), abs=2e-4)


def test_a_seeded_reset_draws_every_level_and_starts_above_the_ground(envs):
    task = envs.task
    assert np.bincount(task.level).min() > 25
    assert task.level.max() == 4
    assert task.foot_heights.min() > -0.02
    assert not task.failure().any()
    unevenness = [task.foot_heights[:, task.level == k].std(axis=0).mean() for k in (0, 2, 4)]
    assert unevenness[0] < unevenness[1] < unevenness[2]


def test_success_raises_the_level_and_any_other_end_lowers_it(envs):
    task, still = envs.task, np.zeros(envs.action_space.shape)
    before, wins = task.level.copy(), np.arange(200) % 2 == 0
    task.steps[:], task._error_sum[:] = task.horizon - 1, np.where(wins, 0, 1e3)
    assert np.array_equal(envs.step(still)[4]["success"], wins)
    assert np.array_equal(task.level[~wins], (before[~wins] - 1).clip(min=0))
    assert np.array_equal(task.level[wins & (before < 4)], before[wins & (before < 4)] + 1)
    assert len(set(task.level[wins & (before == 4)])) > 2
    envs.reset(seed=1)
    assert np.array_equal(task.level, before)


def test_options_fix_the_level_and_the_roughness():
    task = lt.make_vec("QuadrupedTerrain", 8, level=3, roughness=0).task
    assert (task.level == 3).all()
    assert not task.terrain.heights.any()
    with pytest.raises(lt.ConfigError, match="level"):
        lt.make("QuadrupedTerrain", level=5)
