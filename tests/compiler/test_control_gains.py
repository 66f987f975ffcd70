"""The gains and force limits with which `control_dofs_*` starts."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
from mujoco_oracle import compiled

import lavender_taichi as lt
from lavender_taichi.compiler import compile_model
from lavender_taichi.loaders import load_mjcf

INF = np.inf
SLIDERS = "".join(
    f'<body><joint name="{name}" type="slide"/><geom size=".1" mass="2"/></body>' for name in "ab"
)


@pytest.fixture
def dofs_with(write):
    return lambda actuators: (
        compiled(
            write(
                f"""<worldbody>{SLIDERS}</worldbody><actuator>{actuators}</actuator><tendon>
            <fixed name="t"><joint joint="a" coef="1"/><joint joint="b" coef="-3"/></fixed>
                </tendon>"""
            )
        ).dof
    )


def test_franka(shared_dir):
    dof = compiled(shared_dir / "workloads" / "franka_grasp.xml").dof
    kp = [4500, 4500, 3500, 3500, 2000, 2000, 2000, 50, 50] + [0] * 6
    limits = [87] * 4 + [12] * 3 + [50] * 2 + [INF] * 6
    assert (dof.kp.tolist(), (10 * dof.kv).tolist()) == (kp, kp)
    assert dof.force_range.tolist() == [[-limit, limit] for limit in limits]


def test_a_joint_limits_the_force_of_direct_commands(write):
    joint = '<joint name="j" actuatorfrcrange="-3 9"/><geom size=".1"/>'
    motor = '<actuator><motor joint="j" gear="5" ctrlrange="-1 1"/></actuator>'
    for actuators, expected in (("", [-3, 9]), (motor, [-3, 5])):
        dof = compiled(write(f"<worldbody><body>{joint}</body></worldbody>{actuators}")).dof
        assert dof.force_range.tolist() == [expected]


def test_a_stateful_motor_reaches_what_its_activation_can(dofs_with):
    dof = dofs_with(
        """<general joint="a" dyntype="integrator" ctrlrange="-1 1" actrange="-4 5"/>
        <general joint="b" dyntype="filter" ctrlrange="-1 1" actrange="0 5"/>
        <damper joint="b" ctrlrange="0 1"/>"""
    )
    assert dof.force_range.tolist() == [[-4, 5], [0, 1]]


def test_geared_servos_add(dofs_with):
    dof = dofs_with(
        """<position joint="a" kp="10" kv="1" gear="-2" forcerange="-1 3" ctrlrange="0 .01"/>
        <velocity joint="a" kv="5" forcerange="-1 1"/>"""
    )
    assert (dof.kp[0], dof.kv[0], *dof.force_range[0]) == (40, 9, -7, 3)


def test_a_tendon_is_shared(dofs_with):
    dof = dofs_with('<position tendon="t" kp="10" kv="1" forcerange="-2 2"/>')
    # Moving by (1, -1) lengthens the tendon by 4, for a pull of 40 that acts as (40, -120).
    assert (dof.kp.tolist(), dof.kv.tolist()) == ([40, 120], [4, 12])
    assert dof.force_range.tolist() == [[-2, 2], [-6, 6]]


@pytest.mark.parametrize(
    ("actuator", "limits"),
    [
        ("", [-INF, INF]),
        ('<motor joint="a"/>', [-INF, INF]),
        ('<motor joint="a" gear="10" ctrlrange="-1 2"/>', [-10, 20]),
        ('<motor joint="a" gear="-10" ctrlrange="-1 2" forcerange="-5 1.5"/>', [-15, 10]),
        ('<velocity joint="a" kv="3" ctrlrange="-1 1"/>', [-INF, INF]),
    ],
)
def test_a_dof_without_a_position_servo_is_critically_damped(dofs_with, actuator, limits):
    dof = dofs_with(actuator)
    assert dof.kp[0] > 0
    assert dof.kv[0] == pytest.approx(2 * np.sqrt(dof.kp[0] * 2))
    assert dof.force_range[0].tolist() == limits


@pytest.mark.parametrize("timestep", [0.001, 0.01])
def test_gains_without_actuators_are_stable_when_applied_explicitly(models_dir, timestep):
    path = models_dir / "humanoid" / "humanoid.xml"
    spec = load_mjcf(path)
    spec.physics = replace(spec.physics, timestep=timestep)
    spec.entities[0] = replace(spec.entities[0], actuators=(), keyframes=())
    dof = compile_model(spec).dof
    reference = mujoco.MjModel.from_xml_path(str(path))
    reference.opt.timestep = timestep
    reference.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    reference.opt.gravity = reference.dof_damping = reference.jnt_stiffness = 0
    data = mujoco.MjData(reference)
    target = np.random.default_rng(0).uniform(*reference.jnt_range[1:].T)
    for _ in range(3000):
        data.qfrc_applied[6:] = dof.kp[6:] * (target - data.qpos[7:]) - dof.kv[6:] * data.qvel[6:]
        mujoco.mj_step(reference, data)
    np.testing.assert_allclose(data.qpos[7:], target, atol=0.02)


@pytest.mark.parametrize("integrator", ["discrete", "Euler", "RK4"])
def test_an_arm_with_only_motors_reaches_a_pose_and_holds_it(write, integrator):
    link = """<body pos=".3 0 0"><joint name="j{}" axis="{}"/>
        <geom type="capsule" fromto="0 0 0 .3 0 0" size=".04"/>"""
    axes = ["0 0 1", "0 1 0", "1 0 0", "0 1 0"]
    chain = "".join(link.format(*joint) for joint in enumerate(axes)) + "</body>" * 4
    motors = "".join(f'<motor joint="j{k}" ctrlrange="-100 100"/>' for k in range(4))
    path = write(f"<worldbody>{chain}</worldbody><actuator>{motors}</actuator>")
    scene = lt.Scene(rigid_options=lt.options.RigidOptions(integrator=integrator))
    arm = scene.add_entity(lt.morphs.MJCF(file=path))
    scene.build()
    target = [0.5, -0.8, 1.2, -0.4]
    arm.control_dofs_position(target)
    scene.step(300)
    np.testing.assert_allclose(arm.get_dofs_position(), target, atol=0.01)
    assert abs(arm.get_dofs_velocity()).max() < 1e-3
