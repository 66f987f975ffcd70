"""Collision queries and planned paths, judged by MuJoCo."""

from itertools import pairwise

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import FRANKA, FRANKA_HOME, random_quats, scene_of

import lavender_taichi as lt
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.core.transforms import quats_rotate

WALL = {"pos": np.array([0.55, 0, 0.3]), "size": np.array([0.5, 0.004, 0.6])}
ROD = np.array([0.02, 0.02, 0.3])
LEFT, RIGHT = (np.array([side, 0.3, 0, -2.0, 0, 2.3, 0.8, 0.01, 0.01]) for side in (-0.8, 0.8))
WALLS = WALL["pos"] + np.outer([0, 0.03, -0.02], [1, 1, 2])


def cell(walls=WALLS):
    """A Franka to the left of a thin wall, and a rod out of the way."""
    scene, franka, wall, rod, _ = scene_of(
        lt.morphs.MJCF(file=FRANKA),
        lt.morphs.Box(**WALL, fixed=True),
        lt.morphs.Box(size=ROD, pos=(3, 0, 1)),
        lt.morphs.Plane(),
        n_envs=len(walls),
    )
    wall.set_pos(walls)
    franka.set_qpos(LEFT)
    return scene, franka, wall, rod


def mujoco_clearances(poses, wall, rod_in_hand=None):
    spec = mujoco.MjSpec.from_file(str(find_model_file(FRANKA)))
    box = mujoco.mjtGeom.mjGEOM_BOX
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(2, 2, 1))
    spec.worldbody.add_geom(type=box, pos=wall, size=WALL["size"] / 2)
    if rod_in_hand is not None:
        spec.body("hand").add_geom(type=box, pos=rod_in_hand, size=ROD / 2)
    model = spec.compile()
    data, found = mujoco.MjData(model), []
    for data.qpos[:] in poses:
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        found.append(data.contact.dist.min(initial=np.inf))
    return np.array(found)


def finely(path):
    return np.vstack(
        [np.linspace(a, b, 2 + int(abs(b - a).max() / 1e-3)) for a, b in pairwise(path)]
    )


def test_poses_collide_where_they_do_in_mujoco_and_nothing_moves():
    scene, franka, *_ = cell()
    low, high = (limit[0] for limit in franka.get_dofs_limit())
    poses, before = np.random.default_rng(0).uniform(low, high, (3, 900, 9)), scene.snapshot()
    hit = franka.in_collision(poses)
    expected = np.array([mujoco_clearances(*each) for each in zip(poses, WALLS, strict=True)]) < 0
    assert 0.1 < expected.mean() < 0.9
    assert_array_equal(hit, expected)
    assert_array_equal(franka.in_collision(poses[[2, 0], 5], envs_idx=[2, 0]), hit[[2, 0], 5])
    assert franka.in_collision(poses[:0], envs_idx=[]).shape == (0, 900)
    assert scene.snapshot().to_bytes() == before.to_bytes()


def test_a_query_sees_the_scene_as_it_is_now():
    _, franka, wall, _ = cell()
    assert not franka.in_collision().any()
    wall.set_pos(franka.get_link("hand").get_pos([1]), envs_idx=[1])
    assert franka.in_collision().tolist() == [False, True, False]
    distance, links = franka.get_clearance(max_distance=0.002)
    assert distance[1] < 0
    assert wall.links[0].idx in links[1]
    assert (links[0].tolist(), distance[0]) == ([-1, -1], np.float32(0.002))
    wall.set_pos(WALL["pos"])
    assert not franka.in_collision().any()


@pytest.mark.parametrize("shape", ["box", "capsule", "sphere", "cylinder"])
def test_a_clearance_is_the_distance_between_the_shapes(shape, tmp_path):
    file = tmp_path / "two.xml"
    file.write_text(
        '<mujoco><worldbody><geom type="box" size=".1 .2 .05"/><body pos="0 0 1"><freejoint/>'
        f'<geom type="{shape}" size=".04 .1 .07"/></body></worldbody></mujoco>'
    )
    _, thing = scene_of(lt.morphs.MJCF(file=file), n_envs=2)
    rng, model = np.random.default_rng(1), mujoco.MjModel.from_xml_path(str(file))
    poses = np.hstack([rng.uniform(-0.4, 0.4, (300, 3)), random_quats(rng, 300)])
    data, expected = mujoco.MjData(model), []
    for data.qpos[:] in poses:
        mujoco.mj_kinematics(model, data)
        expected.append(mujoco.mj_geomDistance(model, data, 0, 1, 1.0, None))
    found, expected = thing.get_clearance(poses.reshape(2, 150, 7))[0].ravel(), np.array(expected)
    assert_array_equal(found < 0, expected < 0)
    assert_allclose(found[expected > -0.01], expected[expected > -0.01], atol=2e-4)


