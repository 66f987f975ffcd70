"""The GL renderer against known geometry."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from gl_scenes import Still, lens, mesh_spec, require_gl
from PIL import Image

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.render.view import Outputs

EYE = 2.0, -1.5, 1.2
FLOOR = '<geom type="plane" size="0 0 1"/>'
BALL = '<body pos="0 0 .5"><freejoint/><geom size=".3" rgba="1 0 0 1"/></body>'
ABOVE = {"pos": (0, 0, 4), "up": (0, 1, 0)}


@pytest.fixture
def still(model_file):
    require_gl()
    return lambda world, assets="": Still(
        load_mjcf(model_file(f"<asset>{assets}</asset><worldbody>{world}</worldbody>"))
    )


def rays(view):
    """For each pixel of the first image, the point at depth 1, from the camera."""
    own = view.lens
    u, v = np.meshgrid(np.arange(own.width) + 0.5, np.arange(own.height) + 0.5)
    local = np.dstack([(u - own.cx) / own.fx, (own.cy - v) / own.fy, -np.ones_like(u)])
    return local @ quat_to_matrix(view.camera_quat[0]).T


def points(view, images):
    return view.camera_pos[0] + images.depth[0, ..., None] * rays(view)


def pixel(view, point):
    x, y, z = (point - view.camera_pos[0]) @ quat_to_matrix(view.camera_quat[0])
    own = view.lens
    return 0, int(own.cy + own.fy * y / z), int(own.cx - own.fx * x / z)


@pytest.mark.parametrize("away", [0, 5000])
def test_the_floor_has_its_exact_depth_out_to_the_far_plane(still, away):
    scene, skewed = still(FLOOR), replace(lens(97, 61, far=300), fx=60.0, cx=40.0, cy=35.5)
    view = scene.view(np.add(EYE, (away, 0, 0)), (away, 0, 1), lens=skewed)
    images, slope = scene.renderer.render(view), rays(view)[..., 2]
    wanted = np.minimum(EYE[2] / np.maximum(-slope, 1e-9), 300)
    assert 0.2 < (wanted < 300).mean() < 0.8
    np.testing.assert_allclose(images.depth[0], wanted, rtol=2e-5)
    np.testing.assert_array_equal(images.segmentation[0], wanted < 300)
    np.testing.assert_allclose(images.normal[0], (wanted < 300)[..., None] * (0, 0, 1), atol=1e-6)


def test_points_and_normals_lie_on_a_ball_and_a_box(still):
    scene = still(f'{BALL}<body pos="0 1 0"><geom type="box" size=".2 .3 .4"/></body>')
    view = scene.view(EYE, (0, 0.4, 0.3), lens=lens(200, 150))
    images = scene.renderer.render(view)
    seen, (segments,), (normals,) = points(view, images), images.segmentation, images.normal
    assert set(np.unique(segments)) == {0, 2, 3}
    outwards = (seen[segments == 2] - (0, 0, 0.5)) / 0.3
    np.testing.assert_allclose(np.linalg.norm(outwards, axis=1), 1, atol=0.01)
    assert np.percentile(np.abs(normals[segments == 2] - outwards), 99) < 0.01
    gaps = np.abs(seen[segments == 3] - (0, 1, 0)) - (0.2, 0.3, 0.4)
    np.testing.assert_allclose(gaps.max(axis=1), 0, atol=2e-4)


def test_only_an_open_mesh_is_seen_from_behind(still, tmp_path):
    box = trimesh.creation.box()
    box.export(tmp_path / "closed.stl")
    box.update_faces(box.face_normals[:, 2] < 0.5)
    box.export(tmp_path / "open.stl")
    where, geom = [(0, 0, 0), (1, 0, 0)], '<geom type="mesh" mesh="box"/>'
    inside = still(geom, '<mesh name="box" file="open.stl"/>').look(*where)
    np.testing.assert_allclose(inside.depth, 0.5, rtol=1e-5)
    assert inside.normal[0, 36, 48] == pytest.approx((-1, 0, 0))
    assert not still(geom, '<mesh name="box" file="closed.stl"/>').look(*where).segmentation.any()
    assert not still('<geom size="1"/>').look(*where).segmentation.any()
    assert not still(FLOOR).look((1, 0, -1)).segmentation.any()
    assert not still("").look(EYE).segmentation.any()


def test_each_environment_has_its_own_size_colour_and_presence(still):
    scene = still(FLOOR + BALL)
    view = scene.view(EYE, (0, 0, 0.5), envs=5)
    view.shown.geom_size[1, 1, 0] = 0.45
    view.shown.body_color[2, 1], view.shown.body_painted[2, 1] = (0, 1, 0), True
    view.shown.body_absent[3, 1] = True
    view.shown.body_quat[4, 1] = np.nan
    images, middle = scene.renderer.render(view), (36, 48)
    distance = np.linalg.norm(np.subtract(EYE, (0, 0, 0.5)))
    assert distance - images.depth[(slice(3), *middle)] == pytest.approx((0.3, 0.45, 0.3), abs=5e-3)
    assert images.rgb[(slice(3), *middle)].argmax(axis=1).tolist() == [0, 0, 1]
    np.testing.assert_array_equal(images.rgb[3], still(FLOOR).look(EYE, (0, 0, 0.5)).rgb[0])
    np.testing.assert_array_equal(images.rgb[4], images.rgb[3])
    for alone, among in zip(scene.look(EYE, (0, 0, 0.5)), images, strict=True):
        np.testing.assert_array_equal(alone[0], among[0])


def test_an_overview_moves_bodies_but_not_the_floor(still):
    scene = still(f'<geom type="plane" size=".5 .5 1"/>{BALL}')
    offsets = np.array([(-1.0, 0, 0), (1.0, 0.5, 0)])
    view = scene.view(**ABOVE, envs=2, offsets=offsets)
    images = scene.renderer.render(view)
    assert images.rgb.shape == (1, 72, 96, 3)
    assert [images.segmentation[pixel(view, np.add(at, (0, 0, 0.5)))] for at in offsets] == [2, 2]
    floor = points(view, images)[images.segmentation[0] == 1]
    assert 0.45 < np.abs(floor).max() < 0.5001


@pytest.mark.parametrize("up", [(0, 0, 1), (0, 1, 0)])
def test_a_shadow_falls_along_the_light(still, up):
    up, x = np.array(up), np.array([1, 0, 0])

    def text(numbers):
        return " ".join(map(str, numbers))

    scene = still(f"""<light directional="true" dir="{text(x - up)}"/>
        <geom type="plane" size="0 0 1" zaxis="{text(up)}" rgba="1 1 1 1"/>
        <body pos="{text(up)}"><geom size=".2"/></body>""")
    view = scene.view(4 * up + np.cross(up, x), up=tuple(up))
    shaded, plain = (scene.renderer.render(replace(view, shadows=on)) for on in (True, False))
    darker = (plain.rgb.astype(int) - shaded.rgb)[0].min(axis=2) > 30
    spot = points(view, shaded)[darker & (shaded.segmentation[0] == 1)]
    assert spot.mean(axis=0) == pytest.approx(x, abs=0.04)
    assert np.ptp(spot @ x) == pytest.approx(0.4 * np.sqrt(2), abs=0.1)


def test_the_sky_is_overhead_whichever_way_is_up(still):
    sky = '<texture type="skybox" builtin="gradient" rgb1="0 0 1" rgb2="1 0 0" width="8"/>'
    scene = still("", sky)
    for up in ((0, 0, 1), (0, 1, 0)):
        (rgb,) = scene.look((0, 0, 0), (1, 0, 0), up=up, lens=lens(fov=150)).rgb
        np.testing.assert_allclose(rgb[[0, -1], 48], [(0, 0, 255), (128, 0, 128)], atol=2)


def test_textures_lie_the_right_way_round(still, tmp_path):
    quarters = np.uint8([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (0, 0, 0)]])
    Image.fromarray(quarters).resize((33, 33), Image.Resampling.NEAREST).save(tmp_path / "t.png")
    assets = '<texture name="t" type="2d" file="t.png"/><material name="m" texture="t"/>'
    scene = still('<geom type="box" size="1 1 .01" material="m"/>', assets)
    view = scene.view(**ABOVE)
    rgb = scene.renderer.render(view).rgb
    found = [[rgb[pixel(view, (x, y, 0))] for x in (-0.5, 0.5)] for y in (0.5, -0.5)]
    np.testing.assert_array_equal(np.greater(found, 128), quarters > 0)


def test_a_chequer_stays_on_the_endless_floor_as_the_camera_moves(still):
    assets = """<texture name="t" type="2d" builtin="checker" rgb1="1 1 1" rgb2="0 0 0" width="8"/>
        <material name="m" texture="t" texrepeat="2 2" texuniform="true"/>"""
    scene = still('<geom type="plane" size="0 0 1" material="m"/>', assets)
    for x, y in [(0, 0), (300.3, -77.7)]:
        view = scene.view((x, y, 3), (x, y, 0), up=(0, 1, 0))
        images = scene.renderer.render(view)
        squares = np.floor(2 * points(view, images)[..., :2]).sum(axis=2) % 2
        assert ((images.rgb[0, ..., 0] > 128) == (squares == 1)).mean() > 0.9


def test_colour_has_smooth_edges_and_sees_through_glass(still):
    glass = '<body pos="0 0 1"><geom type="box" size=".1 .1 .01" rgba="0 0 1 .5"/></body>'
    images = still(BALL + glass).look(**ABOVE, shadows=False)
    red, green, blue = images.rgb[0, 36, 48]
    assert min(red, blue) > 90 > green
    assert images.segmentation[0, 36, 48] == 3
    beside = images.rgb[0, ..., 1][images.segmentation[0] == 0]
    assert (beside < 0.9 * np.median(beside)).sum() > 8


def test_a_dense_mesh_far_away_is_thinned_in_colour_but_not_in_depth(still, tmp_path):
    trimesh.creation.icosphere(5, 0.3).export(tmp_path / "ball.stl")
    ball = mesh_spec(tmp_path / "ball.stl", rgba=(1, 0, 0, 1))
    scene = Still(replace(ball, physics=replace(ball.physics, enable_collision=False)))
    view = scene.view(EYE)
    images = scene.renderer.render(view)
    hit = images.segmentation[0] > 0
    np.testing.assert_allclose(np.linalg.norm(points(view, images)[hit], axis=1), 0.3, atol=3e-4)
    assert ((images.rgb[0, ..., 1] < 115) != hit).sum() < 0.06 * hit.sum()


def test_only_what_is_asked_for_comes_back_from_any_thread(still):
    scene = still(FLOOR + BALL)
    whole = scene.look(EYE)

    def only(kind):
        return scene.look(EYE, outputs=Outputs(*(each == kind for each in range(4))))

    with ThreadPoolExecutor(2) as pool:
        for kind, images in enumerate(pool.map(only, range(4))):
            assert [image is not None for image in images] == [each == kind for each in range(4)]
            np.testing.assert_array_equal(images[kind], whole[kind])
    scene.renderer.close()
    scene.renderer.close()
    with pytest.raises(ConfigError, match="closed"):
        scene.look(EYE)
