"""What holds for each bundled task."""

import numpy as np
import pytest

import lavender_taichi as lt
from lavender_taichi.core.paths import CONFIGS_DIR
from lavender_taichi.env.checklist import check_task
from lavender_taichi.env.task_ids import BUNDLED_TASKS

EPISODES = 64

pytestmark = pytest.mark.parametrize("task", BUNDLED_TASKS)


def test_it_passes_gymnasiums_checker_and_ours(task):
    result = check_task(f"{task}-v0")
    assert "Gymnasium's checker" in result.checks
    assert result.passed, result.checks
    assert (CONFIGS_DIR / "train" / f"{task}.yaml").is_file()


def test_zero_and_random_actions_seldom_succeed(task):
    env, rng = lt.make_vec(task, 2 * EPISODES), np.random.default_rng(0)
    assert env.sim.control_dt == pytest.approx(1 / (50 if task == "HumanoidCommand" else 60))
    starts = env.reset(seed=0)[0]
    starts = starts["state"] if isinstance(starts, dict) else starts
    assert len(np.unique(starts, axis=0)) == len(starts)
    running, succeeded = np.ones(len(starts), bool), np.zeros(len(starts), bool)
    while running.any():
        actions = rng.uniform(-1, 1, env.action_space.shape)
        actions[:EPISODES] = 0
        _, _, terminated, truncated, info = env.step(actions)
        succeeded |= running & (terminated | truncated) & info["success"]
        running &= ~(terminated | truncated)
    assert succeeded.reshape(2, EPISODES).mean(axis=1).max() <= 0.05
