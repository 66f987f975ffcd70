"""The keys of an experiment: what they mean, and what a mistake in them is told."""

import re
from pathlib import Path

import numpy as np
import pytest
from experiment_files import SAMPLE, check_names, edited, line_of, save

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.paths import ASSETS_DIR
from lavender_taichi.experiments.running.runner import run_experiment
from lavender_taichi.experiments.schema import parameters, signals
from lavender_taichi.experiments.schema.config import ExperimentConfig, Record, load_experiment
from lavender_taichi.experiments.schema.criteria import Criterion
from lavender_taichi.experiments.schema.formulas import FUNCTIONS
from lavender_taichi.experiments.schema.metrics import METRICS
from lavender_taichi.experiments.schema.stages import STAGE_TYPES

REFERENCE = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text(encoding="utf-8")


def test_format_1_keeps_its_meaning():
    experiment = load_experiment(SAMPLE)
    reach, command, reset, wait = experiment.stages
    assert experiment.scene.entities["gantry"].file == SAMPLE.with_name("gantry.xml")
    assert experiment.scene.rigid_options.enable_self_collision is False
    assert (reach.pos_tol, command.joints, reset.keyframe) == (1e-4, ("on",), "parked")
    values = experiment.vary(3)
    np.testing.assert_array_equal(values.get(("stages", 0, "quat"), values), [[1, 0, 0, 0]] * 3)
    rows = values.get(("stages", 1, "position"), values)
    np.testing.assert_array_equal(rows, [[0.02], [np.nan], [0.04]])
    assert command.envs_idx == (2, 0)
    assert wait.criteria["untouched_motion"].max == 1e-3


def test_a_bundled_name_is_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "franka_reach").mkdir()
    assert load_experiment("franka_reach").scene.entities["franka"].file.is_relative_to(ASSETS_DIR)
    with pytest.raises(ConfigError, match="did you mean 'franka_reach'"):
        load_experiment("franka-reach")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2\nnovelty: 1", "version: this file is in format 2, and this"),
        ("version: 1", "version: one", "version: expected `version: 1`, got 'one'"),
        ("n_envs: 3", "nenvs: 3", "scene.nenvs: unknown key; did you mean 'n_envs'?"),
        ("n_envs: 3", "n_envs: 0", "scene.n_envs: expected a value greater than or equal to 1"),
        ("backend: cpu", "backend: vulcan", "scene.backend: 'vulcan' is not known; did you mean"),
        ("dt: 0.01", "dt: .nan", "scene.sim_options.dt: expected a number, got '.nan'"),
        ("dt: 0.01", "dt: 1e999", "scene.sim_options.dt: expected a finite number"),
        ("type: Box", "type: Bax", "scene.entities.crate.type: 'Bax' is not known; did you mean"),
        ("gantry.xml", "crane.xml", "scene.entities.gantry.file: there is no model file"),
        ("entity: gantry", "entity: gantri", "stages[0].entity: the scene has no 'gantri'; did"),
        ("link: tool", "lnk: tool", "stages[0].lnk: unknown key; did you mean 'link'?"),
        ("[x, y]", "[x, x]", "stages[0].joints: 'x' is listed more than once"),
        ("[x, y]", "[]", "stages[0].joints: expected at least one item"),
        ("[0.2, 0.1, 0.8]", "[0,2, 0,1, 0,8]", "stages[0].pos[1]: expected a list of 3 numbers"),
        (", [0.3, -0.2, 0.8]", "", "stages[0].pos: got 2 rows, but scene.n_envs asks for 3"),
        ("[1, 0, 0, 0]", "[[1, 0, 0, 0]]", "stages[0].quat: got 1 rows, but scene.n_envs asks"),
        ("[1, 0, 0, 0]", "[1, 0, O, 0]", "stages[0].quat[2]: expected a number, got 'O'"),
        ("[2, 0]", "[3, 0]", "stages[1].envs_idx: there is no environment 3"),
        ("[2, 0]", "[2, -1]", "stages[1].envs_idx[1]: expected a value greater than or equal"),
        ("[[0.04], [0.02]]", "[0.04, 0.02]", "stages[1].position: expected a value per joint (1)"),
        ("type: command", "force: [1]\n    type: command", "stages[1]: give exactly one of"),
        ("joint_error", "joint_eror", "stages[1].criteria.joint_eror: unknown metric; did you"),
        ("joint_error", "ik_position_residual", "stages[1].criteria.ik_position_residual: this"),
        ("{max: 1e-4}", "1e-4", "stages[0].criteria.ik_position_residual: expected keys with va"),
    ],
)
def test_a_mistake_gets_one_line_with_file_line_and_key(tmp_path, old, new, message):
    path = save(tmp_path, edited(old, new))
    with pytest.raises(ConfigError) as caught:
        check_names(load_experiment(path))
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{path}:{line_of(old)}: {message}")


def test_a_criterion_on_a_target_that_has_ended_is_refused():
    with pytest.raises(ConfigError, match=r"stages\[3\].*would judge no environment"):
        load_experiment(SAMPLE, ["stages.2.envs_idx=[0, 1]"])


def test_overrides_replace_add_and_clear_values():
    overrides = [
        "stages[0].pos.1=[0.5, 0.5, 0.8]",
        "stages.2.keyframe=",
        "stages.2.criteria.position_error.max=5e-3",
    ]
    reach, _, reset, _ = load_experiment(SAMPLE, overrides).stages
    assert reach.pos[:2] == ((0.1, 0, 0.8), (0.5, 0.5, 0.8))
    assert (reset.keyframe, reset.criteria["position_error"].max) == (None, 5e-3)


def test_a_file_named_in_an_override_is_relative_to_the_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.xml").touch()
    experiment = load_experiment("franka_reach", ["scene.entities.franka.file=mine.xml"])
    assert experiment.scene.entities["franka"].file == tmp_path / "mine.xml"


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("steps", "expected KEY=VALUE"),
        ("stages.4.steps=1", "'4' is not an item of a list of 4"),
        ("version.major=1", "'1' is a single value"),
        ("stages.0.steps=[", "not valid YAML"),
        ("stages.0.pos=[[1, 2, x]]", "stages[0].pos[0][2]: expected a number"),
        ("scen.n_envs=2", "scen: unknown key; did you mean 'scene'?"),
    ],
)
def test_a_bad_override_is_blamed_and_not_the_file(override, message):
    with pytest.raises(ConfigError, match=re.escape(f"--set {override}: {message}")):
        load_experiment(SAMPLE, [override])


def test_the_reference_names_every_key():
    models = [ExperimentConfig, Record, Criterion, *STAGE_TYPES.values()]
    models += [signals.Signal, signals.Waypoint, signals.Sinusoid, signals.Random]
    models += [parameters.BodyValues, parameters.JointValues, parameters.ActuatorValues]
    names = {*METRICS, *STAGE_TYPES, *FUNCTIONS}.union(*(model.model_fields for model in models))
    assert {name for name in names if f"`{name}`" not in REFERENCE} == set()


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(version.*?)```", REFERENCE, re.DOTALL))
def test_the_examples_in_the_reference_pass(tmp_path, example):
    assert run_experiment(load_experiment(save(tmp_path, example)), "cpu").passed
