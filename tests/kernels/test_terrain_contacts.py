"""Contacts with rough heightfields, beside distances to their triangles that trimesh finds."""

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scenes import mesh_asset, random_quats
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import lavender_taichi as lt

MARGIN, HALF_WIDTH, BASE = 0.01, np.array([0.3, 0.2]), 0.3


class Ground:
    def __init__(self, heights):
        self.heights = heights - heights.min()
        rows, columns = heights.shape
        x, y = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
        top = np.stack([x * HALF_WIDTH[0], y * HALF_WIDTH[1], self.heights], axis=-1)
        grid = np.pad(top, ((1, 1), (1, 1), (0, 0)), "edge")
        grid[[0, -1], :, 2] = grid[:, [0, -1], 2] = -BASE
        a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
        triangles = np.stack([np.stack(each, -2) for each in ((a, b, c), (a, c, d))])
        triangles = triangles.reshape(-1, 3, 3)
        self.triangles = triangles[trimesh.triangles.area(triangles) > 0]

    def height(self, points):
        cells = np.array(self.heights.shape[::-1]) - 1
        place = (points[:, :2] / HALF_WIDTH + 1) / 2 * cells
        corner = place.astype(int).clip(0, cells - 1)
        (i, j), (u, v), z = corner.T, (place - corner).T, self.heights
        third = np.where(v > u, z[j + 1, i], z[j, i + 1])
        low, high = z[j, i], z[j + 1, i + 1]
        top = low + (third - low) * np.fmax(u, v) + (high - third) * np.fmin(u, v)
        return np.where((abs(points[:, :2]) < HALF_WIDTH).all(axis=1), top, -np.inf)

    def distance(self, points, reach):
        """Of the nearest point, if that is within the reach."""
        low, high = self.triangles.min(axis=1) - reach, self.triangles.max(axis=1) + reach
        point, triangle = ((points[:, None] > low) & (points[:, None] < high)).all(axis=2).nonzero()
        nearest = trimesh.triangles.closest_point(
            self.triangles[triangle] * 1e3, points[point] * 1e3
        )
        return np.linalg.norm(nearest / 1e3 - points[point], axis=1).min(initial=reach)

    def lift(self, points):
        """How far the hull of the points must rise to clear every triangle of the top."""
        top = self.triangles[self.triangles[..., 2].min(axis=1) >= 0]
        beside = (top.min(axis=1) > points.max(axis=0)) | (top.max(axis=1) < points.min(axis=0))
        top, most = top[~beside[:, :2].any(axis=1)], -np.inf
        normals = trimesh.triangles.cross(top)
        normals /= normals[:, 2:]
        limits = (normals * top[:, 0]).sum(axis=1) - (points @ normals.T).min(axis=0)
        limits = np.fmin(limits, top[..., 2].max(axis=1) - points[:, 2].min())
        for limit, triangle in zip(np.sort(limits)[::-1], top[limits.argsort()[::-1]], strict=True):
            if limit > most:  # the shifts at which the two meet are a hull, which the z axis cuts
                planes = ConvexHull((triangle[:, None] - points).reshape(-1, 3)).equations
                heights = -planes[:, 3] / np.where(planes[:, 2] == 0, 1e-12, planes[:, 2])
                low, high = heights[planes[:, 2] < 0].max(), heights[planes[:, 2] >= 0].min()
                most = max(most, high) if low <= high else most
        return most

    def contacts(self, model_file, geom, qpos, asset=""):
        (rows, columns), top = self.heights.shape, self.heights.max()
        path = model_file(
            f'<asset>{asset}<hfield name="h" nrow="{rows}" ncol="{columns}" '
            f'size="{HALF_WIDTH[0]} {HALF_WIDTH[1]} {top} {BASE}" '
            f'elevation="{" ".join(map(str, self.heights[::-1].ravel()))}"/></asset>'
            '<worldbody><geom type="hfield" hfield="h"/>'
            f'<body><freejoint/><geom {geom} margin="{MARGIN}"/></body></worldbody>'
        )
        scene = lt.Scene.from_file(path)
        scene.build(n_envs=len(qpos))
        scene.set_qpos(qpos)
        scene.step()
        found = scene.entities[0].get_contacts()
        return [
            {name: values[env][valid] for name, values in found.items()}
            for env, valid in enumerate(found["valid"])
        ]


