"""The builder's sensors against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lavender_taichi as lt
from lavender_taichi.engine.pipeline.kernel import by_name
from lavender_taichi.engine.pipeline.schedule import substep_kernels
from lavender_taichi.engine.pipeline.sensors import FORCE_SENSORS, SAMPLING

G, H = 9.81, 0.005


def new_scene(up="z"):
    return lt.Scene(up=up, sim_options=lt.options.SimOptions(dt=H, substeps=1))


def test_an_imu_reads_g_at_rest_and_nothing_in_free_fall():
    scene = new_scene()
    scene.plane()
    resting = scene.imu("resting", scene.box("lying", (0.2, 0.2, 0.2), position=(0, 0, 0.1)))
    ball = scene.sphere("ball", 0.1, position=(1, 0, 9), rotation=(0.5, 0.5, 0.5, 0.5))
    falling = scene.imu("falling", ball)
    scene.build()
    assert falling.quantities == ("orientation", "angular_velocity", "linear_acceleration")
    assert_allclose(falling.read()["linear_acceleration"], (0, G, 0), atol=1e-5)
    scene.step(100)
    assert_allclose(resting.read()["linear_acceleration"], (0, 0, G), atol=5e-3)
    assert_allclose(falling.read()["linear_acceleration"], 0, atol=1e-5)
    assert_allclose(falling.read()["orientation"], 0.5, atol=1e-6)
    scene.reset()
    scene.set_gravity((0, 0, -2))
    assert_allclose(falling.read()["linear_acceleration"], (0, 2, 0), atol=1e-5)


def test_an_imu_and_an_encoder_on_a_turntable():
    scene = new_scene()
    table = scene.cylinder("table", 0.5, 0.05)
    axle = scene.revolute("axle", None, table)
    imu = scene.imu("imu", scene.site("rim", body=table, position=(0.4, 0, 0)))
    encoder = scene.joint_sensor("encoder", [axle])
    scene.build(n_envs=3)
    spin = np.array([1.0, -2.0, 5.0])
    scene.set_qvel(spin[:, None])
    assert_allclose(imu.read()["angular_velocity"], np.outer(spin, (0, 0, 1)), atol=1e-6)
    scene.step(40)
    reading, angle, zeros = imu.read(), spin * 40 * H, np.zeros(3)
    assert_allclose(reading["linear_acceleration"].T, [-0.4 * spin**2, zeros, zeros + G], atol=1e-4)
    turn = [np.cos(angle / 2), zeros, zeros, np.sin(angle / 2)]
    assert_allclose(reading["orientation"].T, turn, atol=1e-5)
    scene.entities[0].control_dofs_force([0.25])
    assert_allclose(encoder.read([2, 0])["position"], angle[[2, 0], None], atol=1e-5)
    assert_allclose(encoder.read()["velocity"], spin[:, None], atol=1e-5)
    scene.step()
    assert_allclose(encoder.read()["effort"], np.full((3, 1), 0.25))


def test_a_wrist_reads_its_payload_a_push_and_what_lies_on_it():
    scene = new_scene()
    hand = scene.box("hand", (0.4, 0.4, 0.02), position=(0.3, 0, 1), mass=2)
    scene.revolute("wrist", None, hand, anchor=(0, 0, 1), axis=(0, 0, 1), pd=lt.PD(50, 5, 100))
    scene.box("parcel", (0.1, 0.1, 0.1), position=(0.3, 0.1, 1.06), mass=0.5)
    wrist = scene.force_torque("cell", scene.site("flange", body=hand, position=(-0.3, 0, 0)))
    scene.build(n_envs=3)
    assert_allclose(wrist.read()["force"][0], (0, 0, 2 * G), atol=1e-4)
    assert_allclose(wrist.read()["torque"][0], (0, -0.6 * G, 0), atol=1e-4)
    hand.set_mass(3.0, envs_idx=[1])
    hand.set_external_force((0, 0, -7), envs_idx=[2])
    scene.step(200)
    weight, zeros = np.array([2.5 * G, 3.5 * G, 2.5 * G + 7]), np.zeros(3)
    assert_allclose(wrist.read()["force"].T, [zeros, zeros, weight], atol=0.02)
    assert_allclose(wrist.read()["torque"].T, [zeros + 0.05 * G, -0.3 * weight, zeros], atol=0.02)


def test_a_patch_sums_to_its_load_and_keeps_the_centre_of_pressure():
    scene = new_scene()
    scene.plane()
    pads = [scene.box(f"pad{x}", (0.4, 0.2, 0.1), position=(x, 0, 0.05)) for x in (0, 1)]
    patches = [
        scene.tactile(
            f"skin{k}",
            scene.site(f"face{k}", body=pad, position=(0, 0, 0.05)),
            size=(0.4, 0.2),
            cells=(8, 4),
        )
        for k, pad in enumerate(pads)
    ]
    corner = scene.tactile(
        "corner", scene.site("aside", body=pads[0], position=(-0.1, 0, 0.05)), size=(0.1, 0.1)
    )
    scene.sphere("ball", 0.05, position=(0.06, -0.02, 0.15), mass=2)
    scene.box("slab", (0.6, 0.4, 0.1), position=(1, 0, 0.15), mass=3)  # it touches at the rim
    scene.build()
    scene.step(200)
    under_ball, under_slab = (patch.read()["force"] for patch in patches)
    assert under_ball.shape == (8, 4)
    assert np.count_nonzero(under_ball) == 4
    assert_allclose([under_ball.sum(), under_slab.sum()], [2 * G, 3 * G], rtol=2e-3)
    centres = np.stack(np.mgrid[-0.175:0.175:8j, -0.075:0.075:4j], axis=-1)
    assert_allclose(np.tensordot(under_ball, centres) / under_ball.sum(), (0.06, -0.02), atol=1e-3)
    assert corner.read()["force"].tolist() == [[0]]


def test_a_foot_counts_its_time_in_the_air_in_every_substep():
    scene = new_scene()
    scene.plane()
    ball = scene.sphere("ball", 0.1, mass=2, restitution=0)
    foot = scene.contact_sensor("foot", ball)
    rubber = scene.sphere("rubber", 0.1, position=(1, 0, 0.9), restitution=0.6)
    bouncing = scene.contact_sensor("bouncing", rubber)
    scene.build(n_envs=2)
    heights = np.array([0.2, 0.8])
    ball.set_pos([(0, 0, 0.1 + height) for height in heights])
    scene.step(30)
    reading = foot.read()
    assert reading["touching"].tolist() == [False, False]
    assert_allclose(reading["air_time"], 30 * H)
    assert not reading["last_air_time"].any()
    scene.step(170)
    reading = foot.read()
    assert reading["touching"].tolist() == [True, True]
    assert_allclose(reading["force"], [(0, 0, 2 * G)] * 2, atol=0.02)
    flight = np.floor(np.sqrt(2 * heights / G) / H - 0.5)  # the integrator is half a step ahead
    assert_allclose(reading["last_air_time"], flight * H, rtol=1e-6)
    assert_allclose(reading["last_air_time"] + reading["contact_time"], 200 * H, rtol=1e-6)
    assert not reading["air_time"].any()
    assert_allclose(bouncing.read()["last_air_time"], 2 * 0.6 * np.sqrt(1.6 / G), atol=2 * H)


def test_a_fan_reads_a_wall_and_its_reach_where_it_misses():
    scene = new_scene()
    scene.box("wall", (0.2, 6, 2), position=(2.1, 0, 0), mass=0)
    head = scene.sphere("head", 0.1)
    lidar = scene.rangefinder("lidar", head, fan=(7, np.pi), max_distance=3.5)
    scene.build(n_envs=2)
    head.set_pos((0.5, 0, 0), envs_idx=[1])
    slant = np.cos(np.linspace(-np.pi / 2, np.pi / 2, 7))
    assert_allclose(lidar.read()["distance"], np.minimum([[2], [1.5]] / slant, 3.5), rtol=1e-5)


@pytest.mark.parametrize("up", ["z", "y"])
def test_a_scan_follows_the_heading_and_sees_ground_above_its_site(up):
    def at(x, height):
        return (x, 0, height) if up == "z" else (x, height, 0)

    scene = new_scene(up)
    scene.plane()
    scene.box("step", (1, 1, 1), position=at(1, 0), mass=0)
    scene.box("loose", (0.2, 0.2, 0.2), position=at(-1, 0.1))
    robot = scene.sphere("robot", 0.1, position=at(0, 0.3))
    scan = scene.height_scan("scan", robot, size=(2, 0.2), cells=(3, 2), max_distance=5)
    scene.build(n_envs=3)
    robot.set_quat((0, *at(0, 1)), envs_idx=[1])
    robot.set_pos(at(0, 20), envs_idx=[2])
    heights = np.array([(0.3, 0.3, -0.2), (-0.2, 0.3, 0.3), (5, 5, 5)])
    assert_allclose(scan.read()["height"], np.dstack([heights, heights]), atol=1e-5)


def test_a_scene_runs_only_the_kernels_that_it_needs():
    def kernels(add):
        scene = new_scene()
        scene.plane()
        add(scene, scene.sphere("ball", 0.1))
        scene.build()
        model, plan = scene._world.model, scene._world.simulation.plan
        sensing = set(by_name([SAMPLING, FORCE_SENSORS]))
        return [set(substep_kernels(model, plan, last)) & sensing for last in (False, True)]

    assert kernels(lambda scene, ball: None) == [set(), set()]
    assert kernels(lambda scene, ball: scene.rangefinder("eye", ball)) == [set(), set()]
    assert kernels(lambda scene, ball: scene.imu("imu", ball)) == [set(), {"sense_accelerations"}]
