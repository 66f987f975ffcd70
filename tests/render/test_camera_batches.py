"""Which environments a camera shows, and that it shows them as they are now."""

import subprocess
import sys

import numpy as np
import pytest
from camera_scenes import FROM_ABOVE, ball_scene, centroid, options, world_points
from PIL import Image

import lavender_taichi as lt
from lavender_taichi.core.errors import ConfigError, ModelError, ShapeError
from lavender_taichi.engine.backends import start as backends


def middle(camera, **selection):
    """The depth along the optical axis, for a camera with odd sides."""
    depth = camera.render(rgb=False, depth=True, **selection)[1]
    return depth[..., depth.shape[-2] // 2, depth.shape[-1] // 2].round(4).astype(float).tolist()


def test_images_follow_rendered_envs_idx():
    scene, ball = ball_scene(rendered_envs_idx=np.array([2, 0]))
    camera = scene.add_camera((5, 3), **FROM_ABOVE)
    scene.build(n_envs=3, env_spacing=(5, 5))
    ball.set_pos([[0, 0, 0.5], [0, 0, 1], [0, 0, 1.5]])
    assert middle(camera) == [1.25, 2.25]
    assert middle(camera, envs_idx=[1]) == [1.75]
    assert [getattr(each, "shape", None) for each in camera.render(envs_idx=[])] == [
        (0, 3, 5, 3),
        *[None] * 3,
    ]


@pytest.mark.parametrize(("centred", "shift"), [(True, (-0.5, -0.4)), (False, (0, 0))])
def test_an_overview_shows_them_on_their_grid(centred, shift):
    scene, ball = ball_scene(env_separate_rigid=False, rendered_envs_idx=[3, 0, 1])
    camera = scene.add_camera((90, 90), pos=(0, 0, 6), up=(0, 1, 0), fov=40)
    scene.build(4, env_spacing=(1, 0.8), n_envs_per_row=2, center_envs_at_origin=centred)
    ball.set_color([[1, 0, 0], [0, 1, 0], [1, 1, 1], [0, 0, 1]])
    rgb, depth, segments, normal = camera.render(depth=True, segmentation=True, normal=True)
    assert rgb.shape == (90, 90, 3)
    centres = world_points(camera, depth, camera.extrinsics) - 0.25 * normal
    for channel, place in enumerate([(0, 0), (0, 0.8), (1, 0.8)]):
        own = centres[(segments == ball.idx + 1) & (rgb.argmax(axis=-1) == channel)]
        assert len(own) > 50
        assert np.abs(own - (*np.add(place, shift), 1)).max() < 1e-3


def test_each_environment_has_its_own_pose_colour_size_and_presence():
    scene, ball = ball_scene()
    camera = scene.add_camera((5, 5), **FROM_ABOVE)
    scene.build(n_envs=4)
    before = camera.render()[0]
    camera.set_pose(pos=[[0, 0, 4]], envs_idx=[1])
    ball.set_size(radius=0.5, envs_idx=[2])
    ball.set_present(False, envs_idx=[3])
    ball.set_color((0, 0, 1), envs_idx=[1, 2])
    scene.reset()
    assert middle(camera) == [1.75, 2.75, 1.5, 3]
    assert camera.render()[0][:3, 2, 2].argmax(axis=-1).tolist() == [0, 2, 2]
    np.testing.assert_array_equal(camera.render()[0][0], before[0])
    ball.set_color(None, envs_idx=[1])
    assert camera.render()[0][:3, 2, 2].argmax(axis=-1).tolist() == [0, 0, 2]


def test_a_moved_camera_goes_on_looking_at_its_target_until_it_is_turned():
    scene, ball = ball_scene()
    camera = scene.add_camera((21, 21), pos=(2, 0, 1), lookat=(0, 0, 1))
    scene.build()
    camera.set_pose(pos=(0, 3, 5))
    assert middle(camera) == 4.75
    camera.set_pose(quat=(2, 0, 0, 0))
    camera.set_pose(pos=(0.5, 0, 4))
    assert middle(camera) == 4
    assert centroid(camera.render(segmentation=True)[2] == ball.idx + 1)[0] < 8


def test_a_camera_rides_on_its_link():
    scene, ball = ball_scene()
    camera = scene.add_camera((3, 3), pos=(0.1, 0, 0), lookat=(0.1, 0, -1), link=ball)
    sensor = scene.camera_sensor("eye", (0.1, 0, 0), body="ball", width=3, height=3)
    scene.add_entity(lt.morphs.Box(size=(1, 1, 1), pos=(9, 9, 9), fixed=True))  # renumbers it
    scene.build(n_envs=2)
    ball.set_pos((4, 0, 2), envs_idx=[1])
    ball.set_quat((np.cos(np.pi / 6), np.sin(np.pi / 6), 0, 0), envs_idx=[1])
    assert middle(camera) == middle(sensor) == [1, 4]


def test_a_picture_is_current_after_a_step_a_reset_and_a_restore():
    scene, ball = ball_scene()
    camera = scene.add_camera((5, 5), **FROM_ABOVE)
    scene.build(n_envs=2)
    ball.set_vel((0, 0, 1))
    scene.step(50)
    assert middle(camera) == [1.25, 1.25]
    state = scene.snapshot()
    scene.reset(envs_idx=[1])
    assert middle(camera) == [1.25, 1.75]
    scene.restore(state)
    assert middle(camera) == [1.25, 1.25]


def test_an_image_does_not_depend_on_its_neighbours():
    def images(n_envs, env):
        scene, ball = ball_scene()
        camera = scene.add_camera((37, 22), pos=(1, -2, 2), lookat=(0, 0, 0.7))
        scene.build(n_envs=n_envs)
        ball.set_pos(np.random.default_rng(0).uniform(0, 1, (n_envs, 3)))
        ball.set_pos((0.1, 0.2, 0.7), envs_idx=[env])
        return [each[env].tobytes() for each in camera.render(True, True, True, True)]

    assert images(1, 0) == images(35, 33)


def test_an_overview_lies_level_where_y_is_up():
    scene = lt.Scene(up="y", vis_options=options(env_separate_rigid=False))
    ball = scene.sphere("ball", 0.25, mass=1)
    camera = scene.add_camera((3, 3), pos=(1, 5, 2), lookat=(1, 0, 2))
    riding = scene.add_camera((3, 3), pos=(0, 2, 0), link=ball)
    scene.build(n_envs=4, env_spacing=(2, 4))
    assert (middle(camera), middle(riding, envs_idx=[1, 2])) == (4.75, 1.75)


def test_an_empty_scene_is_sky():
    scene = lt.Scene(vis_options=options())
    scene.build()
    assert middle(scene.add_camera((3, 3), far=7)) == 7


def test_a_recording_is_a_mosaic_and_survives_a_bad_path(tmp_path):
    scene, ball = ball_scene()
    camera = scene.add_camera((20, 10), **FROM_ABOVE)
    scene.build(n_envs=4)
    camera.start_recording()
    for color in np.eye(3):
        ball.set_color(color, envs_idx=[3])
        assert camera.render(rgb=False, depth=True)[0] is None
    with pytest.raises(ConfigError, match=r"\.mp4 or \.gif"):
        camera.stop_recording(tmp_path / "clip.txt")
    with Image.open(camera.stop_recording(tmp_path / "clip.gif", fps=10)) as clip:
        assert (clip.size, clip.n_frames) == ((40, 20), 3)
        clip.seek(2)
        assert np.asarray(clip.convert("RGB"))[[5, 15], 30].argmax(axis=-1).tolist() == [0, 2]
    with pytest.raises(ConfigError, match="not recording"):
        camera.stop_recording(tmp_path / "clip.gif")


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        ({"res": (0, 4)}, ConfigError, r"res\[0\]"),
        ({"res": (4, 5000)}, ConfigError, "4096"),
        ({"res": 64}, ConfigError, "2 numbers"),
        ({"fov": 180}, ConfigError, "fov"),
        ({"near": 2, "far": 1}, ConfigError, "more than near"),
        ({"far": np.inf}, ConfigError, "finite"),
        ({"renderer": "raycaster"}, ConfigError, "did you mean 'raycast'"),
        ({"GUI": True}, ConfigError, "show_viewer"),
        ({"link": "ball"}, ModelError, "a link of this scene"),
        ({"pos": (0, np.nan, 0)}, ShapeError, "finite"),
        ({"pos": (0, 0, 0)}, ShapeError, "its own position"),
        ({"up": (0, 0, 0)}, ShapeError, "all zeros"),
    ],
)
def test_a_bad_camera_is_refused(given, error, words):
    with pytest.raises(error, match=words):
        lt.Scene().add_camera(**given)


