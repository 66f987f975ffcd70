"""MuJoCo steps what `to_mjcf` writes as it steps the original file, and as the scene steps."""

import json
import warnings

import mujoco
import numpy as np
import pytest
from busy_scene import busy_scene
from linkages import four_bar
from random_actuators import Dice, rig

import lavender_taichi as lt

LIKE_MUJOCO = {"coulomb_sliding": False, "look_ahead": False, "full_manifolds": False}
TETRAHEDRON = "0 0 0 .1 0 0 0 .12 0 0 0 .08"
ROBOT = f"""<option integrator="implicitfast" magnetic="0 1 0" density="2" wind="1 0 0"/>
<asset><mesh name="wedge" vertex="{TETRAHEDRON}" scale="1 -2 1" refpos=".01 0 0"/>
<hfield name="hill" nrow="2" ncol="3" size="1 .5 .1 .2" elevation="0 1 4 2 0 3"/></asset>
<worldbody><site name="hook" pos="0 0 1"/>
<geom name="hill" type="hfield" hfield="hill" pos="0 3 0"/>
<body name="upper" pos="0 0 .6"><joint name="swing" axis="0 1 0" ref="10" range="-40 50"/>
  <geom name="drum" type="cylinder" size=".05 .1" euler="90 0 0"/><site name="side" pos=".2 0 0"/>
  <body name="lower" pos="0 0 -.1"><joint name="lift" type="slide" stiffness="90 4" damping="1"/>
    <geom name="pad" size=".06" fluidshape="ellipsoid"/><site name="end" pos=".02 0 -.1"/>
    <camera name="eye" pos="0 0 .3" fovy="70"/>
    <body name="tail" pos=".1 0 0"><joint name="wag" type="ball" range="0 20" frictionloss=".01"/>
      <geom name="tail" type="capsule" fromto="0 0 0 .1 0 0" size=".02"/></body></body></body>
<body name="load" pos=".3 0 .3" euler="10 20 0"><freejoint/><geom type="mesh" mesh="wedge"/></body>
<body name="flap" pos=".3 .3 .3"><joint name="flap" axis="1 0 0"/>
  <geom size=".03" pos="0 .1 0"/></body>
<body name="roller" pos=".2 3.1 .1"><freejoint/><geom size=".05"/></body></worldbody>
<contact><pair geom1="drum" geom2="pad" margin=".02" solref=".1 1"/>
  <exclude body1="upper" body2="tail"/></contact>
<tendon><spatial name="rope" stiffness="30" springlength=".3 .4"><site site="hook"/>
  <geom geom="drum" sidesite="side"/><site site="end"/><pulley divisor="2"/><site site="hook"/>
  <site site="side"/></spatial></tendon>
<equality><weld body1="load" body2="tail" anchor="0 0 .1" torquescale=".5"/>
  <joint joint1="flap" joint2="swing" polycoef="0 .5 .2"/><connect body1="roller" anchor="0 0 0"
  active="false"/></equality>
<actuator><position name="servo" joint="swing" kp="9" dampratio="1" armature=".01"/></actuator>
<sensor><framepos objtype="xbody" objname="load" reftype="site" refname="end"/>
  <actuatorfrc actuator="servo"/><tendonpos tendon="rope"/><magnetometer site="end"/>
  <camprojection site="side" camera="eye"/><subtreecom body="upper"/></sensor>
<keyframe><key name="kicked" ctrl=".4"/></keyframe>"""


def exported(scene, **keys):
    with warnings.catch_warnings():
        warnings.simplefilter("error", lt.ModelWarning)
        return mujoco.MjModel.from_xml_string(scene.to_mjcf(**keys))


def new_scene(up="z", **rigid):
    options = lt.options.RigidOptions(iterations=1000, tolerance=1e-7, **LIKE_MUJOCO | rigid)
    return lt.Scene(up=up, rigid_options=options)


def stirred(model, steps):
    """The state and the readings under seeded controls, with a solver that converges."""
    model.opt.solver, model.opt.iterations, model.opt.ls_iterations = 2, 100, 50
    model.opt.tolerance, data, rng = 1e-12, mujoco.MjData(model), np.random.default_rng(0)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    data.qvel += rng.normal(0, 0.3, model.nv)
    for _ in range(steps):
        data.ctrl = rng.uniform(-1, 1, len(data.ctrl))
        mujoco.mj_step(model, data)
    return np.concatenate([data.qpos, data.qvel, data.act, data.sensordata])


