"""What rays see in each environment, and what a scene pays for them."""

from dataclasses import fields, replace
from unittest.mock import Mock

import numpy as np
import pytest
import trimesh
from ray_scenes import (
    PRIMITIVES,
    PROBE,
    assets,
    cast,
    model_with,
    random_geom,
    random_poses,
    random_rays,
    rays_of,
    simulation_of,
    text,
)

from lavender_taichi.compiler.meshes import bvh
from lavender_taichi.core.errors import ModelWarning
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.engine.pipeline.rays import ray_kernels
from lavender_taichi.engine.plan.planning import make_plan
from lavender_taichi.geometry.decomposition import decomposed
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.loaders.mjcf import load_mjcf

AHEAD = rays_of((0, 0, 0), (1, 0, 0))
VISUAL = 'type="mesh" contype="0" conaffinity="0" mass="0"'


def test_sizes_poses_and_absence_are_each_environments_own(model_file):
    path = model_file(
        f"""<worldbody>{PROBE}<geom size=".1" pos="-9 0 0" contype="0" conaffinity="0"/>
        <body pos="3 .6 0"><geom size=".1"/></body>
        <body pos="5 0 0"><geom type="box" size="1 1 1"/></body></worldbody>"""
    )
    simulation, ball = simulation_of(path, AHEAD, n_envs=5), np.array([1])
    simulation.write(Data.geom_size, [1, 0, 0], np.array([1, 2]), ball)
    simulation.write(Data.geom_radius, [1], np.array([1, 2]), ball)
    simulation.write(Data.body_absent, [[0, 0, 1, 0], [0, 0, 0, 1]], np.array([2, 3]))
    simulation.write(Data.base_pos, [8, 0, 0], np.array([4]), np.array([2]))
    np.testing.assert_allclose(cast(simulation)[:, 0], [4, 2.2, 4, -1, 7], atol=1e-5)


def test_an_environment_does_not_depend_on_its_neighbours(model_file):
    rng = np.random.default_rng(0)
    bodies = [f"<body><freejoint/>{random_geom(rng, s)}</body>" for s in [*PRIMITIVES, "ring"]]
    world = f"{random_geom(rng, 'hills')}{PROBE}{''.join(bodies)}"
    path = model_file(f"{assets(rng)}<worldbody>{world}</worldbody>")
    rays, qpos = random_rays(rng, 60), random_poses(rng, 37, 7, spread=0.8)
    together, order = cast(simulation_of(path, rays, qpos)), rng.permutation(37)
    assert 0.2 < (together >= 0).mean() < 0.9
    assert np.array_equal(cast(simulation_of(path, rays, qpos[order])), together[order])
    assert np.array_equal(cast(simulation_of(path, rays, qpos[20:21])), together[20:21])


def test_a_ray_that_is_level_but_for_rounding_misses_the_floor(model_file):
    floor = '<geom type="plane" size="0 0 1" pos="0 0 -1"/>'
    path = model_file(f"<worldbody>{floor}{PROBE}</worldbody>")
    qpos, turn = random_poses(np.random.default_rng(0), 1), np.linspace(0, 6, 50)
    level = np.c_[np.cos(turn), np.sin(turn), 0 * turn] @ quat_to_matrix(qpos[0, 3:])
    assert (cast(simulation_of(path, rays_of((0, 0, 0), level), qpos)) == -1).all()


def test_thousands_of_rays_at_a_large_mesh(model_file, tmp_path, monkeypatch):
    ball = trimesh.creation.icosphere(5)
    ball.export(tmp_path / "ball.stl")
    path = model_file(
        '<asset><mesh name="ball" file="ball.stl"/></asset><worldbody>'
        f'<geom mesh="ball" {VISUAL}/><geom mesh="ball" pos="0 0 500" {VISUAL}/>{PROBE}</worldbody>'
    )
    rays = rays_of(3 * ball.vertices[::4], -ball.vertices[::4])
    simulation = simulation_of(path, rays)
    np.testing.assert_allclose(cast(simulation), 2, atol=1e-5)
    facets = simulation.model.scenery.facet
    assert len(facets) == len(ball.faces)
    unusable = Mock(bvh._sort, side_effect=AssertionError, __code__=bvh._sort.__code__)
    monkeypatch.setattr(bvh, "_sort", unusable)  # the second time, it comes from the disk
    assert np.array_equal(model_with(path, rays).scenery.facet.a, facets.a)


def test_the_convex_parts_of_a_mesh_are_not_seen(model_file):
    cube = trimesh.creation.box()
    vertices = np.r_[cube.vertices, cube.vertices + 2]
    mesh = f'vertex="{text(vertices)}" face="{text([cube.faces, cube.faces + 8])}"'
    world = f'<worldbody><geom type="mesh" mesh="two"/>{PROBE}</worldbody>'
    spec = load_mjcf(model_file(f'<asset><mesh name="two" {mesh}/></asset>{world}'))
    model = model_with(replace(spec, entities=[decomposed(spec.entities[0])]), AHEAD)
    assert len(model.geom) == 3
    assert (len(model.scenery.surface), len(model.scenery.facet)) == (1, 24)


@pytest.fixture
def damaged_mesh(model_file, tmp_path):
    (tmp_path / "shell.stl").write_text("not a mesh")
    return model_file(
        f"""<asset><mesh name="shell" file="shell.stl"/></asset><worldbody>{PROBE}
        <body pos="2 0 0"><freejoint/><geom size=".5"/><geom mesh="shell" {VISUAL}/></body>
        </worldbody>"""
    )


@pytest.mark.parametrize("missing", [False, True])
def test_rays_pass_through_a_mesh_that_cannot_be_read(damaged_mesh, missing):
    spec = load_mjcf(damaged_mesh)
    if missing:
        damaged_mesh.with_name("shell.stl").unlink()
    with pytest.warns(ModelWarning, match=r"rays pass through(.|\n)*shell\.stl"):
        assert cast(simulation_of(spec, AHEAD)) == 1.5


@pytest.mark.filterwarnings("error")
def test_no_mesh_is_opened_that_no_ray_can_see(damaged_mesh):
    model = model_with(damaged_mesh, rays_of(np.empty((0, 3)), (1, 0, 0)))
    assert not any(len(getattr(model.scenery, table.name)) for table in fields(model.scenery))
    assert ray_kernels(model, make_plan(model)) == ()
    assert not len(model_with(damaged_mesh, replace(AHEAD, level=[1])).scenery.surface)


@pytest.mark.parametrize(
    ("shape", "kernel"),
    [("box", "primitive_rays"), ("hills", "heightfield_rays"), ("ring", "mesh_rays")],
)
def test_only_the_kernels_of_present_shapes_run(model_file, shape, kernel):
    rng = np.random.default_rng(0)
    path = model_file(f"{assets(rng)}<worldbody>{random_geom(rng, shape)}{PROBE}</worldbody>")
    model = model_with(path, AHEAD)
    assert ray_kernels(model, make_plan(model)) == ("aim_rays", kernel)