def test_bad_calls_change_nothing():
    scene, ball = ball_scene(rendered_envs_idx=range(17))
    camera = scene.add_camera((5, 5), **FROM_ABOVE)
    with pytest.raises(ConfigError, match="not built"):
        camera.render()
    with pytest.raises(ConfigError, match="holds 16, but there are 2"):
        scene.build(n_envs=2)
    scene.build(n_envs=17)
    before = camera.render()[0]
    for call, words in [
        (lambda: camera.set_pose(pos=[[0, 0, 5], [0, 0, 0]], envs_idx=[0, 1]), "own position"),
        (lambda: camera.set_pose(pos=np.ones((2, 3))), "17 environments"),
        (lambda: camera.set_pose(lookat=(1, 1, 1), quat=(1, 0, 0, 0)), "either quat"),
        (lambda: camera.set_pose(pos=(1, 1, 1), quat=(0, 0, 0, 0)), "zeros"),
        (lambda: camera.set_lens(res=(9, 9), fov=0), "fov"),
        (lambda: camera.render(envs_idx=[17]), "17 environments"),
        (lambda: ball.set_color((0, 255, 0)), "from 0 to 1"),
        (lambda: scene.add_camera((4096, 4096)).render(), "lower the resolution"),
        (lambda: scene.get_camera("top"), "no camera named"),
        (lambda: options(rendered_envs_idx=[1, 1]), "twice"),
        (lambda: options(rendered_envs_idx=[]), "at least one"),
    ]:
        with pytest.raises(lt.LavenderError, match=words):
            call()
    np.testing.assert_array_equal(camera.render()[0], before)
    camera.set_lens(res=(3, 7))
    assert (camera.render()[0].shape, round(camera.fov)) == ((17, 7, 3, 3), 45)
    lt.init(backends.current().backend)
    with pytest.raises(lt.BackendError, match="build the scene again"):
        camera.render()


def test_physics_loads_no_renderer_and_the_ray_caster_no_gl():
    program = """
import sys, lavender_taichi as lt
lt.init(lt.cpu)
scene = lt.Scene()
scene.add_entity(lt.morphs.Plane())
camera = scene.add_camera((64, 64))
scene.build(n_envs=2)
scene.step()
assert "lavender_taichi.render.visuals.visuals" not in sys.modules
camera.render()
assert not {"OpenGL", "pyrender"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_rows_of_poses_are_sent_to_set_pose():
    with pytest.raises(lt.ShapeError, match=r"lookat must be 3 numbers.*set_pose"):
        lt.Scene().add_camera(lookat=[[0, 0, 0], [0, 0, 1]])


def test_a_batch_with_no_shapes_shows_nothing():
    scene = lt.Scene(up="z")
    scene.camera_sensor("eye", (0, 0, 2), width=8, height=6)
    scene.build(n_envs=3)
    camera = scene.get_camera("eye")
    np.testing.assert_array_equal(camera.render(depth=True)[1], np.full((3, 6, 8), camera.far))
