"""After a change to some environments only those are measured again, and nobody can tell."""

import numpy as np
import pytest
from busy_scene import busy_scene, stir

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.internals import internals

CHANGES = [
    lambda scene, envs, rng: scene.reset(envs),
    lambda scene, envs, rng: scene.set_qvel(rng.normal(size=scene.get_qvel(envs).shape), envs),
    lambda scene, envs, rng: scene.get_link("base").set_pos(rng.uniform(0.1, 1, 3), envs),
    lambda scene, envs, rng: scene.get_link("arm").set_com(rng.uniform(0, 0.1, 3), envs),
    lambda scene, envs, rng: scene.restore(scene.snapshot([0]), envs),
    lambda scene, envs, rng: scene.step(),
]
READINGS = [
    lambda scene: scene.get_link("hand").get_pos(),
    lambda scene: scene.get_link("hand").get_vel(),
    lambda scene: scene.get_sensor("fan").read()["distance"],
    lambda scene: internals(scene).world.simulation.read(Data.energy),
]


def test_readings_are_those_of_a_scene_that_measures_everything():
    rng, scene, twin = np.random.default_rng(0), stir(busy_scene(70)), busy_scene(70)
    for _ in range(150):
        envs = rng.choice(70, rng.integers(1, 4), replace=False)
        rng.choice(CHANGES)(scene, envs, rng)
        twin.restore(scene.snapshot())
        for read in rng.choice(READINGS, rng.integers(3)):
            np.testing.assert_array_equal(read(scene), read(twin))


@pytest.mark.parametrize("n_envs", [1, 16, 35])
def test_columns_are_a_copy_of_the_rows(n_envs):
    scene = stir(busy_scene(n_envs))
    simulation, qpos = internals(scene).world.simulation, scene.get_qpos()
    slots = np.array(simulation.layout.slots(Data.qpos))[[5, 0]]
    whole, some = simulation.read_columns(Data.qpos), simulation.read_columns(Data.qpos, slots)
    scene.step()
    np.testing.assert_array_equal(whole, qpos.T)
    np.testing.assert_array_equal(some, qpos.T[[5, 0]])
