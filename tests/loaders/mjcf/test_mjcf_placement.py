"""An entity's pose and scale reach everything that it holds."""

from dataclasses import fields

import numpy as np
import pytest
from mujoco_oracle import compiled
from numpy.testing import assert_allclose

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import compose, quat_to_matrix
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.model.tables import Table
from lavender_taichi.spec.parts import SceneSpec
from lavender_taichi.spec.scaling import scaled


def robot(s=1.0, frame=""):
    """The model at `s` times the size, by dimensional analysis with time scaled by its root."""
    t = s**0.5
    return f"""<option density="1"/><compiler angle="radian"/>
    <asset><hfield name="h" nrow="2" ncol="2" elevation="0 1 2 3" size="{s} {s} {s} {s}"/>
      <mesh name="m" vertex="0 0 0 1 0 0 0 2 0 0 0 3" scale="{s} {s} {s}"/></asset>
    <default><geom friction="1 {0.1 * s} {0.2 * s}" margin="{0.01 * s}"/></default>
    <worldbody><frame {frame}><geom name="ground" type="hfield" hfield="h" pos="{s} 0 0"/>
      <geom name="post" size="{0.5 * s}" pos="{s} {0.4 * s} {3 * s}"/>
      <site name="hook" pos="0 {s} {3 * s}"/><body name="target" mocap="true" pos="0 0 {s}"/>
      <body name="base" pos="{s} 0 {2 * s}" euler="1 2 3"><freejoint name="root"/>
        <geom name="base" type="mesh" mesh="m"/>
        <body name="arm" pos="0 0 {s}">
          <inertial pos="{s} 0 0" mass="{2 * s**3}" diaginertia="{s**5} {s**5} {s**5}"/>
          <joint name="turn" pos="0 {s} 0" range="-1 1" stiffness="{s**4}" damping="{s**4 * t}"
            armature="{s**5}" frictionloss="{s**4}" actuatorfrcrange="{-(s**4)} {s**4}"/>
          <body name="rod"><geom size="{0.1 * s}" shellinertia="true" density="{s}"/>
            <joint name="reach" type="slide" range="0 {s}" ref="{0.1 * s}" springdamper="{t} 1"
              armature="{s**3}" frictionloss="{s**3}"/><site name="tip" pos="{s} 0 0"/>
          </body></body></body></frame></worldbody>
    <contact><pair geom1="ground" geom2="base" friction="1 1 {s} {s} {s}"/></contact>
    <tendon><spatial name="rope" range="0 {9 * s}" stiffness="{s**2}" damping="{s**2 * t}">
        <site site="hook"/><site site="tip"/></spatial>
      <spatial name="bent" stiffness="0 {s} 1" damping="0 {s**2} {s * t}"
          actuatorfrcrange="{-(s**3)} {s**3}">
        <site site="hook"/><geom geom="post"/><site site="tip"/></spatial>
      <spatial name="heavy" armature="{s**3}"><site site="hook"/><site site="tip"/></spatial>
      <fixed name="mixed" springlength=".5" stiffness="{s**4}">
        <joint joint="turn" coef="1"/><joint joint="reach" coef="{2 / s}"/></fixed></tendon>
    <equality><weld body1="arm" anchor="{s} 0 0" torquescale="{s}"/>
      <connect body1="rod" anchor="0 {s} 0"/><weld site1="hook" site2="tip" torquescale="{s}"/>
      <joint joint1="reach" joint2="turn" polycoef="{s} {s} {s}"/></equality>
    <actuator><position joint="turn" kp="{s**4}" kv="{s**4 * t}" ctrlrange="-1 1" timeconst="{t}"/>
      <position joint="reach" kp="{s**2}" ctrlrange="0 {s}" forcerange="{-(s**3)} {s**3}"/>
      <velocity joint="reach" kv="{s**2 * t}" ctrlrange="0 {t}"/>
      <intvelocity joint="reach" kp="{s**2}" ctrlrange="0 {t}" actrange="0 {s}"/>
      <general site="tip" gear="0 0 1 0 0 {s}" gainprm="{s**3}" ctrlrange="0 1"/>
      <general tendon="mixed" gainprm="{s**4}"/></actuator>
    <keyframe><key name="k" time="{t}" qpos="{s} {s} {s} 0 1 0 0 .1 {0.2 * s}" mpos="{s} 0 0"
      qvel="{t} 0 0 {1 / t} 0 0 {1 / t} {t}" ctrl="1 {s} {t} {t} 1 1" act="1 {s}"/></keyframe>"""


