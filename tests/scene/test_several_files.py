"""Robots from files, alone and together, in a Scene."""

import json
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import FRANKA, FRANKA_HOME, scene_of

import lavender_taichi as lt
from lavender_taichi.morphs import MJCF, URDF, Box, Plane


@pytest.fixture(params=["xarm6_gripper_urdf", "so100_urdf", "solo12_urdf"])
def urdf(request, models_dir):
    index = json.loads((models_dir / "index.json").read_text())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lt.ModelWarning)
        yield next(models_dir / m["entry"] for m in index if m["name"] == request.param)


def test_a_urdf_robot_holds_still_and_reaches_a_pose(urdf):
    scene, robot = scene_of(URDF(file=urdf, pos=(0, 0, 1)))
    start = robot.get_qpos()
    for shift in (0, -0.25):
        target = np.clip(start + shift, *robot.get_dofs_limit())
        robot.control_dofs_position(target)
        scene.step(200)
        driven = robot.get_dofs_kp() > 0
        assert_allclose(robot.get_qpos()[driven], target[driven], atol=0.01)
        assert abs(robot.get_dofs_velocity()).max() < 1e-2
    assert scene.get_status() == 0


def test_a_limp_urdf_robot_falls_calmly_to_the_floor(urdf):
    scene, _, robot = scene_of(Plane(), URDF(file=urdf, pos=(0, 0, 0.5), fixed=False))
    scene.step(1000)
    assert scene.get_status() == 0
    assert -0.01 < robot.get_links_pos()[:, 2].min() < 0.15
    assert np.linalg.norm(robot.get_vel()) < 1e-2
    assert np.linalg.norm(robot.get_links_vel(), axis=1).max() < 0.3  # an undamped jaw swings on


def test_the_same_file_twice_moves_alike_beside_a_shape():
    second = MJCF(file=FRANKA, pos=(3, 1, 0), euler=(0, 0, 90))
    box = Box(size=(0.1, 0.1, 0.1), pos=(-2, 0, 0.3))
    scene, _, left, box, right = scene_of(Plane(), MJCF(file=FRANKA), box, second, n_envs=2)
    for arm in (left, right):
        arm.control_dofs_position(FRANKA_HOME)
    scene.step(150)
    assert left.name != right.name
    assert_allclose(right.get_qpos(), left.get_qpos(), atol=1e-4)
    x, y, z = left.get_link("hand").get_pos().T
    assert_allclose(right.get_link("hand").get_pos().T, [3 - y, 1 + x, z], atol=1e-4)
    assert_allclose(box.get_pos()[:, 2], 0.05, atol=1e-4)


def test_a_scaled_robot_holds_itself_up():
    scene, whole, half = scene_of(MJCF(file=FRANKA), MJCF(file=FRANKA, scale=0.5, pos=(0, 0, 5)))
    for arm in (whole, half):
        arm.control_dofs_position(FRANKA_HOME[:7], range(7))
    scene.step(200)
    hands = [arm.get_link("hand").get_pos() - arm.get_pos() for arm in (whole, half)]
    assert_allclose(hands[1], hands[0] / 2, atol=3e-3)


PUPPET = """
<option gravity="0 0 0"/>
<worldbody>
  <body name="handle" mocap="true" pos="0 0 1"/>
  <body name="paddle" mocap="true" pos="5 0 0"><geom type="box" size=".1 1 1"/></body>
  <body name="puppet" pos="0 0 1"><freejoint/><geom size=".1"/></body>
  <body name="ball" pos="5.3 0 0"><joint name="x" type="slide" axis="1 0 0" damping="100"/>
    <geom size=".1"/></body>
</worldbody>
<equality><weld body1="handle" body2="puppet"/></equality>
<actuator><general joint="x" dyntype="integrator" gainprm="0"/></actuator>
<keyframe><key name="raised" act=".5" mpos="0 0 2  5 0 0"/></keyframe>
"""


def test_mocap_bodies_pull_and_push_until_a_reset(model_file):
    scene = lt.Scene.from_file(model_file(PUPPET))
    scene.build(n_envs=2)
    pos, quat = scene.get_mocap()
    assert_array_equal(pos, [[[0, 0, 1], [5, 0, 0]]] * 2)
    turned = [[0.8, 0.6, 0, 0], [1, 0, 0, 0]]
    scene.set_mocap([[0.3, 0, 1], [5.15, 0, 0]], turned, envs_idx=[1])
    scene.step(500)
    assert_allclose(scene.get_qpos()[0], [0, 0, 1, 1, 0, 0, 0, 0], atol=1e-6)
    assert_allclose(scene.get_qpos()[1, :7], [0.3, 0, 1, *turned[0]], atol=1e-4)
    assert 0.05 <= scene.get_qpos()[1, 7] < 0.07
    with pytest.raises(lt.ShapeError, match=r"quat has shape \(4,\).*\(2, 4\)"):
        scene.set_mocap(pos + 1, [1, 0, 0, 0])
    assert scene.get_mocap()[0][0, 0, 0] == 0
    scene.reset(envs_idx=[1])
    scene.reset(envs_idx=[0], keyframe="raised")
    assert_array_equal(scene.get_mocap()[0][:, 0], [[0, 0, 2], [0, 0, 1]])
    assert_array_equal(scene.get_mocap()[1], quat)
    assert_array_equal(scene.get_act(), [[0.5], [0]])


def test_a_chain_of_a_thousand_bodies_steps(model_file, backend):
    if backend != lt.cpu:
        pytest.skip("one thread of a GPU would take minutes")
    link = '<body pos=".02 0 0"><joint axis="0 1 0" armature="1"/><geom size=".005" contype="0"/>'
    scene = lt.Scene.from_file(
        model_file(f"<worldbody>{link * 1000}{'</body>' * 1000}</worldbody>")
    )
    scene.build()
    scene.step()
    assert scene.get_status() == 0
    assert_allclose(scene.entities[0].links[-1].get_vel()[2], -9.81 * 0.002, rtol=0.5)
