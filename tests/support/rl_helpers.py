"""What the tests of training share."""

import csv
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest
from released import FILES

from lavender_taichi import cli

HERE = Path(__file__).resolve().parent
TASKS = HERE / "toy_tasks.py"
VERSION_1 = FILES / "training"
TINY = {"num_envs": 8, "rollout_steps": 8, "minibatches": 2, "actor": [8], "critic": [8]}


def need(*packages):
    if missing := [name for name in packages if find_spec(name) is None]:
        command = "pip install -e '.[dev,rl]' stable-baselines3 rsl-rl-lib"
        reason = f"needs {' and '.join(missing)}: {command}"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)


def need_training():
    need("torch", "tensorboard")


def lavender(*words):
    """Run the command in this process, and return its exit status."""
    with (
        mock.patch.object(sys, "argv", ["lavender", *map(str, words)]),
        mock.patch.dict(os.environ),
        mock.patch("warnings.formatwarning"),
        pytest.raises(SystemExit) as ending,
    ):
        cli.main()
    return ending.value.code


def train_words(task, out, **settings):
    """Of a tiny run. A name without a colon is one of the toy tasks."""
    pairs = (("--set", f"{key}={value}") for key, value in (TINY | settings).items())
    task = task if ":" in task else f"{TASKS}:{task}"
    return ["train", task, "--out", str(out), "--threads", "1", *(w for p in pairs for w in p)]


def curve_of(run):
    with (run / "curve.csv").open() as file:
        return list(csv.DictReader(file))
