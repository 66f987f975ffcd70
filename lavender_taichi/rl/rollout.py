"""Running the policy in the environments."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.env.episodes import Info
from lavender_taichi.env.task import Array
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.checkpoint import Arrays
from lavender_taichi.rl.episodes import Episodes
from lavender_taichi.rl.networks import Agent


class Rollout(NamedTuple):
    """Each tensor is indexed by step, and then by environment."""

    states: Tensor  # the observation and then what is privileged; it has one more step
    means: Tensor
    actions: Tensor
    rewards: Tensor
    terminated: Tensor
    truncated: Tensor
    final_states: Tensor  # a row for each truncation, in their order
    reward_terms: dict[str, float]  # the mean of each for a step


class Collector:
    def __init__(self, envs: BatchedEnv, seed: int) -> None:
        self._envs, self.episodes = envs, Episodes(envs.num_envs)
        observation, info = envs.reset(seed=seed)
        self._state = _state_of(observation, info)
        self._observed, self._actions = observation.shape[1], envs.task.action.shape[1]
        self.sizes = self._observed, self._state.shape[1], self._actions

    def stagger(self, steps: int, update: int) -> None:
        """Restart a share of the rows, so that later rollouts see every phase of an episode."""
        groups = math.ceil(self._envs.task.horizon / steps)
        if 0 < update < groups:
            rows = np.arange(self._envs.num_envs) % groups == update
            if rows.any():
                self._state = _state_of(*self._envs.reset(options={"reset_mask": rows}))
                self.episodes.running[rows] = 0

    @torch.no_grad()
    def collect(self, agent: Agent, steps: int) -> Rollout:
        shape = steps, self._envs.num_envs
        states = torch.empty(steps + 1, *self._state.shape)
        actions = torch.randn(*shape, self._actions) * agent.log_std.exp()
        means, rewards = torch.empty_like(actions), np.empty(shape, np.float32)
        terminated, truncated = np.empty((2, *shape), bool)
        final_states, terms = [self._state[:0]], defaultdict[str, float](float)
        for step in range(steps):
            states[step] = self._state
            means[step] = agent.actor(agent.actor.normaliser(self._state[:, : self._observed]))
            actions[step] += means[step]
            observation, rewards[step], terminated[step], truncated[step], info = self._envs.step(
                actions[step].numpy()
            )
            self._state = _state_of(observation, info)
            if truncated[step].any():
                final_states.append(
                    _state_of(info["final_obs"], info["final_info"], truncated[step])
                )
            for name, term in info["reward_terms"].items():
                terms[name] += float(term.sum()) / rewards.size
            self.episodes.add_step(
                rewards[step], terminated[step] | truncated[step], info["success"]
            )
        states[steps] = self._state
        if wrong := [name for name, mean in terms.items() if not math.isfinite(mean)]:
            raise ConfigError(f"the task's reward term {wrong[0]!r} was not finite")
        earned, ended, cut = map(torch.from_numpy, (rewards, terminated, truncated))
        return Rollout(states, means, actions, earned, ended, cut, torch.cat(final_states), terms)

    def stored(self) -> Arrays:
        return {
            "snapshot": np.frombuffer(self._envs.snapshot().to_bytes(), np.uint8),
            "state": self._state.numpy(),
            "running": self.episodes.running,
            "latest": self.episodes.latest,
        }

    def restore(self, stored: Arrays) -> None:
        self._envs.restore(stored["snapshot"].tobytes())
        self._state = torch.tensor(stored["state"])
        self.episodes.running[:], self.episodes.latest[:] = stored["running"], stored["latest"]


def _state_of(observation: Array, info: Info, rows: Array | slice = slice(None)) -> Tensor:
    state = np.hstack([observation, info["privileged"]]) if "privileged" in info else observation
    if np.isnan(state := state[rows]).any():
        column = np.isnan(state).any(0).argmax()
        raise ConfigError(
            f"the task gave NaN in column {column} of what it observes, privileged values last"
        )
    return torch.from_numpy(state)
