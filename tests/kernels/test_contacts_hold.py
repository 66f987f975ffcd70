"""Grasps, stacks, slopes and terrain, on a Scene's defaults with nothing tuned."""

from itertools import product

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scenes import DOWN, FRANKA, FRANKA_HOME, scene_of
from scipy.spatial.transform import Rotation

import lavender_taichi as lt
from lavender_taichi.morphs import (
    MJCF,
    Box,
    Capsule,
    Cylinder,
    Ellipsoid,
    Mesh,
    Plane,
    Sphere,
    Terrain,
)

G = 9.81
STEPS_PER_SECOND = 100


def history(scene, getter, seconds, every=1):
    rows = []
    for _ in range(round(seconds * STEPS_PER_SECOND / every)):
        scene.step(every)
        rows.append(getter())
    assert not scene.get_status().any()
    return np.array(rows)


def rotation_of(quat):
    return Rotation.from_quat(np.roll(quat, -1, axis=-1))


@pytest.mark.parametrize("model", ["bundled", "real"])
def test_a_franka_picks_up_a_cube_and_holds_it(model, request):
    file = FRANKA
    if model == "real":
        file = request.getfixturevalue("models_dir") / "franka_emika_panda/panda.xml"
    cube = Box(size=(0.04, 0.04, 0.04), pos=(0.5, 0, 0.02))
    scene, _, arm, cube = scene_of(Plane(), MJCF(file=file), cube)
    hand, qpos = arm.get_link("hand"), FRANKA_HOME
    arm.set_qpos(qpos)
    for target, opening in (
        ([0.5, 0, 0.25], 0.04),
        ([0.5, 0, 0.125], 0.04),
        ([0.5, 0, 0.125], 0),
        ([0.5, 0, 0.3], 0),
        ([0.35, 0.3, 0.4], 0),
    ):
        goal = np.r_[arm.inverse_kinematics(hand, target, DOWN, qpos)[:7], opening, opening]
        for share in (1 - np.cos(np.linspace(0, np.pi, 150))) / 2:
            arm.control_dofs_position(qpos + (goal - qpos) * share)
            scene.step()
        qpos = goal
    scene.step(50)
    assert_allclose(cube.get_pos(), [0.35, 0.3, 0.295], atol=0.015)

    def in_hand():
        return rotation_of(hand.get_quat()).inv().apply(cube.get_pos() - hand.get_pos())

    start = in_hand()
    assert np.linalg.norm(history(scene, in_hand, 30, every=50) - start, axis=1).max() < 1e-3


@pytest.mark.parametrize("densities", [[1000] * 10, [1000, 100_000]], ids=["ten", "heavy on light"])
@pytest.mark.parametrize("side", [0.04, 0.1, 0.5])
@pytest.mark.parametrize("untidiness", [0, 1])
def test_a_stack_stays_and_comes_to_rest(densities, side, untidiness):
    rng = np.random.default_rng(0)
    cubes = [
        Box(
            size=(side,) * 3,
            pos=(*rng.uniform(-0.03, 0.03, 2) * side * untidiness, (k + 0.5) * side),
            euler=(0, 0, rng.uniform(-45, 45) * untidiness),
            density=density,
        )
        for k, density in enumerate(densities)
    ]
    scene, _, *cubes = scene_of(Plane(), *cubes)
    start = scene.get_qpos().reshape(-1, 7)[:, :3]
    positions = history(scene, scene.get_qpos, 10).reshape(-1, len(cubes), 7)[..., :3]
    assert np.linalg.norm(positions - start, axis=2).max() < 1e-3
    assert abs(history(scene, scene.get_qvel, 0.5)).max() < 1e-3


def on_a_slope(angle, heading, *morphs):
    """Gravity is tilted, so the slope is the plane z = 0. Returns the way downhill too."""
    downhill = np.array([np.cos(heading), np.sin(heading), 0])
    gravity = G * (np.sin(angle) * downhill - np.array([0, 0, np.cos(angle)]))
    return downhill, *scene_of(*morphs, sim_options=lt.options.SimOptions(gravity=gravity))


@pytest.mark.parametrize("heading", np.radians([0, 20, 45, 110, 235]))
@pytest.mark.parametrize("friction", [0.2, 0.5, 1.0])
def test_a_block_sticks_below_the_friction_angle_and_slides_above_it(friction, heading):
    morphs = (
        Plane(friction=friction),
        Box(size=(0.2, 0.2, 0.05), pos=(0, 0, 0.025), friction=friction),
    )
    _, scene, _, block = on_a_slope(np.arctan(0.95 * friction), heading, *morphs)
    assert np.linalg.norm(history(scene, block.get_pos, 3)[-1, :2]) < 1e-3

    for excess in (1.1, 1.6):
        angle = np.arctan(excess * friction)
        downhill, scene, _, block = on_a_slope(angle, heading, *morphs)
        heights = history(scene, block.get_pos, 2)[:, 2]
        speed = 2 * G * (np.sin(angle) - friction * np.cos(angle))
        assert np.linalg.norm(block.get_vel() - speed * downhill) < 0.02 * speed
        assert heights.max() - 0.025 < 1e-3


