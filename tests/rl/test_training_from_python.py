"""`train`, and rsl-rl's own runner on `RslRlEnv`."""

import gymnasium
import numpy as np
import pytest
from rl_helpers import TINY, curve_of, lavender, need, need_training, train_words
from toy_tasks import Slider

import lavender_taichi as lt
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl import RslRlEnv, load_policy, train

need_training()


def test_train_does_what_the_command_does_and_leaves_torch_as_it_was(tmp_path):
    import torch

    assert lavender(*train_words("Slider", tmp_path / "a", total_steps=128, seed=3)) == 0
    rows, before = [], torch.get_rng_state()
    policy = train(Slider, tmp_path / "b", total_steps=128, seed=3, on_update=rows.append, **TINY)
    assert [row["steps"] for row in rows] == [64, 128]
    assert torch.equal(torch.get_rng_state(), before)
    observation, _ = policy.make_vec(3).reset(seed=0)
    np.testing.assert_array_equal(policy(observation), load_policy(tmp_path / "a")(observation))


def test_train_takes_an_id_with_its_options(tmp_path, monkeypatch):
    monkeypatch.setattr("gymnasium.registry", registry := dict(gymnasium.registry))
    monkeypatch.setattr("gymnasium.envs.registration.registry", registry)
    lt.register("Doubled-v0", Slider, scale=2, history=3)
    policy = train("Doubled-v0", tmp_path, total_steps=1, options={"history": np.int64(2)}, **TINY)
    assert (curve_of(tmp_path)[0]["reward/alive"], policy.observation_size) == ("2", 4)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("CartPoleBalance-v0", {"total_step": 1}, "did you mean 'total_steps'"),
        ("CartPoleBalance-v0", {"options": {"scene": object()}}, "stores its settings"),
        ("CartPoleBalance-v0", {"recurrent": 4, "num_envs": 8}, "16 minibatches"),
        ("CartPoleBalance-v0", {"options": {"clip_actions": "no"}}, "true or false"),
        ("CartPole-v0", {}, "did you mean 'CartPoleBalance'"),
        (int, {}, "a task is an id"),
    ],
)
def test_bad_arguments_leave_no_files(task, settings, message, tmp_path):
    with pytest.raises(lt.ConfigError, match=message):
        train(task, tmp_path / "run", **settings)
    assert list(tmp_path.iterdir()) == []


def test_rsl_rl_learns_a_task(tmp_path):
    need("rsl_rl")
    import torch
    from rsl_rl.runners import OnPolicyRunner

    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = {"class_name": "MLPModel", "hidden_dims": [16], "obs_normalization": True}
    noise = {"class_name": "GaussianDistribution", "init_std": 0.5}
    settings = {
        "num_steps_per_env": 20,
        "save_interval": 1000,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        "algorithm": {"class_name": "PPO", "gamma": 0.8, "num_learning_epochs": 2},
        "actor": network | {"distribution_cfg": noise},
        "critic": dict(network),
    }
    env = RslRlEnv(envs := BatchedEnv(Slider(num_envs=64)), seed=0)
    runner = OnPolicyRunner(env, settings, str(tmp_path), env.device)

    def distance():
        policy = runner.get_inference_policy()
        env.episode_length_buf = torch.full((64,), 19)
        observations, _, dones, extras = env.step(torch.zeros(64, 1))
        assert (dones & extras["time_outs"]).all()
        assert extras["final_obs"]["critic"][:, 2].tolist() == [20] * 64
        for _ in range(19):
            observations, *_ = env.step(policy(observations))
        return np.abs(envs.task.offset).mean()

    before = distance()
    runner.learn(20, init_at_random_ep_len=True)
    assert distance() < 0.08 < 0.2 < before


def test_rsl_rl_needs_resets_in_the_same_step():
    with pytest.raises(lt.ConfigError, match="same_step"):
        RslRlEnv(BatchedEnv(Slider(num_envs=2), "next_step"))