def rough(rng, grid):
    if grid == "coarse":
        return Ground(rng.uniform(0, 0.1, (5, 7)))
    x, y = np.meshgrid(np.linspace(0, 6, 31), np.linspace(0, 4, 27))
    return Ground(0.03 * np.sin(2 * x) * np.cos(3 * y) + rng.uniform(0, 0.004, x.shape))


@pytest.mark.parametrize("grid", ["coarse", "fine"])
@pytest.mark.parametrize(("radius", "half"), [(0.04, 0), (0.01, 0.09), (0.04, 0.05)])
def test_a_round_shape_is_as_far_as_its_axis_is_from_the_top_or_a_side(
    grid, radius, half, model_file
):
    rng = np.random.default_rng(0)
    ground, quats = rough(rng, grid), random_quats(rng, 160)
    axes = Rotation.from_quat(np.roll(quats, -1, axis=1)).apply([0, 0, half])
    centres = np.c_[rng.uniform(-1, 1, (160, 2)) * (HALF_WIDTH + radius), np.zeros(160)]
    cores = axes[:, None] * np.linspace(-1, 1, 121 if half else 1)[:, None]
    for centre, core in zip(centres, cores, strict=True):
        resting = (ground.height(centre + core) - core[:, 2]).max(initial=-0.05)
        centre[2] = resting + rng.uniform(-0.01, radius + 2 * MARGIN)
    geom = f'type="capsule" size="{radius} {half}"' if half else f'size="{radius}"'
    touching = ground.contacts(model_file, geom, np.c_[centres, quats])
    for points, found in zip(centres[:, None] + cores, touching, strict=True):
        least, clear = found["distance"].min(initial=MARGIN), points[:, 2] - ground.height(points)
        if clear.min() < 0:
            assert least < -radius
        else:
            distance = ground.distance(points, radius + MARGIN) - radius
            assert least == pytest.approx(distance, abs=4e-4 if distance > 0.001 - radius else 2e-3)
    assert sum(len(found["valid"]) > 0 for found in touching) > 80


@pytest.mark.parametrize("heading", [0, 20, 45, 90])
def test_a_capsule_across_or_along_a_mesa_touches_it_twice(heading, model_file):
    """The many cells between the ends, or between the mesa's rims, add nothing."""
    heights = np.zeros((21, 31))
    heights[4:17, 12:19] = 0.05  # 0.12 wide in x and 0.24 in y
    turn = Rotation.from_euler("yz", [90, heading], degrees=True)
    qpos = [[0, 0, 0.069, *np.roll(turn.as_quat(), 1)]]
    (found,) = Ground(heights).contacts(model_file, 'type="capsule" size=".02 .1"', qpos)
    assert_allclose(found["distance"], [-0.001] * 2, atol=1e-6)
    assert_allclose(found["normal"], [[0, 0, 1]] * 2, atol=1e-4)
    reach = min(0.1, 0.06 / np.cos(np.radians(heading)))
    assert_allclose(np.linalg.norm(found["position"][:, :2], axis=1), reach, atol=1e-4)


ROCK = np.random.default_rng(0).normal(size=(30, 3))
ROCK *= [0.07, 0.05, 0.03] / np.linalg.norm(ROCK, axis=1, keepdims=True)
BOX, BALL = 'type="box" size=".07 .04 .02"', trimesh.creation.icosphere(3).vertices
SOLIDS = {
    BOX: trimesh.creation.box([0.14, 0.08, 0.04]).vertices,
    'type="mesh" mesh="rock"': ROCK,
    'type="cylinder" size=".05 .03"': trimesh.creation.cylinder(0.05, 0.06, 64).vertices,
    'type="ellipsoid" size=".03 .02 .015"': BALL * [0.03, 0.02, 0.015],
}


