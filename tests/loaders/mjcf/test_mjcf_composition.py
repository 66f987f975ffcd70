"""Frames, replicas and attached models; and what is kept for sensors and pictures."""

import time

import mujoco
import numpy as np
import pytest
from mujoco_oracle import assert_matches_mujoco, compiled

from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.loaders import load_mjcf

BOX = '<geom type="box" size=".1 .2 .3"/>'
CHILD = f"""<compiler angle="radian" boundmass="60"/>
  <default><default class="soft"><joint damping="3"/></default><motor gear="7"/></default>
  <asset><texture name="t" builtin="flat" width="1" height="1"/>
    <material name="red" rgba="1 0 0 1" texture="t"/></asset>
  <worldbody><geom name="stand" size="1" material="red"/><site name="anchor"/>
    <frame name="mount" pos="0 0 5" euler="0 1 0">
      <body name="base" pos="1 0 0" childclass="soft"><freejoint name="root"/>{BOX}
        <body name="arm" pos="0 1 0"><joint name="elbow" range="0 1"/>{BOX}<site name="tip"/></body>
      </body></frame>
    <body name="target" mocap="true" pos="3 3 3"/>
    <body name="door"><joint name="hinge"/>{BOX}</body></worldbody>
  <tendon><spatial name="rope"><site site="anchor"/><site site="tip"/></spatial></tendon>
  <equality><weld name="hold" body1="base" body2="world"/></equality>
  <contact><exclude body1="world" body2="base"/></contact>
  <actuator><motor name="push" joint="hinge"/><motor name="pull" tendon="rope"/>
    <intvelocity name="bend" joint="elbow" inheritrange="1"/></actuator>
  <sensor><framepos name="where" objtype="site" objname="tip"/></sensor>
  <keyframe><key name="short" qpos="2 0 0 0 1 0 0"/>
    <key name="home" time="2" qpos="7 8 9 1 0 0 0 .5 .6"
    qvel="1 2 3 4 5 6 7 8" ctrl="1 2 3" act=".3" mpos="4 4 4"/></keyframe>"""
MODEL = '<asset><model name="child" file="parts/child.xml"/></asset>'


def world(contents):
    return f"<worldbody>{contents}</worldbody>"


def host(attachment):
    return (
        MODEL
        + world(
            f"""<geom size="1"/><body name="first"><joint ref="20"/>{BOX}</body>
            <frame pos="0 10 0" euler="0 0 90">{attachment}</frame>
            <body><joint name="last"/>{BOX}</body>"""
        )
        + '<actuator><motor name="own" joint="last"/></actuator>'
        + '<keyframe><key name="mine" qpos="1"/></keyframe>'
    )


