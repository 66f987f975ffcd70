"""Values that differ by environment, formulas, and the mistakes that need no kernel to find."""

import math

import jsonschema
import numpy as np
import pytest
import yaml
from experiment_files import check_names, with_stages
from scipy import stats

from lavender_taichi.cli.checking import check_file
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.paths import CONFIGS_DIR
from lavender_taichi.experiments.schema.config import ExperimentConfig, load_experiment
from lavender_taichi.loaders.yaml.json_schema import json_schema
from lavender_taichi.scene import Scene

WAIT = "type: wait, steps: 1"


def columns(folder, vary, *stages, batch=None, n_envs=None, seed=0):
    path = with_stages(folder, *stages or [WAIT], top=f"seed: {seed}\nvary: {vary}", n_envs=n_envs)
    experiment = load_experiment(path)
    return {c.name: c.values for c in experiment.vary(batch or experiment.scene.n_envs).columns}


def test_all_grids_form_one_product_which_a_larger_batch_repeats(tmp_path):
    found = columns(
        tmp_path,
        "{a: {grid: [1, 2]}, b: {grid: {start: 1, stop: 100, count: 3, log: true}}, c: a + b}",
        "type: set, gravity: [0, 0, {grid: [-1, -2]}]",
        batch=13,
    )
    product = [(a, b, a + b, g) for a in (1, 2) for b in (1, 10, 100) for g in (-1, -2)]
    assert list(found) == ["a", "b", "c", "stages[0].gravity[2]"]
    np.testing.assert_allclose(np.column_stack(list(found.values())), [*product, product[0]])


@pytest.mark.parametrize(
    ("written", "law"),
    [
        ("uniform: [2, 5]", stats.uniform(2, 3)),
        ("log_uniform: [0.1, 10]", stats.loguniform(0.1, 10)),
        ("normal: [1, 0.5]", stats.norm(1, 0.5)),
    ],
)
def test_a_draw_follows_its_law_and_depends_on_seed_key_and_index_alone(tmp_path, written, law):
    both = columns(tmp_path, f"{{a: {{{written}}}, b: {{{written}}}}}", batch=5000)
    assert stats.kstest(both["b"], law.cdf).pvalue > 0.01
    assert abs(stats.spearmanr(both["a"], both["b"]).statistic) < 0.05
    alone = f"{{b: {{{written}}}}}"
    np.testing.assert_array_equal(columns(tmp_path, alone, n_envs=7)["b"], both["b"][:7])
    assert (columns(tmp_path, alone, n_envs=7, seed=1)["b"] != both["b"][:7]).all()


def test_vectors_are_drawn_whole_and_only_where_they_apply(tmp_path):
    found = columns(
        tmp_path,
        "{p: {choice: [[1, 2], [3, 4]]}}",
        "type: set, envs_idx: [1], gravity: {uniform: [[0, 1, 2], [1, 2, 3]]}",
        n_envs=2,
        batch=100,
    )
    assert set(zip(found["p[0]"], found["p[1]"], strict=True)) == {(1, 2), (3, 4)}
    assert np.isnan(found["stages[0].gravity[2]"][::2]).all()
    assert (np.floor(found["stages[0].gravity[2]"][1::2]) == 2).all()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-k**2 + 2 * (k - 1) / 4 % 3", lambda k: -(k**2) + 2 * (k - 1) / 4 % 3),
        ("atan2(k, 2) + cos(pi * k)", lambda k: math.atan2(k, 2) + math.cos(math.pi * k)),
        ("norm([k, 4] - [0, 1]) + [7, k, 8].y", lambda k: math.hypot(k, 3) + k),
        ("max(k, 2, 0) + min([k, 2]) + mean([k, 1])", lambda k: k + 2 + (k + 1) / 2),
        ("10 if k >= 2 else sqrt(k)", lambda k: 10 if k >= 2 else k**0.5),
    ],
)
def test_a_formula_is_python_arithmetic(tmp_path, formula, expected):
    found = columns(tmp_path, f"{{k: [1, 2, 3], it: '{formula}'}}", n_envs=3)
    assert found["it"] == pytest.approx([expected(k) for k in (1, 2, 3)])


def judging(criterion):
    return f"{WAIT}, criteria: {{it: {{{criterion}}}}}"


