"""A URDF gives the masses, poses and mass matrix of MuJoCo's own import."""

import numpy as np
import pytest
from urdf_oracle import at, imported, mass_matrix, servo, twin
from urdf_text import arm, compiled, inertial, joint, link, save, save_mesh, shape

from lavender_taichi import morphs
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.errors import ModelWarning
from lavender_taichi.loaders.primitives import morph_spec
from lavender_taichi.loaders.urdf import load_urdf

pytestmark = pytest.mark.filterwarnings("ignore::lavender_taichi.core.errors.ModelWarning")

SOLO = "solo12_urdf/example-robot-data/robots/solo_description/robots/solo12.urdf"
ROBOTS = ["so100_urdf/so100.urdf", "xarm6_gripper_urdf/xarm6_with_gripper.urdf", SOLO]
LIMIT = '<limit lower="-1" upper="2" effort="7" velocity="1"/>'
AXIS = '<axis xyz="1 2 3"/>'


def assert_same_mechanism(model, reference):
    ours = twin(model)
    assert list(model.joint.name) == [reference.joint(row).name for row in range(reference.njnt)]
    qpos = np.random.default_rng(0).uniform(-1, 1, reference.nq)
    data, expected = at(ours, qpos), at(reference, qpos)
    rows = [reference.body(name).id for name in model.body.name]
    np.testing.assert_allclose(model.body.mass, reference.body_mass[rows], 1e-6)
    np.testing.assert_allclose(data.xpos, expected.xpos[rows], atol=1e-9)
    np.testing.assert_allclose(data.xmat, expected.xmat[rows], atol=1e-9)
    matrix = mass_matrix(reference, expected)
    np.testing.assert_allclose(mass_matrix(ours, data), matrix, 0, 2e-6 * matrix.max())
    np.testing.assert_allclose(model.dof.damping, reference.dof_damping)
    np.testing.assert_allclose(model.dof.friction_loss, reference.dof_frictionloss)


def assert_same_limits(model, reference):
    for ours, limited, theirs in (
        (model.joint.range, reference.jnt_limited, reference.jnt_range),
        (model.dof.force_range, reference.jnt_actfrclimited, reference.jnt_actfrcrange),
    ):
        np.testing.assert_allclose(ours, np.where(limited[:, None], theirs, [-np.inf, np.inf]))


@pytest.fixture(scope="module", params=ROBOTS, ids=lambda entry: entry.partition("_")[0])
def robot(request, models_dir):
    path = models_dir / request.param
    return path, models_dir / request.param.partition("/")[0], compile_model(load_urdf(path))


def test_a_published_robot_is_mujocos(robot):
    path, package_root, model = robot
    reference = imported(path, package_root)
    assert_same_mechanism(model, reference)
    assert_same_limits(model, reference)


def test_a_published_robot_starts_clear_of_itself_and_holds_still(robot):
    *_, model = robot
    reference = twin(model)
    data = at(reference, reference.qpos0)
    assert len(model.pair)
    assert data.ncon == 0
    path = servo(model, reference, data, reference.qpos0, 0.5)
    assert np.abs(path).max() < 0.003
    assert np.abs(data.qvel).max() < 0.01


def test_a_published_robot_moves_to_its_target_without_overshoot(robot):
    *_, model = robot
    reference = twin(model)
    goal = np.where(model.joint.range[:, 1] > 0.5, 0.5, -0.5)
    # Followers are told to stay at 0, which they must not try to do.
    path = servo(model, reference, at(reference, reference.qpos0), goal * (model.dof.kp > 0), 1.5)
    np.testing.assert_allclose(path[-1], goal, atol=0.006)
    assert np.abs(path).max() < 0.51


def test_a_quadruped_stands_on_its_default_gains(models_dir):
    spec = morph_spec(morphs.Plane())
    spec.attach(load_urdf(models_dir / SOLO, fixed=False))
    model = compile_model(spec)
    reference, crouch = twin(model), np.tile([0, 0.8, -1.6], 4)
    data = at(reference, [0, 0, 0.25, 1, 0, 0, 0, *crouch])
    path = servo(model, reference, data, crouch, 1)
    np.testing.assert_allclose(path[-1], crouch, atol=0.01)
    assert data.qpos[2] == pytest.approx(0.238, abs=0.01)
    assert np.abs(data.qvel).max() < 0.01


