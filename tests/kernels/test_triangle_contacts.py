"""Fixed meshes that collide as their own triangles."""

import mujoco
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scenes import mesh_asset, random_quats, scene_of
from scipy.spatial import Delaunay

import lavender_taichi as lt
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.morphs import MJCF, Box, Capsule, Cylinder, Ellipsoid, Mesh, Sphere
from lavender_taichi.scene.internals import internals

G, MARGIN = 9.81, 0.01
ONE_SUBSTEP = lt.options.SimOptions(dt=0.002, substeps=1)


@pytest.fixture
def saved(tmp_path):
    def save(vertices, faces, name="ground.obj"):
        trimesh.Trimesh(vertices, faces, process=False).export(tmp_path / name)
        return tmp_path / name

    return save


def sheet(half=1.0, inner_points=0):
    """A flat square, whose triangles are wound either way."""
    rng = np.random.default_rng(0)
    points = np.r_[[[-1, -1], [1, -1], [1, 1], [-1, 1]], rng.uniform(-1, 1, (inner_points, 2))]
    return np.pad(points * half, ((0, 0), (0, 1))), rng.permuted(Delaunay(points).simplices, axis=1)


def extruded(outline, half_width):
    """An open strip through points of x and z."""
    vertices = [(x, y, z) for x, z in outline for y in (-half_width, half_width)]
    return vertices, [(k, k + 1, k + 2) for k in range(len(vertices) - 2)]


def revolved(outline, sections=32):
    mesh = trimesh.creation.revolve(np.array(outline), sections=sections)
    return mesh.vertices, mesh.faces


GEOMS = {
    "sphere": 'size=".03"',
    "capsule": 'type="capsule" size=".02 .06"',
    "box": 'type="box" size=".07 .04 .02"',
    "cylinder": 'type="cylinder" size=".03 .05"',
    "ellipsoid": 'type="ellipsoid" size=".06 .04 .025"',
    "hull": 'type="mesh" mesh="rock"',
}


