"""No environment is disturbed by another, to the last bit."""

import numpy as np
import pytest
from scenes import mesh_asset, random_quats

import lavender_taichi as lt

ROCK = np.random.default_rng(0).normal(0, 0.04, (20, 3))
JUMBLE = f"""
<option cone="{{cone}}" integrator="{{integrator}}" timestep=".004"/>
<asset>{mesh_asset("rock", ROCK)}
  <hfield name="mound" nrow="3" ncol="3" size=".2 .2 .04 .1" elevation="0 0 0 0 1 0 0 0 0"/></asset>
<worldbody>
  <geom type="plane" size="1 1 1"/><geom type="hfield" hfield="mound" pos=".1 0 -.01"/>
  <body><freejoint/><geom type="box" size=".06 .05 .04"/></body>
  <body><freejoint/><geom type="mesh" mesh="rock"/></body>
  <body><freejoint/><geom size=".05" condim="1" priority="1"/>
    <geom type="cylinder" size=".03 .02" pos="0 0 .06" condim="{{condim}}"/></body>
  <body><freejoint/><geom type="box" size=".04 .04 .04"/>
    <body pos=".06 0 0"><joint name="tail" range="-20 20" damping=".01" frictionloss=".01"/>
      <geom type="capsule" size=".02" fromto="0 0 0 .1 0 0"/></body></body>
</worldbody>
<actuator><motor joint="tail"/></actuator>
"""


def starts(count, seed):
    rng = np.random.default_rng(seed)
    bodies = [
        np.hstack([rng.normal([0, 0, 0.1 + 0.1 * k], 0.02, (count, 3)), random_quats(rng, count)])
        for k in range(4)
    ]
    return np.hstack([*bodies, rng.normal(0, 0.3, (count, 1))])


def run(path, qpos, disturb=lambda scene: None):
    scene = lt.Scene.from_file(path)
    scene.build(n_envs=len(qpos))
    scene.set_qpos(qpos)
    scene.set_ctrl(qpos[:, -1:])
    scene.step(60)
    disturb(scene)
    scene.step(40)
    assert scene.get_solver_report()["contacts"].max() > 2
    return np.hstack([scene.get_qpos(), scene.get_qvel()]).view(np.int32)


@pytest.fixture(
    params=["elliptic-discrete-3", "elliptic-implicit-6", "pyramidal-Euler-3", "pyramidal-RK4-6"]
)
def path(request, model_file):
    cone, integrator, condim = request.param.split("-")
    return model_file(JUMBLE.format(cone=cone, integrator=integrator, condim=condim))


@pytest.mark.both_builds
def test_a_path_is_the_same_at_any_index_and_batch_size(path):
    qpos = starts(17, seed=1)
    together = run(path, qpos)
    assert np.array_equal(run(path, qpos[::-1])[::-1], together)
    assert np.array_equal(run(path, np.vstack([starts(26, seed=2), qpos]))[26:], together)
    for env in (0, 7, 16):
        assert np.array_equal(run(path, qpos[[env]])[0], together[env])


def test_a_path_is_the_same_on_any_number_of_threads(path, monkeypatch):
    monkeypatch.setattr(
        "lavender_taichi.engine.backends.cpu_program._SECONDS_WORTH_A_THREAD", 1e-12
    )
    qpos, results = starts(70, seed=3), []
    for threads in (1, 2, 5):
        lt.init(backend=lt.cpu, threads=threads)
        results.append(run(path, qpos))
    assert np.array_equal(results[0], results[1])
    assert np.array_equal(results[0], results[2])


def test_neighbours_that_blow_up_or_are_reset_change_nothing(path):
    def disturb(scene):
        scene.set_qvel(np.full(25, 1e25), envs_idx=[1])
        scene.reset(envs_idx=[2])
        scene.entities[0].get_mass_mat()

    qpos = starts(5, seed=4)
    with pytest.warns(RuntimeWarning, match="environment 1 blew up"):
        disturbed = run(path, qpos, disturb)
    assert np.array_equal(disturbed[[0, 3, 4]], run(path, qpos)[[0, 3, 4]])


def test_a_reset_environment_repeats_its_path(path):
    scene, qpos, ends = lt.Scene.from_file(path), starts(3, seed=5), []
    scene.build(n_envs=3)
    for steps_per_call in (80, 1):
        scene.reset()
        scene.set_qpos(qpos)
        for _ in range(80 // steps_per_call):
            scene.step(steps_per_call)
        ends.append(scene.get_qpos())
    assert np.array_equal(*ends)
