"""One environment runs in scalar code, and gives the bits that it gives in a lane."""

import numpy as np
import pytest
from busy_scene import busy_scene, stir, trace
from oracle import step_errors
from scenes import DOWN, FRANKA_HOME, franka_scene

import lavender_taichi as lt
from lavender_taichi.engine.backends import start as backends

pytestmark = pytest.mark.both_builds


def test_only_a_single_environment_on_a_cpu_is_scalar(request):
    if request.config.getoption("--scalar"):
        pytest.skip("every batch is scalar")
    lt.init(backend=lt.cpu)
    lanes = [backends.batch_type(backends.current(), n).lanes for n in (1, 2, 1000)]
    assert lanes[0] == 1 < lanes[1] == lanes[2]


def test_a_snapshot_goes_to_a_single_environment_and_back():
    many, one = stir(busy_scene(19)), busy_scene(1)
    one.restore(many.snapshot([17]))
    assert np.array_equal(trace(one, 60)[0], trace(many, 60)[17])
    many.restore(one.snapshot(), [3])
    assert np.array_equal(trace(many)[3], trace(one)[0])


def test_a_rollout_and_inverse_kinematics_have_the_same_bits():
    results = []
    for n_envs in (1, 3):
        scene, arm = franka_scene(n_envs)
        target = np.tile([0.4, 0.1, 0.3], (n_envs, 1))
        solution = arm.inverse_kinematics(arm.get_link("hand"), target, DOWN, FRANKA_HOME)
        controls = np.repeat(solution[:, None, :8], 30, axis=1)
        results.append(np.hstack([solution[-1], scene.rollout(controls)["qpos"][-1].ravel()]))
    assert np.ptp(results[0]) > 1
    assert np.array_equal(*results)


def test_a_humanoid_on_the_floor_steps_as_in_mujoco(models_dir):
    assert step_errors(models_dir / "humanoid/humanoid.xml", count=1, steps_between=300) < 2e-3