def assert_steps_like_the_original(path, steps=40):
    written = exported(lt.Scene.from_file(path))
    expected = stirred(mujoco.MjModel.from_xml_path(str(path)), steps)
    np.testing.assert_allclose(stirred(written, steps), expected, 1e-4, 1e-4, err_msg=str(path))


def assert_steps_like_the_scene(scene, steps, env=0, tolerance=2e-3):
    model = exported(scene, env_idx=env)
    data, start = mujoco.MjData(model), np.atleast_2d(scene.get_qpos())[env]
    mujoco.mj_resetDataKeyframe(model, data, model.key("present").id)
    scene.step(steps)
    mujoco.mj_step(model, data, round(steps * scene.dt / model.opt.timestep))
    assert np.abs(data.qpos - start).max() > 10 * tolerance
    np.testing.assert_allclose(data.qpos, np.atleast_2d(scene.get_qpos())[env], 0, tolerance)
    return model, data


def test_a_file_with_every_kind_of_part(write):
    assert_steps_like_the_original(write(ROBOT), steps=150)


@pytest.mark.parametrize("kind", ["muscle", "crank", "pid", "dcmotor", "orientation", "delayed"])
def test_every_kind_of_actuator(kind, tmp_path):
    for seed in range(8):
        (tmp_path / "rig.xml").write_text(rig([getattr(Dice(seed + k), kind)() for k in (0, 50)]))
        assert_steps_like_the_original(tmp_path / "rig.xml", steps=20)


@pytest.mark.filterwarnings("ignore::lavender_taichi.ModelWarning")
def test_other_peoples_files(shared_dir):
    index = json.loads((shared_dir / "models" / "index.json").read_text())
    files = [shared_dir / "models" / each["entry"] for each in index if each["format"] == "mjcf"]
    files += [shared_dir / "workloads" / "warp_g1" / f"scene_{n}.xml" for n in ("flat", "hfield")]
    for path in [*files, *sorted((shared_dir / "cases" / "mjcf").glob("*.xml"))]:
        assert_steps_like_the_original(path, steps=10)


@pytest.mark.filterwarnings("ignore::lavender_taichi.ModelWarning")
def test_other_peoples_urdf_under_commands(models_dir):
    for each in json.loads((models_dir / "index.json").read_text()):
        if each["format"] == "urdf":
            scene = new_scene(enable_collision=False)
            robot = scene.add_entity(lt.morphs.URDF(file=models_dir / each["entry"]))
            scene.build()
            robot.control_dofs_position(np.full(robot.n_dofs, 0.1))
            if "xarm" in each["name"]:
                with pytest.warns(lt.ModelWarning, match="chatter.*'joint6'"):
                    scene.to_mjcf()
            robot.set_dofs_kp(900 / robot.get_dofs_invweight())
            robot.set_dofs_kv(60 / robot.get_dofs_invweight())
            robot.set_dofs_frictionloss(np.zeros(robot.n_dofs))  # its creep differs under commands
            assert assert_steps_like_the_scene(scene, 10)[0].nu == robot.n_dofs


def test_two_copies_of_a_file_keep_their_parts_apart(write):
    scene = new_scene(integrator="implicitfast")
    for name, turn in (("one", 0), ("two", 70)):
        morph = lt.morphs.MJCF(file=write(ROBOT), pos=(turn / 7, 0, 0), euler=(0, 0, turn))
        scene.add_entity(morph, name=name)
    scene.build()
    scene.set_ctrl([0.4, -0.3])
    model, data = assert_steps_like_the_scene(scene, 8)
    assert model.actuator("two/servo").trnid[0] == model.joint("two/swing").id
    mujoco.mj_forward(model, data)
    np.testing.assert_allclose(data.sensordata[:3], scene.get_sensordata()[:3], atol=2e-3)


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_built_scene_with_groups_materials_servos_and_sensors(up):
    scene, lift = new_scene(up), np.eye(3)["xyz".index(up)]
    scene.plane(contact_group="ground")
    at = lambda x, height: (x, 0, 0) + height * lift  # noqa: E731
    sled = scene.box("sled", (0.3, 0.1, 0.1), position=at(0, 0.05), mass=2, friction=0.3)
    scene.sphere("ghost", 0.05, position=at(0.1, 0.16), collides_with=("ground",))
    mast = scene.capsule("mast", 0.02, 0.3, position=at(-0.1, 0.27), mass=0.2)
    scene.revolute("tilt", sled, mast, axis=np.cross(lift, (1, 0, 0)), pd=lt.PD(5, 0.2, 3))
    scene.imu("imu", mast)
    scene.rangefinder("range", mast, direction=(1, 0, 0) - lift)
    scene.build()
    sled.set_vel((0.2, 0, 0))
    scene.entities[0].control_dofs_position([0.5], scene.get_joint("tilt").dofs_idx_local)
    model, data = assert_steps_like_the_scene(scene, 14)
    mujoco.mj_forward(model, data)
    for sensor, quantity in (("imu", "angular_velocity"), ("range", "distance/0")):
        ours = scene.get_sensor(sensor).read()[quantity.split("/")[0]]
        np.testing.assert_allclose(data.sensor(f"{sensor}/{quantity}").data, ours, atol=0.02)


