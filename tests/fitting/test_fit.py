"""`lavender fit` finds the values with which MuJoCo made a log."""

import json
import runpy
import sys
import warnings
from pathlib import Path

import mujoco
import numpy as np
import pytest
from released import FILES

from lavender_taichi.cli import main
from lavender_taichi.fitting.config import load_fit
from lavender_taichi.fitting.fit import run_fit
from lavender_taichi.recording import RecordingWriter

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples"
PENDULUM = """<mujoco><option timestep="0.005"/><worldbody><body name="bob">
  <joint name="swing" axis="0 1 0" damping="{damping}"/>
  <geom size=".05" pos="0 0 -.4" mass="{mass}"/></body>
  <body name="idle" pos="1 0 0"><joint name="spare"/><geom size=".1" contype="0" conaffinity="0"/>
  </body></worldbody><actuator><motor joint="swing"/></actuator></mujoco>"""
TRUTH = {"mass": 1.5, "damping": 0.2}


def swing(seed=0, rows=1000, model=PENDULUM):
    """Rows of time, qpos, qvel and ctrl."""
    model = mujoco.MjModel.from_xml_string(model.format(**TRUTH))
    data, rng, table = mujoco.MjData(model), np.random.default_rng(seed), []
    for _ in range(rows):
        data.ctrl[:] = np.sin(3 * data.time) + np.sin(8 * data.time)
        state = np.r_[data.qpos, data.qvel] + rng.normal(0, (0.003, 0.003, 0.05, 0.05))
        table.append([data.time, *state, *data.ctrl])
        mujoco.mj_step(model, data, 2)
    return np.array(table)


def save(table, header="time,qpos0,qpos1,qvel0,qvel1,ctrl0"):
    np.savetxt("swing.csv", table, delimiter=",", header=header, comments="")


