"""Rays find what `mj_ray` does."""

import numpy as np
import pytest
from ray_scenes import (
    PRIMITIVES,
    PROBE,
    assets,
    cast,
    mujoco_hits,
    random_geom,
    random_poses,
    random_rays,
    rays_of,
    simulation_of,
)

SHAPES = [*PRIMITIVES, "plane", "ring", "cloud", "hills"]
UNTOUCHABLE = 'contype="0" conaffinity="0"'


def assert_as_in_mujoco(path, rays, qpos, least_hits=0.05):
    expected = mujoco_hits(path, rays, qpos)[0]
    assert (expected >= 0).mean() > least_hits
    np.testing.assert_allclose(cast(simulation_of(path, rays, qpos)), expected, atol=1e-4)


@pytest.mark.parametrize("extra", ["", UNTOUCHABLE], ids=["colliding", "visual"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_from_outside_and_inside(model_file, shape, extra):
    rng = np.random.default_rng(0)
    path = model_file(
        f"{assets(rng)}<worldbody>{random_geom(rng, shape, extra)}{PROBE}</worldbody>"
    )
    assert_as_in_mujoco(path, random_rays(rng, 150, spread=0.6), random_poses(rng, 19))


@pytest.mark.parametrize("shape", SHAPES)
def test_rays_along_the_axes(model_file, shape):
    rng = np.random.default_rng(1)
    geom = random_geom(rng, shape).partition(" pos=")[0] + "/>"
    path = model_file(f"{assets(rng)}<worldbody>{geom}{PROBE}</worldbody>")
    rays = rays_of(rng.normal(0, 0.4, (600, 3)), np.tile(np.r_[np.eye(3), -np.eye(3)], (100, 1)))
    assert_as_in_mujoco(path, rays, np.array([[0, 0, 0, 1.0, 0, 0, 0]]))


@pytest.mark.parametrize("seed", range(3))
def test_fans_and_single_rays_among_moving_bodies(model_file, seed):
    rng = np.random.default_rng(seed)
    bodies = [
        f'<body><freejoint/>{random_geom(rng, shape)}<site pos=".1 .2 0" euler="10 20 30"/></body>'
        for shape in [*PRIMITIVES, "ring", "cloud", "ring"]
    ]
    ground = f'<geom type="plane" size="0 3 1" pos="0 0 -2"/>{random_geom(rng, "hills")}<site/>'
    path = model_file(f"{assets(rng)}<worldbody>{ground}{''.join(bodies)}</worldbody>")
    counts = [9, 1, 9, 30, 1, 2, 9, 9, 5]
    angles = np.concatenate([np.linspace(-1, 1, n) * rng.uniform(0.2, 3) for n in counts])
    rays = rays_of(
        (0, 0, 0),
        np.c_[np.cos(angles), np.sin(angles), 0 * angles],
        reach=np.repeat(rng.choice([1.5, 4, np.inf], len(counts)), counts),
        site=np.repeat(np.arange(len(counts)), counts),
    )
    assert_as_in_mujoco(path, rays, random_poses(rng, 21, len(bodies), spread=1.0), 0.2)


@pytest.mark.parametrize(
    ("look", "seen"),
    [
        ('rgba="1 1 1 0"', False),
        ('rgba="1 1 1 .01"', True),
        ('material="clear"', False),
        ('material="clear" rgba="1 0 0 1"', False),
        ('material="plain" rgba="1 0 0 0"', True),
        ('group="5"', True),
    ],
)
def test_what_is_transparent(model_file, look, seen):
    path = model_file(
        '<asset><material name="clear" rgba="1 1 1 0"/><material name="plain"/></asset>'
        f'<worldbody><geom size="1" pos="3 0 0" {look}/>{PROBE}</worldbody>'
    )
    rays, qpos = rays_of((0, 0, 0), (1, 0, 0)), np.array([[0, 0, 0, 1.0, 0, 0, 0]])
    found = cast(simulation_of(path, rays, qpos))
    assert found == mujoco_hits(path, rays, qpos)[0] == (2 if seen else -1)


def test_a_quadruped_sees_its_own_legs(models_dir):
    rng, path = np.random.default_rng(0), models_dir / "unitree_go1" / "scene.xml"
    rays = rays_of((0, 0, 0), rng.normal(size=(200, 3)) * (1, 1, 0.4), site=1)
    qpos = np.tile([0, 0, 0.3, 1, 0, 0, 0, *[0, 0.9, -1.8] * 4], (5, 1))
    qpos[:, 7:] += rng.normal(0, 0.3, (5, 12))
    assert_as_in_mujoco(path, rays, qpos.astype(np.float32), 0.5)