def assert_same_tables(model, expected, but=()):
    for table in fields(model):
        ours, theirs = getattr(model, table.name), getattr(expected, table.name)
        for column in fields(ours) if isinstance(ours, Table) else ():
            label = f"{table.name}.{column.name}"
            if column.metadata and label not in but:
                values = getattr(ours, column.name), getattr(theirs, column.name)
                assert_allclose(*values, rtol=1e-7, atol=1e-9, err_msg=label)


@pytest.mark.parametrize("factor", [0.25, 3.0])
def test_scaling_follows_dimensional_analysis(write, factor):
    spec = load_mjcf(write(robot()))
    model = compile_model(SceneSpec(spec.physics, [scaled(spec.entities[0], factor)]))
    expected = compiled(write(robot(factor)))
    assert_same_tables(model, expected, but={"equality.torque_scale"})
    assert_allclose(model.equality.torque_scale[[0, 2]], factor)
    for name in ("time", "qpos", "qvel", "ctrl", "act", "mocap_pos"):
        assert_allclose(getattr(model.keyframes[0], name), getattr(expected.keyframes[0], name))


@pytest.mark.parametrize("factor", [0, -1, 1e9, float("nan"), "big"])
def test_bad_scale(write, factor):
    with pytest.raises(ModelError, match="scale must be"):
        scaled(load_mjcf(write(robot())).entities[0], factor)


POS, QUAT = (1, 2, 3), (0.8, 0.2, -0.4, 0.4)


def test_a_pose_acts_like_a_frame_round_the_world(write):
    spec = load_mjcf(write(robot()))
    scene = SceneSpec(spec.physics)
    scene.attach(spec, pos=POS, quat=QUAT)
    model, unmoved = compile_model(scene), compile_model(spec)
    framed = compiled(write(robot(frame='pos="1 2 3" quat=".8 .2 -.4 .4"')))
    # A frame leaves keyframes and a weld's anchor in the world where they are; a pose moves them.
    anchors = {
        f"equality.{side}_{part}" for side in ("first", "second") for part in ("pos", "quat")
    }
    assert_same_tables(model, framed, but=anchors)
    now, before = model.equality, unmoved.equality
    assert_allclose(now.first_pos[:2], before.first_pos[:2], atol=1e-12)
    assert_allclose(now.first_quat[0], before.first_quat[0], atol=1e-12)
    assert_allclose(now.second_quat[0], QUAT)
    assert_allclose(now.second_pos[:2], before.second_pos[:2] @ quat_to_matrix(QUAT).T + POS)
    assert_allclose(now.first_pos[2], framed.equality.first_pos[2])
    (key,) = model.keyframes
    assert_allclose(key.mocap_pos[0], compose(POS, QUAT, (1, 0, 0), (1, 0, 0, 0))[0])
    assert_allclose(key.mocap_quat[0], QUAT)


def test_the_second_copy_of_a_file_refers_to_its_own_rows(write):
    spec = load_mjcf(write(robot()))
    scene = SceneSpec(spec.physics)
    scene.attach(spec)
    scene.attach(spec, pos=(10, 0, 0))
    model = compile_model(scene)
    assert model.site.name == ("hook", "hook", "tip", "tip")
    assert model.site.pos[:2, 0].tolist() == [0, 10]
    assert model.segment.site_a.tolist() == [0, 0, 0, 1, 1, 1]
    assert model.segment.site_b.tolist() == [2, 2, 2, 3, 3, 3]
    assert model.wrap.segment.tolist() == [1, 4]
    assert model.body.mocap[model.body.mocap >= 0].tolist() == [0, 1]
    assert model.equality.first[4:].tolist() == [7, 8, 0, 5]
    assert model.actuator.target[[4, 10]].tolist() == [2, 3]
    assert model.activation.actuator.tolist() == [0, 3, 6, 9]
    assert_allclose(model.tendon.length0[4:], model.tendon.length0[:4])
    assert_allclose(model.keyframes[0].act, np.ones(4))
    assert_allclose(model.keyframes[0].mocap_pos, [(1, 0, 0), (11, 0, 0)])
    assert len(model.heightfield) == 1
    assert np.count_nonzero(model.pair.friction[:, 2] == 1) == 2


def test_gears_in_world_axes_turn_with_the_entity(write):
    scene = SceneSpec()
    model = """<worldbody><body><freejoint name="f"/><geom size="1"/></body></worldbody>
      <actuator><motor jointinparent="f" gear="1 0 0 1 0 0"/></actuator>"""
    scene.attach(load_mjcf(write(model)), quat=(1, 0, 0, 1))
    turned = compile_model(scene)
    assert_allclose(turned.actuator.gear[0], (0, 1, 0, 0, 1, 0), atol=1e-12)
    assert_allclose(turned.term.coefficient, (0, 1, 0, 1, 0, 0), atol=1e-12)
