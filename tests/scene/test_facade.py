"""The scene and its handles as objects: their manual, their copies and their files."""

import copy
import inspect
import pickle

import pytest
import trimesh
from numpy.testing import assert_array_equal

import lavender_taichi as lt
from lavender_taichi import scene as package
from lavender_taichi.runtime import CodeSceneEnv

CLASSES = [each for each in map(vars(package).get, package.__all__) if inspect.isclass(each)]
COPIES = [copy.deepcopy, lambda original: pickle.loads(pickle.dumps(original))]


def falling():
    scene = lt.Scene(up="z")
    scene.sphere("ball", 0.1)
    return scene


@pytest.mark.parametrize("cls", [*CLASSES, lt.Snapshot, CodeSceneEnv])
def test_everything_public_has_a_docstring(cls):
    members = [member for name, member in inspect.getmembers(cls) if name[0] != "_"]
    assert [member for member in [cls, *members] if not member.__doc__] == []


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_scene_is_copied_before_it_is_built_and_says_so_after(duplicate):
    scene = falling()
    twin = duplicate(scene)
    with CodeSceneEnv(scene) as sim:
        sim.step()
        for built in (scene, scene.get_link("ball"), scene.entities[0], sim):
            with pytest.raises(lt.ConfigError, match=r"built scene.*snapshot\(\)"):
                duplicate(built)
        twin.build()
        twin.restore(scene.snapshot())
        assert_array_equal(twin.get_link("ball").get_pos(), scene.get_link("ball").get_pos())


def test_assets_are_sought_in_other_folders_and_yaml_keeps_them(model_file, tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    trimesh.creation.box((0.1, 0.2, 0.5)).export(folder / "brick.stl")
    file = model_file(
        '<asset><mesh file="brick.stl"/></asset>'
        '<worldbody><body name="b"><freejoint/><geom type="mesh" mesh="brick"/></body></worldbody>'
    )
    lt.Scene.from_file(file, assets=folder).to_yaml(tmp_path / "scene.yaml")
    scene = lt.Scene.from_file(tmp_path / "scene.yaml")
    scene.build()
    assert scene.get_link("b").get_mass() == pytest.approx(10)
    with pytest.raises(lt.ConfigError, match="assets= is for MJCF or URDF"):
        lt.Scene.from_file(tmp_path / "scene.yaml", assets=folder)


def test_sensordata_follows_a_scene_that_is_built_again(model_file):
    file = model_file('<sensor><clock name="clock"/></sensor>')
    scene = lt.Scene.from_file(file)
    for count in (1, 2):
        with CodeSceneEnv(scene):
            assert scene.get_sensordata().shape == (count,)
        scene.add_entity(lt.morphs.MJCF(file=file))