def test_a_closed_loop_and_a_heightfield():
    scene = new_scene()
    four_bar(scene, turn=(0.5**0.5, 0.5**0.5, 0, 0))
    scene.actuator("drive", "input", kp=5, kd=0.3)
    scene.heightfield("ramp", [[0, 0.2], [0.1, 0.3]], (2, 2), position=(5, 0, 0))
    scene.sphere("ball", 0.1, position=(5.4, -0.3, 0.276))
    scene.build()
    scene.set_ctrl([0.5])
    assert_steps_like_the_scene(scene, 20, tolerance=5e-3)


def test_it_has_the_parameters_of_the_environment_that_is_asked_for():
    scene = new_scene(max_delay=0.02)
    scene.plane()
    kinds = [lt.morphs.Sphere(radius=r, pos=(2, 0, 0.1)) for r in (0.05, 0.1)]
    scene.add_entity(kinds)
    sled = scene.box("sled", (0.2, 0.2, 0.1), position=(0, 0, 0.05))
    ball = scene.sphere("ball", 0.05, position=(1, 0, 0.1))
    post = scene.box("post", (0.1, 0.1, 0.1), position=(0, 1, 1), mass=0)
    arm = scene.capsule("arm", 0.02, 0.3, position=(0, 1, 0.7))
    joint = scene.revolute("swing", post, arm, anchor=(0, 1, 0.9), axis=(0, 1, 0))
    servo = scene.actuator("servo", joint, kp=5, kd=0.1, force_range=(-3, 3))
    scene.build(2)
    for setter, value in [
        *[(scene.set_gravity, (4, 0, -9)), (sled.set_friction, 0.2), (post.set_pos, (0, 2, 1))],
        *[(arm.set_mass, 3), (arm.set_com, (0.05, 0, 0)), (joint.set_damping, 0.3)],
        *[(joint.set_armature, 0.1), (joint.set_stiffness, 2), (servo.set_kp, 9)],
        *[(servo.set_strength, 0.6), (ball.set_sol_params, (0.1, 1, 0.5, 0.5, 0.01, 0.5, 2))],
    ]:
        setter(value, [1])
    ball.set_size(radius=0.09, envs_idx=[1])
    scene.set_ctrl([0.7])
    model, _ = assert_steps_like_the_scene(scene, 20, env=1, tolerance=4e-3)
    assert model.body("post").pos[1] == 2
    servo.set_delay(0.01, [1])
    assert [exported(scene, env_idx=env).actuator_delay[0] for env in (0, 1)] == [0, 0.01]


def test_what_mjcf_cannot_say_is_named(tmp_path):
    with pytest.warns(lt.ModelWarning) as caught:
        text = busy_scene().to_mjcf(tmp_path / "busy.xml")
    (message,) = (str(each.message) for each in caught)
    for loss in ("'look_ahead'", "restitution: ", "dynamic friction: ", "out: 'bounce'", "'imu'"):
        assert loss in message
    assert (tmp_path / "busy.xml").read_text() == text
    assert mujoco.MjModel.from_xml_path(str(tmp_path / "busy.xml")).nu == 2
    assert lt.Scene.from_file(tmp_path / "busy.xml").get_actuator("wrist")


def test_bad_arguments_write_nothing(tmp_path):
    scene = new_scene()
    with pytest.raises(lt.ConfigError, match=r"ends in \.xml"):
        scene.to_mjcf(tmp_path / "scene.urdf")
    with pytest.raises(lt.ConfigError, match="env_idx"):
        scene.to_mjcf(tmp_path / "scene.xml", env_idx=1)
    assert list(tmp_path.iterdir()) == []
