"""A different object in each environment, against scenes that hold only that object."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import ConvexHull

import lavender_taichi as lt
from lavender_taichi.experiments.running.runner import run_experiment
from lavender_taichi.experiments.schema.config import load_experiment
from lavender_taichi.morphs import Box, Mesh, Plane, Sphere
from lavender_taichi.render import gl
from lavender_taichi.viewer.drawing import Drawing

POS = (0, 0, 0.3)


@pytest.fixture
def shapes(tmp_path):
    points = np.random.default_rng(0).normal(size=(12, 3)) * 0.04 + 0.01
    lines = [f"v {x} {y} {z}" for x, y, z in points]
    lines += [f"f {a} {b} {c}" for a, b, c in ConvexHull(points).simplices + 1]
    (file := tmp_path / "rock.obj").write_text("\n".join(lines))
    return [
        Mesh(file=file, convexify=True, pos=POS),
        Box(size=(0.3, 0.2, 0.1), pos=POS, friction=0.5),
        Mesh(file=file, convexify=True, scale=2, pos=POS, density=300),
        Sphere(radius=0.15, pos=POS, mass=2),
    ]


def scene_with(morph, n_envs=2):
    scene = lt.Scene(up="z", vis_options=lt.options.VisOptions(env_separate_rigid=True))
    scene.add_entity(Plane())
    link = scene.add_entity(morph, name="thing").links[0]
    scene.rangefinder("down", site=scene.site("above", position=(0, 0, 1)), direction=(0, 0, -1))
    scene.build(n_envs=n_envs)
    return scene, link


def test_each_weighs_falls_and_stops_rays_as_it_does_alone(shapes):
    def measures(scene, link):
        found = [link.get_mass(), link.get_com(), link.get_inertia(), link.get_friction()]
        found.append(scene.get_sensor("down").read()["distance"])
        scene.step(28)
        return [*found, scene.get_qpos(), scene.get_solver_report()["contacts"]]

    scene, link = scene_with(shapes, 6)
    assert_array_equal(link.get_variant(), [0, 1, 2, 3, 0, 1])
    together = measures(scene, link)
    assert (link.get_pos()[:, 2] > 0).all()
    for env, shape in enumerate(shapes):
        single, own = scene_with(shape)
        own.set_com(own.get_com())  # so that its inverse weights too are rounded by the kernel
        for mixed, alone in zip(together, measures(single, own), strict=True):
            assert_array_equal(mixed[env], alone[0])


@pytest.mark.parametrize("renderer", ["raycast", "pyrender"])
def test_a_camera_sees_only_the_one_that_is_there(shapes, renderer):
    if renderer == "pyrender" and (reason := gl.unavailable()):
        pytest.skip(reason)

    def depths(morph):
        scene, _ = scene_with(morph, 4)
        camera = scene.add_camera((32, 32), (0.5, 0.2, 0.6), POS, renderer=renderer)
        return camera.render(rgb=False, depth=True)[1]

    together = depths(shapes)
    for env, shape in enumerate(shapes):
        assert_allclose(together[env], depths(shape)[0], atol=1e-5)


def test_the_viewer_draws_only_the_one_that_is_there(shapes):
    def corners(morph, env):
        scene, link = scene_with(morph, 4)
        drawing = Drawing(scene, None)
        return drawing.shapes.corners(drawing.frame(env, grid=False), np.array([link.idx]))

    for env, shape in enumerate(shapes):
        assert_allclose(corners(shapes, env), corners(shape, 0), atol=1e-6)


def test_the_choice_can_be_set_outlasts_a_reset_and_travels(shapes, tmp_path):
    scene, link = scene_with(shapes, 4)
    scene.to_yaml(tmp_path / "scene.yaml")
    twin = lt.Scene.from_file(tmp_path / "scene.yaml")
    twin.build(n_envs=2)
    twin.get_link("thing/mesh").set_variant(2, envs_idx=[0])
    twin.reset()
    twin.restore(scene.snapshot([3]), envs_idx=[1])
    for each in (scene, twin):
        each.step(50)
    assert_array_equal(twin.get_qpos(), scene.get_qpos([2, 3]))
    for wrong in (4, 0.5, -1):
        with pytest.raises(lt.ShapeError, match="from 0 to 3"):
            link.set_variant(wrong)


def test_a_list_that_is_not_of_like_shapes_is_refused(shapes):
    scene = lt.Scene()
    for wrong, cause in (
        ([], "at least one"),
        ([shapes[0], Plane()], "single shapes"),
        ([shapes[0], Sphere(radius=1)], "same pos"),
    ):
        with pytest.raises(lt.ConfigError, match=cause):
            scene.add_entity(wrong)
    assert not scene.entities


def test_an_experiment_chooses_welds_and_releases(tmp_path):
    (file := tmp_path / "drop.yaml").write_text("""
version: 1
scene:
  n_envs: 2
  entities:
    ground: {type: Plane}
    ball:
      type: OneOf
      morphs:
        - {type: Sphere, radius: 0.1, pos: [0, 0, 1]}
        - {type: Sphere, radius: 0.2, pos: [0, 0, 1]}
stages:
  - {type: set, bodies: {ball: {variant: 1}}, envs_idx: [0]}
  - {type: set, bodies: {ball: {variant: 0}}, envs_idx: [1]}
  - {type: weld, body: ball, steps: 30, criteria: {z: {of: bodies.ball.position.z}}}
  - {type: release, body: ball, steps: 100, criteria: {z: {of: bodies.ball.position.z}}}
""")
    held, dropped = run_experiment(load_experiment(file), None, None).stages[2:]
    assert_allclose(held.metrics["z"].values, 1, atol=1e-3)
    assert_allclose(dropped.metrics["z"].values, [0.2, 0.1], atol=1e-3)
