"""The JSON Schema accepts what the reader does, and catches the usual mistakes."""

import json

import pytest
import typer
import yaml
from jsonschema import Draft202012Validator
from released import FILES
from typer.testing import CliRunner

from lavender_taichi.cli.schema import schema
from lavender_taichi.core.paths import CONFIGS_DIR

SAMPLES = [
    *sorted(CONFIGS_DIR.glob("*.yaml")),
    *sorted(CONFIGS_DIR.glob("sweeps/*.yaml")),
    FILES / "experiment.yaml",
    FILES / "scene.yaml",
]
SCENE = "{version: 1, scene: {%s}}"
STAGE = "{version: 1, scene: {}, stages: [{%s}]}"
EXTENDING = "{extends: a.yaml, scene: {%s}}"


def run(*arguments):
    app = typer.Typer()
    app.command()(schema)
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


@pytest.fixture(scope="module")
def validator():
    printed = json.loads(run())
    Draft202012Validator.check_schema(printed)
    return Draft202012Validator(printed)


def test_it_can_be_saved(tmp_path, validator):
    assert run("--out", str(tmp_path / "schema.json")) == ""
    assert json.loads((tmp_path / "schema.json").read_text()) == validator.schema


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_the_bundled_files_are_valid(validator, path):
    validator.validate(yaml.safe_load(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "text",
    [
        SCENE % "backend: CUDA, n_envs: '4', sim_options: {dt: 1e-3}",
        SCENE % "entities: {a: {type: mesh, file: a.obj, scale: 2, fixed: 'no'}}",
        SCENE % "bodies: {a: {type: plane, friction: 0.5, collides_with: b}}",
        EXTENDING % "bodies: {a: {radius: 2}, b: null, c: {type: box, mass: null}}, up: null",
    ],
)
def test_other_forms_are_valid(validator, text):
    validator.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        "{scene: {}}",
        "{version: 2, scene: {}}",
        "{version: 1, scene: {}, stage: []}",
        SCENE % "backend: vulcan",
        SCENE % "n_envs: 0",
        SCENE % "n_envs: 1.5",
        SCENE % "sim_options: {dt: fast}",
        SCENE % "sim_options: {dt: -1}",
        SCENE % "sim_options: {gravity: [0, -9.81]}",
        SCENE % "entities: {a: {size: [1, 1, 1]}}",
        SCENE % "entities: {a: {type: Bax}}",
        SCENE % "entities: {a: {type: Box}}",
        SCENE % "entities: {a: {type: Sphere, radius: 1, size: 2}}",
        SCENE % "bodies: {a: {type: revolute, child: b}}",
        SCENE % "bodies: {a: {type: plane, name: a}}",
        SCENE % "bodies: {a: {type: plane, color: [1, 0]}}",
        SCENE % "joints: {a: {type: revolute, child: b, pd: {kp: 1}}}",
        SCENE % "actuators: {a: {target: b, mode: torque}}",
        STAGE % "type: wait, step: 3",
        STAGE % "type: wiat, steps: 3",
        EXTENDING % "nenvs: 2",
        EXTENDING % "bodies: {a: {type: box, radius: 1}}",
    ],
)
def test_mistakes_are_not(validator, text):
    assert not validator.is_valid(yaml.safe_load(text))