@pytest.fixture
def fit(tmp_path, monkeypatch, capfd):
    """Runs a config as users stored it. Returns the JSON, or the message for bad input."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    Path("pendulum.xml").write_text(PENDULUM.format(mass=0.6, damping=1))
    Path("fit.yaml").write_bytes((FILES / "fit.yaml").read_bytes())
    save(swing())

    def run(*overrides, status=0, flags=("--overwrite",)):
        words = [word for each in overrides for word in ("--set", each)]
        monkeypatch.setattr(sys, "argv", ["lavender", "fit", "fit.yaml", "--json", *flags, *words])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capfd.readouterr()
        assert ended.value.code == status, out + err
        return err if status == 2 else json.loads(out)

    return run


def column(result, key):
    return np.array([each[key] for each in result["parameters"]])


def test_it_finds_the_values_and_the_noise_and_writes_them(fit):
    result = fit()
    assert column(result, "value") == pytest.approx(list(TRUTH.values()), rel=0.02)
    noise = {each["channel"]: each["rms"] for each in result["errors"]}
    assert [noise["swing"], noise["swing velocity"]] == pytest.approx([0.003, 0.05], rel=0.2)
    assert (result["version"], result["converged"]) == (1, True)
    assert json.loads(Path("runs/fit-fit/fit.json").read_text()) == result
    assert Path("runs/fit-fit/fit.png").read_bytes().startswith(b"\x89PNG")
    assert "holds a fit already" in fit(status=2, flags=())


def test_the_deviations_are_those_between_logs(fit, monkeypatch):
    monkeypatch.setattr("lavender_taichi.fitting.report.save", lambda *_: None)
    misses = []
    for seed in range(8):
        save(swing(seed, 60))
        result = fit("window=0.2")
        misses.append((column(result, "value") - [*TRUTH.values()]) / column(result, "deviation"))
    assert 0.6 < np.sqrt(np.mean(np.square(misses))) < 1.6


def test_a_recording_and_a_spreadsheets_file_give_the_same(fit, monkeypatch):
    monkeypatch.setattr("lavender_taichi.fitting.report.save", lambda *_: None)
    table, expected = swing(), column(fit(), "value")

    def seen(row):
        return {"time": row[:1], "qpos": row[None, 1:3], "qvel": row[None, 3:5]}

    with RecordingWriter("recorded", seen(table[0]), n_envs=1) as writer:
        for row, following in zip(table, np.roll(table, -1, axis=0), strict=True):
            writer.step(row[None, 5:], seen(following))
    assert column(fit("log=recorded"), "value") == pytest.approx(expected)
    lines = [";".join([*map(str, row), "ok"]).replace(".", ",") for row in table]
    text = "\r\n".join(["T;Angle;Other;QVEL0;QVEL1;Torque;Note", *lines])
    Path("swing.csv").write_text(text, encoding="utf-8-sig")
    named = "columns={time: T, qpos: [angle, other], ctrl: [Torque]}"
    assert column(fit(named), "value") == pytest.approx(expected)


def test_torques_can_be_commands_to_the_joints(fit):
    save(np.c_[swing(), np.zeros(1000)][:, [0, 1, 2, 5, 6]], "time,qpos0,qpos1,ctrl0,ctrl1")
    assert column(fit("command=force"), "value") == pytest.approx([1.5, 0.2], rel=0.02)


def test_a_dry_friction_that_the_model_lacks_is_found(fit):
    save(swing(model=PENDULUM.replace('name="swing"', 'name="swing" frictionloss=".15"')))
    Path("pendulum.xml").write_text(PENDULUM.format(**TRUTH))
    result = fit("fit.1={joint: swing, parameter: friction_loss, start: 0.05}")
    assert column(result, "value") == pytest.approx([1.5, 0.15], rel=0.02)


def test_what_the_log_cannot_tell_has_no_deviation(fit):
    result = fit("fit.1={joint: swing, parameter: kp, start: 5}", status=1)
    assert result["parameters"][1]["deviation"] is None
    assert result["parameters"][1]["value"] == 5


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("version=2", "format 2"),
        ("fit.0.link=bobb", "bobb"),
        ("fit.0.parameter=weight", "no derivative by 'weight'"),
        ("fit.0.joint=swing", "exactly one of"),
        ("fit.0.start=-1", "mass"),
        ("fit.0.start=[1, 2]", "start must have"),
        ("fit.1={link: bob, parameter: mass}", "listed twice"),
        ("fit.1.parameter=friction_loss", "friction_loss of 0"),
        ("columns.qpos=[qpos0]", "takes 2 columns"),
        ("columns.ctrl=[torque]", "no column 'torque'"),
        ("columns.time=qpos1", "column 'qpos1' must rise|resample"),
        ("interval=10", "over 200"),
        ("log=none.csv", "none.csv"),
        ("model=none.xml", "none.xml"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(fit, override, message):
    printed = fit(override, status=2)
    assert any(part in printed for part in message.split("|")), printed
    assert not Path("runs").exists()


def test_a_missing_row_is_refused(fit):
    save(np.delete(swing(), 40, axis=0))
    assert "0.02 s after the time 0.39" in fit(status=2)


def test_the_example_finds_every_value_to_two_percent(tmp_path):
    assert runpy.run_path(EXAMPLES / "identify.py")["main"](tmp_path) < 0.02


def test_a_rough_cost_widens_the_deviation_that_it_touches(tmp_path):
    """In short windows, the chatter of the example's box traps the search short of the truth."""
    example = runpy.run_path(EXAMPLES / "identify.py")
    example["record"](tmp_path / "recording")
    (tmp_path / "model.xml").write_text(example["MODEL"].format(**example["BELIEF"]))
    (tmp_path / "fit.yaml").write_text(example["CONFIG"])
    found = run_fit(*load_fit(tmp_path / "fit.yaml", ["window=0.2"])).estimate
    assert (abs(found.values - [*example["TRUTH"].values()]) < 3 * found.deviations).all()
    assert (found.deviations[:4] < 0.003).all()


def test_ilqr_makes_the_quadruped_follow(tmp_path):
    example = runpy.run_path(EXAMPLES / "quadruped_ilqr.py")
    first, *_, last = example["main"](example["quadruped"](tmp_path), iterations=2)
    assert (first > (0.04, 0.15)).all()
    assert (last < (0.003, 0.01)).all()
