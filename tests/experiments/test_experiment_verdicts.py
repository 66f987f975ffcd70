"""From readings to metrics, verdicts and the printed report."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from experiment_files import SAMPLE

from lavender_taichi.cli.report import print_json, print_tables
from lavender_taichi.core.enums import Backend, Status
from lavender_taichi.experiments.report.results import Result, StageResult
from lavender_taichi.experiments.schema.config import load_experiment
from lavender_taichi.experiments.schema.criteria import Criterion, Measured
from lavender_taichi.experiments.schema.metrics import METRICS, Reading
from lavender_taichi.experiments.schema.targets import standing_targets

LIMITS = {name: 0.01 for name in METRICS if name != "joint_error"}


def result_of(*rows, name="stage"):
    """A one-stage result with a (value of every metric, status) row per environment."""
    values, status = map(np.array, zip(*rows, strict=True))
    everywhere, bounds = np.ones(len(rows), bool), {"max": np.full(len(rows), 0.01)}
    metrics = {
        metric: Measured(values, everywhere, bounds, METRICS[metric].unit, Criterion(max=0.01))
        for metric in LIMITS
    }
    return Result(Path("trial.yaml"), Backend.cpu, len(rows), [StageResult(name, metrics, status)])


def test_each_metric_has_its_known_value():
    reading = Reading(
        goal=np.array([[1.0, 1, 1]]),
        before=np.array([[1.0, 1, 13]]),
        after=np.array([[4.0, -3, 1]]),
        goal_quat=np.array([[0.0, 1, 0, 0]]),
        quat=-2 * np.array([[0, math.cos(0.15), math.sin(0.15), 0]]),
        ik_residual=np.array([[1.0, 2, 2, 2, 3, 6]]),
    )
    assert {name: metric.measure(reading)[0] for name, metric in METRICS.items()} == pytest.approx(
        {
            "ik_position_residual": 3,
            "ik_rotation_residual": 7,
            "position_error": 5,
            "orientation_error": 0.3,
            "joint_error": 4,
            "untouched_motion": 13,
            "retained_error_change": -7,
        }
    )


@pytest.mark.parametrize(
    ("overrides", "reach_stands_in"),
    [
        ([], [[0, 1, 2], [0, 1, 2], [0, 2], [0, 2]]),
        (["stages.1.joints=[y]", "stages.3.criteria={}"], [[0, 1, 2], [1], [], []]),
    ],
)
def test_a_target_stands_until_a_reset_or_a_command_to_its_joints(overrides, reach_stands_in):
    stages = load_experiment(SAMPLE, overrides).stages
    assert reach_stands_in == [
        [env for each in targets if each.stage is stages[0] for env in np.flatnonzero(each.envs)]
        for targets in standing_targets(stages, 3)
    ]


def test_an_excess_a_nan_and_a_fault_each_fail_their_own_environment(capsys):
    result = result_of((0.01, 0), (0.0101, 0), (math.nan, 0), (0, Status.CONTACT_OVERFLOW))
    assert (result.passed, result.failed.nonzero()[0].tolist()) == (False, [1, 2, 3])
    print_json(result)
    good, _, undefined, faulty = json.loads(capsys.readouterr().out)["stages"][0]["envs"]
    assert good["passed"]
    assert undefined["metrics"]["position_error"] is None
    assert undefined["failed_criteria"] == list(LIMITS)
    assert (faulty["failed_criteria"], faulty["faults"]) == ([], ["contact_overflow"])


def test_the_table_keeps_each_row_whole_in_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_tables(result_of((-0.00123, 0), (0.5, Status.DIVERGED)))
    lines = capsys.readouterr().out.splitlines()
    rows = [line.split() for line in lines]
    assert ["0", *["-1.23e-03"] * 6, "pass"] in rows
    assert ["1", *["*5.00e-01"] * 6, "FAIL"] in rows
    assert ["limit", *["1.00e-02"] * 6] in rows
    assert "environment 1: diverged" in lines
    assert lines[-1] == "FAIL: 1 of 2 environments passed on cpu"


def test_a_stages_name_stays_text(capsys):
    print_tables(result_of((0, 0), name="[/bold] :smile: \x1b[2J"))
    assert capsys.readouterr().out.startswith("[/bold] :smile: \\x1b[2J\n")


def test_a_large_batch_shows_counts_and_its_worst_rows_first(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    rows = [(0.001, 0)] * 5000
    rows[4000], rows[7], rows[99], rows[3] = (math.nan, 0), (0.02, 0), (0.03, 0), (0.009, 0)
    print_tables(result_of(*rows))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["position_error", "(m)", "1.00e-02", "3", "5,000"] in [line[:5] for line in lines]
    shown = [(line[0], line[-1]) for line in lines if line[-1:] in (["pass"], ["FAIL"])]
    assert shown[:4] == [("4000", "FAIL"), ("99", "FAIL"), ("7", "FAIL"), ("3", "pass")]
    assert len(lines) < 50
