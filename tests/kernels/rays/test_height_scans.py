"""Level rays, against closed forms."""

import numpy as np
import pytest
from ray_scenes import PROBE, cast, random_poses, rays_of, simulation_of, text

from lavender_taichi import morphs
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.loaders.mjcf import load_mjcf
from lavender_taichi.loaders.primitives import morph_spec

GRID = (np.indices((17, 11)).reshape(2, -1).T - (8, 5)) * 0.1
SCAN = rays_of(np.c_[GRID, np.full(len(GRID), 2.0)], (0, 0, -1), level=1)
UPRIGHT = [1.0, 0, 0, 0]


def scanned_points(qpos):
    """x and y, for each environment and ray."""
    heading = np.array([complex(*quat_to_matrix(quat)[:2, 0]) for quat in qpos[:, 3:7]])
    points = (qpos[:, :2] @ (1, 1j))[:, None] + np.outer(heading / abs(heading), GRID @ (1, 1j))
    return points.real, points.imag


def on_terrain(model_file, heights, spacing, pos=(0, 0, 0)):
    spec = load_mjcf(model_file(f"<worldbody>{PROBE}</worldbody>"))
    terrain = morphs.Terrain(height_field=heights, horizontal_scale=spacing, vertical_scale=1)
    spec.attach(morph_spec(terrain), pos=pos)
    return spec


def test_a_scan_turns_with_the_heading_alone(model_file):
    rng = np.random.default_rng(0)
    heights, qpos = rng.random((13, 9)), random_poses(rng, 20, spread=0.2)
    qpos[:, :2] += (1.5, 1.0)
    x, y = scanned_points(qpos)
    (i, u), (j, v) = np.divmod(x / 0.25, 1), np.divmod(y / 0.25, 1)
    over = (i >= 0) & (i < 12) & (j >= 0) & (j < 8)
    i, j = i.clip(0, 11).astype(int), j.clip(0, 7).astype(int)
    z00, z10, z01, z11 = heights[i, j], heights[i + 1, j], heights[i, j + 1], heights[i + 1, j + 1]
    ground = z00 + np.where(
        u > v, u * (z10 - z00) + v * (z11 - z10), v * (z01 - z00) + u * (z11 - z01)
    )
    found = cast(simulation_of(on_terrain(model_file, heights, 0.25), SCAN, qpos))
    assert 0.5 < over.mean() < 1
    np.testing.assert_allclose(found, np.where(over, qpos[:, 2:3] + 2 - ground, -1), atol=1e-4)


def test_rays_on_the_lines_and_the_rim_of_a_grid_hit_it(model_file):
    heights = np.random.default_rng(0).random((17, 11))
    spec = on_terrain(model_file, heights, 0.1, pos=(-0.8, -0.5, 0))
    found = cast(simulation_of(spec, SCAN, np.array([[0, 0, 0, *UPRIGHT]])))
    np.testing.assert_allclose(found[0], 2 - heights.ravel(), atol=1e-5)


def test_no_ray_falls_between_boxes_or_triangles(model_file):
    boxes = [f'<geom type="box" size=".05 1 .1" pos="{k / 10 + 0.05} 0 0"/>' for k in range(-9, 9)]
    corners = np.c_[(np.indices((21, 21)).reshape(2, -1).T - 10) * 0.1, np.full(441, 0.1)]
    low = np.arange(441).reshape(21, 21)[:-1, :-1].reshape(-1, 1)
    faces = low + np.array([0, 21, 22, 0, 22, 1])
    sheet = f'<mesh name="sheet" vertex="{text(corners)} 0 0 -1" face="{text(faces)}"/>'
    for ground in ("".join(boxes), '<geom type="mesh" mesh="sheet"/>'):
        path = model_file(f"<asset>{sheet}</asset><worldbody>{ground}{PROBE}</worldbody>")
        qpos = np.array([[0, 0, 0, *UPRIGHT], [0.1, 0, 0, 0.5**0.5, 0, 0, 0.5**0.5]])
        np.testing.assert_allclose(cast(simulation_of(path, SCAN, qpos)), 1.9, atol=1e-5)


def test_a_scan_sees_only_what_no_dof_moves(model_file):
    path = model_file(
        f"""<worldbody><geom type="plane" size="0 0 1"/>{PROBE}
        <body pos="1 0 0"><geom type="box" size=".45 2 .25"/></body>
        <body pos="0 0 1"><joint/><geom size=".1"/><body><geom type="box" size="2 2 .1"/></body>
        </body></worldbody>"""
    )
    both = rays_of(np.r_[SCAN.origin, [[0.5, 0, 2]]], (0, 0, -1), level=[*SCAN.level, 0])
    found = cast(simulation_of(path, both))[0]
    np.testing.assert_allclose(found, [*np.where(GRID[:, 0] > 0.55, 1.75, 2), 0.9], atol=1e-6)


def test_a_scan_from_the_world_sees_the_ground(model_file):
    path = model_file(f'<worldbody><geom type="plane" size="0 0 1"/><site/>{PROBE}</worldbody>')
    np.testing.assert_allclose(cast(simulation_of(path, SCAN)), 2)


@pytest.mark.parametrize("quat", [UPRIGHT, [0.5**0.5, 0, 0, 0.5**0.5]], ids=["level", "nose up"])
def test_another_axis_can_be_up(model_file, quat):
    path = model_file(
        f'<worldbody><geom type="plane" size="0 0 1" zaxis="0 1 0"/>{PROBE}</worldbody>'
    )
    rays = rays_of(SCAN.origin, (0, 0, -1), level=1, up=(0, 1, 0))
    found = cast(simulation_of(path, rays, np.array([[3, 0.5, 4, *quat]])))
    np.testing.assert_allclose(found, 2.5, atol=1e-5)
