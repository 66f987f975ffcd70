"""Recurrent and convolutional policies: in torch, in NumPy and in ONNX."""

from types import SimpleNamespace

import numpy as np
import pytest
from rl_helpers import TASKS, TINY, need, need_training
from toy_tasks import Recall, Slider

need_training()

import torch  # noqa: E402

import lavender_taichi as lt  # noqa: E402
from lavender_taichi.engine.backends import start as backends  # noqa: E402
from lavender_taichi.rl import Policy, evaluation, train  # noqa: E402
from lavender_taichi.rl.checkpoint import read_checkpoint  # noqa: E402
from lavender_taichi.rl.config import TrainingConfig  # noqa: E402
from lavender_taichi.rl.networks import Agent  # noqa: E402
from lavender_taichi.rl.rollout import Collector  # noqa: E402
from lavender_taichi.rl.team import Team  # noqa: E402
from lavender_taichi.rl.trainer import Trainer  # noqa: E402

SEEING = {"camera": [7, 5], "horizon": 5}
BOTH = TINY | {"recurrent": 6, "encoder": [4, 3], "options": SEEING, "learning_rate": 0.03}


@pytest.fixture(autouse=True)
def _on_one_thread():
    torch.set_num_threads(1)


def test_only_a_recurrent_policy_recalls_a_cue(tmp_path):
    settings = TINY | {"num_envs": 64, "rollout_steps": 10, "learning_rate": 0.01, "epochs": 2}
    rates = []
    for width in (0, 8):
        policy = train(Recall, tmp_path / str(width), total_steps=8000, recurrent=width, **settings)
        rates.append(evaluation.evaluate(policy, 200, 0, None, {}).success_rate)
    assert rates == [pytest.approx(0.5, abs=0.1), 1]


def test_learning_numpy_and_onnx_all_repeat_the_actions_of_a_rollout(tmp_path):
    need("onnx", "onnxruntime")
    import onnx
    import onnxruntime

    trainer = Trainer(TrainingConfig(task=f"{TASKS}:Slider", **BOTH), Team())
    for _ in range(3):
        trainer.update()
    policy, agent = Policy(trainer.checkpoint()), trainer.agent
    rollout = Collector(trainer.envs, 0, 6).collect(agent, 8)
    assert rollout.truncated.any()
    assert rollout.means.std() > 0.05
    batch = trainer._ppo._samples(rollout)
    again, _ = agent.actor.unroll(batch.observations, batch.pixels, batch.memory, batch.ended)
    torch.testing.assert_close(again, batch.means)

    policy.export_onnx(file := tmp_path / "policy.onnx")
    onnx.checker.check_model(file, full_check=True)
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    memory = np.zeros((8, 6), np.float32)
    steps = rollout.states[..., :2], rollout.pixels, rollout.means.clamp(-1, 1), rollout.truncated
    for state, pixels, expected, ended in zip(*(each.numpy() for each in steps), strict=False):
        given = {"observation": state, "pixels": pixels, "memory": memory}
        action, memory = session.run(["action", "next_memory"], given)
        np.testing.assert_allclose(action, expected, atol=1e-4)
        np.testing.assert_allclose(policy({"state": state, "pixels": pixels}), expected, atol=1e-4)
        memory[ended] = 0
        policy.reset(ended)

    for wrong, message in [
        (state, "a dict of state and pixels"),
        ({"state": state, "pixels": pixels / 255}, "uint8 pixels of shape"),
        ({"state": state[0], "pixels": pixels[0]}, "remembers 8 rows"),
    ]:
        with pytest.raises(lt.ShapeError, match=message):
            policy(wrong)


def test_a_run_goes_on_with_its_memory_and_its_images(tmp_path):
    train(Slider, tmp_path / "whole", total_steps=192, **BOTH)
    train(Slider, tmp_path / "parts", total_steps=128, **BOTH)
    train(Slider, tmp_path / "parts", total_steps=192, resume=True, **BOTH)
    whole, parts = (read_checkpoint(tmp_path / name).arrays for name in ("whole", "parts"))
    assert whole["processes/memory"].any()
    np.testing.assert_equal(parts, whole)


def test_a_rollout_stays_on_its_device_and_reads_nothing_back(monkeypatch):
    """A tensor on the device `meta` has no values to read, and mixes with no other device's."""
    monkeypatch.setattr(backends.current(), "torch", True)
    rows, flags = torch.empty(4, 2, device="meta"), torch.empty(4, dtype=torch.bool, device="meta")
    seen = {"state": rows, "pixels": torch.empty(4, 5, 7, 3, dtype=torch.uint8, device="meta")}
    info = {"privileged": rows, "success": flags, "reward_terms": {"alive": rows[:, 0]}}
    outcome = seen, rows[:, 0], flags, flags, info | {"final_obs": seen, "final_info": info}
    actions = []
    envs = SimpleNamespace(
        num_envs=4,
        task=SimpleNamespace(action=rows),
        single_observation_space=rows[0],
        reset=lambda seed: (seen, info),
        step=lambda action: actions.append(action) or outcome,
    )
    collector = Collector(envs, 0, 6)
    agent = Agent(TrainingConfig(task="", **BOTH), collector.sizes).to("meta")
    *tensors, terms = collector.collect(agent, 3)
    assert len(actions) == 3
    assert all(each.is_meta for each in (*actions, *tensors, terms["alive"]))
