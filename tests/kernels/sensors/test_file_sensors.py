"""MJCF's sensors against MuJoCo's."""

import warnings

import mujoco
import numpy as np
import pytest
from sensor_files import both_readings, built, disagreements, silent

import lavender_taichi as lt
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.errors import ModelWarning
from lavender_taichi.loaders import load_mjcf

MACHINE = """
<option magnetic=".1 -.4 .3" {option}/>
<asset><mesh name="wedge" vertex="0 0 0 .2 0 0 0 .1 0 0 0 .06 .05 .08 .05"/></asset>
<worldbody>
  <geom name="floor" type="plane" size="9 9 1"/>
  <camera name="eye" pos=".3 -2 1" euler="70 0 10" resolution="640 480" fovy="50"/>
  <site name="pen" type="box" size="1 1 .4" pos="1 0 .6" euler="5 8 0"/>
  <site name="peg" pos="1.2 .1 1.3"/>
  <body name="stand" pos="1 0 1">
    <geom size=".03"/><site name="foot" euler="10 20 30"/>
    <body name="upper" pos="0 0 .1">
      <joint name="hip" type="ball" range="0 15" damping=".02"/>
      <geom name="thigh" type="capsule" fromto="0 0 0 .2 .05 0" size=".03"/>
      <site name="mid" pos=".1 0 .04" euler="30 0 50"/>
      <body name="lower" pos=".25 .05 0" euler="0 20 0">
        <joint name="knee" axis="0 1 0" range="-5 5" stiffness="2" margin=".01" armature=".001"/>
        <joint name="ram" type="slide" axis="1 0 0" range="-.01 .01" damping="1"/>
        <geom type="box" size=".08 .03 .02" pos=".1 0 0" euler="10 0 5"/>
        <geom name="wedge" type="mesh" mesh="wedge" pos=".1 0 0" contype="0" conaffinity="0"/>
        <site name="tip" pos=".2 .01 0" euler="0 40 10"/>
        <camera name="lens" pos="0 0 .1" euler="0 60 0" resolution="64 48" sensorsize=".02 .01"
                focal=".03 .02"/>
      </body>
    </body>
  </body>
  <body name="cart" pos="0 0 .1" euler="4 3 0">
    <freejoint/><geom name="ball" size=".1" condim="{condim}"/><site name="hub" pos=".02 0 .03"/>
    <site name="sphere" size=".04" pos="0 0 -.08"/>
    <site name="capsule" type="capsule" size=".02 .1" pos="0 0 -.12" euler="0 80 0"/>
    <site name="ellipsoid" type="ellipsoid" size=".08 .02 .03" pos="0 0 -.1"/>
    <site name="cylinder" type="cylinder" size=".03 .03" pos="0 0 -.1" euler="70 0 0"/>
    <site name="box" type="box" size=".03 .1 .01" pos="0 0 -.13"/>
    <body name="trailer" pos=".25 0 -.02">
      <joint name="hitch" axis="0 1 0" pos="-.12 0 0" damping=".1"/>
      <geom name="log" type="capsule" size=".07 .1" euler="90 0 0"/>
      <site name="tow" euler="0 0 70"/>
    </body>
  </body>
</worldbody>
<tendon>
  <fixed name="pair" range="-.03 .03"><joint joint="knee" coef=".5"/><joint joint="ram" coef="2"/>
  </fixed>
  <spatial name="rope" range="0 .42" stiffness="3"><site site="peg"/><site site="tip"/></spatial>
</tendon>
<actuator>
  <position name="servo" joint="knee" kp="3" gear="2"/><motor name="aid" joint="knee"/>
  <motor name="winch" tendon="rope" gear="2"/><motor name="tug" tendon="rope"/>
  <general name="twist" joint="hip" gear=".1 .2 .1" dyntype="filter" dynprm=".05"/>
</actuator>
"""
FRAMES = [
    ("body", "lower"), ("xbody", "trailer"), ("geom", "thigh"), ("geom", "wedge"),
    ("site", "tip"), ("camera", "lens"),
]  # fmt: skip
POSES = "framepos framequat framexaxis frameyaxis framezaxis framelinvel frameangvel"
ALL_DATA = "found force torque dist pos normal tangent"


def each(kinds, attribute, names, more=""):
    return [
        f'{kind} {attribute}="{name}" {more}' for kind in kinds.split() for name in names.split()
    ]


