"""The two renderers against each other, and the choice between them."""

import os

import numpy as np
import pytest
from camera_scenes import EVERY_SHAPE, FROM_ABOVE, FROM_THE_FRONT, ball_scene, options
from scenes import FRANKA

import lavender_taichi as lt
from lavender_taichi.render import gl
from lavender_taichi.scene.cameras import visualizer


@pytest.fixture
def needs_gl():
    if reason := gl.unavailable():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs OpenGL: {reason}")


def assert_alike(scene, **view):
    """GL draws round shapes as polygons, so outlines may differ by a pixel."""
    cast, drawn = (
        scene.add_camera((160, 120), renderer=name, **view).render(True, True, True, True)
        for name in ("raycast", "pyrender")
    )
    assert [(a.shape, a.dtype) for a in cast] == [(b.shape, b.dtype) for b in drawn]
    same, solid = cast[2] == drawn[2], cast[2] > 1
    assert solid.mean() > 0.03
    assert same.mean() > 0.995
    assert same[solid].mean() > 0.97
    gap = abs(cast[1] - drawn[1])
    assert np.quantile(gap[same & solid], 0.95) < 0.005
    assert gap[same & ~solid].max() < 0.001 * view["far"]
    assert np.quantile((cast[3] * drawn[3]).sum(axis=-1)[same & solid], 0.25) > 0.99
    assert abs(cast[0].astype(int) - drawn[0])[solid].mean() < 20


@pytest.mark.usefixtures("needs_gl")
def test_they_agree_on_every_shape(model_file):
    scene = lt.Scene.from_file(model_file(EVERY_SHAPE), vis_options=options())
    scene.build()
    assert_alike(scene, **FROM_THE_FRONT)


@pytest.mark.usefixtures("needs_gl")
@pytest.mark.parametrize("separate", [True, False])
def test_they_agree_on_environments_that_differ(separate):
    scene, ball = ball_scene(env_separate_rigid=separate, rendered_envs_idx=[2, 0, 3])
    arm = scene.add_entity(lt.morphs.MJCF(file=FRANKA, pos=(-0.5, 0, 0)))
    scene.build(n_envs=4, env_spacing=(1.2, 1))
    arm.set_qpos(np.random.default_rng(0).uniform(-1, 1, (4, 9)) * ([1] * 7 + [0] * 2))
    ball.set_size(radius=0.4, envs_idx=[2])
    ball.set_color((0, 0.5, 1), envs_idx=[2])
    ball.set_present(False, envs_idx=[3])
    assert_alike(scene, pos=(1.5, -2.5, 2), lookat=(0, 0, 0.6), far=20)


@pytest.mark.usefixtures("needs_gl")
@pytest.mark.parametrize(("side", "chosen"), [(256, "raycast"), (257, "pyrender")])
def test_auto_casts_rays_for_small_images(side, chosen):
    scene, _ = ball_scene(renderer="auto")
    scene.build()
    auto, named = (scene.add_camera((side, side), renderer=name) for name in ("auto", chosen))
    np.testing.assert_array_equal(auto.render()[0], named.render()[0])


def test_without_gl_auto_casts_rays_and_says_so_once(monkeypatch):
    monkeypatch.setattr(gl, "unavailable", lambda: "there is no libEGL")
    visualizer._note_once.cache_clear()
    scene, _ = ball_scene(renderer="auto")
    scene.build()
    camera = scene.add_camera((301, 301), **FROM_ABOVE)
    with pytest.warns(UserWarning, match="ray caster.*no libEGL") as notes:
        depths = [camera.render(depth=True)[1][150, 150] for _ in range(2)]
    assert (len(notes), depths) == (1, pytest.approx([1.75, 1.75]))
    with pytest.raises(lt.BackendError, match=r"no libEGL.*raycast"):
        scene.add_camera(renderer="pyrender").render()


@pytest.mark.usefixtures("needs_gl")
def test_gl_shows_a_thin_mat_from_far_away():
    scene, _ = ball_scene()
    mat = scene.box("mat", (1, 1, 0.005), position=(0, 0, 0.0025), mass=0, color=(0, 0, 1))
    scene.build()
    camera = scene.add_camera((64, 64), (0, -160, 120), fov=0.6, far=1000, renderer="pyrender")
    rgb, _, seen, _ = camera.render(segmentation=True)
    assert seen[32, 32] == mat.idx + 1
    assert rgb[32, 32, 2] > 2 * int(rgb[32, 32, 0])
