"""No contact is culled: crowded random scenes beside MuJoCo, and searches beside watching all."""

from itertools import combinations

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import random_quats

import lavender_taichi as lt
from lavender_taichi.engine.plan import broadphase
from lavender_taichi.kernels.data.fields import Data

SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "ellipsoid": 3, "box": 3}
N_ENVS, SIDE = 19, 1.0


def words(values):
    return " ".join(f"{value:.4f}" for value in values)


def crowd(rng):
    """A room, a rack that can be moved, fixed and free bodies, and an arm."""
    names = iter(range(1000))

    def geoms(count, spread):
        return "".join(
            f'<geom name="g{next(names)}" type="{shape}" contype="{rng.choice([1, 1, 2])}" '
            f'size="{words(rng.uniform(0.02, 0.15, SIZES[shape]))}" '
            f'pos="{words(rng.uniform(-spread, spread, 3))}" quat="{words(rng.normal(size=4))}" '
            f'margin="{rng.choice([0, 0.03])}" conaffinity="{rng.choice([1, 1, 2])}"/>'
            for shape in rng.choice(list(SIZES), count)
        )

    room = geoms(60, SIDE) + f'<body mocap="true">{geoms(12, 0.5)}</body>'
    fixed = "".join(f"<body>{geoms(1, SIDE)}</body>" for _ in range(10))
    free = "".join(
        f'<body name="b{k}"><freejoint/>{geoms(1 + k % 3, 0.1)}</body>' for k in range(18)
    )
    arm = "".join(f'<body pos=".12 0 0"><joint type="ball"/>{geoms(3, 0.1)}' for _ in range(5))
    return f"""<option timestep="0.001"/><worldbody>
        <geom name="floor" type="plane" size="1 1 1" pos="0 0 -.9"/>
        <geom name="wall" type="plane" size="1 1 1" pos="-.9 0 0" zaxis="1 .1 .2"/>
        {room}{free}{arm}{"</body>" * 5}{fixed}</worldbody>
        <contact><exclude body1="b2" body2="b5"/>
        <pair geom1="g3" geom2="g75" margin=".6"/></contact>"""


def built(path, n_envs=N_ENVS, max_contacts=600):
    options = lt.options.RigidOptions(max_contacts=max_contacts)
    scene = lt.Scene.from_file(path, rigid_options=options)
    scene.build(n_envs=n_envs)
    return scene


def scattered(rng):
    free = np.dstack([rng.uniform(-SIDE, SIDE, (N_ENVS, 18, 3)), rng.normal(size=(N_ENVS, 18, 4))])
    return np.hstack([free.reshape(N_ENVS, -1), random_quats(rng, 5 * N_ENVS).reshape(N_ENVS, -1)])


def pairs_in_contact(scene):
    simulation = scene._world.simulation
    counts, pairs = simulation.read(Data.contact_count), simulation.read(Data.contact_pair)
    return [row[:count] for row, (count,) in zip(pairs, counts, strict=True)]


def test_the_pairs_in_contact_are_those_of_mujoco(model_file):
    """Bodies jump and then creep, so that their known neighbours are both lost and used."""
    rng = np.random.default_rng(0)
    path = model_file(crowd(rng))
    scene, reference = built(path), mujoco.MjModel.from_xml_path(str(path))
    data, simulation, seen = mujoco.MjData(reference), scene._world.simulation, 0
    assert len(simulation.plan.rigid_node) > 70
    ids = np.array([reference.geom(name).id for name in simulation.model.geom.name])
    for turn in range(8):
        if turn % 4 == 0:
            qpos, rack = scattered(rng), rng.uniform(-0.5, 0.5, (N_ENVS, 1, 3))
            turned = random_quats(rng, N_ENVS)[:, None]
        qpos[:, 7 * turn] += 0.04
        scene.set_qpos(qpos)
        scene.set_mocap(pos=rack, quat=turned)
        scene.step()
        for env, pairs in enumerate(pairs_in_contact(scene)):
            data.qpos, data.mocap_pos, data.mocap_quat = qpos[env], rack[env], turned[env]
            mujoco.mj_kinematics(reference, data)
            mujoco.mj_collision(reference, data)
            assert (np.diff(pairs) >= 0).all()
            found = simulation.plan.listed(pairs)
            ours = set(map(frozenset, zip(ids[found.geom_a], ids[found.geom_b], strict=True)))
            moves = reference.body_dofnum[reference.geom_bodyid] > 0
            theirs = [each for each in data.contact if moves[each.geom].any()]
            clear = {frozenset(c.geom) for c in theirs if c.dist < c.includemargin - 1e-3}
            assert clear <= ours
            for a, b in ours - {frozenset(each.geom) for each in theirs}:
                assert 0 < mujoco.mj_geomDistance(reference, data, a, b, 1, None) < 0.075
            seen += len(clear)
    assert seen > 3000


