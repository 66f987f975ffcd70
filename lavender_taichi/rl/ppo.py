"""Proximal policy optimisation (Schulman et al., 2017): what is learnt from one rollout."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from lavender_taichi.rl.config import TrainingConfig
from lavender_taichi.rl.mirror import Mirror
from lavender_taichi.rl.networks import Agent
from lavender_taichi.rl.rollout import Rollout
from lavender_taichi.rl.team import Team

_RATE_FACTOR = 1.3
_RATE_RANGE = 0.01, 3.0  # of the actor's adaptive rate, as multiples of `learning_rate`
# Far beyond where a task clips its actions, exploring changes nothing and learning would stall.
_FREE_MEAN, _OVERSHOOT_WEIGHT = 1.1, 0.01


class Samples(NamedTuple):
    """By sequence, and then by step. Without a memory, each step is a sequence of its own."""

    memory: Tensor  # from before its first step
    ended: Tensor
    pixels: Tensor
    observations: Tensor  # normalised, as the states are
    mirrored: Tensor  # the same, or no columns
    states: Tensor
    actions: Tensor
    means: Tensor
    log_densities: Tensor
    advantages: Tensor
    targets: Tensor  # returns, in the critic's units


def advantages_of(
    rollout: Rollout, values: Tensor, final_values: Tensor, discount: float, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimation (Schulman et al., 2016).

    An episode that only ran out of time goes on in value: that of the state in which it was cut.
    """
    next_values = values[1:].clone()
    next_values[rollout.terminated] = 0
    next_values[rollout.truncated] = final_values
    advantages = rollout.rewards + discount * next_values - values[:-1]
    carried = discount * gae_lambda * ~(rollout.terminated | rollout.truncated)
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += carried[step] * advantages[step + 1]
    return advantages


def log_density(actions: Tensor, means: Tensor, log_std: Tensor) -> Tensor:
    """Of a Gaussian, less a constant."""
    return -0.5 * ((actions - means) * (-log_std).exp()).square().sum(-1) - log_std.sum()


def divergence(old_means: Tensor, old_log_std: Tensor, means: Tensor, log_std: Tensor) -> Tensor:
    """The mean Kullback-Leibler divergence of the new policy from the old."""
    spread = (2 * old_log_std).exp() + (means - old_means).square().flatten(0, -2).mean(0)
    return (log_std - old_log_std + 0.5 * spread * (-2 * log_std).exp() - 0.5).sum()


