"""`lavender train`: its files, its refusals, a kill, and several processes."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from rl_helpers import HERE, TASKS, curve_of, lavender, need, need_training, train_words

import lavender_taichi as lt
from lavender_taichi.rl.checkpoint import read_checkpoint

need_training()


def logged(run, name):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars(name)
    return {"steps": [each.step for each in events], name: [each.value for each in events]}


def without_time(run):
    return [{key: row[key] for key in row.keys() - {"seconds"}} for row in curve_of(run)]


def contents(run):
    return {file: file.read_bytes() for file in run.rglob("*.*") if file.name != ".lock"}


@pytest.mark.slow
def test_the_shipped_settings_learn_the_cart_pole(tmp_path, capsys):
    words = "--seed", 1, "--out", tmp_path, "--threads", 1, "--set", "total_steps=600000"
    assert lavender("train", "CartPoleBalance", *words) == 0
    assert "upright" in capsys.readouterr().err
    assert lavender("eval", tmp_path, "--episodes", 100, "--json", "--threads", 1) == 0
    assert json.loads(capsys.readouterr().out)["success_rate"] >= 0.9
    curve = curve_of(tmp_path)
    assert float(curve[0]["success_rate"]) == 0
    terms = [float(row["reward/distance"]) for row in curve]
    assert logged(tmp_path, "reward/distance")["reward/distance"] == pytest.approx(terms, rel=1e-5)
    with Image.open(tmp_path / "curve.png") as plot:
        assert np.asarray(plot).std() > 0


def test_the_resolved_config_repeats_a_run_and_another_seed_does_not(tmp_path):
    first, again, other = (tmp_path / name for name in "abc")
    words = train_words("Slider", first, total_steps=256, options="{scale: 0.5, history: 2}")
    assert lavender(*words, "--seed", 3) == 0
    for out, more in ((again, []), (other, ["--seed", 4])):
        assert lavender("train", first / "config.yaml", "--out", out, "--threads", 1, *more) == 0
    assert without_time(first) == without_time(again) != without_time(other)
    assert curve_of(first)[-1]["reward/alive"] == "0.5"


@pytest.mark.slow
def test_a_killed_run_goes_on_as_if_nothing_had_happened(tmp_path):
    killed, whole = tmp_path / "killed", tmp_path / "whole"
    words = train_words("Slider", killed, total_steps=10**9, checkpoint_seconds=0.1)
    with subprocess.Popen([sys.executable, "-m", "lavender_taichi", *words]) as process:
        try:
            deadline = time.monotonic() + 300
            while not ((killed / "curve.csv").exists() and read_checkpoint(killed).curve):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.02)
        finally:
            process.kill()
    with (killed / "curve.csv").open("a") as file:
        file.write("99,63")  # as if the kill had come in the middle of a row
    updates = len(read_checkpoint(killed).curve) + 6
    assert lavender(*train_words("Slider", killed, total_steps=64 * updates), "--resume") == 0
    assert lavender(*train_words("Slider", whole, total_steps=64 * updates)) == 0
    assert without_time(killed) == without_time(whole)
    assert logged(killed, "kl")["steps"] == list(range(64, 64 * updates + 1, 64))
    np.testing.assert_equal(read_checkpoint(killed).arrays, read_checkpoint(whole).arrays)


def test_a_run_is_replaced_only_when_asked(tmp_path, capsys):
    from lavender_taichi.rl.run_folder import TRAINING_FOLDER

    words = train_words("Slider", tmp_path, total_steps=128)
    assert lavender(*words) == 0
    before = contents(tmp_path)
    for more, message in [
        ([], "holds a run already"),
        (["--resume", "--set", "epochs=1"], "epochs was 4 and is now 1"),
        (["--resume", "--overwrite"], "not both"),
        (["--overwrite", "--set", "options.colour=1"], "options do not fit Slider"),
    ]:
        assert lavender(*words, *more) == 2
        assert message in capsys.readouterr().err
    with TRAINING_FOLDER.claimed(tmp_path, reuse=True):
        assert lavender(*words, "--resume") == 2
    assert "another run is running" in capsys.readouterr().err
    assert contents(tmp_path) == before
    (tmp_path / "notes.txt").write_text("mine")
    assert lavender(*words, "--overwrite", "--set", "total_steps=64") == 0
    assert len(curve_of(tmp_path)) == len(logged(tmp_path, "kl")["kl"]) == 1
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_folder_of_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "config.yaml").write_text("mine")
    assert lavender(*train_words("Slider", tmp_path), "--overwrite") == 2
    assert "holds other files" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ("NanReward", "reward term 'root' was not finite"),
        ("NanObservation", "NaN in column 2"),
        ("Unbatched", "overrides reset or step"),
        ("Slidr", "did you mean 'Slider'?"),
        ("no_such_module:Task", "cannot import no_such_module"),
        ("absent.py:Task", "there is no file"),
    ],
)
def test_a_faulty_task_is_named(task, message, tmp_path, capsys):
    assert lavender(*train_words(task, tmp_path, total_steps=640)) == 2
    assert message in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc to see what listens where")
@pytest.mark.slow
def test_two_processes_train_one_policy_on_loopback(tmp_path, capsys):
    run, sizes = tmp_path / "run", {"num_envs": 64, "rollout_steps": 20, "minibatches": 8}
    words = train_words("Reporting", run, total_steps=10**5, stop_at_success=0.9, **sizes)
    launcher = [sys.executable, HERE / "loopback_torchrun.py", "--nproc-per-node", "2"]
    settings = {"GLOO_SOCKET_IFNAME": "lo", "REPORTS": str(tmp_path)}
    with subprocess.Popen(
        [*launcher, "-m", "lavender_taichi", *words],
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            printed = process.communicate(timeout=300)[0]
        finally:
            process.terminate()  # unlike a kill, this lets it end its workers
    assert process.returncode == 0
    assert printed.count("Reached stop_at_success") == 1
    first, second = (dict(np.load(tmp_path / f"{rank}.npz")) for rank in (0, 1))
    for report in (first, second):
        assert len(report["addresses"]) >= 2  # gloo's and the store's
        assert set(report["addresses"]) == {"0100007F"}
    assert len({*first["goal"], *second["goal"]}) == 64
    np.testing.assert_array_equal(first["weights"], second["weights"])
    curve = curve_of(run)
    assert [int(row["steps"]) for row in curve] == [1280 * (1 + n) for n in range(len(curve))]
    assert curve[-1]["episodes"] == "64"
    assert len(np.unique(read_checkpoint(run).arrays["processes/random"], axis=0)) == 2
    assert lavender("eval", run, "--task", f"{TASKS}:Slider", "--json") == 0
    assert json.loads(capsys.readouterr().out)["success_rate"] > 0.9


def test_stable_baselines3_trains_on_a_task():
    need("stable_baselines3")
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    model = PPO("MlpPolicy", lt.make("CartPoleBalance"), n_steps=128, n_epochs=2, seed=0)
    before = model.policy.parameters_to_vector()
    after = model.learn(384).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (after != before).mean() > 0.9
    assert len(model.ep_info_buffer) > 2
