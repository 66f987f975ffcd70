"""The contact patches of a whole MJCF file, beside MuJoCo's."""

import mujoco
import numpy as np
import pytest
from scenes import mesh_asset

import lavender_taichi as lt

PRIMITIVES = {
    "plane": 'type="plane" size="1 1 1"',
    "box": 'type="box" size=".1 .07 .03"',
    "capsule": 'type="capsule" size=".03 .07" euler="90 0 0"',
    "cylinder": 'type="cylinder" size=".1 .03"',
}


def shape(kind, name, rng):
    """Its asset and its geom's attributes. A prism is named by its number of sides."""
    if kind in PRIMITIVES:
        return "", PRIMITIVES[kind]
    if kind == "pebble":
        points = rng.normal(size=(150, 3))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    elif kind == "dome":  # a sole that bulges by 0.03 mm, which MuJoCo takes as one face
        angles = (np.arange(9) + rng.uniform(0, 0.7, 9)) * 2 * np.pi / 9
        rim = [[np.cos(a), np.sin(a), z] for a in angles for z in (-1, 1)]
        points = np.array([*rim, [0.1, 0.2, -1.001]])
        points[:, 2] += points[:, :2] @ [0.1, 0.07]
    else:
        angles = (np.arange(kind) + rng.uniform(0, 0.7, kind)) * 2 * np.pi / kind
        points = np.array([[np.cos(a), np.sin(a), z] for a in angles for z in (-1, 1)])
    return mesh_asset(name, points * [0.1, 0.07, 0.03]), f'type="mesh" mesh="{name}"'


def share_that_agrees(model_file, lower, upper, flags="", margin=0.0, **options):
    """Of random poses that touch: the same points, and the same velocity after a step."""
    rng = np.random.default_rng(0)
    (asset_a, a), (asset_b, b) = shape(lower, "a", rng), shape(upper, "b", rng)
    path = model_file(
        f"<option><flag {flags}/></option><asset>{asset_a}{asset_b}</asset><worldbody><geom {a}/>"
        f'<body><freejoint/><geom {b} margin="{margin}"/></body></worldbody>'
    )
    model, starts, wanted = mujoco.MjModel.from_xml_path(str(path)), [], []
    while len(starts) < 64:
        data = mujoco.MjData(model)
        quat = [1, *rng.normal(0, rng.choice([0.005, 0.03, 0.1]), 2), rng.normal()]
        data.qpos = [*rng.uniform(-0.05, 0.05, 2), 0.2, *quat / np.linalg.norm(quat)]
        for _ in range(4):
            mujoco.mj_kinematics(model, data)
            data.qpos[2] -= mujoco.mj_geomDistance(model, data, 0, 1, 1, None)
        data.qpos[2] -= rng.uniform(1e-4, 0.002) - margin
        start = data.qpos.copy()
        mujoco.mj_step(model, data)
        if data.ncon:
            starts.append(start)
            wanted.append(data)
    scene = lt.Scene.from_file(path, rigid_options=lt.options.RigidOptions(**options))
    scene.build(n_envs=len(starts))
    scene.set_qpos(np.array(starts))
    scene.step()
    found, agrees = scene.entities[0].get_contacts(), []
    for data, valid, points, qvel in zip(
        wanted, found["valid"], found["position"], scene.get_qvel(), strict=True
    ):
        apart = np.linalg.norm(points[valid][:, None] - data.contact.pos, axis=2)
        agrees.append(
            valid.sum() == data.ncon
            and apart.min(axis=0).max() < 5e-5
            and np.linalg.norm(qvel - data.qvel) < 0.005 * np.linalg.norm(data.qvel)
        )
    return np.mean(agrees)


@pytest.mark.parametrize(
    ("mesh", "margin"), [("pebble", 0), (7, 0), (20, 0), (9, 0.05), ("dome", 0)]
)
def test_a_mesh_meets_a_plane_in_mujocos_points(mesh, margin, model_file):
    assert share_that_agrees(model_file, "plane", mesh, margin=margin) > 0.95


@pytest.mark.parametrize(
    ("lower", "upper", "margin"),
    [
        ("box", "pebble", 0),
        ("box", 4, 0.003),
        (5, 6, 0),
        ("pebble", "pebble", 0),
        ("capsule", 6, 0),
        ("cylinder", "pebble", 0),
    ],
)
def test_convex_shapes_mostly_meet_in_mujocos_points(lower, upper, margin, model_file):
    """MuJoCo's choice among flat edges, or over four corners, follows the order of its lists."""
    assert share_that_agrees(model_file, lower, upper, margin=margin) > 0.8


@pytest.mark.parametrize("lower", ["plane", "box"])
def test_without_multiccd_only_a_plane_gives_a_patch(lower, model_file):
    assert share_that_agrees(model_file, lower, 6, flags='multiccd="disable"') > 0.95


def test_a_file_can_ask_for_full_manifolds(model_file):
    assert share_that_agrees(model_file, "plane", 20, full_manifolds=True) < 0.5
