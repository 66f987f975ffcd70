"""Commands and the builder's actuators, on a slider and a wheel whose motions have closed forms."""

import numpy as np
import pytest

import lavender_taichi as lt
from lavender_taichi.runtime import CodeSceneEnv

H, MASS = 0.002, 2.0


def slider(pd=None, max_delay=0.0, mass=MASS, n_envs=None, **actuator):
    scene = lt.Scene(up="z", rigid_options=lt.options.RigidOptions(max_delay=max_delay))
    scene.prismatic("rail", None, scene.sphere("cart", 0.1, mass=mass), pd=pd)
    if actuator:
        scene.actuator("motor", "rail", **actuator)
    return CodeSceneEnv(scene, H, n_envs=n_envs)


def history(sim, commands, steps, quantity="effort"):
    return np.array([sim.step(commands)[0]["joints"]["rail"][quantity] for _ in range(steps)])


def test_the_gear_scales_the_control_within_both_ranges():
    sim = slider(mode="effort", gear=10, control_range=(-1, 2), force_range=(-30, 15), n_envs=4)
    assert history(sim, {"motor": [0.5, 5, -5, 1.2]}, 1)[0] == pytest.approx([5, 15, -10, 12])
    assert sim.observe()["joints"]["rail"]["velocity"] == pytest.approx(
        np.array([5, 15, -10, 12]) / MASS * H
    )


@pytest.mark.parametrize("mode", ["position", "velocity"])
@pytest.mark.parametrize("ranges", [{}, {"control_range": (-1, 1), "force_range": (-40, 40)}])
def test_a_servo_with_default_gains_settles_at_its_target(mode, ranges):
    path = history(slider(mode=mode, gear=0.12, **ranges), {"motor": 0.5}, 500, mode)
    assert path[-1] == pytest.approx(0.06, rel=1e-3)
    assert path.max() < 0.06 * 1.05


def test_activation_reaches_63_percent_at_tau():
    forces = history(slider(mode="effort", activation_tau=25 * H), {"motor": 1.0}, 76)
    assert forces[[25, 75]] == pytest.approx(1 - np.exp([-1, -3]), rel=1e-4)


def test_a_delay_measures_as_set_and_can_differ_by_environment():
    sim = slider(mode="effort", delay=3 * H, max_delay=10 * H, n_envs=3)
    motor, controls = sim.scene.get_actuator("motor"), np.arange(1.0, 16)
    motor.set_delay([0, 10 * H], envs_idx=[0, 2])
    forces = np.array([history(sim, {"motor": control}, 1)[0] for control in controls])
    assert np.array_equal(forces, np.maximum(controls[:, None] - [0, 3, 10], 1))
    assert motor.get_delay() == pytest.approx([0, 3 * H, 10 * H])
    with pytest.raises(lt.ShapeError, match="max_delay"):
        motor.set_delay(11 * H)


@pytest.mark.parametrize("keyframe", [None, "rest"])
def test_a_delay_starts_from_the_first_command(model_file, keyframe):
    path = model_file(
        '<option timestep=".005" gravity="0 0 0"/><worldbody><body><joint name="j"/>'
        '<geom size=".05"/></body></worldbody><keyframe><key name="rest"/></keyframe>'
        '<actuator><position name="servo" joint="j" kp="50"/></actuator>'
    )
    scene = lt.Scene.from_file(path, rigid_options=lt.options.RigidOptions(max_delay=0.02))
    scene.build(n_envs=2)
    scene.get_actuator("servo").set_delay([0, 0.02])
    for _ in range(2):
        scene.reset(keyframe=keyframe)
        scene.set_qpos([1])
        scene.set_ctrl([1])
        scene.step(4)
        assert scene.get_qpos()[:, 0] == pytest.approx([1, 1])
        scene.set_ctrl([-1])
        scene.step(3)


def test_a_delay_past_the_limit_is_refused():
    with pytest.raises(lt.ConfigError, match="at most 2,000 substeps"):
        slider(mode="effort", delay=1e9)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_motor_follows_its_torque_speed_line(sign):
    sim = slider(mode="effort", gear=100, force_range=(-10, 10), max_speed=2)
    speeds, time = history(sim, {"motor": sign}, 1000, "velocity"), H * np.arange(1, 1001)
    assert sign * speeds == pytest.approx(2 * (1 - np.exp(-time * 10 / (MASS * 2))), abs=3e-3)
    assert history(sim, {"motor": -sign}, 1)[0] == pytest.approx(-sign * 10)  # braking is whole