def every_sensor():
    sensors = [
        *each("accelerometer velocimeter gyro magnetometer force torque", "site", "mid tip tow"),
        *each("force torque accelerometer", "site", "foot"),
        *each("gyro accelerometer", "site", "hub", 'cutoff=".7" noise="5"'),
        *each("touch", "site", "sphere capsule ellipsoid cylinder box"),
        *each("rangefinder", "site", "tip hub tow", 'data="dist dir origin point depth"'),
        *each("rangefinder", "site", "mid", 'cutoff=".5"'),
        *each("camprojection", "camera", "eye lens", 'site="hub"'),
        *each("jointpos jointvel jointlimitpos jointlimitvel jointlimitfrc", "joint", "knee ram"),
        *each("ballquat ballangvel jointlimitpos jointlimitvel jointlimitfrc", "joint", "hip"),
        *each("jointactuatorfrc", "joint", "knee"),
        *each("tendonpos tendonvel tendonlimitpos tendonlimitvel", "tendon", "pair rope"),
        *each("tendonlimitfrc", "tendon", "pair rope"),
        *each("tendonactuatorfrc", "tendon", "rope"),
        *each("actuatorpos actuatorvel actuatorfrc", "actuator", "servo winch twist"),
        *each("subtreecom subtreelinvel subtreeangmom", "body", "world stand lower cart"),
        *each("insidesite", "objname", "tip", 'objtype="site" site="pen"'),
        *each("contact", "geom1", "ball", f'data="{ALL_DATA} linvel angvel" cutoff=".01"'),
        *each("contact", "subtree2", "cart", f'num="4" reduce="mindist" data="{ALL_DATA}"'),
        *each("contact", "body1", "trailer", 'geom2="floor" reduce="maxforce" data="force pos"'),
        *each("contact", "subtree1", "cart", f'reduce="netforce" data="{ALL_DATA}"'),
        *each("contact", "site", "sphere", 'data="found dist"'),
        *("contact", "clock", "e_kinetic", "e_potential"),
    ]
    for kind, name in FRAMES:
        sensors += each(f"{POSES} framelinacc frameangacc", "objname", name, f'objtype="{kind}"')
        sensors += each(POSES, "refname", name, f'reftype="{kind}" objtype="site" objname="hub"')
    return named(sensors)


def named(sensors):
    elements = (f"""<{text} name='{text.replace('"', "")}'/>""" for text in sensors)
    return f"<sensor>{''.join(elements)}</sensor>"


@pytest.mark.parametrize(
    ("option", "condim"),
    [('cone="elliptic"', 6), ('integrator="implicitfast"', 3), ('integrator="RK4"', 3)],
)
def test_every_kind_reads_as_in_mujoco(model_file, option, condim):
    path = model_file(MACHINE.format(option=option, condim=condim) + every_sensor())
    model, ours, theirs = both_readings(path, count=32, steps_between=8)
    assert silent(model, theirs) == []
    assert disagreements(model, ours, theirs) == {}


@pytest.mark.parametrize(
    "equality",
    [
        'connect body1="a" body2="b" anchor=".3 0 0"',
        'weld body1="a" body2="b" anchor=".3 0 0" torquescale=".5"',
        'tendon tendon1="a" tendon2="b" polycoef="0 -.7 2 0 0"',
    ],
)
def test_a_force_sensor_counts_closed_loops_and_ropes(model_file, equality):
    def link(name, pose):
        return f"""<body name="{name}" {pose}><joint type="ball" damping=".1"/>
        <geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/><site name="{name}" pos=".2 0 .02"/>
        </body>"""

    def rope(name, law):
        return f'<spatial name="{name}" {law}><site site="top"/><site site="{name}"/></spatial>'

    links = link("a", "") + link("b", 'pos=".3 .3 .1" euler="0 20 -90"')
    ropes = rope("a", 'frictionloss=".3"') + rope("b", 'damping="2"')
    path = model_file(
        f"""<worldbody><site name="top" pos="0 .1 1"/>{links}</worldbody>
        <tendon>{ropes}</tendon><equality><{equality}/></equality>"""
        + named(each("force torque", "site", "a b"))
    )
    model, ours, theirs = both_readings(path, speed=0.3)
    assert disagreements(model, ours, theirs) == {}


@pytest.mark.parametrize(
    "file", ["dm_quadruped/quadruped.xml", "dm_manipulator/manipulator.xml", "dm_fish/fish.xml"]
)
def test_the_sensors_of_published_models(models_dir, file):
    model, ours, theirs = both_readings(models_dir / file, count=8, steps_between=40, speed=0.3)
    assert disagreements(model, ours, theirs, 1e-2) == {}


