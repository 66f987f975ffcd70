"""The humanoid task, other people's humanoids in it, its reward terms, and its walk in MuJoCo."""

import runpy
from pathlib import Path

import mujoco
import numpy as np
import pytest
from rl_helpers import lavender, need, need_training, train_words

import lavender_taichi as lt
from lavender_taichi.core.paths import ASSETS_DIR
from lavender_taichi.locomotion import VelocityTask, rewards

BUNDLED = ASSETS_DIR / "xml" / "humanoid" / "humanoid.xml"
EXAMPLE = Path(__file__).parents[3] / "examples" / "walk_in_mujoco.py"
SMALL = {"levels": 2, "patch": 4, "border": 0.5}


def started(count=2, **options):
    envs = lt.make_vec("HumanoidCommand-v0", count, **options)
    envs.reset(seed=0)
    return envs


def stand(envs, steps=1):
    """In the standing pose, just touching level ground."""
    envs.sim.scene.set_qpos(envs.task.body.qpos)
    for _ in range(steps):
        envs.step(np.zeros(envs.action_space.shape))


def mirrored(task, parts):
    images = {name: task.mirror()[name] for name in parts}
    return {
        name: np.multiply(signs, parts[name] if order is None else parts[name][:, order])
        for name, (order, signs) in images.items()
    }


def observed(task):
    parts = task.observe()
    return dict(zip(parts.names, parts, strict=True))


@pytest.mark.parametrize(
    ("file", "actions", "foot"),
    [
        ("workloads/warp_g1/scene_flat.xml", 15, "left_ankle_roll_link"),
        ("models/unitree_g1/scene.xml", 13, "left_ankle_roll_link"),
        ("models/humanoid/humanoid.xml", 15, "foot_left"),
        ("models/mjx_humanoid/humanoid.xml", 15, "foot_left"),
    ],
)
def test_other_peoples_humanoids_stand_on_their_soles(shared_dir, file, actions, foot):
    envs = started(robot=shared_dir / file)
    task = envs.task
    assert (envs.action_space.shape[1], task.body.feet[0]) == (actions, foot)
    assert task.mirror()
    stand(envs, 8)
    assert np.abs(task.foot_heights).max() < 0.012
    assert task.loads()[0].sum(axis=0) == pytest.approx(1, abs=0.35)
    assert rewards.foot_tilt(task).max() < 0.01


def test_all_of_the_body_touches_the_ground_and_itself():
    envs = started()
    scene, task = envs.sim.scene, envs.task
    qpos = np.tile(task.body.qpos, (2, 1))
    qpos[0, 2:7] = 0.08, 0.5**0.5, 0, -(0.5**0.5), 0  # on its back
    qpos[1, 2], qpos[1, [8, 14]] = 2, (-0.12, 0.12)  # in the air, with its legs crossed
    scene.set_qpos(qpos)
    scene.step()
    contacts, ground = scene.get_contacts(), scene.get_link("plane").idx
    pairs = [
        {*zip(a[v], b[v], strict=True)}
        for a, b, v in zip(*map(contacts.get, ("link_a", "link_b", "valid")), strict=True)
    ]
    assert (ground, scene.get_link("torso").idx) in pairs[0]
    assert (scene.get_link("left_shin").idx, scene.get_link("right_shin").idx) in pairs[1]
    task.measure()
    assert rewards.collisions(task).min() > 0.1
    assert task.failure().tolist() == [True, False]


def test_mirrored_actions_give_mirrored_observations():
    envs = started(observe_heights=True)
    task, rng = envs.task, np.random.default_rng(0)
    stand(envs, 0)
    task.steps[1] = round(task.stride / task.control_dt / 2)
    task.command[1] = task.command[0] * (1, -1, -1)
    for _ in range(6):
        action = {"action": rng.uniform(-0.3, 0.3, (1, 13))}
        _, reward, *_ = envs.step(np.vstack([action["action"], mirrored(task, action)["action"]]))
    parts = observed(task)
    for name, image in mirrored(task, parts).items():
        np.testing.assert_allclose(image[0], parts[name][1], atol=0.02, err_msg=name)
    assert reward[0] == pytest.approx(reward[1], abs=0.01)


def test_the_terms_measure_what_they_say():
    envs = started()
    task, scene = envs.task, envs.sim.scene
    stand(envs)
    torques = np.array([scene.get_actuator(name).get_force() for name in task.body.joints])
    unit = 30 * 9.81 * task.body.leg_length
    assert rewards.effort(task) == pytest.approx(((torques / unit) ** 2).sum(axis=0), rel=1e-3)
    qpos = task.body.qpos.copy()
    qpos[2:7], qpos[[7, 8]] = (1, np.cos(0.1), 0, np.sin(0.1), 0), qpos[[7, 8]] + (0.3, 0)
    scene.set_qpos(qpos)
    task.measure()
    assert rewards.tilt(task) == pytest.approx(np.sin(0.2) ** 2, rel=1e-3)
    assert rewards.foot_tilt(task) == pytest.approx(np.sin(0.5) ** 2 + np.sin(0.2) ** 2, rel=1e-3)
    assert rewards.posture(task) == pytest.approx(0.1 * 0.3**2, rel=1e-3)
    stand(envs, 0)
    task.measure()
    task.command[:], task.steps[:] = (0.5, 0, 0), 0  # the left foot is about to leave the ground
    behind = 0.5 * (1 - task.swing_share) * task.stride / 2
    assert task.foot_misplacements()[:, 0, 0] == pytest.approx((behind, 0), abs=1e-5)