class PPO:
    def __init__(
        self, agent: Agent, config: TrainingConfig, team: Team, clips: bool, mirror: Mirror | None
    ) -> None:
        self._clips, self._mirror = clips, mirror
        self._agent, self._config, self._team = agent, config, team
        groups = [*agent.actor.parameters(), agent.log_std], list(agent.critic.parameters())
        self.optimiser = torch.optim.Adam(
            [{"params": group} for group in groups], config.learning_rate, eps=1e-5, fused=True
        )

    def learn(self, rollout: Rollout, progress: float) -> dict[str, float]:
        """`progress` goes from 0 to 1 over the run. Returns figures for the curve."""
        agent, config = self._agent, self._config
        actor, critic = self.optimiser.param_groups
        if config.schedule == "linear":
            actor["lr"] = critic["lr"] = config.learning_rate * (1 - progress)
        samples, old_log_std = self._samples(rollout), agent.log_std.detach().clone()
        for _ in range(config.epochs):
            figures = [
                self._descend(
                    Samples(*(each.index_select(0, rows) for each in samples)), old_log_std
                )
                for rows in torch.randperm(
                    len(samples.actions), device=old_log_std.device
                ).tensor_split(config.minibatches)
            ]
        kl, value_loss = self._team.mean(torch.stack(figures).mean(0)).tolist()
        std, rate = float(agent.log_std.detach().exp().mean()), actor["lr"]
        if config.schedule == "adaptive":
            actor["lr"] = self._adapted(rate, kl)
        self._update_normalisers(rollout)
        return {"kl": kl, "action_std": std, "value_loss": value_loss, "learning_rate": rate}

    @torch.no_grad()
    def _samples(self, rollout: Rollout) -> Samples:
        agent, config = self._agent, self._config
        values = torch.stack([agent.value(states) for states in rollout.states])
        final_values = agent.value(rollout.final_states[rollout.truncated])
        advantages = advantages_of(
            rollout, values, final_values, config.discount, config.gae_lambda
        )
        returns = advantages + values[:-1]
        agent.rescale_values(*self._team.moments(returns.flatten()))
        mean, variance = self._team.moments(advantages.flatten())
        states, normalised = rollout.states[:-1], agent.actor.normaliser
        observations = states[..., : len(normalised.mean)]
        by_step = (
            rollout.terminated | rollout.truncated,
            rollout.pixels,
            normalised(observations),
            normalised(self._mirror.observation(observations)) if self._mirror else states[..., :0],
            agent.critic.normaliser(states),
            rollout.actions,
            rollout.means,
            log_density(rollout.actions, rollout.means, agent.log_std),
            (advantages - mean) / (variance.sqrt() + 1e-8),
            agent.returns(returns),
        )
        if config.recurrent:
            return Samples(rollout.memory, *(each.transpose(0, 1) for each in by_step))
        no_memory = states.new_empty(returns.numel(), 0)
        return Samples(no_memory, *(each.flatten(0, 1).unsqueeze(1) for each in by_step))

    def _descend(self, batch: Samples, old_log_std: Tensor) -> Tensor:
        """One step of the optimiser. Returns the divergence and the critic's loss before it."""
        agent, config = self._agent, self._config
        means, _ = agent.actor.unroll(batch.observations, batch.pixels, batch.memory, batch.ended)
        ratio = (log_density(batch.actions, means, agent.log_std) - batch.log_densities).exp()
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        gain = torch.minimum(ratio * batch.advantages, clipped * batch.advantages).mean()
        entropy = agent.log_std.sum()  # less a constant
        value_loss = (agent.critic(batch.states)[..., 0] - batch.targets).square().mean()
        loss = value_loss - gain - config.entropy_weight * entropy
        if self._clips:
            loss += _OVERSHOOT_WEIGHT * (means.abs() - _FREE_MEAN).relu().square().sum(-1).mean()
        if self._mirror:
            loss += config.mirror_weight * self._asymmetry(batch, means, self._mirror)
        with torch.no_grad():
            kl = divergence(batch.means, old_log_std, means, agent.log_std)

        self.optimiser.zero_grad()
        loss.backward()
        self._team.average_gradients(agent.parameters())
        for group in self.optimiser.param_groups:
            nn.utils.clip_grad_norm_(group["params"], config.max_grad_norm, foreach=True)
        self.optimiser.step()
        return torch.stack([kl, value_loss.detach()])

    def _asymmetry(self, batch: Samples, means: Tensor, mirror: Mirror) -> Tensor:
        """The loss of Yu, Turk and Liu (2018). A memory has no image, so both sides start blank."""
        unroll, rest = self._agent.actor.unroll, (batch.pixels, 0 * batch.memory, batch.ended)
        own = unroll(batch.observations, *rest)[0] if self._config.recurrent else means
        return (unroll(batch.mirrored, *rest)[0] - mirror.action(own)).square().mean()

    def _adapted(self, rate: float, kl: float) -> float:
        if kl > 1.5 * self._config.target_kl:
            rate /= _RATE_FACTOR
        elif kl < self._config.target_kl / 1.5:
            rate *= _RATE_FACTOR
        lowest, highest = (factor * self._config.learning_rate for factor in _RATE_RANGE)
        return min(max(rate, lowest), highest)

    def _update_normalisers(self, rollout: Rollout) -> None:
        """Last, so that an update sees observations just as the rollout did."""
        actor, critic = self._agent.actor.normaliser, self._agent.critic.normaliser
        states = critic.without_outliers(rollout.states[:-1].flatten(0, 1))
        mean, variance = self._team.moments(states)
        critic.add(mean, variance)
        mean, variance = mean[: len(actor.mean)], variance[: len(actor.mean)]
        if self._mirror:  # those of the rows and their images together
            reflected = self._mirror.observation
            shift = (reflected(mean) - mean) / 2
            mean, variance = mean + shift, (variance + reflected(variance).abs()) / 2 + shift**2
        actor.add(mean, variance)
        if encoder := self._agent.actor.encoder:  # one step has pixels enough
            encoder.normaliser.add(*self._team.moments(rollout.pixels[0].flatten(0, -2).float()))