def test_a_tilted_plane_is_a_slope_too():
    angle, tilt = 0.6, {"euler": (0, np.degrees(0.6), 30), "friction": 0.5}
    plane = Plane(**tilt)
    normal = rotation_of(plane.quat).apply([0, 0, 1])
    scene, _, block = scene_of(plane, Box(size=(0.2, 0.2, 0.05), pos=0.025 * normal, **tilt))
    scene.step(100)
    assert_allclose(
        np.linalg.norm(block.get_vel()), G * (np.sin(angle) - 0.5 * np.cos(angle)), rtol=0.02
    )


@pytest.mark.parametrize(
    ("shape", "share"),
    [
        (Sphere(radius=0.05, pos=(0, 0, 0.05)), 5 / 7),
        (Cylinder(radius=0.05, height=0.2, pos=(0, 0, 0.05), euler=(90, 0, 0)), 2 / 3),
    ],
    ids=["sphere", "cylinder"],
)
@pytest.mark.parametrize("ground", ["plane", "box", "terrain"])
def test_rolling(shape, share, ground, floors):
    downhill, scene, _, body = on_a_slope(0.2, 0, floors[ground], shape)
    scene.step(100)
    speed = share * G * np.sin(0.2)
    assert np.linalg.norm(body.get_vel() - speed * downhill) < 0.01 * speed


def terrain(heights, spacing=0.05, **more):
    corner = -spacing * (np.array(heights.shape) - 1) / 2
    return Terrain(
        height_field=heights, horizontal_scale=spacing, vertical_scale=1, pos=(*corner, 0), **more
    )


@pytest.fixture(scope="module")
def meshes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meshes")
    trimesh.creation.box([4, 4, 0.2]).export(folder / "slab.stl")
    trimesh.creation.cylinder(0.06, 0.08, sections=7).export(folder / "nut.obj")
    rock = trimesh.creation.icosphere(1, 0.05)
    rock.apply_scale([1.6, 1.2, 0.8]).export(folder / "rock.stl")
    return folder


@pytest.fixture(scope="module")
def floors(meshes):
    x, y = np.meshgrid(*[np.linspace(-1, 1, 41)] * 2)
    return {
        "plane": Plane(),
        "box": Box(size=(4, 4, 0.2), pos=(0, 0, -0.1), fixed=True),
        "mesh": Mesh(file=meshes / "slab.stl", pos=(0, 0, -0.1), fixed=True),
        "terrain": terrain(np.zeros((81, 81))),
        "hills": terrain(0.01 * np.sin(9 * x) * np.cos(7 * y)),
        "rubble": terrain(np.random.default_rng(0).uniform(-0.008, 0.008, (41, 41))),
    }


@pytest.fixture(scope="module")
def bodies(meshes):
    return {
        "box": Box(size=(0.16, 0.12, 0.08)),
        "cylinder": Cylinder(radius=0.07, height=0.08),
        "nut": Mesh(file=meshes / "nut.obj"),
        "rock": Mesh(file=meshes / "rock.stl"),
        "sphere": Sphere(radius=0.04),
        "ellipsoid": Ellipsoid(size=(0.2, 0.16, 0.08)),
        "capsule": Capsule(radius=0.04, length=0.2, euler=(0, 90, 0)),
    }


def dropped(body, ground):
    scene, _, body = scene_of(ground, body, n_envs=16)
    rng = np.random.default_rng(1)
    body.set_pos(np.c_[rng.uniform(-0.3, 0.3, (16, 2)), np.full(16, 0.07)])
    turns = Rotation.from_euler("xyz", rng.uniform(-1, 1, (16, 3)) * [0.1, 0.1, 3])
    body.set_quat(np.roll(turns.as_quat(), 1, axis=1))
    scene.step(500)
    return scene, body


LEVEL, UNEVEN = ["plane", "box", "mesh", "terrain"], ["hills", "rubble"]


@pytest.mark.parametrize(
    ("body", "ground"),
    [*product(["box", "cylinder", "nut", "rock"], LEVEL), *product(["box", "nut", "rock"], UNEVEN)],
)
def test_bodies_rest_without_jitter(body, ground, bodies, floors):
    scene, body = dropped(bodies[body], floors[ground])
    positions = history(scene, body.get_pos, 1)
    assert np.ptp(positions, axis=0).max() < 5e-5
    assert abs(history(scene, body.get_vel, 0.5)).max() < 1e-3
    assert abs(history(scene, body.get_ang, 0.5)).max() < 1e-2
    assert (positions[..., 2] > 0.02).all()