def test_on_terrain_it_starts_on_a_patch_and_scans_what_rays_meet():
    class Scanned(VelocityTask):
        def build_scene(self):
            scene = super().build_scene()
            site = scene.site("ahead", self.body.base, position=(0.3 * self.size, 0, 0))
            size = np.multiply((1.2, 0.8), self.size)
            scene.height_scan("scan", site, size=size, cells=(7, 5))
            return scene

    task = Scanned(terrain=SMALL, observe_heights=True, num_envs=48)
    task.reset(seed=0)
    assert set(task.level) == {0, 1}
    assert task.foot_heights.min() > -0.01
    assert not task.failure().any()
    rays = task.sim.scene.get_sensor("scan").read()["height"].reshape(48, -1)
    assert np.ptp(rays) > 0.5
    np.testing.assert_allclose(
        observed(task)["heights"] * task.size, task.body.height - rays, atol=2e-3
    )


def test_a_task_of_ones_own_takes_a_quadruped(models_dir):
    class Trot(VelocityTask):
        foot_phases, leg_length = (0, 0.5, 0.5, 0), 0.3

    task = Trot(robot=models_dir / "unitree_go1" / "scene.xml", randomize=True)
    assert task.body.feet == ("FL_calf", "FR_calf", "RL_calf", "RR_calf")
    assert task.reset(seed=0)[0].shape == (50,)
    assert task.mirror()["joint_offset"][1][:3].tolist() == [-1, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feet": ["left_foot"]}, "one link on each of 2 legs"),
        ({"feet": ["left_foot", "left_shin"]}, "on a leg of their own"),
        ({"feet": ["left_foot", "right_fot"]}, "right_foot"),
        ({"pose": {"left_knee": 2.0}}, "cannot stand"),
        ({"robot": "xml/cartpole/cartpole.xml"}, "no body is free"),
        ({"level": 1}, "give terrain="),
        ({"level": 2, "terrain": SMALL}, "0 to 1"),
        ({"terrain": {"kinds": "stairs"}}, "stairs_up"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(lt.LavenderError, match=message):
        lt.make("HumanoidCommand-v0", **options)


@pytest.mark.parametrize("options", [{}, {"history": 3, "observe_velocity": False}])
def test_the_example_observes_and_drives_as_the_task_does(options, tmp_path):
    need_training()
    need("onnx", "onnxruntime")
    from lavender_taichi.rl import load_policy

    settings = {f"options.{key}": value for key, value in options.items()}
    words = train_words("", tmp_path / "run", total_steps=64, **settings)
    assert lavender(words[0], "HumanoidCommand", *words[2:]) == 0
    policy, env = load_policy(tmp_path / "run"), lt.make("HumanoidCommand-v0", **options)
    policy.export_onnx(tmp_path / "policy.onnx")
    scene = env.sim.scene
    scene.to_mjcf(tmp_path / "trained.xml")
    for file in (tmp_path / "trained.xml", BUNDLED):
        walker = runpy.run_path(str(EXAMPLE))["Walker"](str(tmp_path / "policy.onnx"), str(file))
        model, data, observation = walker.model, walker.data, env.reset(seed=0)[0]
        walker.reset()
        np.testing.assert_allclose(data.qpos, env.body.qpos, atol=1e-6)
        for _ in range(12):
            data.qpos, data.qvel = scene.get_qpos()[0], scene.get_qvel()[0]
            np.testing.assert_allclose(walker.observe(env.command[0]), observation, atol=1e-5)
            walker.step(observation)
            np.testing.assert_allclose(walker.action, policy(observation), atol=1e-5)
            observation = env.step(walker.action)[0]
            if file != BUNDLED:  # which has another timestep
                np.testing.assert_allclose(data.qvel, scene.get_qvel()[0], atol=0.02)
        data.qpos, data.qvel = scene.get_qpos()[0], scene.get_qvel()[0]
        mujoco.mj_forward(model, data)
        kp, kd = np.array(walker.meta["kp"]), np.array(walker.meta["kd"])
        torques = kp * (env.action_scale * walker.action - env.angles[:, 0]) - kd * env.speeds[:, 0]
        np.testing.assert_allclose(data.actuator_force[walker.driven], torques, atol=1e-3)