def test_a_clearance_to_triangles_is_that_to_the_boxes_which_they_enclose():
    walls = [((0.38, 0.38, 0.01), (0, 0, 0.005))]
    walls += [((0.01, 0.38, 0.16), (side, 0, 0.08)) for side in (-0.185, 0.185)]
    walls += [((0.38, 0.01, 0.16), (0, side, 0.08)) for side in (-0.185, 0.185)]
    boxes = [lt.morphs.Box(size=size, pos=pos, fixed=True) for size, pos in walls]
    mesh, rng = lt.morphs.Mesh(file="meshes/workcell/bin.obj", fixed=True), np.random.default_rng(2)
    poses = np.hstack([rng.uniform(-0.25, 0.25, (400, 3)), random_quats(rng, 400)])
    probe = lt.morphs.Box(size=(0.03, 0.05, 0.1), pos=(0, 0, 1))
    found, expected = (
        scene_of(probe, *bin_, n_envs=2)[1].get_clearance(poses.reshape(2, 200, 7))[0]
        for bin_ in ([mesh], boxes)
    )
    assert 0.1 < (expected < 0).mean() < 0.5
    assert_array_equal(found < 0, expected < 0)
    assert_allclose(found[expected > 0], expected[expected > 0], atol=1e-4)


def test_a_robot_leaves_an_overlap_with_itself_only_on_request():
    _, franka, *_ = cell()
    low, high = (limit[0] for limit in franka.get_dofs_limit())
    poses = np.random.default_rng(3).uniform(low, high, (1, 500, 9))
    distance = franka.get_clearance(poses, [0])[0][0]
    outer = franka.in_collision(poses, [0], margin=0.02, self_collision=False)[0]
    start = poses[0, np.argmax((distance < -0.005) & ~outer)]
    arguments = {"envs_idx": [0], "return_valid_mask": True}
    assert not franka.plan_path(LEFT, start, **arguments)[1][0]
    path, found = franka.plan_path(LEFT, start, start_may_overlap=True, **arguments)
    along = mujoco_clearances(path[0], WALLS[0])
    assert found[0]
    assert along[0] - 1e-3 < along.min() < -0.005
    assert along[-1] > 0


def test_a_path_goes_round_a_thin_wall_within_the_limits():
    scene, franka, *_ = cell()
    speed, before = np.linspace(0.8, 1.6, 9), scene.snapshot()
    paths, found, seconds = franka.plan_path(
        RIGHT, max_velocity=speed, max_acceleration=3, return_valid_mask=True, return_duration=True
    )
    assert found.all()
    assert scene.snapshot().to_bytes() == before.to_bytes()
    assert mujoco_clearances(finely([LEFT, RIGHT]), WALLS[0]).min() < 0
    for path, wall, duration in zip(paths.astype(float), WALLS, seconds, strict=True):
        last = round(duration / scene.dt)
        assert_allclose(path[[0, last, -1]], [LEFT, RIGHT, RIGHT], atol=1e-6)
        assert mujoco_clearances(finely(path), wall).min() > 0
        velocity = np.diff(path, axis=0, prepend=path[:1], append=path[-1:]) / scene.dt
        assert (abs(velocity) <= speed + 1e-4).all()
        assert 2.9 < abs(np.diff(velocity, axis=0)).max() / scene.dt < 3.01
        assert_allclose(path[:, 7:], 0.01)


def test_few_waypoints_cut_no_corner():
    _, franka, *_ = cell()
    paths, found = franka.plan_path(RIGHT, num_waypoints=7, return_valid_mask=True)
    assert paths.shape == (3, 7, 9)
    assert found.all()
    for path, wall in zip(paths, WALLS, strict=True):
        assert mujoco_clearances(finely(path), wall).min() > 0
    assert not franka.plan_path(RIGHT, num_waypoints=2, return_valid_mask=True)[1].any()


