"""Settings, checkpoints, evaluation and export, none of which needs torch."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rl_helpers import TASKS, VERSION_1, lavender, need

import lavender_taichi as lt
from lavender_taichi.core.extras import install_command
from lavender_taichi.core.paths import CONFIGS_DIR
from lavender_taichi.rl import checkpoint, evaluation, load_policy
from lavender_taichi.rl.config import TrainingConfig, load_config
from lavender_taichi.rl.tasks import MOST_ROWS, MOST_SEED, first_row_seed


def write_run(folder, widths=(2, 1), gain=0.0, **settings):
    """A checkpoint with just a policy in it."""
    rng = np.random.default_rng(0)
    arrays = {
        "agent/actor.normaliser.mean": rng.normal(size=widths[0]),
        "agent/actor.normaliser.variance": rng.uniform(0.01, 4, widths[0]),
    }
    for index, shape in enumerate(zip(widths[1:], widths, strict=False)):
        arrays[f"agent/actor.layers.{index}.weight"] = gain * rng.normal(size=shape)
        arrays[f"agent/actor.layers.{index}.bias"] = gain * rng.normal(size=shape[0])
    config = TrainingConfig(**{"task": "CartPoleBalance"} | settings)
    checkpoint.write_checkpoint(folder, checkpoint.Checkpoint(config, [], arrays))


def test_every_shipped_file_loads_and_is_for_the_task_of_its_name():
    files = [file for file in (CONFIGS_DIR / "train").glob("*.yaml") if file.stem != "default"]
    tasks = {file.stem: load_config(str(file)).task for file in files}
    assert "CartPoleBalance" in tasks
    assert [name for name, task in tasks.items() if name[0].isupper() and name != task] == []


def test_a_file_extends_a_bundled_one_and_its_paths_start_beside_it(tmp_path):
    (tmp_path / "dog.xml").touch()
    (tmp_path / "mine.yaml").write_text(
        "extends: train/CartPoleBalance\ntask: mine.py:Dog\n"
        "options: {robot: dog.xml, push: 5e-1, legs: [4, a], noisy: true}"
    )
    config = load_config(str(tmp_path / "mine.yaml"), ["options.history=3"])
    assert (config.task, config.actor) == (f"{tmp_path.resolve() / 'mine.py'}:Dog", (64, 64))
    robot = str(tmp_path / "dog.xml")
    expected = {"robot": robot, "push": 0.5, "legs": [4, "a"], "noisy": True, "history": 3}
    assert repr(config.options) == repr(expected)


@pytest.mark.parametrize(
    ("task", "assignment", "message"),
    [
        ("CartPole", "epochs=1", "did you mean 'CartPoleBalance'?"),
        ("absent.yaml", "epochs=1", "there is no file 'absent.yaml'"),
        ("CartPoleBalance", "epocs=1", "--set epocs=1: epocs: unknown key; did you mean 'epochs'"),
        ("CartPoleBalance", "discount=2", "discount: expected a value less than or equal to 1"),
        ("CartPoleBalance", "rollout_steps=1000000", "num_envs times rollout_steps is 256,000,000"),
        ("CartPoleBalance", "version=2", "upgrade lavender_taichi"),
        ("CartPoleBalance", "seed=-1", "seed: expected"),
    ],
)
def test_bad_settings_are_refused_before_any_file_is_made(
    task, assignment, message, tmp_path, capsys
):
    assert lavender("train", task, "--out", tmp_path / "run", "--set", assignment) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_without_torch_training_says_what_to_install_and_evaluation_works(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from lavender_taichi.cli import main; main()"
    trained, evaluated = (
        subprocess.run([sys.executable, "-c", code, *words], capture_output=True, check=False)
        for words in (["train", "CartPoleBalance", "--out", tmp_path], ["eval", VERSION_1])
    )
    assert (trained.returncode, evaluated.returncode) == (2, 0)
    assert install_command("rl").encode() in trained.stderr
    assert b"200 episodes" in evaluated.stdout


def test_no_two_seeds_share_an_episode():
    seeds = 0, 1, MOST_SEED
    starts = sorted(first_row_seed(seed, training=use) for seed in seeds for use in (False, True))
    assert min(np.diff(np.array([*starts, 2**64], object))) >= MOST_ROWS


class _Trap:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def test_a_damaged_newer_or_pickled_checkpoint_is_refused(tmp_path, monkeypatch):
    good, file = checkpoint.read_checkpoint(VERSION_1), tmp_path / checkpoint.FILE_NAME
    with pytest.raises(lt.ConfigError, match="not a training run"):
        load_policy(tmp_path)
    data = (VERSION_1 / checkpoint.FILE_NAME).read_bytes()
    for damaged in (b"", data[:-200], data.replace(b"CartPole", b"CartPale")):
        file.write_bytes(damaged)
        with pytest.raises(lt.ConfigError, match="is damaged"):
            load_policy(tmp_path)
    for bias in (np.array([_Trap(tmp_path / "ran")]), np.zeros(3), np.float32([np.nan])):
        arrays = good.arrays | {"agent/actor.layers.0.bias": bias}
        checkpoint.write_checkpoint(tmp_path, dataclasses.replace(good, arrays=arrays))
        with pytest.raises(lt.ConfigError, match="is damaged"):
            load_policy(tmp_path)
    assert not (tmp_path / "ran").exists()
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "VERSION", 99)
        checkpoint.write_checkpoint(tmp_path, good)
    with pytest.raises(lt.ConfigError, match=r"format version 99.*upgrade"):
        load_policy(tmp_path)


def test_a_failed_write_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    write_run(tmp_path)
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(lt.ConfigError, match=r"cannot write.*No space"):
        write_run(tmp_path, (2, 5))
    assert [file.name for file in tmp_path.iterdir()] == [checkpoint.FILE_NAME]
    assert load_policy(tmp_path).action_size == 1


def test_code_that_a_folder_names_runs_only_when_the_user_names_it(tmp_path, capsys):
    source, ran = tmp_path / "mine.py", tmp_path / "ran"
    source.write_text(f"{TASKS.read_text()}\nPath({str(ran)!r}).touch()")
    write_run(tmp_path, task=f"{source}:Slider")
    assert lavender("eval", tmp_path) == 2
    assert "name it with --task" in capsys.readouterr().err
    assert not ran.exists()
    assert lavender("eval", tmp_path, "--task", f"{source}:Slider") == 0
    assert ran.exists()


def test_evaluation_counts_each_episode_once_however_long(tmp_path, capsys, monkeypatch):
    def evaluated(*words):
        assert lavender("eval", tmp_path, "--task", f"{TASKS}:Lottery", "--json", *words) == 0
        return json.loads(capsys.readouterr().out)

    write_run(tmp_path, options={"scale": 2})
    result = evaluated("--episodes", 301)
    assert result["episodes"] == 301
    assert result["success_rate"] == pytest.approx(0.5, abs=0.08)
    wins = result["success_rate"] * 301
    assert wins == pytest.approx(round(wins))
    assert result["mean_length"] == pytest.approx((2 * wins + 20 * (301 - wins)) / 301)
    assert result["reward_terms"]["alive"] == pytest.approx(2 * result["mean_length"])
    assert result["mean_return"] == pytest.approx(sum(result["reward_terms"].values()))
    assert evaluated("--episodes", 301, "--seed", 1)["mean_return"] != result["mean_return"]
    assert evaluated("--set", "options.horizon=1")["success_rate"] == 0
    monkeypatch.setattr(evaluation, "_MOST_AT_ONCE", 64)
    assert evaluated("--episodes", 301) == result


def test_a_policy_refuses_what_it_was_not_trained_on():
    policy = load_policy(VERSION_1)
    with pytest.raises(lt.ShapeError, match="rows of 5 numbers"):
        policy(np.zeros((5, 1)))
    with pytest.raises(lt.ConfigError, match="was trained on"):
        policy.make_vec(options={"history": 2})
    with pytest.raises(lt.ConfigError, match=r"\(8, 8, 3\).*was trained on"):
        policy.make_vec(options={"camera": (8, 8)})


@pytest.mark.parametrize("activation", ["elu", "relu", "tanh"])
def test_onnxruntime_gives_the_policys_actions(activation, tmp_path):
    need("onnx", "onnxruntime")
    import onnx
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    write_run(tmp_path, (10, 16, 9, 1), 0.4, activation=activation, options={"history": 2})
    assert lavender("eval", tmp_path, "--onnx", tmp_path / checkpoint.FILE_NAME) == 2
    assert lavender("eval", tmp_path, "--onnx", tmp_path / "policy.onnx") == 0
    onnx.checker.check_model(tmp_path / "policy.onnx", full_check=True)
    session = onnxruntime.InferenceSession(
        tmp_path / "policy.onnx", providers=["CPUExecutionProvider"]
    )
    rows = np.random.default_rng(0).normal(0, 5, (100, 10)).astype(np.float32)
    [actions] = session.run(["action"], {"observation": rows})
    assert 0.05 < (np.abs(actions) == 1).mean() < 0.95
    np.testing.assert_allclose(actions, load_policy(tmp_path)(rows), atol=2e-5)


@pytest.mark.filterwarnings("ignore:.*ray")
def test_a_video_shows_the_episodes_side_by_side_in_real_time(tmp_path):
    from PIL import Image

    write_run(tmp_path, (5, 1), options={"horizon": 6})
    assert lavender("eval", tmp_path, "--episodes", 2, "--video", tmp_path / "wrong.avi") == 2
    assert lavender("eval", tmp_path, "--episodes", 2, "--video", tmp_path / "film.gif") == 0
    with Image.open(tmp_path / "film.gif") as film:
        assert (film.n_frames, film.size) == (3, (960, 360))


def test_a_shipped_file_is_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dog.urdf").touch()
    config = load_config("configs/train/real_quadruped.yaml", ["options.robot=dog.urdf"])
    assert config.options["robot"] == str(tmp_path / "dog.urdf")


def test_a_bad_name_for_the_export_is_refused_before_evaluating(capsys, monkeypatch):
    monkeypatch.delattr(evaluation, "evaluate")
    assert lavender("eval", VERSION_1, "--onnx", "policy.txt") == 2
    assert "must end in .onnx" in capsys.readouterr().err


def test_check_suggests_a_mistyped_task(capsys):
    assert lavender("check", "CartPoleBalanc") == 2
    assert "'CartPoleBalance" in capsys.readouterr().err
