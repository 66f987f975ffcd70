"""Contacts of random pairs of shapes, beside distances that are worked out independently."""

from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from scenes import mesh_asset, random_quats
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import lavender_taichi as lt

MARGIN = 0.02
CUBE = np.array(list(product([-1.0, 1.0], repeat=3)))


@dataclass
class Solid:
    """The convex hull of some points, swollen by a radius."""

    geom: str
    points: np.ndarray
    radius: float = 0.0
    asset: str = ""


def make_solid(kind, rng, name):
    a, b, c = size = rng.uniform(0.04, 0.12, 3)
    if kind == "sphere":
        return Solid(f'type="sphere" size="{a}"', np.zeros((1, 3)), a)
    if kind == "capsule":
        return Solid(f'type="capsule" size="{a / 2} {b}"', np.array([[0, 0, -b], [0, 0, b]]), a / 2)
    if kind == "box":
        return Solid(f'type="box" size="{a} {b} {c}"', CUBE * size)
    directions = rng.normal(size=(24, 3))
    rock = directions / np.linalg.norm(directions, axis=1, keepdims=True) * size
    points = CUBE * size if kind == "brick" else rock
    return Solid(f'type="mesh" mesh="{name}"', points, asset=mesh_asset(name, points))


def signed_distance(a, b):
    """Between two hulls: from the hull of their Minkowski difference, or by least squares."""
    difference = (a[:, None] - b).reshape(-1, 3)
    if len(difference) > 4 and (gap := ConvexHull(difference).equations[:, 3].max()) < 0:
        return gap
    weights = nnls(np.vstack([difference.T, np.ones(len(difference))]), [0, 0, 0, 1])[0]
    return np.linalg.norm(weights @ difference / weights.sum())


def placed(solid, pos, quat):
    return Rotation.from_quat(np.roll(quat, -1)).apply(solid.points) + pos


def poses(rng, count):
    """Random poses, then those with parallel axes, then those in line or concentric too."""
    quats = np.stack([random_quats(rng, count), random_quats(rng, count)])
    offsets = rng.normal(0, 0.07, (count, 3))
    turns = np.roll(Rotation.create_group("O").as_quat(), 1, axis=1)
    quats[:, count // 2 :] = turns[rng.integers(24, size=(2, count - count // 2))]
    offsets[-count // 4 :] *= rng.integers(2, size=(count // 4, 3))
    return offsets, quats


def contacts_of(path, qpos):
    scene = lt.Scene.from_file(path)
    scene.build(n_envs=len(qpos))
    scene.set_qpos(qpos)
    scene.step()
    found = scene.entities[0].get_contacts()
    return [
        {name: values[env][valid] for name, values in found.items()}
        for env, valid in enumerate(found["valid"])
    ]


KINDS = ["sphere", "capsule", "box", "brick", "rock"]


@pytest.mark.parametrize("kinds", list(combinations_with_replacement(KINDS, 2)), ids="-".join)
def test_contacts_agree_with_the_signed_distance(kinds, model_file):
    rng = np.random.default_rng([KINDS.index(kind) for kind in kinds])
    a, b = (make_solid(kind, rng, name) for kind, name in zip(kinds, "ab", strict=True))
    bodies = "".join(
        f'<body><freejoint/><geom {solid.geom} margin="{MARGIN / 2}"/></body>' for solid in (a, b)
    )
    path = model_file(f"<asset>{a.asset}{b.asset}</asset><worldbody>{bodies}</worldbody>")
    offsets, (quats_a, quats_b) = poses(rng, 96)
    qpos = np.hstack([0 * offsets, quats_a, offsets, quats_b])
    touching = 0
    for row, found in zip(qpos, contacts_of(path, qpos), strict=True):
        on_a, on_b = placed(a, row[:3], row[3:7]), placed(b, row[7:10], row[10:])
        distance = signed_distance(on_a, on_b) - a.radius - b.radius
        if not len(found["valid"]):
            # Boxes that are apart are judged along 15 axes, so corners may meet unannounced.
            assert distance > (0 if kinds == ("box", "box") else MARGIN - 1e-5)
            continue
        touching += 1
        deepest = found["distance"].argmin()
        normal = found["normal"][deepest] * (1 if found["link_a"][0] == 1 else -1)
        along_normal = (on_b @ normal).min() - (on_a @ normal).max() - a.radius - b.radius
        # A patch leans up to 5 degrees on the normal, and spans the overlap of two faces alone.
        slack = 2e-5 if len(found["valid"]) == 1 and kinds[0] != "box" else 0.015
        if distance < 0 or kinds != ("box", "box"):
            assert along_normal == pytest.approx(
                distance, abs=max(slack * (kinds[1] == "box"), 2e-5)
            )
            assert found["distance"][deepest] >= distance - slack
            assert MARGIN - found["distance"][deepest] >= 0.49 * (MARGIN - distance) - slack
        for point, depth in zip(found["position"], found["distance"], strict=True):
            for solid, points in ((a, on_a), (b, on_b)):
                outside = signed_distance(points, point[None]) - solid.radius
                assert outside <= abs(depth) / 2 + 1e-3 + 0.1 * abs(distance)
    assert touching > 20


@pytest.mark.parametrize("kind", KINDS)
def test_a_plane_meets_the_lowest_point(kind, model_file):
    rng = np.random.default_rng(KINDS.index(kind))
    solid = make_solid(kind, rng, "a")
    path = model_file(
        f'<asset>{solid.asset}</asset><worldbody><geom type="plane" size="1 1 1"/>'
        f"<body><freejoint/><geom {solid.geom}/></body></worldbody>"
    )
    offsets, (quats, _) = poses(rng, 64)
    qpos = np.hstack([offsets + np.array([0, 0, 0.07]), quats])
    for row, found in zip(qpos, contacts_of(path, qpos), strict=True):
        lowest = placed(solid, row[:3], row[3:])[:, 2].min() - solid.radius
        assert found["distance"].min(initial=0) == pytest.approx(min(lowest, 0), abs=2e-4)
        np.testing.assert_allclose(found["normal"], 0 * found["normal"] + [0, 0, 1], atol=1e-6)
        np.testing.assert_allclose(found["position"][:, 2], found["distance"] / 2, atol=1e-6)


@pytest.mark.parametrize(
    ("lower", "upper", "points"),
    [("box", "box", 4), ("brick", "box", 4), ("brick", "brick", 4), ("box", "capsule", 2),
     ("brick", "capsule", 2), ("capsule", "capsule", 2)],
)  # fmt: skip
def test_flat_features_meet_in_a_patch(lower, upper, points, model_file):
    a, b = (
        make_solid(kind, np.random.default_rng(0), name)
        for kind, name in ((lower, "a"), (upper, "b"))
    )
    path = model_file(
        f"<asset>{a.asset}{b.asset}</asset><worldbody><geom {a.geom}/>"
        f"<body><freejoint/><geom {b.geom}/></body></worldbody>"
    )
    reach = a.points[:, 0].max() + a.radius + b.points[:, 0].max() + b.radius
    (found,) = contacts_of(path, [[reach - 0.001, 0, 0.01, 1, 0, 0, 0]])
    np.testing.assert_allclose(found["distance"], [-0.001] * points, atol=1e-6)
    assert np.ptp(found["position"][:, 2]) > 0.05
