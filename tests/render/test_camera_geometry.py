"""Depth, segmentation, normals and projection, against closed forms and MuJoCo's rays."""

import mujoco
import numpy as np
import pytest
from camera_scenes import (
    EVERY_SHAPE,
    FROM_ABOVE,
    FROM_THE_FRONT,
    ball_scene,
    centroid,
    options,
    world_points,
)

import lavender_taichi as lt


def everything(camera):
    return camera.render(depth=True, segmentation=True, normal=True)


def test_a_ball_over_the_ground_in_closed_form():
    scene, ball = ball_scene()
    camera = scene.add_camera((75, 49), fov=40, **FROM_ABOVE)
    scene.build()
    rgb, depth, segments, normal = everything(camera)
    kinds = [each.dtype for each in (rgb, depth, segments, normal)]
    assert kinds == [np.uint8, np.float32, np.int32, np.float32]
    rows, columns = np.indices((49, 75))
    slope = np.hypot(columns - 37, rows - 24) * np.tan(np.radians(20)) / 24.5
    room = 4 - (1 + slope**2) * (4 - 0.25**2)
    expected = np.where(room > 0, (2 - np.sqrt(abs(room))) / (1 + slope**2), 3)
    np.testing.assert_allclose(depth, expected, atol=1e-4)
    np.testing.assert_array_equal(segments == ball.idx + 1, room > 0)
    outwards = (world_points(camera, depth, camera.extrinsics) - (0, 0, 1)) / 0.25
    expected = np.where(room[..., None] > 0, outwards, (0, 0, 1))
    np.testing.assert_allclose(normal, expected, atol=1e-3)
    assert rgb[24, 37, 0] > 200 > 60 > rgb[24, 37, 1:].max()


def test_every_shape_against_mujoco(model_file):
    path = model_file(EVERY_SHAPE)
    scene = lt.Scene.from_file(path, vis_options=options())
    camera = scene.add_camera((96, 72), **FROM_THE_FRONT)
    scene.build()
    _, depth, segments, normal = everything(camera)
    model = mujoco.MjModel.from_xml_path(str(path))
    data, eye = mujoco.MjData(model), np.array(FROM_THE_FRONT["pos"])
    mujoco.mj_forward(model, data)
    geom, outwards, wrong = np.zeros(1, np.int32), np.zeros(3), 0
    rays = world_points(camera, np.ones_like(depth), camera.extrinsics) - eye
    for pixel in np.ndindex(depth.shape):
        length = np.linalg.norm(rays[pixel])
        found = mujoco.mj_ray(model, data, eye, rays[pixel] / length, None, 1, -1, geom, outwards)
        body = model.geom_bodyid[geom[0]] + 1 if found >= 0 else 0
        wrong += not (
            segments[pixel] == body
            and abs(depth[pixel] - (found / length if body else 10)) < 1e-4
            and np.allclose(normal[pixel], outwards * bool(body), atol=5e-3)
        )
    assert set(segments.flat) == set(range(9))
    assert wrong <= 2  # a ray may graze an edge


def test_a_point_lands_where_the_matrices_say():
    scene, ball = ball_scene()
    camera = scene.add_camera((200, 120), pos=(6, -5, 4), lookat=(1, 1, 0), fov=35)
    scene.build()
    x, y, z = camera.intrinsics @ (camera.extrinsics @ (0, 0, 1, 1))[:3]
    seen = centroid(camera.render(segmentation=True)[2] == ball.idx + 1)
    np.testing.assert_allclose(seen, (x / z, y / z), atol=0.3)
    assert x / z < 90, "it is left of what the camera looks at"
    assert y / z < 55, "and above it"


def test_only_what_is_between_near_and_far_is_seen():
    scene, ball = ball_scene()
    scene.build()
    rgb, depth, segments, normal = everything(scene.add_camera((9, 9), far=1.7, **FROM_ABOVE))
    assert (depth == np.float32(1.7)).all()
    assert not segments.any()
    assert not normal.any()
    assert rgb.min() > 100, "the sky"
    _, depth, segments, _ = everything(scene.add_camera((9, 9), near=2.0, **FROM_ABOVE))
    assert ball.idx + 1 not in segments, "from inside a shape, a camera looks out of it"
    np.testing.assert_allclose(depth, 3, atol=1e-5)


def test_an_open_mesh_is_seen_from_behind(model_file):
    tent = 'vertex="0 0 .5  1 0 0  -1 1 0  -1 -1 0" face="0 1 2  0 2 3  0 3 1"'
    geom = '<geom type="mesh" mesh="tent" contype="0" conaffinity="0"/>'
    path = model_file(f'<asset><mesh name="tent" {tent}/></asset><worldbody>{geom}</worldbody>')
    scene = lt.Scene.from_file(path, vis_options=options())
    camera = scene.add_camera((1, 1), pos=(0.5, 0.01, -1), lookat=(0.5, 0.01, 0))
    scene.build()
    _, depth, _, normal = everything(camera)
    assert depth[0, 0] == pytest.approx(1.24, abs=1e-4)
    assert normal[0, 0, 2] < -0.5