FEATURES = {
    "frames": '<default><default class="c"><geom density="5"/></default></default>'
    + world(
        f"""<frame pos="1 2 3" euler="10 20 30" childclass="c">{BOX}<site pos="1 0 0"/>
        <frame zaxis="1 1 0"><body pos="0 1 0">{BOX}<frame pos="0 0 1" euler="40 0 0">
          <joint axis="0 1 0" pos="1 0 0"/><geom type="capsule" size=".1" fromto="0 0 0 1 1 0"/>
          <body><frame euler="0 9 0"><inertial pos="1 0 0" mass="2" diaginertia="3 4 5"/></frame>
          </body></frame><joint type="slide"/></body></frame></frame>"""
    ),
    "replicas": world(
        f"""<site name="top"/><geom name="ground" size="1"/>
        <replicate count="10" sep="_" offset="1 0 .1" euler="10 20 30"><site name="mark"/>
          <body name="link" pos="0 1 0"><joint name="j"/><geom name="g" size=".1"/><site name="s"/>
          </body></replicate><body><joint name="z"/>{BOX}</body>"""
    )
    + """<tendon><spatial name="t"><site site="top"/><site site="s"/></spatial></tendon>
      <contact><pair geom1="ground" geom2="g" condim="1"/></contact>
      <equality><connect body1="link" anchor="0 0 1"/></equality>
      <actuator><motor name="m" joint="j"/><motor name="z" joint="z"/>
      <motor tendon="t"/></actuator>""",
    "nested replicas": world(
        f"""<replicate count="2" offset="0 1 0"><body name="b"><joint name="j"/>{BOX}
        <replicate count="3" sep="-" euler="0 0 30"><body name="c" pos="1 0 0">
        <joint name="k"/>{BOX}
        </body></replicate></body></replicate>"""
    )
    + '<actuator><motor name="k" joint="k"/><motor name="j" joint="j"/></actuator>',
    "one replica by its name": world(
        f'<replicate count="2"><body><joint name="j"/>{BOX}</body></replicate>'
    )
    + '<actuator><motor name="m" joint="j1"/></actuator>',
    "whole model": host('<attach model="child" prefix="a/"/>'),
    "one model twice": host(
        '<attach model="child" prefix="a/"/><attach model="child" prefix="b/"/>'
    ),
    "body": host('<attach model="child" body="base" prefix="a/"/>'),
    "inner body": host('<attach model="child" body="arm" prefix="a/"/>'),
    "frame": host('<attach model="child" frame="mount" prefix="a/"/>'),
    "replicated attachment": host(
        '<replicate count="2" offset="1 0 0"><attach model="child" body="arm" prefix="a/"/>'
        "</replicate>"
    )
    + '<actuator><motor name="extra" joint="a/elbow"/></actuator>',
    "own body": world(
        f'<body name="p" pos="1 0 0"><joint name="j"/>{BOX}</body>'
        '<body pos="0 1 0"><attach body="p" prefix="x"/></body>'
    )
    + '<actuator><motor name="m" joint="j"/></actuator>',
    "model in a model": '<asset><model name="host" file="host.xml"/></asset>'
    + world('<attach model="host" prefix="h/"/>'),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_feature(write, feature):
    write(CHILD, "parts/child.xml")
    write(CHILD.partition("<keyframe>")[0], "parts/plain.xml")
    write(FEATURES["whole model"].replace("child.xml", "plain.xml"), "host.xml")
    path = write(FEATURES[feature])
    assert_matches_mujoco(path)
    entity, reference = load_mjcf(path).entities[0], mujoco.MjModel.from_xml_path(str(path))
    for kept, accessor, count in (
        (entity.sensors, reference.sensor, reference.nsensor),
        (entity.materials, reference.material, reference.nmat),
    ):
        assert [each.name for each in kept] == [accessor(row).name for row in range(count)]


def test_attached_names_follow_the_prefix(write):
    write(CHILD, "parts/child.xml")
    entity = load_mjcf(write(FEATURES["whole model"])).entities[0]
    stand = entity.bodies[0].geoms[1]
    assert (stand.material, stand.rgba) == ("a/red", (1, 0, 0, 1))
    assert dict(entity.materials[0].attributes)["texture"] == entity.textures[0].name == "a/t"
    assert dict(entity.sensors[0].attributes) == {"objtype": "site", "objname": "a/tip"}


def test_keyframes_pass_through_two_attachments(write):
    write(CHILD, "parts/child.xml")
    inner = compiled(write(FEATURES["whole model"], "host.xml")).keyframes
    outer = compiled(write(FEATURES["model in a model"])).keyframes
    assert [key.name for key in outer] == ["h/mine", "h/a/short", "h/a/home"]
    np.testing.assert_allclose([key.qpos for key in outer], [key.qpos for key in inner])


def test_options_of_an_attached_model_are_not_dropped_silently(write):
    write('<option timestep=".1" solver="CG" impratio="1"/>', "parts/child.xml")
    with pytest.warns(ModelWarning, match=r"child\.xml:1: .* main model's timestep will be used"):
        assert load_mjcf(write(FEATURES["whole model"])).physics.timestep == 0.002


def test_options_that_are_merged(write):
    child = '<option timestep=".001" density="3" {}><flag eulerdamp="disable"/></option>'
    main = '<compiler conflict="merge"/><option timestep=".005" impratio="2"/>'
    path = write(main + FEATURES["whole model"])
    write(child.format('noslip_iterations="4"'), "parts/child.xml")
    physics, theirs = load_mjcf(path).physics, mujoco.MjModel.from_xml_path(str(path)).opt
    for name in ("timestep", "density", "impratio", "noslip_iterations"):
        assert getattr(physics, name) == getattr(theirs, name)
    assert not physics.euler_damping
    write(child.format('impratio="3"'), "parts/child.xml")
    with pytest.raises(ModelError, match="impratio cannot be merged"):
        load_mjcf(path)


def test_cameras_lights_sites_and_sensors_are_kept(write):
    path = write(
        """<default><camera fovy="30"/><light diffuse="1 0 0"/>
          <site type="box" group="3"/></default>
        <worldbody><body name="b"><frame pos="1 2 3" euler="10 20 30">
          <camera name="eye" pos="0 1 0" xyaxes="0 1 0 0 0 1" mode="targetbody" target="b"/>
          <light pos="1 0 0" dir="1 1 0"/><site name="s" size="1 2" rgba="0 1 0 1"/>
        </frame></body></worldbody><sensor><gyro name="g" site="s" noise=".1"/></sensor>"""
    )
    entity, reference = load_mjcf(path).entities[0], mujoco.MjModel.from_xml_path(str(path))
    body, (sensor,) = entity.bodies[1], entity.sensors
    (camera,), (light,), (site,) = body.cameras, body.lights, body.sites
    np.testing.assert_allclose([camera.pos, light.pos], [*reference.cam_pos, *reference.light_pos])
    np.testing.assert_allclose(camera.quat, reference.cam_quat[0])
    np.testing.assert_allclose(-quat_to_matrix(light.quat)[:, 2], reference.light_dir[0])
    assert dict(camera.attributes) == {"fovy": "30", "mode": "targetbody", "target": "b"}
    assert (camera.name, light.kind, light.attributes) == ("eye", "light", (("diffuse", "1 0 0"),))
    assert (site.shape, site.size, site.rgba, site.group) == (
        GeomType.BOX,
        (1, 2, 0.005),
        (0, 1, 0, 1),
        3,
    )
    assert (sensor.name, sensor.kind) == ("g", "gyro")
    assert dict(sensor.attributes) == {"site": "s", "noise": ".1"}


def test_a_sensor_of_an_unknown_kind_is_kept(write):
    (sensor,) = load_mjcf(write('<sensor><sonar site="s"/></sensor>')).entities[0].sensors
    assert (sensor.kind, sensor.attributes) == ("sonar", (("site", "s"),))


def nested(depth, count, contents):
    return world(f'<replicate count="{count}">' * depth + contents + "</replicate>" * depth)


@pytest.mark.parametrize(
    ("sections", "problem"),
    [
        (nested(1, 2_000_000_000, "<body/>"), "at most 10,000 bodies"),
        (nested(9, 10, BOX), "at most 20,000 geoms"),
        (nested(9, 10, ""), "at most 200,000 elements"),
        (nested(2000, 1, ""), "nested at most 32 deep"),
        (nested(1, 3000, "") + f"<sensor>{'<clock/>' * 3000}</sensor>", "at most 2,000,000"),
        (world('<body name="b"><attach body="b" prefix="x"/></body>'), "would never end"),
        ('<asset><model name="me" file="model.xml"/></asset>', "contains this model"),
    ],
    ids=["count", "geoms", "empty", "depth", "references", "own ancestor", "own file"],
)
def test_endless_growth_is_refused_quickly(write, sections, problem):
    start = time.process_time()
    with pytest.raises(ModelError, match=rf"model\.xml:2: .*{problem}"):
        load_mjcf(write(sections))
    assert time.process_time() - start < 2


def test_models_that_double_each_other_are_refused(write):
    write(world("<body/>"), "0.xml")
    twice = world('<attach model="m" prefix="a"/><attach model="m" prefix="b"/>')
    for level in range(1, 30):
        path = write(
            f'<asset><model name="m" file="{level - 1}.xml"/></asset>{twice}', f"{level}.xml"
        )
    with pytest.raises(ModelError, match=r"\.xml:2: <attach>: .*at most 10,000 bodies"):
        compiled(path)
