"""The run folder: what it holds, what it never destroys, and the recording in it."""

import csv
import errno
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser

import numpy as np
import pytest
from experiment_files import check_names, with_stages
from released import FILES
from sweep_files import interruptible

import lavender_taichi as lt
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.experiments.running.run_folder import read_manifest, run_into_folder
from lavender_taichi.experiments.running.runner import run_experiment
from lavender_taichi.experiments.schema.config import load_experiment
from lavender_taichi.recording import Recording
from lavender_taichi.runtime import CodeSceneEnv

VERSION_1 = FILES / "run"
WAIT = "type: wait, steps: 1"


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def table_in(folder, **options):
    with (folder / "metrics.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **options))


def test_the_saved_config_gives_the_same_numbers_from_another_folder(tmp_path):
    (tmp_path / "push.csv").write_text("time,motor\n0,0\n0.2,1\n")
    path = with_stages(
        tmp_path,
        "type: set, bodies: {cart: {mass: m}}",
        "type: command, actuators: motor, control: {csv: push.csv}, criteria: {seen: "
        "{of: sensors.odd.name.velocity, near: 0.105 / m, tolerance: 0.05}}",
        top="vary: {m: {uniform: [1, 2]}}",
    )
    experiment = load_experiment(path, ["seed=5", "scene.backend=", "vary.m.uniform.1=3"])
    first, second = tmp_path / "a" / "first", tmp_path / "second"
    result = run_into_folder(experiment, first, lt.cpu, n_envs=5)
    unsampled = run_experiment(experiment, lt.cpu, 5)
    (tmp_path / "push.csv").write_text("time,motor\n0,5\n")
    first = first.rename(tmp_path / "moved")
    saved = load_experiment(first / "config.yaml")
    run_into_folder(saved, second)

    assert saved.scene.backend == lt.cpu
    assert table_in(first) == table_in(second)
    stored = json.loads((first / "metrics.json").read_text())
    assert stored["stages"] == unsampled.to_json()["stages"]
    header, *rows = table_in(first)
    columns = dict(zip(header, np.array(rows, float).T, strict=True))
    assert columns["m"].tolist() == stored["varied"]["m"]
    assert columns["stages[1].criteria.seen.near"] == pytest.approx(0.105 / columns["m"])
    assert (columns["stages[1].metrics.seen"] == result.stages[1].metrics["seen"].values).all()
    manifest = read_manifest(first)
    expected = {"status": "finished", "passed": True, "seed": 5, "n_envs": 5, "backend": "cpu"}
    assert expected.items() <= manifest.items()
    assert manifest["versions"]["numpy"] == np.__version__


def test_heights_are_copied_models_are_hashed_and_a_run_can_replace_itself(tmp_path):
    path, out = with_stages(tmp_path, WAIT), tmp_path / "out"
    hills, model = tmp_path / "hills.npy", tmp_path / "gantry.xml"
    np.save(hills, [[0, 1], [2, 3]])
    changes = [
        f"scene.entities.land={{type: Terrain, height_field: '{hills}', pos: [9, 9, 0]}}",
        f"scene.entities.gantry={{type: MJCF, file: '{model}', pos: [-9, 0, 0]}}",
    ]
    run_into_folder(load_experiment(path, changes), out)
    hills.unlink()
    (out / "inputs" / "mine.csv").write_text("mine")

    run_into_folder(load_experiment(out / "config.yaml"), out, overwrite=True)
    land = load_experiment(out / "config.yaml").scene.entities["land"]
    assert np.array(land.height_field).tolist() == [[0, 1], [2, 3]]
    assert read_manifest(out)["inputs"][0] == {
        "key": "scene.entities.gantry.file",
        "file": str(model),
        "sha256": hashlib.sha256(model.read_bytes()).hexdigest(),
    }
    run_into_folder(load_experiment(path), out, overwrite=True)
    assert [file.name for file in (out / "inputs").iterdir()] == ["mine.csv"]


def test_names_stay_text(tmp_path):
    name = "=1+1;@x <script>alert(1)</script> $\\\\frac$ ../[/b]\\e 漢"
    stage = f'{WAIT}, name: "{name}", criteria: {{"{name}": {{of: k, max: 2, unit: "{name}"}}}}'
    top = f'name: "{name}"\ndescription: "{name}"\nvary: {{k: [1, 2, 3]}}\nplots: {{"{name}": k}}'
    out = tmp_path / "out"
    assert not run_into_folder(load_experiment(with_stages(tmp_path, stage, top=top)), out).passed

    page = Page(out)
    assert "script" not in dict(page.tags)
    assert page.text.count("<script>alert(1)</script> $\\frac$ ../[/b]\\x1b 漢") >= 5
    assert "FAIL: 2 of 3" in page.text
    links = [
        value for _, keys in page.tags for key, value in keys.items() if key in ("src", "href")
    ]
    assert [link[:22] for link in links] == ["data:image/png;base64,"] * 3
    plots = {"run-time.png", "stage-00-time.png", "stage-00-varied.png"}
    assert {file.name for file in (out / "plots").iterdir()} == plots
    for delimiter in ",;":
        assert not [cell for cell in table_in(out, delimiter=delimiter)[0] if cell[0] in "=+-@"]


def test_only_a_run_is_overwritten_and_only_when_asked(tmp_path):
    experiment, out = load_experiment(with_stages(tmp_path, WAIT)), tmp_path / "out"
    shutil.copytree(VERSION_1, out)
    (out / "notes.txt").write_text("mine")
    (out / "plots").mkdir()
    (out / "plots" / "stage-07-time.png").touch()
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    wrong = load_experiment(tmp_path / "trial.yaml", ["plots.a=bodies.nobody"])
    bouncy = ["scene.rigid_options.integrator=rk4", "scene.bodies.ball.restitution=0.5"]
    unbuildable = load_experiment(tmp_path / "trial.yaml", bouncy)
    with pytest.raises(ConfigError, match=r"trial.yaml:2: scene: a restitution"):
        check_names(unbuildable)

    for given, folder, overwrite, message in [
        (experiment, out, False, "add --overwrite"),
        (experiment, tmp_path, True, "is not a run"),
        (experiment, out / "notes.txt", True, "cannot write a run to"),
        (wrong, out, True, "has no 'nobody'"),
        (unbuildable, out, True, "trial.yaml:2: scene: a restitution"),
    ]:
        with pytest.raises(ConfigError, match=message):
            run_into_folder(given, folder, overwrite=overwrite)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before

    run_into_folder(experiment, out, overwrite=True)
    assert (out / "notes.txt").read_text() == "mine"
    assert not (out / "plots").exists()
    (out / "run.json").write_text(json.dumps(read_manifest(out) | {"version": 2}))
    with pytest.raises(ConfigError, match="format 2"):
        run_into_folder(experiment, out, overwrite=True)


def test_a_run_that_is_still_writing_is_not_overwritten(tmp_path):
    path = with_stages(tmp_path, "type: wait, steps: 2", top="record: {observe: time}")
    out, refusals = tmp_path / "out", []

    def intrude(done, total, _):
        if (done, total) == (1, 2):
            with pytest.raises(ConfigError, match="another run is running") as refusal:
                run_into_folder(load_experiment(path), out, overwrite=True)
            refusals.append(refusal)

    run_into_folder(load_experiment(path), out, progress=intrude)
    assert len(refusals) == 1
    assert Recording(out / "recording").read().step.shape == (2, 3)


def test_what_a_full_disk_or_a_kill_left_can_be_overwritten(tmp_path, monkeypatch):
    path = with_stages(tmp_path, WAIT, top="record: {observe: time}")
    out, draft = tmp_path / "out", f".{'0' * 32}.partial"
    out.mkdir()
    (out / "run.json").touch()
    (out / draft).touch()
    run_into_folder(load_experiment(path), out, overwrite=True)
    assert not (out / draft).exists()

    def fsync(_):
        if (out / "recording").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    run_into_folder(load_experiment(with_stages(tmp_path, WAIT)), out, overwrite=True)
    assert read_manifest(out)["status"] == "finished"


def test_an_error_on_the_way_leaves_a_run_that_says_so(tmp_path):
    path = with_stages(tmp_path, WAIT, "type: set, bodies: {ball: {mass: time - 1}}")
    with pytest.raises(ConfigError, match=r"stages\[1\].bodies.ball.mass: expected at least"):
        run_into_folder(load_experiment(path), tmp_path / "out")
    manifest = read_manifest(tmp_path / "out")
    assert (manifest["status"], manifest["passed"]) == ("error", False)
    assert "stages[1].bodies.ball.mass" in manifest["error"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_leaves_a_valid_run(tmp_path):
    judged = f"{WAIT}, criteria: {{time: {{max: 1}}}}"
    top = "record: {observe: time}\nplots: {clock: time}"
    path = with_stages(tmp_path, judged, "type: wait, steps: 1000000000", top=top)
    out = tmp_path / "runs" / "trial-001"  # where a recording goes without --out
    with interruptible(
        [sys.executable, "-m", "lavender_taichi", "run", path, "--json"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            deadline = time.monotonic() + 300
            while not list(out.glob("recording/chunk-*.npz")) and time.monotonic() < deadline:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            assert read_manifest(out)["status"] == "running"
            process.send_signal(signal.SIGINT)
            printed, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, printed) == (130, "")
    assert "Traceback" not in errors
    assert read_manifest(out)["status"] == "interrupted"
    stored = json.loads((out / "metrics.json").read_text())
    assert (stored["passed"], [stage["passed"] for stage in stored["stages"]]) == (False, [True])
    assert "interrupted" in Page(out).text
    episodes = Recording(out / "recording").episodes()
    assert (episodes.end.tolist(), episodes.marked.any()) == (["interrupted"] * 3, False)


def replay(folder):
    """The observation after each step, from the scene and the recording alone."""
    recording = Recording(folder / "recording")
    names, steps = recording.metadata, recording.read()
    scene = lt.Scene.from_file(folder / "config.yaml")
    env = CodeSceneEnv(scene, n_envs=recording.n_envs)
    for t in range(len(steps.step)):
        action = {key: values[t] for key, values in steps.action.items()}
        if (steps.step[t] == 0).any():
            start = np.load(folder / "starts" / f"step-{t:010}.npz")
            scene.restore(start["snapshot"].tobytes(), start["envs"])
        scene.set_ctrl(action["ctrl"])
        for j, name in enumerate(names["joints"]):
            for mode, key in enumerate(("position", "velocity", "effort"), 1):
                if (envs := action["mode"][:, j] == mode).any():
                    env.command({name: {key: action["target"][envs, j]}}, envs_idx=envs)
            if (envs := action["mode"][:, j] == 4).any():
                keys = ("position", "velocity", "effort", "kp", "kd")
                law = [action["target"][envs, j], *action["impedance"][envs, j].T]
                env.command({name: dict(zip(keys, law, strict=True))}, envs_idx=envs)
        for b, name in enumerate(names["bodies"]):
            scene.get_link(name).set_external_force(action["force"][:, b], action["torque"][:, b])
        yield env.step()[0]


def test_replaying_the_actions_gives_the_observations_and_episodes_have_verdicts(tmp_path):
    path = with_stages(
        tmp_path,
        "type: set, bodies: {cart: {mass: {uniform: [1, 3]}}}, joints: {rail: {kp: 50, kv: 5}}",
        "type: command, actuators: motor, control: {random: {low: -1, high: 1}}, steps: 5",
        "type: snapshot",
        "type: command, envs_idx: [0, 1], joints: rail, position: [[0.1], [0.2]], steps: 5, "
        "criteria: {time: {max: [1, 0]}}",
        "type: reset, envs_idx: [1]",
        "type: push, body: ball, force: [1, 0, 0], torque: [0, 0.01, 0], steps: 4, "
        "criteria: {only_measured: {of: time}}",
        "type: restore, envs_idx: [0]",
        "type: grip, envs_idx: [1, 2], joints: rail, force: 3, steps: 3, "
        "criteria: {time: {max: [1, 0]}}",
        "type: set, envs_idx: [2], bodies: {ball: {position: [1, 1, 1]}}, steps: 2",
        top="seed: 4\nrecord: {observe: [bodies.ball, joints, sensors.odd.name.position]}",
    )
    out = tmp_path / "out"
    result = run_into_folder(load_experiment(path), out)
    assert result.to_json()["stages"] == run_experiment(load_experiment(path)).to_json()["stages"]
    recording = Recording(out / "recording")
    episodes = recording.episodes()
    assert list(zip(episodes.env, episodes.length, episodes.end, episodes.passed, strict=True)) == [
        (0, 14, "restored", True), (0, 5, "finished", False),
        (1, 10, "reset", False), (1, 9, "finished", True),
        (2, 17, "set", False), (2, 2, "finished", False),
    ]  # fmt: skip
    assert episodes.marked.tolist() == [True, False, True, True, True, False]  # or never judged

    recorded, replayed = recording.read().next_observation, list(replay(out))
    for kind, parts in recorded.items():
        for name, quantities in parts.items():
            for quantity, values in quantities.items():
                assert values.any()
                np.testing.assert_array_equal([o[kind][name][quantity] for o in replayed], values)
    assert len(replayed) == 19


def test_a_run_without_commands_is_recorded_too(tmp_path):
    path = with_stages(tmp_path, "type: wait, steps: 2", top="record: {observe: [time, contacts]}")
    run_into_folder(load_experiment(path), tmp_path / "out")
    steps = Recording(tmp_path / "out" / "recording").read()
    assert steps.next_observation["time"][:, 0] == pytest.approx([0.01, 0.02])
    assert steps.observation["contacts"]["valid"].dtype == bool