@pytest.mark.parametrize("shape", GEOMS)
def test_the_triangles_of_a_box_are_as_far_as_mujoco_finds_the_box(shape, model_file):
    rng, count = np.random.default_rng(0), 200
    block = trimesh.creation.box([0.2, 0.14, 0.1]).subdivide().subdivide()
    assets = mesh_asset("rock", rng.normal(size=(14, 3)) * 0.025)
    assets += mesh_asset("block", block.vertices)[:-2]
    assets += f' face="{" ".join(map(str, block.faces.ravel()))}"/>'

    def path(ground):
        return model_file(
            f'<option ccd_tolerance="1e-9" ccd_iterations="200"/><asset>{assets}</asset><worldbody>'
            f'<geom {ground} euler="10 20 30" pos="1 2 3" margin="{MARGIN}"/>'
            f"<body><freejoint/><geom {GEOMS[shape]}/></body></worldbody>"
        )

    model = mujoco.MjModel.from_xml_path(str(path('type="box" size=".1 .07 .05"')))
    data, ends, poses, normals, expected = mujoco.MjData(model), np.zeros(6), [], [], []
    gaps = np.r_[rng.uniform(-3e-4, 0, count // 2), rng.uniform(0, 0.9 * MARGIN, count // 2)]
    for quat, way, gap in zip(*(random_quats(rng, count) for _ in range(2)), gaps, strict=True):
        data.qpos = [*((1, 2, 3) + 0.3 * way[:3] / np.linalg.norm(way[:3])), *quat]
        mujoco.mj_kinematics(model, data)
        distance = mujoco.mj_geomDistance(model, data, 0, 1, 1, ends)
        normals.append((ends[3:] - ends[:3]) / distance)
        poses.append([*(data.qpos[:3] - normals[-1] * (distance - gap)), *quat])
        data.qpos = poses[-1]
        mujoco.mj_kinematics(model, data)
        expected.append(mujoco.mj_geomDistance(model, data, 0, 1, 1, ends))
    ground = MJCF(file=path('type="mesh" mesh="block"'), convexify=False)
    scene, _ = scene_of(ground, n_envs=count, sim_options=ONE_SUBSTEP)
    scene.set_qpos(poses)
    scene.step()
    found = scene.get_contacts()
    distances = np.where(found["valid"], found["distance"], np.inf)
    errors, apart = abs(distances.min(axis=1) - expected), gaps > 0
    assert errors[apart].max() < 2e-5
    # Where corners overlap, a way out that is not the shortest may be taken too.
    assert np.quantile(errors[~apart], 0.8) < 2e-5
    assert errors.max() < 1e-3
    nearest = np.arange(count), distances.argmin(axis=1)
    outwards = found["normal"][nearest] * np.where(found["link_a"][nearest] == 0, 1, -1)[:, None]
    assert np.quantile(np.linalg.norm(outwards - normals, axis=1)[apart], 0.95) < 0.02


@pytest.fixture
def bodies(saved):
    """Each lies with its origin 3 cm up."""
    wedge = trimesh.convex.convex_hull(
        [(x, y, z) for x, z in ((-0.04, 0.01), (0, -0.03), (0.04, 0.01)) for y in (-0.05, 0.05)]
    ).apply_transform(trimesh.transformations.rotation_matrix(np.pi, (0, 1, 0)))
    wedge.apply_translation((0, 0, -0.02))
    return [
        Sphere(radius=0.03),
        Capsule(radius=0.03, length=0.15, euler=(0, 90, 0)),
        Box(size=(0.12, 0.1, 0.06)),
        Cylinder(radius=0.06, height=0.06),
        Ellipsoid(size=(0.16, 0.12, 0.06)),
        Mesh(file=saved(wedge.vertices, wedge.faces, "wedge.obj")),
    ]


def launch(body, velocities):
    body.set_dofs_velocity(velocities, [0, 1, 2])


def in_a_row(bodies, **changes):
    return [
        body.model_copy(update={"pos": (0, 0.25 * row - 0.6, 0.03), **changes})
        for row, body in enumerate(bodies)
    ]


@pytest.mark.parametrize("inner_points", [0, 3000], ids=["a quad", "many"])
def test_everything_slides_over_inner_edges_as_over_a_plane(inner_points, saved, bodies):
    floor = Mesh(file=saved(*sheet(1, inner_points)), fixed=True, friction=0)
    scene, _, *bodies = scene_of(floor, *in_a_row(bodies, friction=0), n_envs=3)
    scene.step(10)
    velocities = np.array([[0.8, 0.1, 0], [-0.5, -0.2, 0], [0.1, 0, 0]])
    for body in bodies:
        launch(body, velocities)
    scene.step(100)
    for body in bodies:
        assert_allclose(body.get_vel(), velocities, atol=2e-3)
        assert_allclose(body.get_pos()[:, 2], 0.03, atol=2e-4)


@pytest.mark.parametrize("way", [1, -1], ids=["from above", "from below"])
def test_a_thin_surface_stops_what_comes_at_it_from_either_side(way, saved):
    small = [Sphere(radius=0.005), Box(size=(0.1, 0.1, 0.008), euler=(6, 3, 0))]
    scene, _, *bodies = scene_of(
        Mesh(file=saved(*sheet(20, 500)), fixed=True),
        *(body.model_copy(update={"pos": (9 * k, 0, 0.7 * way)}) for k, body in enumerate(small)),
        n_envs=16,
    )
    for body in bodies:
        launch(body, np.outer(np.linspace(5, 30, 16), (0, 0, -way)))
    for _ in range(40):
        scene.step()
        assert all((body.get_pos()[:, 2] * way > 0).all() for body in bodies)


def test_a_centre_that_sinks_through_is_pushed_back(saved):
    scene, _, *bodies = scene_of(
        Mesh(file=saved(*sheet(1, 300)), fixed=True),
        Sphere(radius=0.004, pos=(0.3, 0, 0.01)),
        Box(size=(0.1, 0.1, 0.008), pos=(0, 0, 0.01)),
        n_envs=8,
        rigid_options=lt.options.RigidOptions(look_ahead=False),
    )
    for body in bodies:
        launch(body, np.outer(np.linspace(3, 9, 8), (0, 0, -1)))
    scene.step(1)
    assert all((body.get_pos()[:, 2] < 0).any() for body in bodies)
    snapshot = scene.snapshot()
    scene.step(150)
    final = scene.get_qpos()
    for body in bodies:
        assert_allclose(body.get_pos()[:, 2], 0.004, atol=2e-4)
    scene.restore(snapshot)
    scene.step(150)
    assert_array_equal(scene.get_qpos(), final)


@pytest.mark.parametrize(("convexify", "height"), [(None, -0.17), (True, 0.03)])
def test_a_ball_rests_on_the_bottom_of_a_bowl_or_on_its_hull(convexify, height, saved):
    angles = np.linspace(0, np.pi / 2, 25)
    file = saved(*revolved(0.2 * np.c_[np.sin(angles), -np.cos(angles)]))
    bowl = Mesh(file=file, fixed=True, convexify=convexify)
    scene, _, ball = scene_of(bowl, Sphere(radius=0.03, pos=(0, 0, 0.1)), n_envs=2)
    scene.step(100)
    assert_allclose(ball.get_pos(), [[0, 0, height]] * 2, atol=2e-4)


@pytest.mark.parametrize("scale", [1, 10])
def test_cubes_rest_on_open_stairs_and_slide_off_their_noses(scale, saved):
    outline = [(0.3 * (k // 2), -0.15 * ((k - 1) // 2)) for k in range(1, 9)]
    stairs = Mesh(file=saved(*extruded(outline, 0.5)), fixed=True, decompose=True, scale=scale)
    cube = Box(size=(0.1,) * 3)
    scene, _, cube = scene_of(stairs, cube, n_envs=5)
    # On treads, over a nose, flush with one, and against a riser.
    places = np.array(
        [[0.15, 0, 0], [0.75, 0.2, -0.3], [0.3, 0, 0], [0.6, 0, -0.15], [0.3, 0, -0.15]]
    )
    places = places * scale + np.c_[[0, 0, -0.02, -0.05, 0.05], np.zeros(5), np.full(5, 0.05)]
    cube.set_pos(places)
    scene.step(100)
    assert_allclose(cube.get_pos(), places, atol=2e-4)
    launch(cube, [2, 0, 0])
    scene.step(4)
    assert_allclose(cube.get_vel()[[0, 1, 4], 0], 2 - 0.04 * G, atol=0.1)
    assert (cube.get_vel()[2:4, 0] > 1.5).all()


@pytest.mark.parametrize("kind", ["cylinder", "hull"])
def test_a_peg_drops_into_a_socket_that_is_a_millimetre_wider(kind, saved):
    outline = [(0, 0), (0.03, 0), (0.03, 0.05), (0.0105, 0.05), (0.0105, 0.01), (0, 0.01)]
    socket = Mesh(file=saved(*revolved(outline, 48)), fixed=True, decompose=True)
    rod = trimesh.creation.cylinder(0.01, 0.06, sections=24)
    peg = Cylinder(radius=0.01, height=0.06)
    if kind == "hull":
        peg = Mesh(file=saved(rod.vertices, rod.faces, "peg.obj"))
    scene, _, peg = scene_of(socket, peg, n_envs=4)
    peg.set_pos([[0, 0, 0.09], [3e-4, 2e-4, 0.12], [0, -4e-4, 0.081], [0.012, 0, 0.081]])
    scene.step(100)
    assert_allclose(peg.get_pos()[:, 2], [0.04, 0.04, 0.04, 0.08], atol=2e-4)


def test_a_box_slides_over_the_back_of_an_inner_corner(saved):
    outline = [(0.1, -0.1), (0.1, 0), (1, 0)]  # round a square hole, which it comes at cornerwise
    floor = Mesh(file=saved(*revolved(outline, 4)), fixed=True, friction=0)
    box = Box(size=(0.3, 0.3, 0.05), pos=(0.3, 0, 0.025), friction=0)
    scene, _, box = scene_of(floor, box, n_envs=2)
    scene.step(10)
    launch(box, [[-0.2, 0, 0], [-1, 0, 0]])
    scene.step(40)
    assert_allclose(box.get_vel(), [[-0.2, 0, 0], [-1, 0, 0]], atol=2e-3)


def test_blocks_that_share_vertices_make_one_floor(saved, bodies):
    tiles = [
        trimesh.creation.box((0.25, 2, 0.1)).apply_translation((0.25 * k, 0, -0.05))
        for k in range(4)
    ]
    tiles = trimesh.util.concatenate(tiles)
    floor = Mesh(file=saved(tiles.vertices, tiles.faces), fixed=True, friction=0)
    scene, _, *bodies = scene_of(floor, *in_a_row(bodies, friction=0), n_envs=2)
    scene.step(10)
    for body in bodies:
        launch(body, [0.7, 0, 0])
    scene.step(100)
    assert_allclose([body.get_vel() - (0.7, 0, 0) for body in bodies], 0, atol=2e-3)


@pytest.fixture
def ground(saved):
    vertices, faces = sheet(1.5, 4000)
    x, y, _ = vertices.T
    vertices[:, 2] = 0.012 * np.sin(23 * x) * np.cos(19 * y) + 0.1 * (x * x + y * y) - 0.1
    return Mesh(file=saved(vertices, faces), fixed=True)


def test_a_list_of_near_triangles_that_is_kept_gives_what_a_new_one_does(ground, bodies):
    def final(keeps):
        scene, _, *heap = scene_of(ground, *in_a_row(bodies), n_envs=8, sim_options=ONE_SUBSTEP)
        rng = np.random.default_rng(0)
        for body in heap:
            body.set_quat(random_quats(rng, 8))
            launch(body, rng.uniform(-1, 1, (8, 3)))
        for _ in range(300):
            if not keeps:
                internals(scene).world.simulation.write(Data.listed_root, 0)
            scene.step()
        return scene.get_qpos()

    assert_array_equal(final(keeps=True), final(keeps=False))


def test_a_heap_on_rough_ground_settles_and_is_the_same_in_any_batch(ground, bodies):
    quats = random_quats(np.random.default_rng(0), 19)

    def final(envs):
        scene, _, *heap = scene_of(ground, *in_a_row(bodies), n_envs=len(envs))
        for body in heap:
            body.set_quat(quats[envs])
        scene.step(250)
        assert not scene.get_status().any()
        return scene.get_qpos().reshape(len(envs), -1, 7), np.array([b.get_vel() for b in heap])

    poses, velocities = final(list(range(19)))
    assert_array_equal(final([17, 4])[0], poses[[17, 4]])
    x, y, z = poses[..., :3].T
    assert_allclose(z + 0.1 - 0.1 * (x * x + y * y), 0.045, atol=0.045)
    assert np.quantile(abs(velocities[[2, 5]]), 0.9) < 1e-3


def test_a_snapshot_that_was_taken_on_a_hull_opens_on_the_triangles(saved, bodies):
    slab = trimesh.creation.box((2, 2, 0.2))
    ground = {"file": saved(slab.vertices, slab.faces), "fixed": True, "pos": (0, 0, -0.1)}
    (old, *_), (new, *_) = (
        scene_of(Mesh(**ground, convexify=on), *in_a_row(bodies), n_envs=2) for on in (True, None)
    )
    old.step(20)
    new.restore(old.snapshot())
    new.step(20)
    assert_allclose(new.get_qpos(), old.get_qpos(), atol=1e-3)


def test_the_builder_has_triangles_for_a_mesh_without_mass(saved):
    scene = lt.Scene(up="z")
    scene.mesh("floor", saved(*sheet()), mass=0)
    ball = scene.sphere("ball", 0.03, position=(0, 0, 0.1))
    with pytest.raises(lt.LavenderError, match="only a fixed mesh"):
        scene.mesh("loose", saved(*sheet()), convexify=False)
    scene.build(n_envs=2)
    scene.step(50)
    assert_allclose(ball.get_pos()[:, 2], 0.03, atol=2e-4)
