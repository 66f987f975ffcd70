"""The bundled Franka against MuJoCo Menagerie's, with MuJoCo simulating both."""

from pathlib import Path

import mujoco
import numpy as np
import pytest

from lavender_taichi.core.paths import find_model_file

BUNDLED = find_model_file("xml/franka_emika_panda/panda.xml")
PINCH_DEPTH = 0.1034  # from the hand's origin to the middle of the fingertips


def with_floor(path: Path) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(path))
    spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    return spec.compile()


@pytest.fixture(scope="module")
def ours():
    return with_floor(BUNDLED)


@pytest.fixture(scope="module")
def real(models_dir):
    return with_floor(models_dir / "franka_emika_panda" / "panda.xml")


def random_poses(model, count):
    poses = np.random.default_rng(0).uniform(*model.jnt_range.T, (count, model.nq))
    poses[:, 8] = poses[:, 7]
    return poses


def deepest_contacts(model, poses):
    data, depths = mujoco.MjData(model), []
    for pose in poses:
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        depths.append(-data.contact.dist.min(initial=0))
    return np.array(depths)


def test_names_limits_and_gains_are_the_real_ones(ours, real):
    for kind, count in [("body", "nbody"), ("joint", "njnt"), ("actuator", "nu"), ("key", "nkey")]:
        our_names, real_names = (
            [getattr(model, kind)(i).name for i in range(getattr(model, count))]
            for model in (ours, real)
        )
        assert our_names == real_names
    for name in ["jnt_range", "dof_armature", "dof_damping", "key_qpos", "key_ctrl"]:
        np.testing.assert_array_equal(getattr(ours, name), getattr(real, name), name)
    np.testing.assert_array_equal(ours.actuator_ctrlrange, real.actuator_ctrlrange)
    for name in ["actuator_gainprm", "actuator_biasprm", "actuator_forcerange"]:
        np.testing.assert_array_equal(getattr(ours, name)[:7], getattr(real, name)[:7], name)


def test_kinematics_and_dynamics_are_the_real_ones(ours, real):
    def quantities(model, qpos, qvel, qacc):
        data = mujoco.MjData(model)
        data.qpos, data.qvel = qpos, qvel
        mujoco.mj_forward(model, data)
        inertial_force = np.zeros(model.nv)
        mujoco.mj_mulM(model, data, inertial_force, qacc)
        parts = [data.xpos, data.xmat, data.qfrc_bias, data.qfrc_passive, inertial_force]
        return np.concatenate([part.ravel() for part in parts])

    rng = np.random.default_rng(1)
    for qpos in random_poses(real, 50):
        state = (qpos, *rng.normal(size=(2, real.nv)))
        np.testing.assert_allclose(quantities(ours, *state), quantities(real, *state), atol=1e-5)


def test_it_touches_nothing_at_the_start_or_at_home(ours):
    assert not deepest_contacts(ours, [ours.qpos0, ours.key("home").qpos]).any()


def test_it_collides_where_the_real_one_does(ours, real):
    poses = random_poses(real, 2000)
    our_depths = deepest_contacts(ours, poses)
    real_depths = deepest_contacts(real, poses)
    assert our_depths[real_depths == 0].max() < 0.005
    assert (our_depths[real_depths > 0.04] > 0).mean() > 0.98


def test_it_collides_through_a_few_primitives(ours):
    shapes = ours.geom_type[(ours.geom_contype != 0) & (ours.geom_bodyid != 0)]
    assert len(shapes) <= 20
    kinds = {mujoco.mjtGeom(shape).name for shape in shapes}
    assert kinds == {"mjGEOM_SPHERE", "mjGEOM_CAPSULE", "mjGEOM_BOX"}


@pytest.mark.parametrize(("ctrl", "travel"), [(0, 0.0), (127.5, 0.02), (255, 0.04)])
def test_the_empty_gripper_settles_at_its_command(ctrl, travel):
    model = mujoco.MjModel.from_xml_path(str(BUNDLED))
    model.opt.timestep = 0.005
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    data.qpos[7:], data.ctrl[7] = 0.04 - travel, ctrl
    mujoco.mj_step(model, data, 100)
    np.testing.assert_allclose(data.qpos[7:], travel, atol=1e-4)
    np.testing.assert_allclose(data.qvel[7:], 0, atol=1e-4)


def pinch_point(model, data):
    mujoco.mj_forward(model, data)
    hand = data.body("hand")
    return hand.xpos + hand.xmat.reshape(3, 3) @ [0, 0, PINCH_DEPTH]


def arm_and_cube(mass, travel):
    """The arm at home, told to close its fingers on a 4 cm cube that is between them."""
    spec = mujoco.MjSpec.from_file(str(BUNDLED))
    spec.option.timestep, spec.option.impratio = 0.005, 10
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    cube = spec.worldbody.add_body(name="cube")
    cube.add_freejoint()
    cube.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.02] * 3, mass=mass)
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    data.qpos[7:9], data.ctrl[7] = travel, 0
    data.qpos[9:12] = pinch_point(model, data)
    data.qpos[12:] = data.body("hand").xquat
    return model, data


@pytest.mark.parametrize("mass", [0.064, 1.0])
def test_it_grips_a_cube_firmly(mass):
    model, data = arm_and_cube(mass, travel=0.02)
    mujoco.mj_step(model, data, 400)
    force_per_finger = -data.actuator_force[7] / 2
    assert 30 < force_per_finger <= 70
    assert np.linalg.norm(pinch_point(model, data) - data.qpos[9:12]) < 0.005
    assert data.contact.dist.min() > -0.002
    assert np.abs(data.qvel).max() < 0.01


def test_closing_on_a_cube_does_not_crush_or_throw_it():
    model, data = arm_and_cube(mass=0.064, travel=0.04)
    model.opt.gravity = 0
    deepest = 0.0
    for _ in range(100):
        mujoco.mj_step(model, data)
        deepest = max(deepest, -data.contact.dist.min(initial=0))
    assert deepest < 0.005
    np.testing.assert_allclose(data.qpos[7:9], 0.02, atol=0.002)
    assert np.linalg.norm(pinch_point(model, data) - data.qpos[9:12]) < 0.005
