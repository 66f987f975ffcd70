"""Noise, filters, intervals and delays; and what readings must not depend on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import lavender_taichi as lt
from lavender_taichi import SensorConfig

H = 0.005


def slider(n_envs=0, **configs):
    """A body that coasts along x, with an encoder for each config."""
    scene = lt.Scene(up="z", sim_options=lt.options.SimOptions(dt=H, substeps=1))
    cart = scene.box("cart", (0.1, 0.1, 0.1))
    rail = scene.prismatic("rail", None, cart, axis=(1, 0, 0))
    sensors = [scene.joint_sensor(name, rail, sensor=each) for name, each in configs.items()]
    scene.build(n_envs=n_envs)
    return scene, *sensors


def history(scene, sensor, quantity, steps):
    readings = []
    for _ in range(steps):
        readings.append(sensor.read()[quantity])
        scene.step()
    return np.array(readings)[..., 0]


def test_noise_is_gaussian_and_independent():
    config = SensorConfig(noise={"position": 0.5, "velocity": 2.0})
    scene, a, b = slider(400, a=config, b=config)
    draws = []
    for _ in range(50):
        first, second = a.read(), b.read()
        draws.append([first["position"] / 0.5, first["velocity"] / 2, second["position"] / 0.5])
        scene.step()
    draws = np.array(draws)[..., 0]  # time, channel, environment
    assert not a.read()["effort"].any()
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    assert draws.std() == pytest.approx(1, abs=0.01)
    assert 3.8 < abs(draws).max() < 6
    for axis in range(3):
        ahead = np.roll(draws, 1, axis)
        for power in (1, 2):
            assert abs(np.corrcoef(draws.ravel() ** power, ahead.ravel() ** power)[0, 1]) < 0.015


def test_an_orientation_stays_a_unit_quaternion():
    scene = lt.Scene(up="z")
    ball = scene.sphere("ball", 0.1)
    noisy = scene.imu("noisy", ball, sensor=SensorConfig(noise=0.02))
    smooth = scene.imu("smooth", ball, sensor=SensorConfig(cutoff_hz=5))
    scene.build(n_envs=1000)
    quats, spins = noisy.read()["orientation"], noisy.read()["angular_velocity"]
    assert_allclose(np.linalg.norm(quats, axis=1), 1, atol=1e-6)
    assert_allclose(np.cov(np.c_[2 * quats[:, 1:], spins].T) / 0.02**2, np.eye(6), atol=0.15)
    ball.set_ang((0, 0, 3))
    scene.step(50)
    w, _, _, z = smooth.read()["orientation"][0]
    assert w**2 + z**2 == pytest.approx(1, abs=1e-6)
    assert 1.5 - 2 * np.arctan2(z, w) == pytest.approx(3 * (1 / (2 * np.pi * 5) - H / 2), rel=0.02)


@pytest.mark.parametrize(
    ("config", "seen"),
    [
        ({"delay": 3 * H}, lambda n: np.maximum(n - 3, 0)),
        ({"delay": 1.4 * H}, lambda n: np.maximum(n - 1, 0)),
        ({"interval": 4 * H}, lambda n: n // 4 * 4),
        ({"interval": 2.5 * H}, lambda n: np.ceil(n // 2.5 * 2.5)),
        ({"interval": 4 * H, "delay": 6 * H}, lambda n: np.maximum(n - 6, 0) // 4 * 4),
    ],
)
def test_delay_and_interval_measure_as_set_from_the_first_value(config, seen):
    scene, sensor = slider(late=SensorConfig(**config))
    for start in (7.0, -3.0):
        scene.reset()
        scene.set_qpos([start])
        scene.set_qvel([1 / H])
        assert_allclose(
            history(scene, sensor, "position", 30), start + seen(np.arange(30)), atol=1e-4
        )


def test_a_filter_follows_a_step_with_its_time_constant():
    scene, sensor = slider(smooth=SensorConfig(cutoff_hz=4))
    scene.set_qvel([2.0])
    assert_allclose(history(scene, sensor, "velocity", 5), 2)
    scene.set_qvel([3.0])
    expected = 3 - np.exp(-2 * np.pi * 4 * H * np.arange(1, 41))
    assert_allclose(history(scene, sensor, "velocity", 40), expected, atol=1e-5)


def test_noise_goes_through_the_filter_and_is_held():
    scene, smooth, held = slider(
        1000, smooth=SensorConfig(noise=1, cutoff_hz=5), held=SensorConfig(noise=1, interval=3 * H)
    )
    samples = history(scene, held, "position", 60)
    assert ((np.arange(1, 60) % 3 == 0) == (np.diff(samples, axis=0) != 0).T).all()
    gain = 1 - np.exp(-2 * np.pi * 5 * H)
    assert smooth.read()["position"].std() == pytest.approx(np.sqrt(gain / (2 - gain)), rel=0.06)


def test_a_delay_has_a_limit():
    with pytest.raises(lt.ModelError, match="at most 2,000 substeps, which is 10 s"):
        slider(late=SensorConfig(delay=11.0))


def hopper(n_envs, seeds):
    scene = lt.Scene(up="z", sim_options=lt.options.SimOptions(dt=H, substeps=1))
    scene.plane()
    trunk = scene.box("trunk", (0.3, 0.2, 0.1), position=(0, 0, 0.08), euler=(0.1, 0.2, 0))
    tail = scene.box("tail", (0.2, 0.05, 0.05), position=(0.3, 0, 0.1), mass=0.2)
    joint = scene.revolute("wag", trunk, tail, anchor=(0.17, 0, 0.1), axis=(0, 1, 0), damping=0.01)
    full = SensorConfig(noise=0.01, cutoff_hz=30, interval=2 * H, delay=3 * H)
    sensors = [
        sensor
        for name, config in (("plain", SensorConfig(noise=0.01)), ("full", full))
        for sensor in (
            scene.imu(f"{name} imu", trunk, sensor=config),
            scene.joint_sensor(f"{name} joint", joint, sensor=config),
            scene.contact_sensor(f"{name} foot", trunk, sensor=config),
            scene.rangefinder(f"{name} eye", trunk, direction=(1, 0, -1), sensor=config),
            scene.tactile(f"{name} sole", trunk, size=(1, 1), normal=(0, 0, -1), sensor=config),
        )
    ]
    sensors.append(scene.force_torque("root", tail))
    scene.build(n_envs=n_envs)
    scene.reset(seed=seeds)
    scene.set_qvel([np.random.default_rng(seed).normal(0, 0.3, 7) for seed in seeds])

    def read():
        parts = (part for sensor in sensors for part in sensor.read().values())
        return np.hstack([part.reshape(n_envs, -1) for part in parts])

    return scene, read


def test_readings_depend_on_neither_reading_nor_stepping_nor_neighbours():
    scene, read = hopper(19, list(range(19)))
    scene.step(40)
    expected, state = read(), scene.snapshot().to_bytes()
    assert_array_equal(read(), expected)
    assert scene.snapshot().to_bytes() == state

    other, read_other = hopper(3, [17, 5, 2])
    for step in range(40):
        read_other()
        other.step()
        if step == 10:  # the neighbour's delay line is now out of step
            other.reset(envs_idx=[1])
    assert_array_equal(read_other()[[0, 2]], expected[[17, 2]])


def test_a_snapshot_carries_the_signals():
    scene, read = hopper(2, [1, 2])
    scene.step(23)
    saved, at_once = scene.snapshot(envs_idx=[0]), read()[0]
    scene.step(9)
    later = read()[0]
    scene.restore(saved, envs_idx=[1])
    assert_array_equal(read()[1], at_once)
    scene.step(9)
    assert_array_equal(read()[1], later)


def test_a_diverged_environment_reads_finite_values():
    scene, read = hopper(2, [1, 2])
    scene.step(10)
    scene.set_qvel(np.full(7, 1e25), envs_idx=[0])
    scene.step(10)
    with pytest.warns(RuntimeWarning, match="blew up"):
        held = read()
    assert np.isfinite(held).all()
    scene.step(3)
    assert_array_equal(read()[0], held[0])
