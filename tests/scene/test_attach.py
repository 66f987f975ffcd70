"""Entities that are mounted on each other, against MuJoCo's own attach."""

import copy

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import FRANKA

import lavender_taichi as lt
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.morphs import MJCF, URDF, Box, Mesh, Plane
from lavender_taichi.scene.scene import unbuilt_copy

pytestmark = pytest.mark.filterwarnings("ignore:Attach conflict")

POS, QUAT = (0.01, 0.02, 0.1), (0.8, 0.0, 0.6, 0.0)
CORNERS = [(0, 0, 0), (0.05, 0, 0), (0, 0.04, 0), (0, 0, 0.1)]
FORK = """<default><geom size=".03" contype="0" conaffinity="0"/></default>
<worldbody><body name="trunk" pos="0 0 1"><freejoint name="free"/><geom/><site name="a"/>
  <body name="left" pos="0 .2 0"><joint name="l" axis="1 0 0"/><geom pos="0 .1 0"/></body>
  <body name="right" pos="0 -.2 0"><joint name="r" type="ball"/><geom pos="0 -.1 0"/>
    <site name="b" pos=".1 0 0"/></body></body></worldbody>
<keyframe><key name="bent" qpos="0 0 2 1 0 0 0 .5 0 1 0 0"/></keyframe>"""
FINGER = """<robot name="finger"><link name="palm">{0}</link><link name="tip">{0}</link>
<joint name="knuckle" type="continuous"><parent link="palm"/><child link="tip"/>
<origin xyz="0 0 .1"/><axis xyz="0 1 0"/></joint></robot>""".format(
    '<inertial><origin xyz=".02 0 0"/><mass value=".3"/>'
    '<inertia ixx=".001" iyy=".002" izz=".002" ixy="0" ixz="0" iyz="0"/></inertial>'
)


def assert_as_mujoco(parent_file, link, morph, child_spec):
    """The child is added first, so that no order is right by luck."""
    spec = mujoco.MjSpec.from_file(str(parent_file))
    for each in (spec, child_spec):
        for key in list(each.keys):
            each.delete(key)
    frame = spec.body(link).add_frame(pos=POS, quat=QUAT)
    frame.attach_body(child_spec.worldbody.first_body(), "child/", "")
    model = spec.compile()
    data, rng = mujoco.MjData(model), np.random.default_rng(0)
    mujoco.mj_integratePos(model, data.qpos, rng.normal(size=model.nv), 0.2)
    data.qvel = rng.normal(size=model.nv)
    mujoco.mj_forward(model, data)
    mass = np.zeros((model.nv, model.nv))
    for column, unit in zip(mass, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, column, unit)

    scene = lt.Scene()
    child, parent = scene.add_entity(morph), scene.add_entity(MJCF(file=parent_file))
    child.attach(parent, link)
    scene.build(n_envs=2)
    scene.set_qpos(data.qpos)
    scene.set_qvel(data.qvel)
    assert parent.n_dofs + child.n_dofs == model.nv
    for entity, prefix in ((parent, ""), (child, "child/")):
        bodies = [model.body(prefix + each.name).id for each in entity.links]
        dofs = np.flatnonzero(np.isin(model.dof_bodyid, bodies))
        assert [each.idx for each in entity.links] == bodies
        assert_allclose(entity.get_links_pos()[1], data.xpos[bodies], atol=1e-5)
        assert_allclose(entity.get_dofs_velocity()[1], data.qvel[dofs], atol=1e-6)
        assert_allclose(entity.get_mass_mat()[1], mass[np.ix_(dofs, dofs)], atol=2e-5, rtol=1e-4)
        assert_allclose(entity.get_dofs_bias_force()[1], data.qfrc_bias[dofs], atol=1e-3)
    return scene, parent, child


def test_a_robotiq_on_a_ur5e_closes(models_dir):
    file = models_dir / "robotiq_2f85/2f85.xml"
    scene, arm, gripper = assert_as_mujoco(
        models_dir / "ur5e_robosuite/robot.xml",
        "wrist_3_link",
        MJCF(file=file, pos=POS, quat=QUAT),
        mujoco.MjSpec.from_file(str(file)),
    )
    scene.reset()
    scene.get_actuator("fingers_actuator").set_ctrl([0, 255])
    arm.control_dofs_position(np.zeros(6))
    scene.step(100)
    left, right = (gripper.get_link(f"{side}_pad").get_pos() for side in ("left", "right"))
    opened, closed = np.linalg.norm(left - right, axis=1)
    assert opened > 0.09 > 0.02 > closed
    assert not scene.get_status().any()