def test_no_pair_is_tested_whose_spheres_are_apart(model_file):
    rng = np.random.default_rng(1)
    path = model_file(crowd(rng))
    scene, reference, qpos = built(path), mujoco.MjModel.from_xml_path(str(path)), scattered(rng)
    scene.set_qpos(qpos)
    scene.set_tracing()
    scene.step()
    trace, data = scene.get_collision_trace(), mujoco.MjData(reference)
    a, b = np.array(list(combinations(range(2, reference.ngeom), 2))).T
    reach = reference.geom_rbound + reference.geom_margin
    moves = reference.body_dofnum[reference.geom_bodyid] > 0
    differ = (moves[a] | moves[b]) & (reference.geom_bodyid[a] != reference.geom_bodyid[b])
    for env, row in enumerate(qpos):
        data.qpos = row
        mujoco.mj_kinematics(reference, data)
        near = np.linalg.norm(data.geom_xpos[a] - data.geom_xpos[b], axis=1) < reach[a] + reach[b]
        assert trace["touching"][env] <= trace["tested"][env] < np.count_nonzero(near & differ)


def test_an_environment_is_the_same_without_its_neighbours_and_its_past(model_file):
    rng = np.random.default_rng(2)
    path, qpos = model_file(crowd(rng)), scattered(rng)
    together, alone = built(path), built(path, n_envs=1)
    together.set_qpos(qpos)
    together.step(20)
    for env in (3, 17):
        alone.reset()
        alone.set_qpos(qpos[env])
        alone.step(20)
        assert_array_equal(alone.get_qpos()[0], together.get_qpos()[env])


def test_a_search_follows_sizes_places_absences_and_bounces(monkeypatch):
    def run(few_pairs):
        monkeypatch.setattr(broadphase, "FEW_PAIRS", few_pairs)
        scene, rng = lt.Scene(up="z"), np.random.default_rng(3)
        masses = [0] * 20 + [1] * 20
        links = [scene.sphere(f"b{k}", 0.05, mass=m, restitution=0.7) for k, m in enumerate(masses)]
        scene.build(n_envs=N_ENVS)
        assert bool(scene._world.simulation.plan.cluster) == (few_pairs == 0)
        found = []
        for _ in range(3):
            for link in links:
                link.set_pos(rng.uniform(-0.6, 0.6, (N_ENVS, 3)))
                link.set_size(radius=rng.uniform(0.02, 0.15, N_ENVS))
                link.set_present(rng.random(N_ENVS) < 0.8)
            scene.set_qvel(rng.normal(0, 8, (N_ENVS, 120)))
            for _ in range(3):
                scene.step()
                found += pairs_in_contact(scene)
        return found, scene.get_qpos()

    (searched, qpos), (watched, expected) = run(0), run(10_000)
    assert sum(map(len, watched)) > 500
    assert list(map(list, searched)) == list(map(list, watched))
    assert_allclose(qpos, expected, atol=1e-4)


def test_a_ball_that_alone_has_moved_meets_those_that_have_not(model_file):
    ball, count = '<body><freejoint/><geom size=".1"/></body>', 80
    scene = built(model_file(f"<worldbody>{ball * count}</worldbody>"), n_envs=3)
    rng, (a, b) = np.random.default_rng(4), np.triu_indices(count, 1)
    poses = np.tile(np.c_[np.arange(count), np.zeros((count, 2)), np.ones((count, 4))], (3, 1, 1))
    for _ in range(60):
        env, (visitor, host) = rng.integers(3), rng.choice(count, 2, replace=False)
        poses[env, visitor, :3] = poses[env, host, :3] + rng.uniform(-0.11, 0.11, 3)
        scene.set_qpos(poses.reshape(3, -1))
        scene.step()
        touching = np.linalg.norm(poses[:, a, :3] - poses[:, b, :3], axis=2) < 0.2
        assert list(map(list, pairs_in_contact(scene))) == [
            list(*row.nonzero()) for row in touching
        ]
    assert touching.sum() > 30


def step_and_get_status(scene):
    scene.step()
    return scene.get_status()


def test_too_many_candidates_flag_their_environment_alone(model_file):
    ball = '<geom size=".1"/>'
    path = model_file(f"<worldbody>{ball * 1200}<body><freejoint/>{ball}</body></worldbody>")
    scene = built(path, n_envs=2, max_contacts=4)
    scene.set_qpos([[0, 0, 0.15, 1, 0, 0, 0], [0, 0, 1, 1, 0, 0, 0]])
    scene.set_tracing()
    with pytest.warns(RuntimeWarning, match="max_contacts"):
        assert step_and_get_status(scene).tolist() == [lt.Status.CONTACT_OVERFLOW, 0]
    assert scene.get_collision_trace()["tested"].tolist() == [8 * 4 + 1024, 0]


def test_millions_of_pairs_are_not_listed(model_file, backend):
    """Each ball lies on a tile of its own."""
    if backend != lt.cpu:
        pytest.skip("one thread of a software GPU has too few loop turns")
    places = [f"{k // 60} {k % 60}" for k in range(3600)]
    tiles = "".join(f'<geom type="box" size=".3 .3 .1" pos="{xy} -.1"/>' for xy in places)
    balls = (f'<body pos="{xy} .099"><freejoint/><geom size=".1"/></body>' for xy in places[::6])
    scene = built(model_file(f"<worldbody>{tiles}{''.join(balls)}</worldbody>"), n_envs=1)
    plan = scene._world.simulation.plan
    assert plan.pair_count == 600 * 3600 + 600 * 599 // 2
    assert len(plan.partner) + len(plan.pair_run) + len(plan.watched) < 6000
    scene.step()
    touching = plan.listed(pairs_in_contact(scene)[0])
    assert_array_equal(touching.geom_a, 3600 + np.arange(600))
    assert_array_equal(touching.geom_b, 6 * np.arange(600))
    scene.restore(scene.snapshot())
