"""Several files and shapes in one scene."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from lavender_taichi import morphs
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.loaders.primitives import morph_spec
from lavender_taichi.model.tables import Physics
from lavender_taichi.spec.parts import SceneSpec

HALF = np.sqrt(0.5)
QUARTER_TURN = (HALF, 0, 0, HALF)
ROBOT = """<option timestep="0.1"/><worldbody><geom name="stand" size=".1" pos="1 0 0"/>
  <body name="base" pos="1 0 2" gravcomp=".5"><freejoint name="root"/><geom name="base" size=".1"/>
    <body pos="0 0 1"><joint name="a"/><geom name="arm" size=".1"/>
      <body pos="0 0 1"><joint name="b"/><geom name="tip" size=".1"/></body></body></body>
  </worldbody>
  <contact><exclude body1="world" body2="base"/></contact>
  <equality><joint joint1="a" joint2="b"/></equality>
  <actuator><motor joint="b"/><motor joint="root" gear="1 0 0 1 0 0"/></actuator>
  <keyframe><key name="home" qpos="2 0 0 1 0 0 0 .1 .2" qvel="1 0 0 1" ctrl="3"/>
    <key name="short" qpos="5"/></keyframe>"""


@pytest.fixture
def robot(write):
    return load_mjcf(write(ROBOT))


def scene_of(*specs, **physics):
    scene = SceneSpec(Physics(**physics))
    for spec in specs:
        scene.attach(spec)
    return compile_model(scene)


def pairs_of(model):
    labels = {
        geom: f"{model.geom.name[geom]}{number}"
        for number, entity in enumerate(model.entities)
        for geom in entity.geoms
    }
    rows = zip(model.pair.geom_a, model.pair.geom_b, strict=True)
    return {f"{labels[a]} {labels[b]}" for a, b in rows}


def test_one_file_twice(robot):
    model = scene_of(robot, morph_spec(morphs.Sphere(radius=1)), robot)
    first, _, second = model.entities
    assert model.physics == Physics()
    assert (first.name, second.name) == ("model", "model_2")
    assert (second.bodies, second.joints, second.actuators) == (
        range(5, 8),
        range(4, 7),
        range(2, 4),
    )
    assert (second.coordinates, second.dofs) == (range(16, 25), range(14, 22))
    assert (first.geoms, second.geoms) == ((0, 2, 3, 4), (1, 6, 7, 8))
    assert model.body.parent[5:].tolist() == [0, 5, 6]
    assert model.equality.first.tolist() == [1, 5]
    assert model.term.dof[model.actuator.term_start[2]] == 21
    assert_allclose(model.body.invweight[second.bodies], model.body.invweight[first.bodies])
    assert {"stand0 base2", "stand2 base0"} <= pairs_of(model)
    assert not {"stand0 base0", "stand2 base2"} & pairs_of(model)


def test_the_pose_moves_everything_that_is_in_world_axes(robot):
    scene = SceneSpec()
    scene.attach(robot, pos=(0, 0, 10), quat=(2, 0, 0, 2))
    model = compile_model(scene)
    home, short = model.keyframes
    assert_allclose(model.geom.pos[0], (0, 1, 10), atol=1e-12)
    assert_allclose(model.body.pos[1:3], [(0, 1, 12), (0, 0, 1)], atol=1e-12)
    assert_allclose(model.coordinate.qpos0[:7], (0, 1, 12, *QUARTER_TURN), atol=1e-12)
    assert_allclose(home.qpos, (0, 2, 10, *QUARTER_TURN, 0.1, 0.2), atol=1e-12)
    assert_allclose(home.qvel[:6], (0, 1, 0, 1, 0, 0), atol=1e-12)
    assert_allclose(short.qpos[:7], (0, 5, 12, *QUARTER_TURN), atol=1e-12)
    assert_allclose(model.term.coefficient[1:], (0, 1, 0, 1, 0, 0), atol=1e-12)
    assert robot.entities[0].pos == (0, 0, 0)


def test_keyframes_merge_by_name(robot):
    model = scene_of(robot, morph_spec(morphs.Sphere(radius=1)), robot)
    home, _ = model.keyframes
    posed = [2, 0, 0, 1, 0, 0, 0, 0.1, 0.2]
    assert home.qpos.tolist() == [*posed, 0, 0, 0, 1, 0, 0, 0, *posed]
    assert home.ctrl.tolist() == [3, 0, 3, 0]


def test_gravity_compensation_replaces_that_of_the_file(robot):
    scene = SceneSpec()
    scene.attach(robot)
    scene.attach(robot, gravity_compensation=1)
    assert compile_model(scene).body.gravity_compensation.tolist() == [0, 0.5, 0, 0, 1, 1, 1]


def test_collision_switches(robot):
    everything = pairs_of(scene_of(robot, robot))
    without_self = pairs_of(scene_of(robot, robot, enable_self_collision=False))
    assert everything - without_self == {"base0 tip0", "base1 tip1"}
    assert not pairs_of(scene_of(robot, robot, enable_collision=False))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "model"}, "already has an entity named 'model'"),
        ({"pos": (1, 2)}, "pos must be 3 finite numbers"),
        ({"pos": (1, 2, np.nan)}, "pos must be 3 finite numbers"),
        ({"quat": (0, 0, 0, 0)}, "is no rotation"),
        ({"gravity_compensation": "all"}, "gravity_compensation must be a finite number"),
    ],
)
def test_a_failed_attach_changes_nothing(robot, arguments, message):
    scene = replace(robot, entities=list(robot.entities))
    with pytest.raises(ModelError, match=message):
        scene.attach(robot, **arguments)
    assert scene == robot


def test_primitives(tmp_path):
    trimesh.creation.box((1, 1, 1)).export(tmp_path / "cube.stl")
    model = scene_of(
        morph_spec(morphs.Plane()),
        morph_spec(morphs.Box(size=(2, 4, 6), fixed=True)),
        morph_spec(morphs.Sphere(radius=0.5, mass=2)),
        morph_spec(morphs.Capsule(radius=0.1, length=0.6, density=10)),
        morph_spec(morphs.Mesh(file=tmp_path / "cube.stl", scale=(1, 2, 4))),
    )
    assert [GeomType(kind).name.lower() for kind in model.geom.type] == list(model.body.name[1:])
    assert model.geom.body.tolist() == [1, 2, 3, 4, 5]
    assert model.body.last_dof.tolist() == [-1, -1, -1, 5, 11, 17]
    assert_allclose(model.body.mass[3:], (2, 10 * np.pi * 0.01 * (0.4 + 0.4 / 3), 8000))
    assert_allclose(model.geom.size[3:], [(0.1, 0.2, 0), (0.5, 1, 2)])
    assert len(model.pair) == 9
    assert_allclose(model.pair.solref, [(0.01, 1)] * 9)
    assert_allclose(model.pair.solimp[:, :2], 0.99)
    assert_allclose(model.pair.friction[:, 0], 1)


def test_bad_physics():
    with pytest.raises(ModelError, match="timestep must be positive and finite, not nan"):
        scene_of(timestep=float("nan"))