MISTAKES = {
    judging(
        "of: bodies.bal.position.z"
    ): "criteria.it.of: bodies has no 'bal'; did you mean 'ball'",
    judging("of: bodies.ball.positon.z"): "did you mean 'position'",
    judging("of: bodies.ball.position"): "expected one number, and this has 3",
    judging("of: bodies.ball.position.w"): "there is no component 'w'",
    judging("of: 'sensors.odd.name.position[1]'"): "there is no component 1",
    judging("of: sensors.odd.name.force"): "sensors.odd.name has no 'force'",
    judging("of: norm(bodies.ball.position - bodies.ball.rotation)"): "3 and 4 numbers cannot",
    judging("of: time, max: joints.rale.position"): "it.max: joints has no 'rale'",
    judging("of: time, max: frition"): "did you mean 'friction'",
    judging("of: time, max: [1, 2]"): "got 2 rows, but scene.n_envs asks for 3",
    judging("of: time, near: 1"): "near and tolerance go together",
    judging("of: time, min: 2, max: 1"): "all would fail",
    judging("of: bodies.in.position.z"): 'bodies["big end"]',
    judging("of: time ^ 2"): "a power is written with **",
    judging("of: time, max: '0,5'"): "a decimal point",
    judging("of: sqr(time)"): "did you mean 'sqrt'",
    judging("of: \"open('x', 'w')\""): "there is no function 'open'",
    judging("of: time.real.conjugate()"): "a formula may hold only",
    judging("of: time.__class__"): "there is no component '__class__'",
    judging("of: time, max: 9**9**9**9"): "expected a finite number",
    judging(f"of: {'-' * 900}1"): "nested 50 deep at most",
    judging(f"of: {'1+' * 900}1"): "1000 characters at most",
    "type: wait": "give steps or seconds",
    "type: wait, steps: 1, seconds: 1": "not both",
    "type: wait, seconds: 0.001": "rounds to no step",
    "type: wait, seconds: 1e300": "more than 1,000,000,000 steps",
    "type: push, body: bal, force: [0, 0, 1], steps: 1": "body: the scene has no body named 'bal'",
    "type: push, body: ball, force: 1, steps: 1": "force: expected 3 numbers",
    "type: set, bodies: {ball: {mass: {normal: [-5, 1]}}}": "mass: expected at least 1e-12, got -",
    "type: set, bodies: {ball: {mass: {unifrom: [1, 2]}}}": "did you mean 'uniform'",
    "type: set, bodies: {ball: {mass: {uniform: [2, 1]}}}": "give the low end first",
    "type: set, bodies: {ball: {rotation: [0, 0, 0, 0]}}": "expected a rotation",
    "type: set, bodies: {ball: {mass: {grid: [1, 2]}}}": "expected a multiple of that, got 3",
    "type: set, actuators: {moter: {delay: 0}}": "no actuator named 'moter'",
    "type: command, actuators: motor, force: 1": "actuators take a control",
    "type: command, joints: rail, force: {sinusiod: {}}": "did you mean 'sinusoid'",
    "type: command, joints: rail, force: {random: {low: 0, high: 1}}": "give steps or seconds",
    "type: command, joints: rail, force: {csv: none.csv}": "none.csv: cannot be read",
    "type: command, joints: rail, force: {csv: t.csv}": "no column 'rail'; did you mean 'rails'",
    "type: command, joints: rail, force: {csv: t.csv, columns: rails}": "row 2 of the numbers",
    "type: restore": "add a snapshot stage before it",
    "type: reset, keyframe: home": "there is no keyframe 'home'",
}


@pytest.mark.parametrize(("stage", "message"), MISTAKES.items(), ids=range(len(MISTAKES)))
def test_check_finds_a_mistake_without_building(tmp_path, monkeypatch, stage, message):
    monkeypatch.delattr(Scene, "build")
    (tmp_path / "t.csv").write_text("time,rails\n1,0\n1,0\n")
    path = with_stages(tmp_path, stage, top="vary: {friction: 1}")
    (problem,) = check_file(str(path)).problems
    assert problem.startswith(f"{path}:")
    assert problem.count(path.name) == 1
    assert message in problem


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ("record: {observe: [joints.rale]}", "did you mean 'rail'"),
        ("plots: {a: bodies.ball.position}", "plots.a: expected one number"),
        ("vary: {time: 1}", "this name means something already"),
        ("vary: {a: time}", "cannot read the scene"),
        ("sweep: {}", "nothing to sweep"),
        ("vary: {a: &g {grid: {start: 0, stop: 1, count: 2000}}, b: *g}", "more than 1,000,000"),
    ],
)
def test_check_finds_a_mistake_at_the_top(tmp_path, top, message):
    (problem,) = check_file(str(with_stages(tmp_path, WAIT, top=top))).problems
    assert message in problem


def test_the_schema_admits_the_bundled_experiments_and_no_misspelt_signal():
    validator = jsonschema.Draft202012Validator(json_schema(ExperimentConfig))
    files = {file.stem: yaml.safe_load(file.read_text()) for file in CONFIGS_DIR.glob("*.yaml")}
    assert len(files) >= 6
    for values in files.values():
        validator.validate(values)
    files["two_link"]["stages"][2]["position"] = {"sinusoid": {"amplitude": 1, "frequncy": 1}}
    assert not validator.is_valid(files["two_link"])


def test_notes_in_a_csv_are_passed_over_but_not_text_in_its_times(tmp_path):
    path = with_stages(tmp_path, "type: command, joints: rail, force: {csv: t.csv}")
    (tmp_path / "t.csv").write_text("time,rail,note\n0,1,start\n0.1,2,3\n")
    check_names(load_experiment(path))
    (tmp_path / "t.csv").write_text("time,rail\n0:00,1\n0:01,2\n")
    with pytest.raises(ConfigError, match=r"t\.csv:\d"):
        check_names(load_experiment(path))