@pytest.mark.parametrize(
    ("kind", "inside"),
    [
        ("revolute", LIMIT + AXIS + '<dynamics damping=".5" friction=".25"/>'),
        ("revolute", ""),
        ("revolute", '<limit lower="1" upper="2" effort="0"/>' + AXIS),
        ("revolute", '<limit lower="1" upper="-1" effort="3"/>'),
        ("continuous", LIMIT + AXIS),
        ("prismatic", '<limit lower="-2" upper="-1" effort="7"/>' + AXIS),
    ],
)
def test_a_scalar_joint(kind, inside):
    path = save(*arm(kind, inside), link("tool"), joint("tip", "tool", "fixed"))
    model, reference = compile_model(load_urdf(path)), imported(path)
    assert_same_mechanism(model, reference)
    assert_same_limits(model, reference)


@pytest.mark.parametrize("kind", ["planar", "spherical", "floating"])
def test_a_joint_of_several_dofs(kind):
    path = save(link("world", ""), link("tip"), joint("world", "tip", kind, AXIS))
    assert_same_mechanism(compile_model(load_urdf(path)), imported(path))


def test_branches_follow_the_order_of_their_joints():
    links = [link(name) for name in "edcba"]
    path = save(*links, joint("a", "c"), joint("d", "e"), joint("a", "b"), joint("c", "d"))
    assert_same_mechanism(compile_model(load_urdf(path)), imported(path))


@pytest.mark.parametrize(
    "geometry",
    [
        '<box size=".1 .2 .3"/>',
        '<sphere radius=".1"/>',
        '<cylinder radius=".1" length=".5"/>',
        '<capsule radius=".1" length=".5"/>',
        '<mesh filename="cube.stl" scale="1 -2 3"/>',
    ],
)
def test_a_link_without_an_inertial_weighs_its_collision_shapes(geometry):
    save_mesh("cube.stl")
    placed = shape(geometry, inside='<origin xyz=".1 .2 .3" rpy="1 2 3"/>')
    path = save(*arm(tip=placed + shape(tag="visual")))
    with pytest.warns(ModelWarning, match="urdf:3: .*states no mass"):
        model = compile_model(load_urdf(path))
    assert_same_mechanism(model, imported(path))


def test_an_impossible_inertia_is_balanced():
    path = save(*arm(tip=inertial(moments=(1, 2, 6))))
    with pytest.warns(ModelWarning, match='urdf:3: <link name="tip">: .* 1, 2, 6, .*balanced to 3'):
        model = compile_model(load_urdf(path))
    assert_same_mechanism(model, imported(path))


def test_the_mujoco_block_sets_the_compiler():
    save_mesh("meshes/cube.stl")
    block = '<mujoco><compiler meshdir="meshes" boundmass="3" boundinertia=".035"/></mujoco>'
    path = save(*arm(tip=inertial() + shape('<mesh filename="cube.stl"/>')), block)
    assert_same_mechanism(compile_model(load_urdf(path)), imported(path))


def test_a_chain_of_mimics_follows_its_leader_under_load():
    model = compiled(
        *(link(name, inertial(0.02, (1e-5,) * 3)) for name in ("base", "a", "b", "c")),
        joint("base", "c", "prismatic", '<mimic joint="b" multiplier=".1" offset=".02"/>'),
        joint("base", "b", inside='<mimic joint="a" multiplier="-2" offset=".3"/>'),
        joint("base", "a", inside='<limit lower=".1" upper="1" effort="5"/>'),
    )
    reference = twin(model)
    data = at(reference, reference.qpos0)
    np.testing.assert_allclose(data.qpos, [0.03, 0.1, 0.1])
    data.xfrc_applied[2, :3] = 5
    c, b, a = servo(model, reference, data, np.array([0, 0, 0.7]), 1)[-1]
    assert a == pytest.approx(0.7, abs=0.05)
    assert (b, c) == pytest.approx((0.3 - 2 * a, 0.05 - 0.2 * a), abs=2e-3)
