"""The quadruped tasks with robots from files, and with randomisation."""

import mujoco
import numpy as np
import pytest

import lavender_taichi as lt

SOLO = "solo12_urdf/example-robot-data/robots/solo_description/robots/solo12.urdf"
PLACES = {"d": "-.2 -.1", "a": ".2 .1", "c": "-.2 .1", "b": ".2 -.1"}


def leg(name, knee=""):
    return f"""<body name="{name} thigh" pos="{PLACES[name]} 0">
      <joint name="{name} hip" axis="0 1 0"/>
      <geom type="capsule" size=".02" fromto="0 0 0 0 0 -.2"/>
      <body name="{name} shin" pos="0 0 -.2"><joint name="{name} knee" axis="0 1 0" {knee}/>
      <geom type="capsule" size=".015" fromto="0 0 0 0 0 -.2"/></body></body>"""


def dog(legs="dacb", knee="", free="<freejoint/>", rest=""):
    """With straight legs and a tail, on a floor, after a ball."""
    return f"""<worldbody><geom type="plane" size="1 1 1"/>
      <body name="ball" pos="1 0 1">{free}<geom size=".1"/></body>
      <body name="dog" pos="3 0 1" euler="0 0 90">{free}<geom type="box" size=".2 .08 .04"/>
      <body pos="-.25 0 .05"><joint name="tail" axis="0 1 0"/>
      <geom size=".03" pos="-.1 0 0"/></body>
      {"".join(leg(name, knee) for name in legs)}</body></worldbody>{rest}"""


def stood(name="QuadrupedCommand", count=4, **options):
    envs = lt.make_vec(name, count, **options)
    envs.reset(seed=0)
    for _ in range(60):
        assert not envs.step(np.zeros(envs.action_space.shape))[2].any()
    assert envs.task.height == pytest.approx(0.3, abs=0.025)
    assert abs(envs.task.foot_heights).max() < 0.03
    return envs.task


@pytest.mark.parametrize(("knee", "sign"), [("", -1), ('range="0 150"', 1)])
def test_straight_legs_are_found_sorted_and_bent_within_their_limits(model_file, knee, sign):
    task = stood(robot=model_file(dog(knee=knee)))
    assert task.body.base == "dog"
    assert task.body.feet == ("a shin", "b shin", "c shin", "d shin")
    assert task.body.joints == tuple(f"{n} {joint}" for n in "dacb" for joint in ("hip", "knee"))
    bend = sign * np.arccos(0.72)
    assert task.pose == pytest.approx([-bend, 2 * bend] * 4, abs=1e-3)
    assert task.body.height == pytest.approx(0.72 * 0.4 + 0.015, abs=1e-3)
    assert abs(task.sim.scene.get_joint("tail").get_position()).max() < 0.1


def test_feet_may_collide_through_pairs_alone(model_file):
    inside = dog().replace('type="plane"', 'name="floor" type="plane"')
    for name in "dacb":
        inside = inside.replace(
            '<geom type="capsule" size=".015"', f'<geom name="{name}" type="capsule" size=".015"', 1
        )
        inside += f'<contact><pair geom1="floor" geom2="{name}"/></contact>'
    stood(robot=model_file('<default><geom contype="0" conaffinity="0"/></default>' + inside))


def test_a_written_pose_is_brought_within_the_limits(models_dir):
    env = lt.make("QuadrupedCommand", robot=next((models_dir / "gym_ant").glob("*.xml")))
    assert np.degrees(abs(env.pose)) == pytest.approx([0, 30] * 4)


def test_options_state_the_joints_the_pose_and_the_gains(model_file):
    key = (
        f'<keyframe><key name="low" qpos="1 0 1 1 0 0 0 0 0 1 1 0 0 0 0 {"1 -2 " * 4}"/></keyframe>'
    )
    file, feet = model_file(dog(rest=key)), [f"{name} shin" for name in "dcba"]
    options = {"joints": ["b knee", "a hip"], "feet": feet, "kp": 80, "kd": 3, "max_torque": 9}
    env = lt.make("QuadrupedCommand", robot=file, base="dog", pose="low", **options)
    servo = env.sim.scene.get_actuator("b knee")
    assert env.pose.tolist() == [-2, 1]
    assert (servo.get_kp(), servo.get_kv()) == (80, 3)
    assert env.sim.scene._world.model.actuator.force_range.tolist() == [[-9, 9]] * 2
    env.reset(seed=0)
    env.sim.scene.set_gravity([0, 0, 0])
    env.sim.scene.get_link("dog").set_pos([0, 0, 1])
    for _ in range(30):
        env.step(np.array([0.5, -1]))
    assert env.angles[:, 0] == pytest.approx([0.3, -0.6], abs=0.01)
    assert lt.make("QuadrupedCommand", robot=file, pose={"d hip": 0.8}).pose[0] == np.float32(0.8)


