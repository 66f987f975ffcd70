"""`lavender check`."""

import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner
from urdf_text import arm, inertial, link, save, save_mesh, shape

from lavender_taichi.cli import app


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(*arguments, status):
    done = CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return [" ".join(line.split()) for line in done.output.splitlines()]


def starting(lines, word):
    return [line for line in lines if line.startswith(word)]


def test_a_urdf_is_summed_up_with_its_warnings():
    save_mesh("share/parts/a.stl")
    tip = inertial(2.5, (1, 1, 9)) + shape('<mesh filename="package://parts/a.stl"/>')
    path = save(*arm(tip=tip + shape(tag="visual")))
    lines = check(path, "--package-root", "share", status=0)
    assert {"bodies 2", "mass 3.5 kg", "joints 1: 1 hinge", "geoms 2: 1 mesh, 1 box"} <= set(lines)
    assert "balanced" in lines[-2]
    assert lines[-1] == "ok: 0 errors, 1 warning"


def test_every_problem_of_a_urdf_is_listed():
    path = save(*arm("hinge"), *(link(name, "<colision/>") for name in range(12)))
    assert len(starting(check(path, status=2), f"error: {path}:")) == 14


def test_every_problem_of_an_mjcf_is_listed():
    Path("a.xml").write_text(
        '<mujoco><worldbody>\n<geom siz="1"/>\n<body><joynt/></body></worldbody></mujoco>'
    )
    errors = starting(check("a.xml", status=2), "error:")
    assert sorted(error.split(":")[2] for error in errors) == ["2", "3"]


def test_a_missing_file_is_bad_input():
    assert "there is no model file 'gone.urdf'" in check("gone.urdf", status=2)[1]


def test_an_experiment_is_checked_down_to_the_names_in_its_models():
    save_mesh("trial/vendor/parts/a.stl")
    tip = inertial() + shape('<mesh filename="package://parts/a.stl"/>')
    save(*arm(tip=tip), name="trial/robot.urdf")
    text = """version: 1
scene:
  entities:
    ground: {type: Terrain, height_field: [[0, 1], [2, 3e1]]}
    can: {type: Cylinder, radius: 0.1, height: 0.2}
    egg: {type: Ellipsoid, size: [0.1, 0.1, 0.2]}
    arm: {type: URDF, file: robot.urdf, fixed: false, package_root: vendor, scale: 2}
stages:
  - {type: command, entity: arm, joints: [tip], position: [1]}
"""
    Path("trial/good.yaml").write_text(text)
    Path("trial/bad.yaml").write_text(text.replace("[tip]", "[tap]"))
    assert "dofs 19, in 22 coordinates" in check("trial/good.yaml", status=0)
    (error,) = starting(check("trial/bad.yaml", status=2), "error:")
    assert "bad.yaml:9: stages[0].joints: 'arm' has no joint named 'tap'" in error


def test_names_stay_text():
    name = "[red]a&#10;ok: 0 errors&#155;2J"
    lines = check(save(link(name), link(name)), status=2)
    assert r"[red]a\nok: 0 errors\x9b2J" in lines[1]
    assert len(lines) == 3


def test_nothing_of_the_kernel_compiler_is_imported():
    command = [sys.executable, "-X", "importtime", "-m", "lavender_taichi", "check", "franka_reach"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "lavender_taichi.compiler" in imported
    assert not imported & {"taichi", "llvmlite", "mujoco", "coacd", "collada"}