def test_a_path_depends_on_its_environment_and_the_seed_alone():
    together = cell()[1].plan_path(RIGHT, num_waypoints=50)
    _, franka, *_ = cell(WALLS[[2, 2]])
    assert_array_equal(franka.plan_path(RIGHT, num_waypoints=50, envs_idx=[1]), together[2:])
    assert (franka.plan_path(RIGHT, num_waypoints=50, seed=5)[0] != together[2]).any()


def test_a_held_rod_is_kept_clear_too():
    _, franka, _, rod = cell()
    hand, offset = franka.get_link("hand"), np.array([0, 0, 0.22])
    start, goal = LEFT - np.eye(9)[1] * 0.3, RIGHT - np.eye(9)[1] * 0.3
    franka.set_qpos(start)
    rod.set_pos(hand.get_pos() + quats_rotate(hand.get_quat(), offset))
    rod.set_quat(hand.get_quat())
    paths, found = franka.plan_path(
        goal, with_entity=rod, ee_link_name="hand", return_valid_mask=True
    )
    assert found.all()
    for path, wall in zip(paths, WALLS, strict=True):
        assert mujoco_clearances(finely(path), wall, offset).min() > 0
    rod.set_pos([3, 0, 1])
    unaware = zip(franka.plan_path(goal), WALLS, strict=True)
    assert min(mujoco_clearances(path, wall, offset).min() for path, wall in unaware) < 0


def test_failure_is_a_flag_and_a_path_that_stays():
    _, franka, *_ = cell()
    in_wall, past_limit = (LEFT + RIGHT) / 2, RIGHT + 3 * np.eye(9)[6]
    paths, found = franka.plan_path([in_wall, RIGHT, past_limit], return_valid_mask=True)
    assert found.tolist() == [False, True, False]
    assert_allclose(paths[[0, 2]], np.broadcast_to(LEFT, paths[[0, 2]].shape), atol=1e-6)
    arguments = {"dofs_idx_local": [0], "max_nodes": 100, "return_valid_mask": True}
    assert not franka.plan_path(RIGHT, **arguments)[1].any()
    assert franka.plan_path(RIGHT, ignore_collision=True, **arguments)[1].all()


def test_inverse_kinematics_can_keep_the_arm_out_of_a_wall():
    _, franka, *_ = cell(WALLS[[0] * 8] + [0.05, 0, 0])
    pos = np.linspace([0.45, 0.08, 0.25], [0.55, 0.09, 0.5], 8)
    plain = franka.inverse_kinematics(franka.get_link("hand"), pos, init_qpos=FRANKA_HOME)
    careful, solved = franka.inverse_kinematics(
        franka.get_link("hand"),
        pos,
        init_qpos=FRANKA_HOME,
        avoid_collision=True,
        max_samples=300,
        return_success=True,
    )
    assert solved.all()
    assert mujoco_clearances(plain, WALLS[0] + [0.05, 0, 0]).min() < 0
    assert mujoco_clearances(careful, WALLS[0] + [0.05, 0, 0]).min() > 0
    franka.set_qpos(careful)
    assert_allclose(franka.get_link("hand").get_pos(), pos, atol=5e-4)


def test_bad_requests_are_named():
    _, franka, wall, rod = cell()
    for arguments, error, words in (
        ({"with_entity": rod}, lt.ConfigError, "both with_entity and ee_link_name"),
        ({"with_entity": wall, "ee_link_name": "hand"}, lt.ModelError, "cannot be carried"),
        ({"with_entity": rod, "ee_link_name": "hnad"}, lt.ModelError, "hand"),
        ({"planner": "PRM"}, lt.ConfigError, "RRTConnect"),
        ({"max_velocity": 0}, lt.ShapeError, "max_velocity"),
        ({"margin": np.nan}, lt.ConfigError, "margin"),
        ({"num_waypoints": 1}, lt.ConfigError, "num_waypoints"),
    ):
        with pytest.raises(error, match=words):
            franka.plan_path(RIGHT, **arguments)
    with pytest.raises(lt.ConfigError, match="only hinges and slides"):
        rod.plan_path([0, 0, 2, 1, 0, 0, 0])
    with pytest.raises(lt.ModelError, match="no joints of its own"):
        wall.plan_path([])
    with pytest.raises(lt.ShapeError, match="qpos has shape"):
        franka.in_collision(np.zeros((2, 5, 9)))