@pytest.mark.parametrize("ground", UNEVEN)
def test_a_cylinder_on_uneven_ground_rests_or_rocks_ever_less(ground, bodies, floors):
    """Without rolling friction, a rim that stands on two bumps rolls to and fro."""
    scene, body = dropped(bodies["cylinder"], floors[ground])
    early = abs(history(scene, body.get_vel, 1)).max(axis=(0, 2))
    scene.step(1000)
    late = abs(history(scene, body.get_vel, 1)).max(axis=(0, 2))
    assert np.median(late) < 1e-4
    assert (late < early + 1e-3).all()
    assert np.ptp(history(scene, body.get_pos, 1), axis=0).max() < 1e-3


@pytest.mark.parametrize("body", ["box", "cylinder", "nut", "sphere", "ellipsoid", "capsule"])
def test_bodies_slide_across_cells_as_on_a_plane(body, bodies):
    headings, ends = np.radians([0, 17, 45, 90, 135, 250]), []
    for ground in (Plane(friction=0.1), terrain(np.zeros((81, 81)), friction=0.1)):
        scene, _, slider = scene_of(
            ground, bodies[body].model_copy(update={"friction": 0.1}), n_envs=6
        )
        slider.set_pos([0, 0, 0.04])
        scene.step(20)
        slider.set_dofs_velocity(1.5 * np.c_[np.cos(headings), np.sin(headings)], [0, 1])
        positions = history(scene, slider.get_pos, 1)
        ends.append(positions[-1])
        assert np.ptp(positions[..., 2]) < (5e-3 if body == "ellipsoid" else 1e-3)
    assert np.linalg.norm(ends[0][:, :2], axis=1).min() > 0.9
    assert_allclose(ends[1], ends[0], atol=0.01)


def test_contacts_stay_under_a_cylinder_that_slides_along_the_grid(bodies):
    """Along its lines and diagonals, the prisms give degenerate simplices."""
    cylinder = bodies["cylinder"].model_copy(update={"friction": 0.1})
    scene, _, body = scene_of(terrain(np.zeros((81, 81)), friction=0.1), cylinder, n_envs=64)
    headings, speeds = np.arange(64) * np.pi / 4, np.linspace(0.8, 1.7, 64)[:, None]
    body.set_pos([0, 0, 0.04])
    body.set_dofs_velocity(speeds * np.c_[np.cos(headings), np.sin(headings)], [0, 1])

    def furthest():
        found = body.get_contacts()
        return abs(found["position"] - body.get_pos()[:, None])[found["valid"]].max()

    assert history(scene, furthest, 1).max() < 0.08


def test_a_box_slides_down_a_sloping_terrain_as_theory_says():
    angle, x = 0.4, np.linspace(-2, 2, 81)
    ground = terrain(np.tile(-np.tan(angle) * x[:, None], 41), friction=0.2)
    normal = np.array([np.sin(angle), 0, np.cos(angle)])
    block = Box(
        size=(0.2, 0.2, 0.05), pos=0.025 * normal, euler=(0, np.degrees(angle), 0), friction=0.2
    )
    scene, _, block = scene_of(ground, block)
    scene.step(100)
    assert_allclose(
        np.linalg.norm(block.get_vel()), G * (np.sin(angle) - 0.2 * np.cos(angle)), rtol=0.02
    )


def test_nothing_falls_through_rough_terrain(bodies, floors):
    rng = np.random.default_rng(2)
    for morph in bodies.values():
        scene, _, body = scene_of(floors["rubble"], morph, n_envs=16)
        body.set_pos(np.c_[rng.uniform(-0.2, 0.2, (16, 2)), rng.uniform(0.1, 2, 16)])
        body.set_quat(rng.normal(size=(16, 4)))
        positions = history(scene, body.get_pos, 1.2)
        over_it = (abs(positions[..., :2]) < 0.95).all(axis=(0, 2))
        assert over_it.sum() > 10
        assert positions[-1, over_it, 2].min() > 0.025
        assert positions[70:, over_it, 2].max() < 1


@pytest.mark.parametrize("cone", ["elliptic", "pyramidal"])
def test_the_no_slip_pass_stops_creep(cone, model_file):
    path = model_file(
        f'<option cone="{cone}" gravity="3 1 -9"/><worldbody><geom type="plane" size="1 1 1"/>'
        '<body pos="0 0 .05"><freejoint/><geom type="box" size=".1 .1 .05"/></body>'
        '<body pos="0 0 1"><joint type="slide" frictionloss="50"/>'
        '<geom size=".1"/></body></worldbody>'
    )
    creep = []
    for sweeps in (0, 10):
        scene = lt.Scene.from_file(
            path, rigid_options=lt.options.RigidOptions(noslip_iterations=sweeps)
        )
        scene.build()
        scene.step(500)
        creep.append(abs(scene.get_qvel()[[0, 6]]))
    assert (creep[1] < 0.01 * creep[0]).all()
