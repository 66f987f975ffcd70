"""The `lavender` command: in a process of its own where that matters, and otherwise called."""

import json
import os
import subprocess
import sys
import warnings

import pytest
from experiment_files import SAMPLE, edited, line_of, save

from lavender_taichi.cli import main


@pytest.fixture
def lavender(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["lavender", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        done = subprocess.CompletedProcess(arguments, ended.value.code, *capfd.readouterr())
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def process(tmp_path):
    def run(*arguments, status=0, python_options=()):
        done = subprocess.run(
            [sys.executable, *python_options, "-m", "lavender_taichi", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "COLUMNS": "80", "PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def metric(stage, name):
    return [env["metrics"].get(name) for env in stage["envs"]]


def measured_in(stage, name):
    return [env["env"] for env in stage["envs"] if name in env["metrics"]]


def test_help_imports_nothing_heavy(process):
    done = process("--help", python_options=["-X", "importtime"])
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"taichi", "llvmlite", "numpy", "scipy", "trimesh", "pydantic"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.yaml"], "'nowhere.yaml' is neither a file nor a bundled experiment"),
        (["franka_reach", "--n-envs", "0"], "expected from 1 to 1,000,000 environments, got 0"),
        (["franka_reach", "--backend", "abacus"], "abacus"),
        (["franka_reach", "--backend", "CUDA:999"], "cuda:999 does not work here"),
        (["sweeps/time_step"], "run it with `lavender sweep`"),
        (["franka_reach", "--set", "scene.[/red]\x1b=1"], "scene.[/red]\\x1b: unknown key"),
    ],
)
def test_bad_arguments_exit_with_2(lavender, arguments, message):
    done = lavender("run", *arguments, "--json", status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_the_main_job_prints_a_passing_row_per_arm_and_stage(lavender):
    done = lavender("run", "franka_reach", "--backend", "cpu")
    rows = [words for words in map(str.split, done.stdout.splitlines()) if words[-1:] == ["pass"]]
    assert [row[0] for row in rows] == list("01230123")
    assert [row.count("-") for row in rows] == [0, 0, 0, 0, 2, 2, 2, 2]
    assert done.stdout.endswith("pass: 4 of 4 environments passed on cpu\n")
    assert "Reach four targets" in done.stderr


def test_format_1_runs_and_more_environments_repeat_its_own(process):
    """In a new process, where the libraries start up, stdout is still only JSON."""
    result = json.loads(process("run", SAMPLE, "--json", "--n-envs", 5).stdout)
    assert (result["passed"], result["backend"], result["n_envs"]) == (True, "cpu", 5)
    reach, command, reset, wait = result["stages"]
    errors = metric(reach, "position_error")
    assert errors[3:] == errors[:2]
    assert errors[0] != errors[1]
    assert measured_in(command, "joint_error") == [0, 2, 3]
    assert measured_in(command, "untouched_motion") == [1, 4]
    assert measured_in(reset, "position_error") == [0, 2, 3]
    assert measured_in(wait, "untouched_motion") == [0, 3]


def test_a_stage_whose_environments_are_cut_off_still_takes_its_time(lavender):
    result = json.loads(lavender("run", "franka_reach", "--json", "--n-envs", 1).stdout)
    assert measured_in(result["stages"][1], "ik_position_residual") == []
    assert measured_in(result["stages"][1], "untouched_motion") == [0]


def test_a_criterion_whose_environments_are_cut_off_says_so(lavender):
    printed = lavender("run", "franka_reach", "--n-envs", 1).stdout
    assert "ik_position_residual judged nothing" in printed
    assert "untouched_motion judged nothing" not in printed


def test_an_unreachable_target_fails_its_own_environment_with_1(lavender):
    done = lavender("run", SAMPLE, "--json", "--set", "stages.0.pos.1=[0.2, 0.1, 1.3]", status=1)
    reach = json.loads(done.stdout)["stages"][0]
    assert [env["passed"] for env in reach["envs"]] == [True, False, True]
    assert reach["envs"][1]["failed_criteria"] == ["ik_position_residual", "position_error"]
    assert metric(reach, "ik_position_residual")[1] == pytest.approx(0.5, abs=1e-3)
    assert metric(reach, "position_error")[1] == pytest.approx(0.5, abs=1e-3)


def test_commands_and_resets_move_the_joints_as_theory_says(lavender):
    joint = "type: command, entity: gantry, joints: [y]"
    from_zero = f"{{{joint}, position: [0]}}"  # its joint_error is the joint's position
    stages = [
        f"{{{joint}, envs_idx: [0], force: [1.1]}}",  # on 1.1 kg
        f"{{{joint}, envs_idx: [1], velocity: [0.3], steps: 100}}",
        from_zero,
        "{type: reset, envs_idx: [1], keyframe: parked}",
        from_zero.replace("[y]", "[x]"),
    ]
    done = lavender("run", SAMPLE, "--json", "--set", f"stages=[{', '.join(stages)}]")
    stages = json.loads(done.stdout)["stages"]
    assert metric(stages[2], "joint_error") == pytest.approx([0.5, 0.3, 0], abs=0.015)
    assert metric(stages[4], "joint_error") == pytest.approx([0.5, 0.5, 0], abs=0.015)


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [("link: tool", "link: tol", "stages[0].link"), ("[on]", "[onn]", "stages[1].joints")],
)
def test_a_name_that_the_model_lacks_is_traced_to_its_line(lavender, tmp_path, old, new, key):
    path = save(tmp_path, edited(old, new))
    assert f"error: {path}:{line_of(old)}: {key}: " in lavender("run", path, status=2).stderr


def test_info_shows_versions_and_backends(lavender):
    starts = [line.split()[:2] for line in lavender("info").stdout.splitlines()]
    assert ["taichi", "1.7.4"] in starts
    assert ["cpu", "yes"] in starts
    assert {"vulkan", "cuda", "metal"} <= {words[0] for words in starts if words}


def test_a_profile_is_added_and_changes_no_result(lavender):
    plain, profiled = (
        json.loads(lavender("run", SAMPLE, "--json", *flag).stdout) for flag in ([], ["--profile"])
    )
    profile = profiled.pop("profile")
    assert profiled == plain
    assert {"kinematics", "integration"} <= profile["microseconds"].keys()
    assert 0 < profile["solver_lane_occupancy"] <= 1
    assert "of the lanes busy" in lavender("run", SAMPLE, "--profile").stdout


def test_check_takes_a_sweep_and_checks_each_point(lavender, tmp_path):
    assert "(sweep)" in lavender("check", "sweeps/time_step").stdout
    path = tmp_path / "study.yaml"
    path.write_text(f"extends: {SAMPLE}\nsweep:\n  grid:\n    seed: [1, two]\n")
    assert f"{path}:4: sweep.grid.seed[1]" in lavender("check", path, status=2).stdout
