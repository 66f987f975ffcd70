"""Welds that are made and broken while a scene runs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import scene_of

import lavender_taichi as lt
from lavender_taichi.core.transforms import quat_multiply, quats_rotate
from lavender_taichi.engine.state.snapshot import Snapshot, contents
from lavender_taichi.morphs import MJCF, Box, Plane
from lavender_taichi.options import RigidOptions, SimOptions
from lavender_taichi.runtime import CodeSceneEnv

CRANE = """<worldbody><body name="boom" pos="0 0 1"><joint name="slew" axis="0 0 1" armature="1"/>
<geom size=".05" mass="1" contype="0" conaffinity="0"/><site name="root"/></body></worldbody>
<sensor><force site="root"/><torque site="root"/></sensor>"""
SIZE = (0.1, 0.1, 0.1)


@pytest.fixture
def cell(model_file):
    def build(n_envs=3, **options):
        morphs = (
            MJCF(file=model_file(CRANE)),
            Box(size=SIZE, pos=(0.3, 0, 0.8), euler=(20, 30, 40), mass=2),
            Box(size=SIZE, pos=(2, 0, 0.05)),
        )
        options = RigidOptions(**options)
        scene, _, *entities = scene_of(Plane(), *morphs, n_envs=n_envs, rigid_options=options)
        return scene, *(entity.links[0] for entity in entities)

    return build


def seen_from(link, other):
    inverse = link.get_quat() * [1, -1, -1, -1]
    offset = quats_rotate(inverse, other.get_pos() - link.get_pos())
    return np.hstack([offset, quat_multiply(inverse, other.get_quat())])


@pytest.mark.parametrize("solver", ["newton", "pgs"])
def test_a_load_is_carried_weighed_and_dropped(cell, solver):
    scene, boom, load, _ = cell(solver=solver)
    scene.add_weld(load, boom, envs_idx=[0, 2])
    held = seen_from(boom, load)[[0, 2]]
    scene.step(60)
    weight = 2 * 9.81
    assert_allclose(
        scene.get_sensordata()[0], [0, 0, 9.81 + weight, 0, -0.3 * weight, 0], atol=0.03
    )
    assert_allclose(scene.get_sensordata()[1], [0, 0, 9.81, 0, 0, 0], atol=1e-4)
    scene.entities[1].control_dofs_position([1.5])
    scene.step(200)
    assert (scene.get_joint("slew").get_position() > 1.3).all()
    assert_allclose(seen_from(boom, load)[[0, 2]], held, atol=2e-4)
    scene.remove_weld(boom, load, envs_idx=[1, 2])
    assert_array_equal(scene.get_welds()["link_b"], [[load.idx], [-1], [-1]])
    scene.step(60)
    assert_array_equal(load.get_pos()[:, 2] > 0.5, [True, False, False])
    scene.reset()
    scene.step(60)
    assert not scene.get_welds()["valid"].any()
    assert (load.get_pos()[:, 2] < 0.5).all()
    assert not scene.get_status().any()


def test_two_free_bodies_move_as_one_and_keep_their_momentum():
    morphs = Box(size=SIZE, mass=1), Box(size=SIZE, mass=3, pos=(0.4, 0, 0))
    scene, a, b = scene_of(*morphs, n_envs=2, sim_options=SimOptions(gravity=(0, 0, 0)))
    a.set_dofs_velocity([2, 0, 0, 0, 0, 0])
    scene.add_weld(a.links[0], b.links[0])
    scene.step(30)
    assert_allclose([a.get_vel(), b.get_vel()], np.tile([0.5, 0, 0], (2, 2, 1)), atol=1e-3)


@pytest.mark.parametrize(
    "options", [{"solver": "newton"}, {"solver": "pgs"}, {"enable_collision": False}], ids=str
)
def test_no_bit_depends_on_the_welds_of_a_neighbour(cell, options):
    (busy, boom, load, spare), (plain, *_), (alone, *own) = (cell(**options) for _ in range(3))
    for scene in (busy, plain, alone):
        scene.entities[2].set_dofs_velocity([0.1, 0.2, 0.3, 1, 2, 3])
        scene.step(5)
    busy.add_weld(load, boom, envs_idx=[1, 2])
    alone.add_weld(own[1], own[0])
    for scene in (busy, plain, alone):
        scene.step(5)
    busy.add_weld(spare, None, envs_idx=[2])
    busy.add_weld(spare, load, envs_idx=[2])
    for scene in (busy, plain, alone):
        scene.step(50)
    assert busy.snapshot([0]).to_bytes() == plain.snapshot([0]).to_bytes()
    assert busy.snapshot([1]).to_bytes() == alone.snapshot([1]).to_bytes()

    plain.restore(busy.snapshot().to_bytes(), envs_idx=[2, 0, 1])
    for scene in (busy, plain):
        scene.step(20)
    assert_array_equal(plain.get_qpos([2, 0, 1]), busy.get_qpos())
    assert_array_equal(plain.get_welds()["valid"].sum(axis=1), [1, 3, 0])


def test_a_weld_wakes_its_load_and_keeps_it_awake(cell):
    scene, boom, _, spare = cell(enable_sleep=True)
    spare.set_friction(0.0)
    scene.step(100)
    assert not spare.get_vel().any()
    scene.add_weld(spare, boom, envs_idx=[1])
    scene.entities[1].control_dofs_force([0.0])
    scene.step(50)
    scene.entities[1].control_dofs_force([100.0])
    scene.step(20)
    assert_array_equal(spare.get_pos()[:, 1] > 0.1, [False, True, False])
    assert not spare.get_vel([0, 2]).any()


def test_an_observation_outlives_a_first_weld():
    scene = lt.Scene(up="z")
    scene.plane()
    crate = scene.box("crate", SIZE, position=(0, 0, 1))
    with CodeSceneEnv(scene, n_envs=2) as sim:
        before, _ = sim.reset()
        sim.step({})
        scene.add_weld(crate, None, envs_idx=[1])
        height = crate.get_pos()[1, 2]
        assert_array_equal(before["bodies"]["crate"]["position"][:, 2], 1)
        scene.step(10)
        assert_array_equal(abs(crate.get_pos()[:, 2] - height) < 5e-3, [False, True])


def test_a_wrong_weld_changes_nothing(cell):
    (scene, boom, load, _), (_, foreign, *_) = cell(), cell()
    scene.add_weld(load, boom)
    before = scene.snapshot()
    for a, b, cause in (
        (load, load, "would do nothing"),
        (scene.entities[0].links[0], None, "would do nothing"),
        (load, foreign, "link of this scene"),
        (None, load, "link of this scene"),
    ):
        with pytest.raises(lt.ModelError, match=cause):
            scene.add_weld(a, b)
    marks, arrays = contents(before)
    with pytest.raises(lt.SnapshotError, match="weld is out of range"):
        scene.restore(Snapshot(3, marks, {**arrays, "weld": arrays["weld"] + 50}))
    scene.add_weld(load, None, envs_idx=[])
    assert scene.snapshot().to_bytes() == before.to_bytes()
