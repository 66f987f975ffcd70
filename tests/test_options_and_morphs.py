"""Options and morphs take what people pass, and explain what they refuse."""

import dataclasses
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

from lavender_taichi import Scene, morphs
from lavender_taichi.core.enums import Integrator
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.paths import ASSETS_DIR, find_model_file
from lavender_taichi.model.tables import Physics
from lavender_taichi.options import RigidOptions, SimOptions

FRANKA = "xml/franka_emika_panda/panda.xml"


def test_the_options_cover_the_physics_and_share_its_defaults():
    sim = SimOptions()
    assert (sim.dt, sim.substeps) == (0.01, 2)
    settings = {"timestep": sim.dt / sim.substeps, **sim.model_dump(exclude={"dt", "substeps"})}
    set_by_files_alone = {"euler_damping": True, "safe_solref": True, "multiccd": True}
    assert settings | dict(RigidOptions()) | set_by_files_alone == dataclasses.asdict(Physics())


def test_a_value_counts_as_given_even_when_it_is_the_default():
    assert RigidOptions(enable_collision=True).model_fields_set == {"enable_collision"}


def test_names_of_choices_are_read_in_any_case():
    assert RigidOptions(integrator="euler").integrator is Integrator.EULER
    assert RigidOptions(integrator=Integrator.EULER).integrator is Integrator.EULER


def test_numpy_values_become_plain_ones():
    box = morphs.Box(size=np.array([1, 2, 3]), quat=np.float32([0, 0, 0, 2]), density=np.int64(5))
    assert (box.size, box.quat, box.density) == ((1, 2, 3), (0, 0, 0, 1), 5)
    assert morphs.Mesh(file="a.obj", scale=np.float32(2)).scale == (2, 2, 2)


def test_euler_angles_turn_about_the_fixed_x_axis_first():
    plane = morphs.Plane(euler=(90, 0, 90))
    assert plane.quat == pytest.approx((0.5, 0.5, 0.5, 0.5))
    assert morphs.Plane(**plane.model_dump()).quat == pytest.approx(plane.quat)


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (SimOptions, {"substep": 4}, "substep: unknown key; did you mean 'substeps'?"),
        (SimOptions, {"xyz": 4}, "xyz: unknown key; expected one of dt, substeps, gravity"),
        (SimOptions, {"dt": 0}, "dt: expected a value greater than 0, got 0"),
        (SimOptions, {"dt": math.inf}, "dt: expected a finite number, got inf"),
        (SimOptions, {"substeps": 1.5}, "substeps: expected a whole number, got 1.5"),
        (SimOptions, {"gravity": -9.8}, "gravity: expected a list of 3 numbers, got -9.8"),
        (RigidOptions, {"cone": "eliptic"}, "cone: 'eliptic' is not known; did you mean 'ellip"),
        (morphs.Sphere, {}, "radius: this key is required"),
        (morphs.Sphere, {"radus": 1}, "radus: unknown key; did you mean 'radius'?"),
        (morphs.Box, {"size": (1, -1, 1)}, "size[1]: expected a value greater than 0, got -1"),
        (morphs.Plane, {"pos": (0, 0, math.nan)}, "pos[2]: expected a finite number, got nan"),
        (morphs.Plane, {"quat": (0, 0, 0, 0)}, "quat: [0.0, 0.0, 0.0, 0.0] is not a rotation"),
        (morphs.Plane, {"quat": (1, 0, 0, 0), "euler": (0, 0, 0)}, "euler: give either"),
        (morphs.Capsule, {"radius": 0.5, "length": 1}, "length: it runs from tip to tip"),
        (morphs.Sphere, {"radius": 1, "mass": 1, "density": 2}, "mass: give either mass or dens"),
        (morphs.Plane, {"restitution": 2}, "restitution: expected a value less than or equal"),
    ],
)
def test_a_mistake_gets_one_plain_line(kind, values, message):
    with pytest.raises(ConfigError) as caught:
        kind(**values)
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{kind.__name__}: {message}")
    assert str(pickle.loads(pickle.dumps(caught.value))) == line


def test_values_are_given_by_name_and_never_change():
    with pytest.raises(ConfigError, match=r"MJCF takes its values by name: .*file"):
        morphs.MJCF(FRANKA)
    with pytest.raises(ConfigError, match="cannot be changed"):
        SimOptions().dt = 1


def test_a_users_file_comes_before_a_bundled_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert find_model_file(FRANKA) == ASSETS_DIR / FRANKA
    (tmp_path / FRANKA).parent.mkdir(parents=True)
    (tmp_path / FRANKA).touch()
    assert find_model_file(Path(FRANKA)) == tmp_path / FRANKA


def test_a_model_file_may_be_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "arm.xml").touch()
    assert find_model_file("~/arm.xml") == tmp_path / "arm.xml"


def test_a_missing_model_file_says_where_it_was_sought(tmp_path):
    with pytest.raises(ModelError) as caught:
        find_model_file("arm.xml", tmp_path)
    assert f"{tmp_path / 'arm.xml'} and {ASSETS_DIR / 'arm.xml'}" in str(caught.value)


def test_a_robot_finds_its_meshes_under_assets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kit").mkdir()
    Path("kit/tip.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\n")
    Path("a.xml").write_text(
        '<mujoco><asset><mesh file="tip.obj"/></asset>'
        '<worldbody><geom type="mesh" mesh="tip"/></worldbody></mujoco>'
    )
    Path("a.urdf").write_text(
        '<robot name="a"><link name="a"><collision><geometry><mesh filename="tip.obj"/>'
        "</geometry></collision></link></robot>"
    )
    scene = Scene()
    scene.add_entity(morphs.MJCF(file="a.xml", assets=Path("kit")))
    scene.add_entity(morphs.URDF(file="a.urdf", assets=["kit"]))
    geoms = [
        geom
        for each in scene._description.spec.entities
        for body in each.bodies
        for geom in body.geoms
    ]
    assert [geom.mesh.path for geom in geoms] == [tmp_path / "kit/tip.obj"] * 2