def test_a_mesh_tool_on_a_hand(tmp_path):
    file = tmp_path / "tool.obj"
    vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in CORNERS)
    file.write_text(vertices + "f 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n")
    tool = mujoco.MjSpec.from_string(
        f'<mujoco><asset><mesh name="m" file="{file}"/></asset><worldbody><body name="mesh">'
        '<geom type="mesh" mesh="m"/></body></worldbody></mujoco>'
    )
    assert_as_mujoco(find_model_file(FRANKA), "hand", Mesh(file=file, pos=POS, quat=QUAT), tool)


@pytest.mark.parametrize("link", ["trunk", "FR_hip"])
def test_an_arm_on_a_quadruped(models_dir, link):
    arm = mujoco.MjSpec.from_file(str(find_model_file(FRANKA)))
    morph = MJCF(file=FRANKA, pos=POS, quat=QUAT)
    assert_as_mujoco(models_dir / "unitree_go1/go1.xml", link, morph, arm)


@pytest.mark.parametrize("fixed", [True, False])
def test_a_urdf_in_the_middle_of_its_parent_leaves_each_its_calls(model_file, tmp_path, fixed):
    (file := tmp_path / "finger.urdf").write_text(FINGER)
    spec = mujoco.MjSpec.from_string(
        FINGER.replace("<link", '<mujoco><compiler fusestatic="false"/></mujoco><link', 1)
    )
    morph = URDF(file=file, fixed=fixed, pos=POS, quat=QUAT)
    scene, fork, finger = assert_as_mujoco(model_file(FORK), "left", morph, spec)
    scene.reset(keyframe="bent")
    finger.set_qpos([0.25], envs_idx=[1])
    fork.set_qpos([0.75], [7], envs_idx=[1])
    fork.set_dofs_position([0, 0, 0], [7, 8, 9], envs_idx=[1])
    assert_allclose(scene.get_qpos()[:, 7:], [[0.5, 0, 0, 1, 0, 0], [0.75, 0.25, 1, 0, 0, 0]])
    assert_allclose(fork.get_joint("r").get_position()[0], [0, 1, 0, 0])
    assert_allclose(scene.get_site("b").get_pos()[0], [0.1, -0.2, 2], atol=1e-6)
    with pytest.raises(lt.ShapeError):
        fork.set_qpos(np.r_[0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0])


def test_a_chain_of_mounts_survives_yaml_and_copies(model_file, tmp_path):
    scene = lt.Scene(up="y")
    scene.box("table", size=(1, 1, 1), position=(0, 0.5, 0), mass=0)
    low, high = (
        scene.add_entity(MJCF(file=model_file(FORK), pos=(1, 0, 0)), name=name)
        for name in ("low", "high")
    )
    high.attach(low, "left")
    low.attach(scene.entities[-1], "table")
    scene.to_yaml(tmp_path / "cell.yaml")
    twins = lt.Scene.from_file(tmp_path / "cell.yaml"), unbuilt_copy(scene), copy.deepcopy(scene)
    for each in (scene, *twins):
        each.build(n_envs=2)
        assert_allclose(each.get_site("high/a").get_pos()[0], [2, 2.5, -0.2], atol=1e-6)
        each.reset(keyframe="bent")
        assert_array_equal(each.get_qpos()[0], [0.5, 0.5, 0, 1, 0, 0, 0, 1, 0, 0])
    with pytest.raises(lt.ModelError, match="no joint named 'free'"):
        scene.get_joint("free")


def test_what_cannot_be_mounted_is_refused():
    scene = lt.Scene(up="z")
    plane, a, b = (scene.add_entity(m) for m in (Plane(), *[Box(size=(1, 1, 1))] * 2))
    a.attach(b, "box")
    for child, parent, link, cause in (
        (a, plane, "plane", "attached already"),
        (b, a, "box", "carry itself"),
        (plane, b, "box", "ground"),
        (b, plane, "plain", "no link named"),
        (b, "plane", "plane", "entity of this scene"),
    ):
        with pytest.raises(lt.ModelError, match=cause):
            child.attach(parent, link)
    with pytest.raises(lt.ModelError, match="attached entity"):
        scene.revolute("hinge", None, a.links[0], anchor=(0, 0, 0), axis=(0, 0, 1))
    scene.build(n_envs=2)
    assert (a.n_dofs, b.n_dofs) == (0, 6)
    with pytest.raises(lt.ConfigError, match="before build"):
        b.attach(plane, "plane")