@pytest.mark.parametrize("shadow", [True, False])
def test_a_ball_casts_a_shadow_of_its_own_size(shadow):
    scene, ball = ball_scene(shadow=shadow)
    camera = scene.add_camera((120, 120), **FROM_ABOVE)
    scene.build()
    rgb, _, segments, _ = everything(camera)
    ball.set_present(False)
    darker = (rgb[..., 1] < 0.85 * camera.render()[0][..., 1]) & (segments != ball.idx + 1)
    area = darker.sum() * (3 / camera.intrinsics[0, 0]) ** 2
    assert area == pytest.approx(shadow * np.pi * 0.25**2, rel=0.3)


def test_look_rotation():
    assert lt.look_rotation((0, 0, 5), (0, 0, 0), up="y") == (1, 0, 0, 0)
    for position in np.random.default_rng(0).normal(size=(20, 3)):
        axes = np.zeros(9)
        mujoco.mju_quat2Mat(axes, np.array(lt.look_rotation(position, (0, 0, 0))))
        right, up, back = axes.reshape(3, 3).T
        np.testing.assert_allclose(back, position / np.linalg.norm(position), atol=1e-12)
        assert abs(right[2]) < 1e-12 < up[2]
    assert np.isfinite(lt.look_rotation((0, 0, 5), (0, 0, 0))).all(), "straight down"


@pytest.mark.parametrize("mode", ["fixed", "track", "trackcom", "targetbody", "targetbodycom"])
def test_the_cameras_of_mjcf_are_where_mujoco_has_them(model_file, mode):
    target = 'target="mark"' * mode.startswith("target")
    path = model_file(f"""<worldbody>
      <body name="mark" pos="1 2 0"><joint type="slide"/><geom size=".1" pos=".3 0 0"/></body>
      <body pos="0 0 1" euler="10 20 30"><freejoint align="true"/><geom size=".1" pos=".1 0 0"/>
        <camera name="aligned" pos=".2 0 .3" euler="5 6 7"/></body>
      <body pos="0 1 1" euler="10 20 30"><joint type="ball"/><geom size=".1" pos=".1 0 0"/>
        <camera name="eye" mode="{mode}" {target} pos="0 -1 .5" euler="70 5 0" fovy="30"
                resolution="32 24"/>
        <body pos=".4 0 0"><joint/><geom size=".2" pos="0 .2 0"/></body></body></worldbody>""")
    scene, model = lt.Scene.from_file(path), mujoco.MjModel.from_xml_path(str(path))
    scene.build(n_envs=2)
    data = mujoco.MjData(model)
    mujoco.mj_integratePos(model, data.qpos, np.random.default_rng(0).normal(size=model.nv), 0.7)
    mujoco.mj_forward(model, data)
    scene.set_qpos(data.qpos, envs_idx=[1])
    for name in ("aligned", "eye"):
        pose, theirs = np.linalg.inv(scene.get_camera(name).extrinsics[1]), data.camera(name)
        np.testing.assert_allclose(pose[:3, 3], theirs.xpos, atol=1e-5)
        np.testing.assert_allclose(pose[:3, :3] * (1, -1, -1), theirs.xmat.reshape(3, 3), atol=1e-5)
    assert scene.get_camera("eye").fov == pytest.approx(30)
    assert scene.get_camera("eye").render()[0].shape == (2, 24, 32, 3)
    assert scene.get_camera("aligned").res == (640, 480)


@pytest.mark.parametrize("offset", ['principal=".002 -.001"', 'principalpixel="3 2"'])
def test_a_principal_point_shifts_the_picture_as_in_mujoco(model_file, offset):
    path = model_file(f"""<worldbody><geom size=".1" pos="0 0 -1"/>
      <camera name="eye" resolution="32 24" sensorsize=".02 .01" focal=".03 .02" {offset}/>
      </worldbody>""")
    scene, model = lt.Scene.from_file(path), mujoco.MjModel.from_xml_path(str(path))
    scene.build(n_envs=2)
    drawn, camera, data = mujoco.MjvScene(model, 99), mujoco.MjvCamera(), mujoco.MjData(model)
    camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    mujoco.mj_forward(model, data)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, 7, drawn)
    view = drawn.camera[0]
    column = 16 * (1 - view.frustum_center / view.frustum_width)
    row = 24 * view.frustum_top / (view.frustum_top - view.frustum_bottom)
    seen = scene.get_camera("eye").render(segmentation=True)[2][0] > 0
    np.testing.assert_allclose(np.argwhere(seen).mean(0) + 0.5, (row, column), atol=0.2)
