"""PPO's parts, against hand computations and torch's own distributions."""

import numpy as np
import pytest
from rl_helpers import TASKS, TINY, need_training

need_training()

import torch  # noqa: E402

from lavender_taichi.rl import ppo  # noqa: E402
from lavender_taichi.rl.config import TrainingConfig  # noqa: E402
from lavender_taichi.rl.networks import Agent, Normaliser, Sizes  # noqa: E402
from lavender_taichi.rl.policy import Policy  # noqa: E402
from lavender_taichi.rl.rollout import Collector, Rollout  # noqa: E402
from lavender_taichi.rl.tasks import build_task  # noqa: E402
from lavender_taichi.rl.team import Team  # noqa: E402
from lavender_taichi.rl.trainer import Trainer  # noqa: E402


@pytest.fixture(autouse=True)
def _seeded_on_one_thread():
    torch.set_num_threads(1)
    torch.manual_seed(0)


def trained(task, updates, **settings):
    trainer = Trainer(TrainingConfig(task=f"{TASKS}:{task}", **TINY | settings), Team())
    for _ in range(updates):
        trainer.update()
    return trainer


def test_advantages_match_a_hand_computation():
    """After the middle step, column 0 goes on, 1 has failed and 2 has run out of time."""
    ends = torch.zeros(2, 3, 3, dtype=torch.bool)
    ends[0, 1, 1] = ends[1, 1, 2] = True
    rewards = torch.tensor([[1.0], [2.0], [3.0]]).repeat(1, 3)
    values = torch.tensor([[4.0], [2.0], [6.0], [8.0]]).repeat(1, 3)
    rollout = Rollout(*[None] * 5, rewards, *ends, None, None, {})
    found = ppo.advantages_of(rollout, values, torch.tensor([20.0]), 0.5, 0.5)
    # The errors are -2 first and 1 last. In the middle they are half of 6, of 0 and of 20.
    assert found.T.tolist() == [[-2 + 3.25 / 4, 3.25, 1], [-2, 0, 1], [-2 + 10 / 4, 10, 1]]


def test_density_and_divergence_are_those_of_gaussians():
    actions, means, old_means = torch.randn(3, 50, 4)
    log_std, old_log_std = 0.3 * torch.randn(2, 4)
    new = torch.distributions.Normal(means, log_std.exp())
    old = torch.distributions.Normal(old_means, old_log_std.exp())
    density = ppo.log_density(actions, means, log_std) - 2 * np.log(2 * np.pi)
    torch.testing.assert_close(density, new.log_prob(actions).sum(-1))
    torch.testing.assert_close(
        ppo.divergence(old_means, old_log_std, means, log_std),
        torch.distributions.kl_divergence(old, new).sum(-1).mean(),
    )


def test_the_normaliser_has_the_moments_of_all_its_batches():
    batches = 100 + torch.randn(5, 40, 2) + torch.arange(5.0)[:, None, None]
    normaliser, rows = Normaliser((2,)), batches.flatten(0, 1)
    for batch in batches:
        normaliser.add(*Team().moments(batch))
    torch.testing.assert_close(normaliser.mean, rows.mean(0))
    torch.testing.assert_close(normaliser.variance, rows.var(0, correction=0), atol=1e-4, rtol=0)


def test_one_wild_observation_does_not_ruin_the_normaliser():
    """With it, the standard deviation would be 70,000."""
    assert 1 < trained("Spiking", 3).agent.actor.normaliser.std < 20


@torch.no_grad()
def test_new_units_leave_the_values_as_they_were():
    agent, states = Agent(TrainingConfig(task=""), Sizes(2, 3, 1)), torch.randn(10, 3)
    agent.rescale_values(torch.tensor(5.0), torch.tensor(900.0))
    before = agent.value(states)
    agent.rescale_values(torch.tensor(-40.0), torch.tensor(2.0))
    assert agent.returns.mean < 0
    torch.testing.assert_close(agent.value(states), before, atol=1e-4, rtol=0)


def test_only_the_critic_sees_privileged_values_and_of_the_last_step_too():
    collector = Collector(build_task(f"{TASKS}:Slider", 4, {"horizon": 3}), 0)
    assert collector.sizes == Sizes(2, 3, 1)
    rollout = collector.collect(Agent(TrainingConfig(task=""), collector.sizes), 4)
    assert rollout.states[:, 0, 2].tolist() == [0, 1, 2, 0, 1]
    assert rollout.final_states[rollout.truncated][:, 2].tolist() == [3] * 4


def test_a_time_limit_does_not_cut_the_value_short():
    """Three steps would be worth 2.4 at most."""
    agent = trained("Endless", 25, discount=0.8, learning_rate=0.03, epochs=10).agent
    assert agent.value(agent.critic.normaliser.mean).item() == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize(("scale", "bfloat16"), [(1e-3, False), (1e4, True)])
def test_it_learns_whatever_the_size_of_the_reward(scale, bfloat16):
    sizes = {"num_envs": 64, "rollout_steps": 20, "minibatches": 8, "actor": [16], "critic": [16]}
    curve = trained("Slider", 30, options={"scale": scale}, bfloat16=bfloat16, **sizes).curve
    assert curve[0]["success_rate"] < 0.2
    assert curve[-1]["success_rate"] > 0.9


def test_the_rate_follows_its_schedule():
    def rates(**settings):
        return [row["learning_rate"] for row in trained("Slider", 4, **settings).curve]

    assert rates(schedule="linear", total_steps=256) == pytest.approx([1e-3, 75e-5, 5e-4, 25e-5])
    assert (np.diff(rates(target_kl=10)) > 0).all()
    assert (np.diff(rates(target_kl=1e-12)) < 0).all()


def test_short_episodes_do_not_raise_the_success_rate_or_end_the_run():
    """Of all the episodes that end in the first rollout, every one is a success."""
    trainer = trained("Lottery", 0, num_envs=512, stop_at_success=0.9, epochs=1)
    for _ in range(8):
        row = trainer.update()
        assert trainer.reason_to_stop() is None
    assert row["episodes"] == 512
    assert row["success_rate"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("activation", ["elu", "relu", "tanh"])
def test_a_loaded_policy_acts_as_the_actor_does(activation):
    trainer = trained("Slider", 2, activation=activation, actor=[8, 6], learning_rate=0.05)
    actor = trainer.agent.actor
    rows = actor.normaliser.mean + 6 * actor.normaliser.std * torch.randn(200, 2)
    expected = actor(actor.normaliser(rows)).clamp(-1, 1).detach().numpy()
    assert expected.std() > 0.05
    np.testing.assert_allclose(Policy(trainer.checkpoint())(rows.numpy()), expected, atol=1e-5)