@pytest.mark.parametrize("grid", ["coarse", "fine"])
@pytest.mark.parametrize("geom", SOLIDS, ids=lambda geom: geom.split('"')[1])
def test_a_solid_is_as_deep_as_it_must_rise_to_be_clear(grid, geom, model_file):
    rng, count = np.random.default_rng(1), 64 if len(SOLIDS[geom]) < 50 else 16
    ground, quats = rough(rng, grid), random_quats(rng, count)
    centres = np.c_[rng.uniform(-1, 1, (count, 2)) * (HALF_WIDTH - 0.085), np.zeros(count)]
    depths = np.resize([0.0005, 0.002, 0.02, -0.001], count)
    for centre, quat, depth in zip(centres, quats, depths, strict=True):
        turn = Rotation.from_quat(np.roll(quat, -1))
        centre[2] = ground.lift(centre + turn.apply(np.array(SOLIDS[geom]))) - depth
    touching = ground.contacts(model_file, geom, np.c_[centres, quats], mesh_asset("rock", ROCK))
    rises = [(-found["distance"] / found["normal"][:, 2]).max() for found in touching]
    assert_allclose(rises, depths, atol=2e-4, rtol=0.03)  # the deepest of many may be thinned


@pytest.mark.parametrize(
    ("heading", "pos", "normal"),
    [
        (0, (-0.369, 0), (-1, 0)),
        (0, (0.1, 0.239), (0, 1)),
        (-45, np.add(HALF_WIDTH, 0.039 * 0.5**0.5), [0.5**0.5] * 2),
    ],
)
def test_a_side_or_a_corner_of_the_field_pushes_a_box_away_and_not_up(
    heading, pos, normal, model_file
):
    turn = Rotation.from_euler("z", heading, degrees=True)
    ground = rough(np.random.default_rng(0), "coarse")
    (found,) = ground.contacts(model_file, BOX, [[*pos, -0.1, *np.roll(turn.as_quat(), 1)]])
    assert len(found["valid"]) >= 2
    assert_allclose(found["distance"], -0.001, atol=1e-5)
    assert_allclose(found["normal"] - [*normal, 0], 0, atol=1e-3)


def test_a_side_pushes_out_a_ball_whose_centre_has_passed_it(model_file):
    ground = rough(np.random.default_rng(0), "coarse")
    (found,) = ground.contacts(model_file, 'size=".02"', [[0.29, 0.03, -0.1, 1, 0, 0, 0]])
    assert_allclose(found["distance"], [-0.03], atol=1e-5)
    assert_allclose(found["normal"], [[1, 0, 0]], atol=1e-3)


def test_a_box_that_overhangs_the_rim_lies_on_two_points_of_a_ridge(model_file):
    heights = np.zeros((5, 7))
    heights[2] = 0.05
    (found,) = Ground(heights).contacts(model_file, BOX, [[0.28, 0.01, 0.069, 1, 0, 0, 0]])
    assert_allclose(found["distance"], [-0.001] * 2, atol=1e-6)
    assert_allclose(np.sort(found["position"][:, :2], axis=0), [[0.21, 0], [0.3, 0]], atol=1e-5)


@pytest.mark.parametrize("geom", ['size=".02"', 'type="box" size=".02 .02 .02"'])
def test_each_of_two_fields_has_its_own_heights_and_pose(geom, model_file):
    path = model_file(
        '<asset><hfield name="a" nrow="3" ncol="4" size=".3 .3 .1 .1"/><hfield name="b" nrow="4" '
        'ncol="3" size=".3 .3 .1 .1" elevation="0 0 0 0 1 0 0 1 0 0 0 0"/></asset><worldbody>'
        '<geom type="hfield" hfield="a"/><geom type="hfield" hfield="b" pos="2 0 1" zaxis="1 0 0"/>'
        f"<body><freejoint/><geom {geom}/></body></worldbody>"
    )
    scene = lt.Scene.from_file(path)
    scene.build(n_envs=2)
    scene.set_qpos([[0.1, 0.1, 0.019, 1, 0, 0, 0], [2.118, 0.03, 1, 1, 0, 0, 0]])
    scene.step()
    found = scene.entities[0].get_contacts()
    for env, (distance, normal) in enumerate([(-0.001, (0, 0, 1)), (-0.002, (1, 0, 0))]):
        valid = found["valid"][env]
        assert valid.any()
        assert_allclose(found["distance"][env, valid], distance, atol=1e-5)
        assert_allclose(found["normal"][env, valid] - normal, 0, atol=1e-4)
