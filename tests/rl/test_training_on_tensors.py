"""Trainers under `arrays="torch"`. No GPU runs here: tensors on the host stand in for its own."""

import numpy as np
import pytest
from rl_helpers import TINY, need, need_training

need_training()

import torch  # noqa: E402
from device_tensors import counted_waits, on_cpu_as_on_a_gpu, on_stand_in  # noqa: E402

import lavender_taichi as lt  # noqa: E402
from lavender_taichi.rl import RslRlEnv, train  # noqa: E402
from lavender_taichi.rl.checkpoint import read_checkpoint  # noqa: E402
from lavender_taichi.rl.config import TrainingConfig  # noqa: E402
from lavender_taichi.rl.networks import Agent  # noqa: E402
from lavender_taichi.rl.rollout import Collector  # noqa: E402

SETTINGS = TINY | {"options": {"horizon": 10}, "recurrent": 4}


def test_a_run_goes_on_with_tensors_as_it_would_with_arrays(tmp_path, monkeypatch):
    lt.init(lt.cpu, threads=1)
    train("CartPoleBalance", tmp_path / "arrays", total_steps=256, **SETTINGS)
    train("CartPoleBalance", tmp_path / "mixed", total_steps=64, **SETTINGS)
    on_cpu_as_on_a_gpu(monkeypatch)
    train("CartPoleBalance", tmp_path / "mixed", total_steps=256, resume=True, **SETTINGS)
    wanted, found = (read_checkpoint(tmp_path / name) for name in ("arrays", "mixed"))
    assert found.interface == wanted.interface
    assert found.curve[-1]["return"] == pytest.approx(wanted.curve[-1]["return"], rel=1e-4)
    for name, values in wanted.section("agent").items():
        np.testing.assert_allclose(found.section("agent")[name], values, atol=1e-4, err_msg=name)


def test_no_step_of_a_rollout_waits_for_the_device(monkeypatch):
    driver = on_stand_in(monkeypatch)
    collector = Collector(lt.make_vec("CartPoleBalance", 4, horizon=2), 0, 4)
    agent = Agent(TrainingConfig(task="", **SETTINGS), collector.sizes)
    collector.collect(agent, 2)
    with counted_waits(driver) as waits:
        rollout = collector.collect(agent, 4)
    assert not waits
    assert rollout.truncated.sum() == 8


def test_rsl_rl_may_step_tensors_in_inference_mode(monkeypatch):
    need("rsl_rl")
    on_cpu_as_on_a_gpu(monkeypatch)
    env = RslRlEnv(lt.make_vec("CartPoleBalance", 3, horizon=9), seed=0)
    with torch.inference_mode():
        env.step(torch.zeros(3, 1))
    assert env.episode_length_buf.tolist() == [1, 1, 1]
    env.episode_length_buf = torch.tensor([0, 8, 3])
    assert env.step(torch.zeros(3, 1))[2].tolist() == [False, True, False]
