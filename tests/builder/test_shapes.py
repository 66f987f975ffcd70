"""Every shape, as a morph, as a body of the builder and in YAML."""

import inspect
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh

import lavender_taichi as lt
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.shapes import PRIMITIVES, TYPES

WEDGE = trimesh.convex.convex_hull(
    [(0, 0, 0), (0.4, 0, 0), (0, 0.2, 0), (0, 0, 0.1), (0.4, 0, 0.1), (0, 0.2, 0.1)]
)
# The keys of each, and MuJoCo's attributes for the same shape.
SOLIDS = {
    "box": ({"size": (0.2, 0.4, 0.6)}, 'size=".1 .2 .3"'),
    "ellipsoid": ({"size": (0.2, 0.4, 0.6)}, 'size=".1 .2 .3"'),
    "sphere": ({"radius": 0.1}, 'size=".1"'),
    "capsule": ({"radius": 0.1, "length": 0.6}, 'size=".1 .2"'),
    "cylinder": ({"radius": 0.1, "length": 0.6}, 'size=".1 .3"'),
    "mesh": ({"file": "wedge.stl", "scale": (1, 2, 3)}, 'mesh="wedge"'),
}


@pytest.fixture(autouse=True)
def _beside_a_wedge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    WEDGE.export("wedge.stl")


def in_mujoco(shape):
    return mujoco.MjModel.from_xml_string(
        f'<mujoco><asset><mesh file="{Path("wedge.stl").absolute()}" scale="1 2 3"/></asset>'
        f'<worldbody><body><freejoint/><geom type="{shape}" {SOLIDS[shape][1]} mass="3"/></body>'
        "</worldbody></mujoco>"
    )


def inertia_of(model):
    axes = np.zeros(9)
    mujoco.mju_quat2Mat(axes, model.body_iquat[1])
    tensor = axes.reshape(3, 3) * model.body_inertia[1] @ axes.reshape(3, 3).T
    return tensor[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]


def add(scene, route, shape, **keys):
    if route == "builder":
        return getattr(scene, shape)(shape, **keys)
    if shape == "cylinder":
        keys["height"] = keys.pop("length")
    return scene.add_entity(getattr(lt.morphs, shape.title())(**keys))


def body_of(scene):
    body = compile_model(scene._description.spec).body
    return body.mass[1], body.com[1], body.inertia[1]


@pytest.mark.parametrize("route", ["builder", "morph"])
@pytest.mark.parametrize("shape", SOLIDS)
def test_a_solid_weighs_as_in_mujoco_and_comes_back_from_yaml(shape, route, monkeypatch):
    scene, model = lt.Scene(up="z"), in_mujoco(shape)
    add(scene, route, shape, mass=3, restitution=0.5, **SOLIDS[shape][0])
    scene.to_yaml("scene.yaml")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    mass, com, inertia = body_of(scene)
    assert (mass, *com) == pytest.approx((3, *model.body_ipos[1]), abs=1e-7)
    assert inertia == pytest.approx(inertia_of(model), abs=1e-7)
    assert (
        lt.Scene.from_file(Path.cwd().parent / "scene.yaml")._description.spec
        == scene._description.spec
    )


@pytest.mark.parametrize("word", [shape.word for shape in PRIMITIVES.values()])
def test_the_bounds_of_a_primitive_are_mujocos(word):
    shape, model = PRIMITIVES[TYPES[word]], in_mujoco(word)
    size = shape.size_from(SOLIDS[word][0])
    assert size == pytest.approx(model.geom_size[0])
    assert shape.extents(*size) == pytest.approx(model.geom_aabb[0, 3:])
    assert shape.reach(*size) == pytest.approx(model.geom_rbound[0])


def test_a_mesh_keeps_its_own_com_or_inertia_when_the_other_is_given():
    model, keys = in_mujoco("mesh"), SOLIDS["mesh"][0]
    moved, heavier = lt.Scene(up="y"), lt.Scene(up="y")
    moved.mesh("wedge", mass=3, com=(1, 2, 3), **keys)
    heavier.mesh("wedge", mass=3, inertia=(4, 5, 6), **keys)
    for scene, com, inertia in [
        (moved, (1, 2, 3), inertia_of(model)),
        (heavier, model.body_ipos[1], (4, 5, 6, 0, 0, 0)),
    ]:
        assert np.hstack(body_of(scene)) == pytest.approx((3, *com, *inertia), abs=1e-7)


@pytest.mark.parametrize("route", ["builder", "morph"])
@pytest.mark.parametrize("inside_out", [False, True])
def test_the_parts_of_a_mesh_share_its_mass(route, inside_out):
    cubes = trimesh.creation.box((1, 1, 1)) + trimesh.creation.box(bounds=[(4, -1, -1), (6, 1, 1)])
    if inside_out:
        cubes.invert()
    cubes.export("cubes.stl")
    scene = lt.Scene(up="z")
    add(scene, route, "mesh", file="cubes.stl", decompose=True, mass=9)
    mass, com, inertia = body_of(scene)
    assert (mass, *com, inertia[0]) == pytest.approx((9, 40 / 9, 0, 0, 1 / 6 + 8 * 4 / 6))


def test_an_ellipsoid_and_a_mesh_rest_on_the_ground_in_their_own_axes():
    scene = lt.Scene(up="y")
    scene.plane()
    egg = scene.ellipsoid("egg", (0.6, 0.2, 0.4), position=(0, 0.12, 0))
    wedge = scene.mesh("wedge", "wedge.stl", scale=(1, 1, 3), position=(2, 0.02, 0))
    scene.build()
    scene.step(50)
    assert egg.get_pos() == pytest.approx((0, 0.1, 0), abs=1e-3)
    assert wedge.get_pos() == pytest.approx((2, 0, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("ground", "of_ball"),
    [
        (lt.morphs.Plane(), 0.8),
        (lt.morphs.Plane(restitution=0.8), 0.2),
        (lt.morphs.Terrain(height_field=np.zeros((3, 3)), restitution=0.8), None),
    ],
)
def test_a_morph_rises_to_the_square_of_its_restitution(ground, of_ball):
    scene = lt.Scene()
    scene.add_entity(ground)
    ball = scene.add_entity(
        lt.morphs.Sphere(radius=0.05, pos=(0.2, 0.3, 1.05), restitution=of_ball)
    )
    scene.build()
    scene.step(81)
    assert ball.get_pos()[2] - 0.05 == pytest.approx(0.64, abs=0.01)


def test_a_morph_with_a_restitution_keeps_its_friction():
    scene = lt.Scene()
    scene.add_entity(lt.morphs.Plane(friction=0.1))
    scene.add_entity(lt.morphs.Sphere(radius=1, friction=0.3, restitution=0))
    pair = compile_model(scene._description.spec).pair
    assert (pair.friction[0, 0], pair.restitution[0], pair.condim[0]) == (0.3, 0, 3)


@pytest.mark.parametrize("file", ["absent.stl", "empty.stl", "flat.obj"])
def test_a_bad_mesh_is_refused_by_its_call(file):
    Path("empty.stl").touch()
    Path("flat.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    scene = lt.Scene(up="z")
    with pytest.raises(lt.ModelError, match=r"^mesh 'part': "):
        scene.mesh("part", file)
    scene.mesh("part", "wedge.stl")


def test_the_builders_calls_spell_out_their_keys():
    scene = lt.Scene(up="z")
    assert inspect.signature(scene.ellipsoid).parameters["mass"].default == 1
    with pytest.raises(TypeError, match="mass"):
        scene.plane(mass=1)