@pytest.mark.parametrize(
    ("inside", "options", "message"),
    [
        (dog(free=""), {}, "no body is free"),
        (dog("ab"), {}, "four jointed limbs.*has 3"),
        (dog("abc"), {}, "cannot stand in this pose"),
        (dog(), {"base": "dgo"}, "base: .*did you mean 'dog'"),
        (dog(), {"feet": ["a shn"]}, "feet: .*did you mean 'a shin'"),
        (dog(), {"feet": ["a shin"] * 4}, "one link on each of four legs"),
        (dog(), {"joints": ["a hp"]}, "joints: .*did you mean 'a hip'"),
        (dog(), {"joints": ["a hip"] * 2}, "each once"),
        (dog(), {"pose": "home"}, "no keyframe 'home'; the file has none"),
        (dog(), {"pose": {"a kne": 1}}, "did you mean 'a knee'"),
        (dog(knee='range="0 150"'), {"pose": {"a knee": -1}}, "turns from 0 to 2.6"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) and "<" not in value else "",
)
def test_a_robot_that_does_not_fit_is_explained(model_file, inside, options, message):
    with pytest.raises(lt.ModelError, match=f"model.xml: .*{message}"):
        lt.make("QuadrupedCommand", robot=model_file(inside), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kp": 30}, "give robot= too"),
        ({"scene": None}, "give robot=FILE"),
        ({"robot": "dog.xml", "pose": [0, 1]}, "the name of a keyframe"),
        ({"randomize": {"mas": 0.1}}, "did you mean 'mass'"),
        ({"randomize": {"friction": [1, 0.5]}}, "lowest first"),
    ],
)
def test_wrong_options_are_explained(options, message):
    with pytest.raises(lt.ConfigError, match=message):
        lt.make("QuadrupedCommand", **options)


def test_the_go1_keeps_its_pose_gains_mass_and_feet(models_dir):
    file = models_dir / "unitree_go1" / "scene.xml"
    task, model = (
        stood("QuadrupedTerrain", robot=file, level=0),
        mujoco.MjModel.from_xml_path(str(file)),
    )
    ours, data = task.sim.scene._world.model, mujoco.MjData(model)
    assert task.pose == pytest.approx(model.key("home").qpos[7:])
    assert ours.actuator.bias[:, 1] == pytest.approx(model.actuator_biasprm[:, 1])
    assert ours.actuator.force_range == pytest.approx(model.actuator_forcerange)
    assert ours.body.mass.sum() == pytest.approx(model.body_mass.sum())
    data.qpos = task.sim.scene.get_qpos()[0]
    mujoco.mj_kinematics(model, data)
    x, y, z = np.transpose([data.geom(name).xpos for name in ("FL", "FR", "RL", "RR")])
    expected = z - 0.023 - task.ground_under(x, y)
    assert task.foot_heights[:, 0] * task.size == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("ignore::lavender_taichi.ModelWarning")
def test_the_solo_stands_on_its_meshes_with_motors_of_its_size(models_dir):
    task = stood(robot=models_dir / SOLO)
    assert task.body.feet == ("FL_FOOT", "FR_FOOT", "HL_FOOT", "HR_FOOT")
    assert task.action_space.shape == (12,)
    assert 2 < task.sim.scene._world.model.actuator.force_range.max() < 6  # its file says 1,000


def test_each_episode_draws_its_parameters_afresh_and_the_critic_is_told():
    envs = lt.make_vec("QuadrupedCommand", 64, randomize={"mass": 0.3, "delay": 0.03})
    trunk, servo = envs.sim.scene.get_link("trunk"), envs.sim.scene.get_actuator("rear left knee")
    for seed in range(3):
        drawn = envs.reset(seed=seed)[1]["privileged"][:, 8:]
        assert trunk.get_mass() == pytest.approx(5.6 * drawn[:, 0])
        assert trunk.get_com() == pytest.approx(drawn[:, 1:4])
        assert servo.get_delay() == pytest.approx(drawn[:, 5], abs=1 / 479)
        assert servo.get_strength() == pytest.approx(drawn[:, 6 + 8])
        assert 0.7 <= drawn[:, 0].min() < 0.75 < 1.25 < drawn[:, 0].max() <= 1.3


def test_friction_pushes_and_noise_act_as_stated():
    quiet = {"mass": 0, "com": 0, "strength": 0, "delay": 0, "friction": [0.05, 0.05], "push": 0.5}
    envs = lt.make_vec("QuadrupedCommand", 32, randomize=quiet, observe_velocity=False, history=2)
    envs.reset(seed=0)
    scene, velocities = envs.sim.scene, []
    for _ in range(250):
        observation = envs.step(np.zeros((32, 12)))[0]
        velocities.append(scene.get_momentum()["linear"][:, :2] / 12)
    jumps = np.abs(np.diff(velocities, axis=0)).max(axis=2)
    assert jumps[30:88].max() < 0.05 * 9.81 / 60 * 1.5
    assert 0.4 < jumps.max() < 0.52
    assert np.median(jumps.max(axis=0)) > 0.2
    assert observation.shape == (32, 2 * 47)
    assert 0.009 < np.abs(observation[:, 6:18] - envs.task.angles.T).max() < 0.0101
