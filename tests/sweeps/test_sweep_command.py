"""`lavender sweep` in local processes, and `lavender export`."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from released import FILES
from sweep_files import (
    BALL,
    ENDLESS,
    ENVIRONMENT,
    height_after,
    interruptible,
    lavender,
    points_in,
    processes_in,
    save,
    wait_for,
)

from lavender_taichi.engine.devices.probes import usable_cores
from lavender_taichi.experiments.running.runner import run_experiment
from lavender_taichi.experiments.schema.config import load_experiment
from lavender_taichi.sweeps.config import load_sweep
from lavender_taichi.sweeps.outcomes import Outcome

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


@pytest.mark.slow
def test_a_sweep_is_gathered_and_resumed(tmp_path, monkeypatch, capsys):
    study = save(tmp_path / "configs", "sweep: {grid: {scene.sim_options.dt: [0.01, 2e-2]}}")
    monkeypatch.chdir(tmp_path)
    status, printed, _ = lavender(capsys, "sweep", study, "--jobs", 2, "--json")
    out = tmp_path / "runs" / "study-sweep"
    slow, fast = points = json.loads(printed)["points"]
    assert (status, slow["status"], fast["status"]) == (1, "passed", "failed")
    assert points == points_in(out)
    assert slow["metrics"]["stages.0.height"]["worst"] == height_after(20)
    assert slow["metrics"]["stages.0.speed.deviation"]["worst"] == pytest.approx(1, abs=1e-5)
    with (out / "table.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[1]
    assert (row["scene.sim_options.dt"], row["n_passed"]) == ("2e-2", "0")
    assert float(row["stages.0.height.mean"]) == height_after(20, dt=0.02)
    assert (out / "plot.png").read_bytes().startswith(b"\x89PNG")
    log = out / slow["folder"] / "log.txt"
    assert f"threads: {max(1, usable_cores() // 2)}\n" in log.read_text()

    log.write_text("untouched")
    grid = ("--grid", "scene.sim_options.dt=[0.005, 0.01]")
    status, printed, _ = lavender(capsys, "sweep", study, *grid)
    assert (status, log.read_text()) == (0, "untouched")
    assert [point["reused"] for point in points_in(out)] == [False, True]
    assert "2 of 2 points passed, 1 had finished before" in printed
    assert "7.90e-01" in printed


def test_a_point_is_new_when_anything_that_it_reads_has_changed(tmp_path):
    study = save(tmp_path, "sweep: {grid: {seed: [1]}}")

    def name(*overrides):
        return load_sweep(study, overrides).points[0].job.name

    first = name()
    (tmp_path / "drop.yaml").write_text((tmp_path / "drop.yaml").read_text() + "# a remark\n")
    assert name() == first != name("stages.0.steps=21")
    (tmp_path / "part.xml").write_text(BALL.format(height=1.001))  # which the model includes
    assert name() != first


def test_points_are_crossed_with_the_grid_and_files_are_found_beside_the_sweep(tmp_path):
    study = save(
        tmp_path,
        """sweep:
  points: [{scene.entities.toy.file: high.xml}, {scene.sim_options.gravity: [0, 0, -1]}]
  grid: {seed: [1, 2]}""",
    )
    (tmp_path / "high.xml").write_text(BALL.format(height=5))
    points = load_sweep(study).points
    assert [list(point.values.values()) for point in points] == [
        [first, seed] for first in ("high.xml", "[0, 0, -1]") for seed in "12"
    ]
    assert str(tmp_path / "high.xml") in points[0].job.text
    flags = {"grid": ["seed=[1, 2]"], "points": ["{scene.sim_options.gravity: [0, 0, -1]}"]}
    from_flags = load_sweep(tmp_path / "drop.yaml", **flags).points
    assert [point.job for point in from_flags] == [point.job for point in points[2:]]


@pytest.mark.parametrize(
    ("sweep", "flags", "words"),
    [
        ("", [], "nothing to sweep"),
        ("sweep:\n  gird: {}", [], "study.yaml:3: sweep.gird: unknown key; did you mean 'grid'"),
        ("sweep: {grid: {seed: []}}", [], "expected at least one item"),
        ("sweep:\n  grid:\n    seed:\n    - 1\n    - two", [], "study.yaml:6: sweep.grid.seed[1]"),
        ("sweep: {grid: {scene.sim_options.td: [1]}}", [], "unknown key"),
        ("sweep: {grid: {seed: [1]}, points: [{seed: 2}]}", [], "both the grid and a point"),
        ("", ["--grid", "stages.0.criteria.height.of=[time, bodies.bal.position.z]"], "'ball'"),
        ("", ["--grid", "seed=1,2"], "expected KEY=[A, B]"),
        ("", ["--point", "seed=1"], "expected keys with values"),
        ("", [f"--grid={key}={list(range(30))}" for key in "abc"], "more than 10,000 points"),
        ("", ["--grid", "seed=[1]", "--jobs", 0], "--jobs must be"),
    ],
)
def test_bad_input_is_refused_before_any_point_runs(tmp_path, capsys, sweep, flags, words):
    out = tmp_path / "out"
    status, printed, errors = lavender(capsys, "sweep", save(tmp_path, sweep), "--out", out, *flags)
    assert (status, printed, out.exists()) == (2, "", False)
    assert words in errors


def test_a_folder_of_other_files_is_left_alone(tmp_path, capsys):
    study = save(tmp_path, "sweep: {grid: {seed: [1]}}")
    (tmp_path / "sweep.json").write_text('{"mine": true}')  # the name of a sweep's own marker
    status, _, errors = lavender(capsys, "sweep", study, "--out", tmp_path)
    assert (status, len(list(tmp_path.iterdir()))) == (2, 5)
    assert "holds other files" in errors


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a backend that is missing")
def test_a_missing_backend_stops_one_point_and_names_stay_text(tmp_path, capsys):
    name, out = "=1+1 [red]$\\frac{$;@x", tmp_path / "out"
    flags = ["--grid", "scene.backend=[metal, cpu]", "--grid", f"stages.0.name=['{name}']"]
    flags += ["--set", "record={observe: [time]}", "--jobs", 2]
    status, printed, _ = lavender(capsys, "sweep", save(tmp_path), "--out", out, *flags)
    metal, cpu = points_in(out)
    assert (status, metal["status"], cpu["status"]) == (2, "error", "passed")
    assert "metal does not work here" in printed
    assert name in printed
    assert "'=1+1 [red]$\\frac{$;'@x" in (out / "table.csv").read_text()

    pytest.importorskip("h5py")
    export = ("export", out / cpu["folder"] / "run", tmp_path / "a.h5", "--only-passed")
    assert lavender(capsys, *export)[:2] == (0, f"wrote 2 episodes to {tmp_path / 'a.h5'}\n")
    assert lavender(capsys, *export)[0] == 2


@on_linux
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
@pytest.mark.slow
def test_a_crash_spares_the_others_and_an_ended_sweep_leaves_no_process(tmp_path, capsys, ending):
    out, study, ending = tmp_path / "out", save(tmp_path), signal.Signals[ending]
    points = [ENDLESS % 1, "{}", ENDLESS % 2] if ending == signal.SIGINT else [ENDLESS % 1]
    folders = [out / "points" / point.job.name for point in load_sweep(study, points=points).points]
    first, last = folders[0], folders[-1]
    arguments = ["sweep", study, "--out", out, *(f"--point={point}" for point in points)]
    command = [sys.executable, "-m", "lavender_taichi", *arguments]
    with interruptible(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as sweep:
        try:
            if first != last:
                os.kill(wait_for(lambda: processes_in(first))[0], signal.SIGKILL)
            wait_for((last / "run" / "config.yaml").exists)
            assert "another sweep is running" in lavender(capsys, *arguments)[2]
            sweep.send_signal(ending)
            assert "Traceback" not in sweep.communicate(timeout=120)[1]
        finally:
            sweep.kill()
    wait_for(lambda: not processes_in(out))
    assert Outcome.load(last) is None
    if ending == signal.SIGINT:
        assert sweep.returncode == 130
        assert [point["status"] for point in points_in(out)] == ["crashed", "passed", "pending"]
        assert "signal 9" in points_in(out)[0]["message"]


def test_a_point_of_version_1_stays_readable(tmp_path):
    file = Path(shutil.copy(FILES / "point.json", tmp_path))
    assert Outcome.load(tmp_path).metrics["stages.0.height"].worst == height_after(20)
    file.write_text(file.read_text()[:40])
    assert Outcome.load(tmp_path) is None


def test_the_bundled_sweep_passes(tmp_path):
    """Each point as a worker would run it, less the process."""
    points = load_sweep("sweeps/time_step").points
    assert len({point.job.text for point in points}) > 1
    for point in points:
        (tmp_path / "point.yaml").write_text(point.job.text)
        outcome = Outcome.of(run_experiment(load_experiment(tmp_path / "point.yaml")))
        assert (outcome.status, bool(outcome.metrics)) == ("passed", True)
