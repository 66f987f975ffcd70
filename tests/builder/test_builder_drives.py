"""DC motors and suction cups, against what their numbers promise."""

import numpy as np
import pytest

import lavender_taichi as lt

GANTRY = """
version: 1
scene:
  up: z
  bodies:
    table: {type: box, size: [1, 1, 0.1], position: [0, 0, -0.05], mass: 0}
    parcel: {type: box, size: [0.1, 0.1, 0.1], position: [0, 0, 0.05], mass: 1}
    pad: {type: box, size: [0.04, 0.04, 0.02], position: [0, 0, 0.113], mass: 0.2}
  joints:
    lift: {type: prismatic, child: pad, axis: [0, 0, 1]}
  actuators:
    hoist: {target: lift, kp: 20000, kd: 600}
    cup: {type: suction_cup, body: pad, force: 30, reach: 0.005}
"""


def test_a_suction_cup_lifts_what_weighs_less_than_its_pull_and_lets_go(tmp_path):
    (tmp_path / "gantry.yaml").write_text(GANTRY)
    scene = lt.Scene.from_file(tmp_path / "gantry.yaml")
    scene.build(n_envs=2)
    cup, parcel = scene.get_actuator("cup"), scene.get_link("parcel")
    cup.set_ctrl([1.0, 0.3])
    scene.step(10)
    for height in np.linspace(0, 0.1, 50):
        scene.get_actuator("hoist").set_ctrl(height)
        scene.step()
    scene.step(30)
    held = 0.153 - 1.2 * 9.81 / 20000  # it has closed the gap, and the hoist sags
    assert parcel.get_pos()[:, 2] == pytest.approx([held, 0.05], abs=3e-4)
    assert cup.get_force() == pytest.approx([30, 9])
    cup.set_ctrl(0.0)
    scene.step(100)
    assert parcel.get_pos()[:, 2] == pytest.approx(0.05, abs=1e-3)


def test_a_dc_motor_starts_at_its_current_limit_and_ends_at_its_no_load_speed(tmp_path):
    scene = lt.Scene("wheel", up="z")
    wheel = scene.sphere("wheel", 0.1, mass=1)
    axle = scene.revolute("axle", None, wheel, axis=(0, 0, 1))
    keys = {"gear": 20, "inductance": 1e-3, "max_voltage": 12, "max_current": 4}
    scene.dc_motor("motor", axle, resistance=2, motor_constant=0.05, **keys)
    scene.to_yaml(tmp_path / "wheel.yaml")
    scene = lt.Scene.from_file(tmp_path / "wheel.yaml")
    scene.build(n_envs=2)
    motor = scene.get_actuator("motor")
    motor.set_ctrl([-3.0, 99.0])
    scene.get_joint("axle").set_armature(100.0)
    scene.step(2)
    assert motor.get_force() == pytest.approx([-0.05 * 3 / 2, 0.05 * 4], rel=1e-3)
    scene.get_joint("axle").set_armature(0.0)
    scene.step(50)
    assert scene.get_qvel()[:, 0] == pytest.approx(np.array([-3, 12]) / (0.05 * 20), rel=1e-4)
