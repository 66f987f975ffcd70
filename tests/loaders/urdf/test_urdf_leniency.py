"""What is odd in a URDF or a mesh, but has one meaning, is loaded with that meaning."""

from pathlib import Path

import mujoco
import pytest
import trimesh
from urdf_text import CUBE, arm, body_named, compiled, inertial, save, save_mesh, shape

from lavender_taichi.cli.checking import check_file
from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.loaders.urdf import load_urdf

pytestmark = pytest.mark.filterwarnings("error::lavender_taichi.core.errors.ModelWarning")


def with_mesh(file):
    return arm(tip=inertial() + shape(f'<mesh filename="{file}"/>'))


@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
def test_a_joint_without_lower_and_upper_is_unlimited_with_a_warning(kind):
    with pytest.warns(ModelWarning, match="without lower and upper"):
        load_urdf(path := save(*arm(kind, '<limit effort="1" velocity="1"/>')))
    assert not mujoco.MjModel.from_xml_path(str(path)).jnt_limited[0]


def test_a_stripped_path_comes_first():
    save_mesh("parts/cube.stl")
    wanted = save_mesh("meshes/cube.stl", trimesh.creation.box((1, 1, 1)))
    save_mesh("meshes/parts/cube.stl")
    compiler = '<mujoco><compiler meshdir="meshes" strippath="true"/></mujoco>'
    path = save(compiler, *with_mesh("parts/cube.stl"))
    assert mujoco.MjModel.from_xml_path(str(path)).geom_size[0] == pytest.approx(0.5)
    assert body_named(load_urdf(path), "tip").geoms[0].mesh.path == wanted


def test_meshes_are_sought_in_assets():
    wanted = save_mesh("store/cube.stl")
    spec = load_urdf(save(*with_mesh("package://gone/meshes/cube.stl")), assets=["store"])
    assert body_named(spec, "tip").geoms[0].mesh.path == wanted


def test_foreign_elements_are_passed_over_unless_they_may_be_physical():
    with pytest.warns(ModelWarning, match="<author> is not URDF"):
        assert compiled("<author>Ada</author>", *arm()).body.mass[2] == 1
    for physical in ("<colision/>", '<mass value="2"/>', shape("<cone/>")):
        with pytest.raises(ModelError, match="unknown element"):
            load_urdf(save(*arm(tip=inertial() + physical)))


def test_negative_obj_indices_count_back_from_their_own_line():
    faces = "".join(f"f {a - 8}//-1 {b - 8}//-1 {c - 8}//-1\n" for a, b, c in CUBE.faces)
    cubes = ("".join(f"v {x + d} {y} {z}\n" for x, y, z in CUBE.vertices) for d in (0, 1))
    Path("two.obj").write_text("".join(f"vn 0 0 1\n{cube}{faces}" for cube in cubes))
    Path("two.xml").write_text(
        '<mujoco><asset><mesh file="two.obj"/></asset><worldbody><body><freejoint/>'
        '<geom type="mesh" mesh="two"/></body></worldbody></mujoco>'
    )
    theirs = mujoco.MjModel.from_xml_path("two.xml").body_mass[1]
    assert check_file("two.xml").model.body.mass[1] == pytest.approx(theirs)


def test_the_error_of_a_flat_mesh_names_its_file():
    Path("sheet.obj").write_text("v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4\n")
    with pytest.raises(ModelError, match=r"sheet\.obj is flat"):
        load_urdf(save(*with_mesh("sheet.obj")))


@pytest.mark.parametrize("collides", [1, 0])
def test_check_opens_the_mesh_of_a_static_geom(collides):
    path = save_mesh("cube.stl")
    path.write_bytes(path.read_bytes()[:300])
    Path("room.xml").write_text(
        '<mujoco><asset><mesh file="cube.stl"/></asset><worldbody><geom type="mesh" mesh="cube" '
        f'contype="{collides}" conaffinity="0"/></worldbody></mujoco>'
    )
    outcome = check_file("room.xml")
    (said,) = outcome.problems if collides else outcome.warnings
    assert "cube.stl" in said


def test_check_refuses_endless_substeps():
    Path("scene.yaml").write_text("version: 1\nscene: {sim_options: {substeps: 1000000000000}}")
    (problem,) = check_file("scene.yaml").problems
    assert "substeps" in problem


def test_check_reads_a_training_config():
    assert check_file("train/ArmReach").kind == "training"
    assert "task: this key is required" in check_file("train/default").problems[0]
    Path("train.yaml").write_text("version: 1\ntask: ArmReach\nepoch: 3")
    assert "did you mean 'epochs'" in check_file("train.yaml").problems[0]
