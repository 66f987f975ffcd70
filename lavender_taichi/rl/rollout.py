"""Running the policy in the environments. No step of a rollout waits for the device."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.env.episodes import Info
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.checkpoint import Arrays
from lavender_taichi.rl.episodes import Episodes
from lavender_taichi.rl.interface import state_size
from lavender_taichi.rl.networks import Agent, Sizes

_MOST_PIXEL_BYTES = 2**34


class Rollout(NamedTuple):
    """Each tensor is indexed by step, and then by environment."""

    states: Tensor  # the observation and then what is privileged; it has one more step
    pixels: Tensor  # of no size without a camera, as `memory` is for a policy without one
    memory: Tensor  # a row for each environment, from before the first step
    means: Tensor
    actions: Tensor
    rewards: Tensor
    terminated: Tensor
    truncated: Tensor
    succeeded: Tensor
    final_states: Tensor  # which count where an episode was truncated
    reward_terms: dict[str, Any]  # the sum of each


class Collector:
    _state: Tensor
    _pixels: Tensor

    def __init__(self, envs: BatchedEnv, seed: int, memory_size: int = 0) -> None:
        self._envs, self.episodes = envs, Episodes(envs.num_envs)
        self._see(*envs.reset(seed=seed))
        self.device = self._state.device
        self._memory = self._state.new_zeros(envs.num_envs, memory_size)
        self.sizes = Sizes(
            state_size(envs),
            self._state.shape[1],
            envs.task.action.shape[1],
            self._pixels.shape[1:],
        )

    def stagger(self, steps: int, update: int) -> None:
        """Restart a share of the rows, so that later rollouts see every phase of an episode."""
        groups = math.ceil(self._envs.task.horizon / steps)
        if 0 < update < groups:
            rows = np.arange(self._envs.num_envs) % groups == update
            if rows.any():
                self._see(*self._envs.reset(options={"reset_mask": rows}))
                self.episodes.running[rows], self._memory[torch.from_numpy(rows)] = 0, 0

    @torch.no_grad()
    def collect(self, agent: Agent, steps: int) -> Rollout:
        rollout, actor, takes_tensors = (
            self._blank(agent, steps),
            agent.actor,
            backends.current().torch,
        )
        for step in range(steps):
            rollout.states[step], rollout.pixels[step] = self._state, self._pixels
            seen = actor.normaliser(self._state[:, : self.sizes.observed])
            means, memory = actor.unroll(seen[:, None], self._pixels[:, None], self._memory)
            rollout.means[step] = means[:, 0].nan_to_num()  # `review` names the cause of a NaN
            action = rollout.actions[step].add_(rollout.means[step])
            observation, *outcome, info = self._envs.step(
                action if takes_tensors else action.numpy()
            )
            rows = rollout.rewards, rollout.terminated, rollout.truncated, rollout.succeeded
            for kept, given in zip(rows, (*outcome, info["success"]), strict=True):
                kept[step] = torch.as_tensor(given)
            if "final_obs" in info:
                rollout.final_states[step] = state_of(info["final_obs"], info["final_info"])
            for name, term in info["reward_terms"].items():
                rollout.reward_terms[name] = rollout.reward_terms.get(name, 0) + term.sum()
            self._see(observation, info)
            self._memory = memory * ~(rollout.terminated[step] | rollout.truncated[step])[:, None]
        rollout.states[steps] = self._state
        return rollout

    def review(self, rollout: Rollout) -> dict[str, float]:
        """Counts its episodes on the host. Returns the mean of each reward term for a step."""
        for states in (rollout.states.flatten(0, 1), rollout.final_states[rollout.truncated]):
            if states.sum().isnan():
                raise ConfigError(
                    f"the task gave NaN in column {int(states.isnan().any(0).nonzero()[0])} of "
                    "what it observes, privileged values last"
                )
        terms = {k: float(x) / rollout.rewards.numel() for k, x in rollout.reward_terms.items()}
        if wrong := [name for name, mean in terms.items() if not math.isfinite(mean)]:
            raise ConfigError(f"the task's reward term {wrong[0]!r} was not finite")
        outcome = rollout.rewards, rollout.terminated | rollout.truncated, rollout.succeeded
        for step in zip(*(each.cpu().numpy() for each in outcome), strict=True):
            self.episodes.add_step(*step)
        return terms

    def stored(self) -> Arrays:
        return {
            "snapshot": np.frombuffer(self._envs.snapshot().to_bytes(), np.uint8),
            "state": self._state.cpu().numpy(),
            "running": self.episodes.running,
            "latest": self.episodes.latest,
            "memory": self._memory.cpu().numpy(),
        }

    def restore(self, stored: Arrays) -> None:
        self._see(*self._envs.restore(stored["snapshot"].tobytes()))
        self._state = torch.tensor(stored["state"], device=self.device)
        if self._memory.numel():  # version 1 has none
            self._memory = torch.tensor(stored["memory"], device=self.device)
        self.episodes.running[:], self.episodes.latest[:] = stored["running"], stored["latest"]

    def _see(self, observation: Any, info: Info) -> None:
        self._state = state_of(observation, info)
        has_camera = isinstance(observation, Mapping)
        self._pixels = torch.as_tensor(observation["pixels"]) if has_camera else self._state[:, :0]

    def _blank(self, agent: Agent, steps: int) -> Rollout:
        """Its actions start as the noise of exploration."""
        state, shape = self._state, (steps, self._envs.num_envs)
        if (size := steps * self._pixels.numel()) > _MOST_PIXEL_BYTES:
            raise ConfigError(
                f"a rollout's images would take {size / 2**30:,.0f} GiB, but may take "
                f"{_MOST_PIXEL_BYTES // 2**30}; lower num_envs, rollout_steps or the camera's size"
            )
        noise = torch.randn(*shape, self.sizes.actions, device=self.device) * agent.log_std.exp()
        terminated, truncated, succeeded = state.new_empty(3, *shape, dtype=torch.bool)
        return Rollout(
            states=state.new_empty(steps + 1, *state.shape),
            pixels=self._pixels.new_empty(steps, *self._pixels.shape),
            memory=self._memory,
            means=torch.empty_like(noise),
            actions=noise,
            rewards=state.new_empty(shape),
            terminated=terminated,
            truncated=truncated,
            succeeded=succeeded,
            final_states=state.new_empty(steps, *state.shape),
            reward_terms={},
        )


def state_of(observation: Any, info: Info) -> Tensor:
    """What a critic sees."""
    observed = observation["state"] if isinstance(observation, Mapping) else observation
    parts = observed, *([info["privileged"]] if "privileged" in info else [])
    return torch.cat([torch.as_tensor(part) for part in parts], dim=1)
