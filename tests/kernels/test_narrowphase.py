"""Contacts of random pairs of shapes, beside distances that are worked out independently."""

from itertools import combinations_with_replacement

import mujoco
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scenes import mesh_asset, random_quats
from scipy.spatial.transform import Rotation
from solids import CUBE, KINDS, Solid, gap_along, make_solid, signed_distance

import lavender_taichi as lt

MARGIN = 0.02
FULL = lt.options.RigidOptions(full_manifolds=True)


def poses(rng, count):
    """Random poses, then those with parallel axes, then those in line or concentric too."""
    quats = np.stack([random_quats(rng, count), random_quats(rng, count)])
    offsets = rng.normal(0, 0.07, (count, 3))
    turns = np.roll(Rotation.create_group("O").as_quat(), 1, axis=1)
    quats[:, count // 2 :] = turns[rng.integers(24, size=(2, count - count // 2))]
    offsets[-count // 4 :] *= rng.integers(2, size=(count // 4, 3))
    return offsets, quats


def contacts_of(path, qpos):
    scene = lt.Scene.from_file(path, rigid_options=FULL)
    scene.build(n_envs=len(qpos))
    scene.set_qpos(qpos)
    scene.step()
    found = scene.entities[0].get_contacts()
    return [
        {name: values[env][valid] for name, values in found.items()}
        for env, valid in enumerate(found["valid"])
    ]


def barely_touching(a, b, offset, quat_a, quat_b):
    """The offset along the same line at which the two overlap by a hair."""
    low, high, direction = 0.0, 0.5, offset / np.linalg.norm(offset)
    for _ in range(12):
        middle = (low + high) / 2
        apart = signed_distance(a.placed(0, quat_a), b.placed(direction * middle, quat_b)) > 0
        low, high = (low, middle) if apart else (middle, high)
    return direction * low


@pytest.mark.parametrize("kinds", list(combinations_with_replacement(KINDS, 2)), ids="-".join)
def test_contacts_agree_with_the_signed_distance(kinds, model_file):
    rng = np.random.default_rng([KINDS.index(kind) for kind in kinds])
    solids = [make_solid(kind, rng, name) for kind, name in zip(kinds, "ab", strict=True)]
    bodies = (f'<body><freejoint/><geom {s.geom} margin="{MARGIN / 2}"/></body>' for s in solids)
    path = model_file(
        f"<asset>{solids[0].asset}{solids[1].asset}</asset><worldbody>{''.join(bodies)}</worldbody>"
    )
    offsets, (quats_a, quats_b) = poses(rng, 64)
    for k in range(29, 35):
        offsets[k] = barely_touching(*solids, offsets[k], quats_a[k], quats_b[k])
    qpos = np.hstack([0 * offsets, quats_a, offsets, quats_b])
    boxes, touching = kinds == ("box", "box"), 0
    for row, found in zip(qpos, contacts_of(path, qpos), strict=True):
        a, b = solids[0].placed(row[:3], row[3:7]), solids[1].placed(row[7:10], row[10:])
        distance = signed_distance(a, b)
        if boxes and distance > 0:  # their 15 axes bound a distance from below, but do not find it
            continue
        if not len(found["valid"]):
            assert distance > MARGIN - 2e-5
            continue
        touching += 1
        deepest = found["distance"].argmin()
        normal = found["normal"][deepest] * (1 if found["link_a"][0] == 1 else -1)
        # Boxes prefer a face that is within 5%. A curved shape is resolved to 2% of the depth.
        curved = a.semi_axes is not None or b.semi_axes is not None
        slack = 3e-5 + abs(distance) * (0.06 if boxes else 0.02 if curved else 1e-3)
        assert gap_along(a, b, normal) >= distance - slack - 0.015 * (len(found["valid"]) > 1)
        distance = max(distance, gap_along(a, b, normal))  # a search can miss the best direction
        if len(found["valid"]) == 1 and not boxes:
            assert found["distance"][0] == pytest.approx(distance, abs=slack)
        # A patch takes a face's normal, up to 5 degrees off, and may miss the deepest point.
        assert found["distance"][deepest] >= distance - slack - 0.015 * (len(found["valid"]) > 1)
        assert MARGIN - found["distance"][deepest] >= 0.49 * (MARGIN - distance) - slack
        for point, depth in zip(found["position"][:2], found["distance"], strict=False):
            outside = max(signed_distance(solid, Solid("", point[None])) for solid in (a, b))
            assert outside <= abs(depth) / 2 + 1e-3 + 0.1 * abs(distance)
    assert touching > 15


@pytest.mark.parametrize("ground", ['type="plane" size="1 1 1"', 'type="hfield" hfield="flat"'])
@pytest.mark.parametrize("kind", KINDS)
def test_level_ground_meets_the_lowest_point(kind, ground, model_file):
    rng = np.random.default_rng(KINDS.index(kind))
    solid, down = make_solid(kind, rng, "a"), np.array([0, 0, -1.0])
    path = model_file(
        f'<asset>{solid.asset}<hfield name="flat" nrow="31" ncol="21" size=".6 .6 1 .5"/></asset>'
        f"<worldbody><geom {ground}/><body><freejoint/><geom {solid.geom}/></body></worldbody>"
    )
    offsets, (quats, _) = poses(rng, 64)
    depths = rng.choice([-1, 1, 1, 1], 64) * np.geomspace(1e-5, 0.02, 64)
    offsets[:, 2] = [solid.placed(0, quat).reach(down) for quat in quats] - depths
    for depth, found in zip(depths, contacts_of(path, np.hstack([offsets, quats])), strict=True):
        assert found["distance"].min(initial=0) == pytest.approx(min(-depth, 0), abs=2e-4)
        assert len(found["valid"]) > 0 or depth < 0
        assert_allclose(found["normal"], 0 * found["normal"] - down, atol=0.01)
        assert_allclose(found["position"][:, 2], found["distance"] / 2, atol=1e-5)


@pytest.mark.parametrize(
    "kinds", ["rock-rock", "box-rock", "capsule-rock", "ellipsoid-rock", "cylinder-cylinder"]
)
def test_contacts_that_are_followed_from_step_to_step_stay_true(kinds, model_file):
    """One shape spins against another, towards which a spring draws it."""
    rng = np.random.default_rng(0)
    a, b = (make_solid(kind, rng, name) for kind, name in zip(kinds.split("-"), "ab", strict=True))
    slides = "".join(
        f'<joint type="slide" axis="{axis}" stiffness="300" damping="30"/>'
        for axis in ("1 0 0", "0 1 0", "0 0 1")
    )
    scene = lt.Scene.from_file(
        model_file(
            f'<option gravity="0 0 0"/><asset>{a.asset}{b.asset}</asset><worldbody>'
            f'<geom {a.geom} condim="1"/><body>{slides}<joint type="ball" armature="1"/>'
            f'<geom {b.geom} condim="1"/></body></worldbody>'
        ),
        rigid_options=FULL,
    )
    scene.build(n_envs=8)
    scene.set_qpos(np.c_[0.3 * random_quats(rng, 8)[:, :3], random_quats(rng, 8)])
    scene.set_qvel(np.c_[np.zeros((8, 3)), rng.normal(0, 3, (8, 3))])
    scene.step(150)
    touching = 0
    for _ in range(6):
        scene.step(30)
        qpos = np.array(scene.get_qpos(), float)
        scene.step()
        found = scene.entities[0].get_contacts()
        for row, valid, depths in zip(qpos, found["valid"], found["distance"], strict=True):
            distance = min(signed_distance(a, b.placed(row[:3], row[3:])), 0)
            deepest = depths[valid].min(initial=0)
            if valid.sum() > 1:  # a patch takes a face's normal, and may miss the deepest point
                assert distance - 0.015 < deepest < 0.49 * distance
            else:
                assert deepest == pytest.approx(distance, abs=1e-5, rel=0.02)
            touching += valid.sum() == 1
    assert touching > 15


def test_a_mesh_that_left_by_the_top_can_come_back_by_the_side(model_file):
    scene = lt.Scene.from_file(
        model_file(
            f'<option gravity="0 0 0" timestep=".001"/><asset>{mesh_asset("a", 0.1 * CUBE)}</asset>'
            '<default><geom type="mesh" mesh="a" condim="1" solimp=".0001 .0001 1"/></default>'
            "<worldbody><geom/><body><freejoint/><geom/></body></worldbody>"
        )
    )
    scene.build()
    scene.set_qpos([0.15, 0, 0.199, 1, 0, 0, 0])
    for move in ([0, 0, 0], [0.3, 0, 0], [0, 0, -0.009], [-0.251, 0, 0], [0, 0, 0]):
        scene.set_qvel([*np.multiply(move, 1000), 0, 0, 0])
        scene.step()
    found = scene.entities[0].get_contacts()
    assert_allclose(found["distance"][found["valid"]], [-0.001] * 4, atol=1e-4)


def test_a_plane_finds_the_lowest_of_many_vertices(model_file):
    rng = np.random.default_rng(0)
    points = random_quats(rng, 700)[:, :3]
    points *= [0.1, 0.07, 0.04] / np.linalg.norm(points, axis=1, keepdims=True)
    path = model_file(
        f'<asset>{mesh_asset("a", points)}</asset><worldbody><geom type="plane" size="1 1 1"/>'
        '<body><freejoint/><geom type="mesh" mesh="a"/></body></worldbody>'
    )
    quats, depths = random_quats(rng, 64), np.geomspace(2e-6, 0.02, 64)
    reaches = [Solid("", points).placed(0, quat).reach(np.array([0, 0, -1.0])) for quat in quats]
    found = contacts_of(path, np.c_[np.zeros((64, 2)), reaches - depths, quats])
    assert_allclose([each["distance"].min() for each in found], -depths, atol=2e-5)
    assert [len(each["valid"]) for each in found[-8:]] == [4] * 8


def test_a_bevelled_mesh_stands_on_its_face_and_not_its_bevel(model_file):
    base = CUBE * [0.1, 0.1, 0.05]
    points = np.vstack([base, CUBE * [0.102, 0.102, 0.0491]])
    path = model_file(
        f'<asset>{mesh_asset("a", points)}</asset><worldbody><geom type="plane" size="1 1 1"/>'
        '<body><freejoint/><geom type="mesh" mesh="a" margin=".001"/></body></worldbody>'
    )
    (found,) = contacts_of(path, [[0, 0, 0.05, 1, 0, 0, 0]])
    assert_allclose(found["distance"], [0] * 4, atol=1e-6)


def test_a_sphere_meets_the_nearest_triangle_of_a_rough_heightfield(model_file):
    rng, radius = np.random.default_rng(0), 0.06
    path = model_file(
        '<asset><hfield name="rough" nrow="7" ncol="9" size=".4 .3 .08 .1" '
        f'elevation="{" ".join(map(str, rng.random(63)))}"/></asset><worldbody>'
        f'<geom type="hfield" hfield="rough"/><body><freejoint/><geom size="{radius}" '
        f'margin="{MARGIN}"/></body></worldbody>'
    )
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)

    def surface(x, y):
        return [x, y, 1 - mujoco.mj_rayHfield(model, data, 0, [x, y, 1], [0, 0, -1])]

    cells = [(x, y) for x in np.arange(-0.4, 0.39, 0.1) for y in np.arange(-0.3, 0.29, 0.1)]
    halves = np.array([[(2, 1), (9, 8), (9, 1)], [(1, 2), (1, 9), (8, 9)]]) / 100
    corners = np.array([[(0, 0), (1, 1), (1, 0)], [(0, 0), (0, 1), (1, 1)]]) / 10
    triangles = []
    for cell in cells:  # each plane through three of MuJoCo's rays, out to its triangle's corners
        for inner, outer in zip(halves + cell, corners + cell, strict=True):
            heights = [surface(*point)[2] for point in inner]
            plane = np.linalg.solve(np.c_[inner, np.ones(3)], heights)
            triangles.append(np.c_[outer, np.c_[outer, np.ones(3)] @ plane])
    centres = np.array([surface(*xy) for xy in rng.uniform(-0.25, 0.25, (128, 2))])
    centres[:, 2] += rng.uniform(0.05, 0.1, 128)
    qpos = np.c_[centres, np.tile([1, 0, 0, 0], (128, 1))]
    for centre, found in zip(centres, contacts_of(path, qpos), strict=True):
        nearest = trimesh.triangles.closest_point(triangles, np.tile(centre, (len(triangles), 1)))
        distance = np.linalg.norm(nearest - centre, axis=1).min() - radius
        assert found["distance"].min(initial=MARGIN) == pytest.approx(
            min(distance, MARGIN), abs=5e-4
        )


@pytest.mark.parametrize(
    ("lower", "upper", "axis", "points"),
    [
        ("box", "box", 0, 4),
        ("brick", "box", 0, 4),
        ("brick", "brick", 0, 4),
        ("box", "capsule", 0, 2),
        ("brick", "capsule", 0, 2),
        ("capsule", "capsule", 0, 2),
        ("capsule", "cylinder", 0, 2),
        ("cylinder", "cylinder", 0, 2),
        ("cylinder", "box", 0, 2),
        ("cylinder", "box", 2, 4),
        ("cylinder", "cylinder", 2, 4),
        ("ellipsoid", "box", 2, 1),
    ],
)
def test_flat_features_meet_in_a_patch(lower, upper, axis, points, model_file):
    a = make_solid(lower, np.random.default_rng(0), "a")
    b = make_solid(upper, np.random.default_rng(0), "b")
    path = model_file(
        f"<asset>{a.asset}{b.asset}</asset><worldbody><geom {a.geom}/>"
        f"<body><freejoint/><geom {b.geom}/></body></worldbody>"
    )
    direction = np.eye(3)[axis]
    pos = direction * (-gap_along(a, b, direction) - 0.001) + np.eye(3)[2 - axis] * 0.01
    (found,) = contacts_of(path, [[*pos, 1, 0, 0, 0]])
    assert_allclose(found["distance"], [-0.001] * points, atol=2e-6)
    assert points == 1 or np.ptp(found["position"][:, 2 - axis]) > 0.05