@pytest.mark.parametrize("mode", ["effort", "velocity", "position"])
def test_a_light_load_does_not_chatter_at_the_top_speed(mode):
    sim = slider(mass=1e-3, mode=mode, gear=100, force_range=(-10, 10), max_speed=2)
    speeds = history(sim, {"motor": 1}, 50, "velocity")
    assert speeds[10:] == pytest.approx(2, rel=1e-3)


def test_strength_and_gains_differ_by_environment():
    sim = slider(mode="position", gear=2, kp=100, kd=5, force_range=(-50, 50), n_envs=4)
    motor = sim.scene.get_actuator("motor")
    motor.set_strength([0.5, 0.5], envs_idx=[1, 2])
    motor.set_kp(30, envs_idx=[3])
    motor.set_kv(7, envs_idx=[3])
    sim.scene.get_joint("rail").set_velocity(1.0)
    sim.step({"motor": [0.1, 0.1, 1, 0.1]})
    assert motor.get_force() == pytest.approx([15, 7.5, 25, -1], rel=1e-5)
    assert [motor.get_kp()[3], motor.get_kv()[3], motor.get_strength()[1]] == [30, 7, 0.5]


def test_a_plain_motor_has_no_gain_to_set():
    with pytest.raises(lt.ModelError, match="not a servo"):
        slider(mode="effort").scene.get_actuator("motor").set_kp(1)


@pytest.mark.parametrize(
    ("command", "force"),
    [
        ({}, 30 * -0.1 - 2 * 0.5),
        (0.4, 30 * 0.3 - 2 * 0.5),
        (5.0, 20),
        ({"velocity": 2}, 2 * 1.5),
        ({"effort": -3}, -3),
        ({"position": 0.4, "velocity": 1, "effort": 3}, 9 + 1 + 3),
        ({"position": 0.4, "kp": 10, "kd": 0}, 3),
        ({"velocity": 1, "effort": 3}, 1 + 3),
    ],
)
def test_a_joint_command_gives_the_force_of_its_law(command, force):
    sim = slider(pd=lt.PD(30, 2, 20))
    joint = sim.scene.get_joint("rail")
    joint.set_position(0.1)
    joint.set_velocity(0.5)
    assert history(sim, command and {"rail": command}, 1)[0] == pytest.approx(force, rel=1e-5)


def test_an_impedance_is_a_spring_against_an_external_force():
    scene = slider(n_envs=2).scene
    scene.entities[0].control_dofs_impedance([0.2], force=[1], kp=[[100], [400]], kv=[40])
    scene.get_link("cart").set_external_force([9, 0, 0])
    scene.step(2000)
    assert scene.get_qpos()[:, 0] == pytest.approx([0.3, 0.225], rel=1e-3)


def test_an_external_wrench_acts_at_the_centre_of_mass_until_a_reset():
    scene = lt.Scene(up="z", sim_options=lt.options.SimOptions(gravity=(0, 0, 0)))
    body = scene.sphere("ball", 0.1, mass=2, inertia=(0.5, 0.5, 0.5), com=(0.3, 0, 0))
    scene.build(n_envs=2)
    body.set_external_force([0, 4, 0], [0, 0, 0.1], envs_idx=[1])
    scene.step(50)
    momentum = scene.get_momentum()
    assert momentum["linear"] == pytest.approx(np.array([[0, 0, 0], [0, 2, 0]]), abs=2e-3)
    assert momentum["angular"] == pytest.approx(np.array([[0, 0, 0], [0, 0, 0.05]]), abs=1e-4)
    scene.reset()
    scene.step(5)
    assert not scene.get_qvel().any()


def test_an_actuator_whose_joint_is_taken_over_reports_no_force():
    sim = slider(mode="effort", n_envs=2)
    sim.command({"motor": 3})
    sim.command({"rail": {"effort": 1}}, envs_idx=[1])
    observation = sim.step()[0]
    assert observation["actuators"]["motor"]["force"].tolist() == [3, 0]
    assert observation["joints"]["rail"]["effort"].tolist() == [3, 1]
