"""Setters, commands, resets and faults."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import FRANKA_HOME, franka_scene, scene_of

import lavender_taichi as lt

SLIDER = """
<option gravity="0 0 0" timestep=".01"/>
<worldbody><body><joint name="x" type="slide" axis="1 0 0"/><geom size=".1" mass="2"/></body>
</worldbody><actuator><motor joint="x" gear="4" ctrlrange="-2 2"/></actuator>
<keyframe><key name="away" qpos=".5" qvel="-1" ctrl=".25"/></keyframe>
"""


@pytest.fixture
def slider(model_file):
    scene = lt.Scene.from_file(model_file(SLIDER))
    scene.build(n_envs=2)
    return scene, scene.entities[0]


def test_a_pose_is_current_after_a_step_or_a_setter(slider):
    scene, cart = slider
    cart.set_dofs_velocity([1.0])
    scene.step(10)
    assert_allclose(cart.get_pos()[:, 0], 0.1, rtol=1e-6)
    cart.set_dofs_position([3.0], envs_idx=[1])
    assert_allclose(cart.get_pos()[:, 0], [0.1, 3], rtol=1e-6)
    assert_array_equal(cart.get_vel()[:, 0], [1, 0])


def test_which_setters_keep_the_velocity(slider):
    scene, cart = slider
    scene.set_qvel([1.0])
    scene.set_qpos([2.0])
    cart.set_qpos([3.0], zero_velocity=False)
    assert_array_equal(scene.get_qvel(), 1)
    cart.set_qpos([3.0])
    assert_array_equal(scene.get_qvel(), 0)


def test_a_command_takes_a_dof_over_and_set_ctrl_hands_it_back(slider):
    scene, cart = slider
    scene.set_ctrl([1.0])
    cart.control_dofs_force([-100.0], envs_idx=[1])
    scene.step(10)
    assert_allclose(cart.get_dofs_control_force(), [[4], [-8]])
    assert_allclose(scene.get_qvel(), [[0.2], [-0.4]], rtol=1e-5)
    scene.set_ctrl([0.5])
    scene.step()
    assert_allclose(cart.get_dofs_control_force(), 2)


def test_position_and_velocity_commands_settle(slider):
    scene, cart = slider
    cart.control_dofs_position([0.05], envs_idx=[0])
    cart.control_dofs_velocity([-0.3], envs_idx=[1])
    scene.step(300)
    assert_allclose([scene.get_qpos()[0, 0], scene.get_qvel()[1, 0]], [0.05, -0.3], atol=1e-4)


def test_gains_and_limits_differ_by_environment_and_outlast_a_reset(slider):
    scene, cart = slider
    cart.set_dofs_kp([[10.0], [100.0]])
    cart.set_dofs_force_range([-np.inf], [[np.inf], [30.0]])
    scene.reset()
    cart.control_dofs_position([1.0])
    scene.step()
    assert_allclose(cart.get_dofs_control_force(), [[10], [30]])
    assert_array_equal(cart.get_dofs_force_range()[1], [[np.inf], [30]])


def test_a_reset_goes_to_a_keyframe_in_the_chosen_environments(slider):
    scene, _ = slider
    scene.set_qpos([9.0])
    scene.reset(envs_idx=[1], keyframe="away")
    state = np.hstack([scene.get_qpos(), scene.get_qvel(), scene.get_ctrl()])
    assert_array_equal(state, [[9, 0, 0], [0.5, -1, 0.25]])
    with pytest.raises(lt.ModelError, match=r"no keyframe 'awya'.*'away'"):
        scene.reset(keyframe="awya")


def test_options_override_only_what_they_name(model_file):
    scene = lt.Scene.from_file(model_file(SLIDER), sim_options=lt.options.SimOptions(substeps=4))
    scene.build()
    scene.set_qvel([1.0])
    scene.step()
    assert_allclose([scene.dt, *scene.entities[0].get_pos()], [0.01, 0.01, 0, 0], rtol=1e-6)


def test_fingers_are_commanded_in_metres():
    scene, franka = franka_scene(0)
    franka.set_qpos(FRANKA_HOME)
    franka.control_dofs_position([*FRANKA_HOME[:7], 0.015, 0.015])
    scene.step(100)
    assert_allclose(franka.get_dofs_position([7, 8]), 0.015, atol=2e-4)


def test_a_fixed_body_can_stand_elsewhere_in_each_environment():
    table = lt.morphs.Box(size=(1, 1, 0.2), fixed=True)
    scene, table, ball = scene_of(table, lt.morphs.Sphere(radius=0.1, pos=(0, 0, 0.5)), n_envs=2)
    table.set_pos([0, 0, 0.25], envs_idx=[1])
    scene.step(100)
    assert_allclose(ball.get_pos()[:, 2], [0.2, 0.45], atol=1e-3)


def test_contacts_are_told_apart_by_entity_and_point_from_a_to_b():
    boxes = [lt.morphs.Box(size=(0.1,) * 3, pos=(0, 0, z)) for z in (0.05, 0.15)]
    scene, floor, lower, upper = scene_of(lt.morphs.Plane(), *boxes)
    scene.step(50)
    found = lower.get_contacts(with_entity=upper)
    valid = found["valid"]
    assert set(zip(found["link_a"][valid], found["link_b"][valid], strict=True)) == {(2, 3)}
    assert_allclose(found["normal"][valid], [[0, 0, 1]] * 4, atol=1e-4)
    assert_allclose(found["force"].sum(axis=0), [0, 0, 9.81], atol=0.02)
    assert not upper.get_contacts(with_entity=floor)["valid"].any()


def test_an_overflow_flags_its_environment_keeps_the_deepest_and_warns_once(recwarn):
    balls = [lt.morphs.Sphere(radius=0.1, pos=(k, 0, 0.099 - 0.01 * (k % 2))) for k in range(4)]
    options = lt.options.RigidOptions(max_contacts=2)
    scene, floor, *balls = scene_of(lt.morphs.Plane(), *balls, n_envs=2, rigid_options=options)
    for ball in balls[:2]:
        ball.set_pos(ball.get_pos()[0] + [0, 0, 1], envs_idx=[0])
    scene.step()
    assert_array_equal(scene.get_status(), [0, lt.Status.CONTACT_OVERFLOW])
    assert_array_equal(floor.get_contacts()["link_b"][1], [3, 5])
    scene.step()
    scene.get_status()
    (warning,) = [entry for entry in recwarn if entry.category is RuntimeWarning]
    assert "environment 1 had more contacts" in str(warning.message)
    assert "max_contacts" in str(warning.message)
    scene.reset()
    assert not scene.get_status().any()


def test_a_scene_is_built_once_before_it_is_used():
    scene = lt.Scene()
    ball = scene.add_entity(lt.morphs.Sphere(radius=1))
    for call in (scene.step, ball.get_pos):
        with pytest.raises(lt.ConfigError, match="not built yet"):
            call()
    with pytest.raises(lt.ConfigError, match="n_envs must be a whole number"):
        scene.build(n_envs=2.5)
    scene.build(n_envs=2, env_spacing=(5, 5))
    assert_array_equal(ball.get_pos(), 0)
    with pytest.raises(lt.ConfigError, match="built already"):
        scene.build()


def test_an_empty_scene_steps():
    (scene,) = scene_of(n_envs=2)
    scene.step()
    assert scene.get_qpos().shape == (2, 0)
