"""Motions that theory predicts, on a Scene's defaults."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scenes import FRANKA, FRANKA_HOME, scene_of
from scipy.spatial.transform import Rotation

import lavender_taichi as lt

G = 9.81


def test_free_fall_follows_semi_implicit_euler():
    scene, ball = scene_of(lt.morphs.Sphere(radius=0.1, pos=(0, 0, 10)))
    scene.step(100)
    assert_allclose(ball.get_vel(), [0, 0, -G], rtol=1e-5)
    assert_allclose(ball.get_pos()[2], 10 - G * 0.005**2 * 200 * 201 / 2, rtol=1e-5)


def test_moves_too_small_for_float32_add_up():
    options = lt.options.SimOptions(gravity=(0, 0, 0))
    scene, ball = scene_of(lt.morphs.Sphere(radius=0.1, pos=(100, 0, 0)), sim_options=options)
    ball.set_dofs_velocity([1e-4], [0])
    scene.step(1000)
    assert_allclose(ball.get_pos()[0], 100.001, atol=1e-5, rtol=0)


def test_a_resting_box_presses_with_its_weight():
    box = lt.morphs.Box(size=(0.1, 0.2, 0.3), pos=(0, 0, 0.15))
    scene, floor, box = scene_of(lt.morphs.Plane(), box)
    scene.step(100)
    assert_allclose(box.get_links_net_contact_force(), [[0, 0, 6 * G]], atol=0.02)
    assert_allclose(floor.get_links_net_contact_force(), [[0, 0, -6 * G]], atol=0.02)
    assert_allclose(box.get_pos(), [0, 0, 0.15], atol=1e-4)


@pytest.mark.parametrize("integrator", ["discrete", "implicitfast", "Euler"])
def test_a_pendulum_has_its_period(integrator, model_file):
    path = model_file(
        f'<option timestep=".001" integrator="{integrator}"/><worldbody><body><joint axis="0 1 0"/>'
        '<geom size=".1" pos="0 0 -1"/></body></worldbody>'
    )
    scene = lt.Scene.from_file(path)
    scene.build()
    scene.set_qpos([0.01])
    period = 2 * np.pi * np.sqrt((1 + 0.4 * 0.1**2) / G)
    scene.step(round(1.25 * period / 0.001))
    assert abs(scene.get_qpos()[0]) < 0.01 * 2 * np.pi * 0.001
    assert_allclose(scene.get_qvel(), -0.01 * 2 * np.pi / period, rtol=1e-3)


def test_discrete_keeps_a_spring_stable_that_is_far_too_stiff_for_the_step(model_file):
    path = model_file(
        '<option timestep=".01" integrator="discrete"/><worldbody><body>'
        '<joint type="slide" stiffness="1e7"/><geom size=".1" mass="1"/></body></worldbody>'
    )
    scene = lt.Scene.from_file(path)
    scene.build()
    scene.set_qpos([0.1])
    scene.step(20)
    assert_allclose(scene.get_qpos(), -G / 1e7, rtol=1e-3)


def test_gravity_compensation_holds_a_limp_arm():
    scene, arm = scene_of(lt.morphs.MJCF(file=FRANKA, gravity_compensation=1))
    arm.set_qpos(FRANKA_HOME)
    arm.control_dofs_force(np.zeros(9))
    scene.step(50)
    assert_allclose(arm.get_qpos(), FRANKA_HOME, atol=1e-4)


def test_self_collision_is_on_unless_it_is_switched_off():
    folded = [0, 0.9, 0, -3.05, 0, 0.3, 0, 0, 0]
    counts = []
    for options in (None, lt.options.RigidOptions(enable_self_collision=False)):
        scene, arm = scene_of(lt.morphs.MJCF(file=FRANKA), rigid_options=options)
        arm.set_qpos(folded)
        scene.step()
        counts.append(arm.get_contacts()["valid"].sum())
    assert counts[0] > 0 == counts[1]


TUMBLER = """
<option gravity="0 0 {gravity}" timestep=".002" integrator="{integrator}"/>
<worldbody><body><freejoint/><geom type="box" size=".1 .2 .3" pos=".1 0 0" contype="0"/>{limb}
</body></worldbody>
"""
LIMB = """<body pos=".3 0 0"><joint type="ball" stiffness="{}"/>
<geom type="capsule" size=".05" fromto="0 0 0 .4 0 0" contype="0"/></body>"""


def conserved(path, scene):
    """The velocity of the centre of mass, the momentum about it, and the energy, by MuJoCo."""
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_ENERGY
    data = mujoco.MjData(model)
    data.qpos, data.qvel = scene.get_qpos(), scene.get_qvel()
    mujoco.mj_forward(model, data)
    mujoco.mj_subtreeVel(model, data)
    return data.subtree_linvel[1].copy(), data.subtree_angmom[1].copy(), data.energy.sum()


def drifts_in_flight(path):
    scene = lt.Scene.from_file(path)
    scene.build()
    scene.set_qvel(np.resize([1, -2, 0.5, 2, 3, -1], len(scene.get_qvel())))
    before = conserved(path, scene)
    scene.step(1000)
    pairs = zip(before, conserved(path, scene), strict=True)
    return [np.linalg.norm(new - old) / np.linalg.norm(old) for old, new in pairs]


def test_a_shape_in_free_flight_keeps_its_momentum():
    options = lt.options.SimOptions(gravity=(0, 0, 0))
    scene, box = scene_of(lt.morphs.Box(size=(0.2, 0.4, 0.6)), sim_options=options)
    box.set_dofs_velocity([1, -2, 0.5, 0.5, 6, 0.5])  # about its unstable middle axis

    def angular_momentum():
        turn = Rotation.from_quat(np.roll(box.get_quat(), -1))
        return turn.apply(np.diag(box.get_mass_mat())[3:] * box.get_dofs_velocity()[3:])

    before = angular_momentum()
    scene.step(500)
    assert_allclose(box.get_vel(), [1, -2, 0.5], rtol=1e-5)
    assert np.linalg.norm(angular_momentum() - before) < 0.01 * np.linalg.norm(before)


@pytest.mark.parametrize("integrator", ["discrete", "implicitfast", "implicit", "Euler", "RK4"])
@pytest.mark.parametrize("limb", ["", LIMB.format(0)], ids=["alone", "jointed"])
def test_free_flight_keeps_momentum(integrator, limb, model_file):
    path = model_file(TUMBLER.format(gravity=0, integrator=integrator, limb=limb))
    assert max(drifts_in_flight(path)[:2]) < (1e-4 if integrator == "RK4" else 0.02)


def test_rk4_keeps_energy(model_file):
    drifts = {
        integrator: drifts_in_flight(
            model_file(TUMBLER.format(gravity=-1, integrator=integrator, limb=LIMB.format(20)))
        )[2]
        for integrator in ("RK4", "Euler")
    }
    assert drifts["RK4"] < 1e-4 < drifts["Euler"]
