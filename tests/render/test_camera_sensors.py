"""Cameras of the builder: in observations, in YAML, and under a SensorConfig."""

import numpy as np
import pytest
from camera_scenes import ball_scene

import lavender_taichi as lt
from lavender_taichi.recording import RecordedEnv, Recording
from lavender_taichi.render.raycast import RayCaster
from lavender_taichi.runtime import CodeSceneEnv


def watched(size=5, **config):
    """The ball is 1.75 m under the camera."""
    scene, ball = ball_scene()
    sensor = lt.SensorConfig(**config) if config else None
    camera = scene.camera_sensor("top", (0, 0, 3), width=size, height=size, far=2.5, sensor=sensor)
    return scene, ball, camera


def rise(camera):
    """How many centimetres the ball is seen to have risen."""
    return 100 * (1.75 - camera.render(depth=True)[1][:, 2, 2])


def test_an_observation_renders_only_when_read_and_shows_its_own_moment(monkeypatch):
    views, render = [], RayCaster.render
    monkeypatch.setattr(RayCaster, "render", lambda *both: views.append(both) or render(*both))
    scene, ball, camera = watched()
    with CodeSceneEnv(scene, n_envs=2) as sim:
        ball.set_vel((0, 0, 1))
        first = sim.step()[0]["cameras"]["top"]
        ball.set_color((0, 1, 0))
        camera.set_pose(pos=(0, 0, 3.5))
        second = sim.step()[0]["cameras"]["top"]
        assert not views
        assert first["depth"][:, 2, 2] == pytest.approx(1.74, abs=1e-5)
        np.testing.assert_array_equal(sim.render_camera("top"), second["rgb"])
    assert second["depth"][:, 2, 2] == pytest.approx(2.23, abs=1e-5)
    assert [each["rgb"][0, 2, 2].argmax() for each in (first, second)] == [0, 1]
    assert (first["intrinsics"].shape, first["extrinsics"][1, 2, 3]) == ((2, 3, 3), 3)


def test_noise_is_seeded_and_travels_with_a_snapshot():
    scene, ball, camera = watched(64, noise={"rgb": 0.02, "depth": 0.01})
    clean = scene.camera_sensor("clean", (0, 0, 3), width=64, height=64, far=2.5)
    scene.build(n_envs=2)
    ball.set_color((0.5, 0.5, 0.5))
    scene.reset(seed=3)
    state, (rgb, depth, _, _) = scene.snapshot(), camera.render(depth=True)
    true_rgb, true_depth, _, _ = clean.render(depth=True)
    hit = true_depth < 2.5
    assert (rgb - true_rgb.astype(float)).std() == pytest.approx(0.02 * 255, rel=0.05)
    assert (depth - true_depth)[hit].std() == pytest.approx(0.01, rel=0.1)
    assert (depth[~hit] == 2.5).all()
    assert (rgb[0] != rgb[1]).mean() > 0.8
    np.testing.assert_array_equal(camera.render(False, True, envs_idx=[1])[1][0], depth[1])
    scene.step()
    assert (camera.render()[0] != rgb).mean() > 0.8
    scene.restore(state)
    np.testing.assert_array_equal(camera.render()[0], rgb)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"delay": 0.02}, [0, 0, 1, 2, 3, 4]),
        ({"interval": 0.03}, [0, 0, 3, 3, 3, 6]),
        ({"interval": 0.02, "delay": 0.01}, [0, 0, 2, 2, 4, 4]),
        ({"cutoff_hz": np.log(2) / (0.02 * np.pi)}, [n - 1 + 0.5**n for n in range(1, 7)]),
    ],
)
def test_interval_delay_and_filter(config, expected):
    scene, ball, camera = watched(**config)
    scene.build(n_envs=2)
    ball.set_vel((0, 0, 1))
    seen = []
    for _ in expected:
        scene.step()
        seen.append(rise(camera)[0])
    assert seen == pytest.approx(expected, abs=1e-3)
    state = scene.snapshot()
    scene.reset(envs_idx=[1])
    assert rise(camera) == pytest.approx([expected[-1], 0], abs=1e-3)
    ball.set_vel((0, 0, 1))
    scene.step(6)
    assert rise(camera)[1] == pytest.approx(expected[-1], abs=1e-3), "six steps in one call"
    scene.restore(state)
    assert rise(camera) == pytest.approx([6, 6], abs=1e-3), "a restore shows the state itself"


def test_a_camera_comes_back_from_yaml(tmp_path):
    scene, ball, _ = watched(noise=0.01)
    scene.camera_sensor("eye", euler=(90, 0, 0), body=ball, width=7, height=3, fov_y=80)
    text = scene.to_yaml(tmp_path / "scene.yaml")
    (tmp_path / "scene.yaml").write_text(text.replace("type: camera_sensor", ""))
    again = lt.Scene.from_file(tmp_path / "scene.yaml")
    assert again.to_yaml() == text
    for each in (scene, again):
        each.build()
    for name in ("top", "eye"):
        np.testing.assert_array_equal(*(s.get_camera(name).render()[0] for s in (scene, again)))


def test_recorded_images_line_up_with_their_steps(tmp_path):
    scene, ball, camera = watched()
    paths = ["cameras.top.depth", "cameras.top.rgb", "bodies.ball.position"]
    with CodeSceneEnv(scene, n_envs=2) as sim, RecordedEnv(sim, tmp_path / "run", paths) as env:
        for step in range(5):
            ball.set_vel([[0, 0, 1], [0, 0, 3]])
            env.step()
            env.reset(envs_idx=[False, step == 2])
    recording = Recording(tmp_path / "run")
    steps = recording.read()
    for seen in (steps.observation, steps.next_observation):
        heights = seen["bodies"]["ball"]["position"][..., 2]
        assert np.ptp(heights) > 0.05
        np.testing.assert_allclose(seen["cameras"]["top"]["depth"][..., 2, 2], 2.75 - heights, 1e-5)
        assert seen["cameras"]["top"]["rgb"].shape == (5, 2, 5, 5, 3)
    assert recording.metadata["cameras"]["top"]["intrinsics"] == camera.intrinsics.tolist()


def test_a_bad_sensor_is_refused():
    with pytest.raises(lt.ModelError, match="did you mean 'depth'"):
        watched(noise={"dept": 0.1})
    scene, _, _ = watched(delay=1e6)
    with pytest.raises(lt.ModelError, match="a camera of this name"):
        scene.camera_sensor("top")
    with pytest.raises(lt.ModelError, match="width"):
        scene.camera_sensor("wide", width=10**6)
    with pytest.raises(lt.ModelError, match="2,000 substeps"):
        scene.build()