def test_delays_and_intervals_are_those_of_mujoco(model_file):
    """The timestep is a power of two, so that rounding moves none of MuJoCo's samples."""
    timings = [
        'delay=".046875" nsample="5"', 'delay=".04" nsample="5"', 'delay=".07" nsample="2"',
        'interval=".046875" nsample="2"', 'interval=".0390625" nsample="2"', 'interval=".05"',
        'interval=".046875 -.015625" nsample="2"', 'interval=".046875" delay=".03125" nsample="4"',
        'delay=".03125" nsample="4" interp="linear"',
    ]  # fmt: skip
    kinds = ('jointpos joint="j"', 'accelerometer site="s"')
    path = model_file(
        """<option timestep=".015625"/><worldbody><body>
        <joint name="j" type="slide" stiffness="300"/><geom size=".1"/><site name="s"/>
        </body></worldbody>"""
        + named(f"{kind} {timing}" for kind in kinds for timing in timings)
    )
    model, scene = mujoco.MjModel.from_xml_path(str(path)), built(path)
    data, ours, theirs = mujoco.MjData(model), [], []
    for _ in range(31):
        mujoco.mj_step(model, data)
        scene.step()
        ours.append(scene.get_sensordata())
        theirs.append(data.sensordata.copy())
    ours, theirs, count = np.array(ours), np.array(theirs), len(timings)
    np.testing.assert_allclose(ours[5:-1, :count], theirs[6:, :count], atol=1e-5)
    np.testing.assert_allclose(ours[5:, count:], theirs[5:, count:], atol=1e-3)


PENDULUM = """
<asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1 1 1 1"/></asset>
<worldbody>
<body><joint name="j" ref="90"/><geom name="g" size=".1"/><site name="s"/></body></worldbody>
"""


def test_what_cannot_be_computed_keeps_its_place_and_warns_once(model_file):
    blanks = ['user dim="5"', 'user dim="2"']
    sensors = "".join(f'<{blank}/><jointpos joint="j"/>' for blank in blanks)
    path = model_file(f"{PENDULUM}<sensor>{sensors}</sensor>")
    model, scene = mujoco.MjModel.from_xml_path(str(path)), built(path, 2)
    expected = np.zeros((2, model.nsensordata))
    expected[:, model.sensor_adr[1::2]] = np.pi / 2
    with pytest.warns(ModelWarning, match="model.xml.*reads zeros") as caught:
        np.testing.assert_allclose(scene.get_sensordata(), expected, atol=1e-6)
    assert len(caught) == len(blanks)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert scene.get_sensordata([1]).shape == (1, model.nsensordata)


@pytest.mark.parametrize(
    ("sensor", "width", "cause"),
    [
        ('gyro site="z"', 3, "unknown site 'z'"),
        ("gyro", 3, "unknown site ''"),
        ('ballquat joint="j"', 4, "must be a ball"),
        ('framepos objtype="light" objname="l"', 3, "not 'light'"),
        ('jointpos joint="j" delay="1e9" nsample="99999"', 1, "at most 2,000 substeps"),
        ('contact num="-1"', 0, "num must be"),
        ('user dim="1e12"', 0, "at most 16,777,216 values"),
        ('contact reduce="most"', 1, "reduce must be"),
        ('distance geom1="g"', 1, "one of geom2, body2 and site2"),
        ('insidesite site="s" objtype="body" objname="world" enclosed="true"', 1, "one geom"),
        ("rangefinder", 1, "either a site or a camera"),
        ('tactile geom="g" mesh="n"', 0, "unknown mesh 'n'"),
        ('sonar site="s"', 0, "no such sensor"),
    ],
)
def test_a_faulty_sensor_stops_nothing(model_file, sensor, width, cause):
    scene = built(model_file(f'{PENDULUM}<sensor><{sensor} name="x"/></sensor>'))
    scene.step()
    with pytest.warns(ModelWarning, match=cause):
        assert scene.get_sensor("x").read()["value"].tolist() == [0] * width


def test_disabled_sensors_read_zeros(model_file):
    off = '<option><flag sensor="disable"/></option><sensor><jointpos joint="j"/></sensor>'
    assert built(model_file(PENDULUM + off)).get_sensordata().tolist() == [0]


def test_each_file_of_a_scene_has_its_own(model_file):
    path = model_file(
        PENDULUM + '<sensor><framepos name="at" objtype="site" objname="s"/></sensor>'
    )
    scene = lt.Scene()
    for name, x in (("left", -1), ("right", 2)):
        scene.add_entity(lt.morphs.MJCF(file=path, pos=(x, 0, 0)), name=name)
    scene.build()
    assert scene.get_sensor("left/at").quantities == ("value",)
    assert [scene.get_sensor(f"{n}/at").read()["value"][0] for n in ("left", "right")] == [-1, 2]


def test_the_published_models_have_no_sensor_that_falls_short(models_dir):
    for file in ("dm_quadruped/quadruped.xml", "dm_cheetah/cheetah.xml", "unitree_g1/g1.xml"):
        sensors = compile_model(load_mjcf(models_dir / file)).sensing.sensors
        assert {sensor.shortfall for sensor in sensors} == {""}
