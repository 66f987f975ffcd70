"""How well a policy does on episodes that training never saw."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.validation import require_count
from lavender_taichi.env.task import Array
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.policy import Policy
from lavender_taichi.rl.tasks import MOST_SEED, first_row_seed

_MOST_AT_ONCE = 1024
_MOST_EPISODES = 10**6
_OUTCOMES = ("success", "failure", "diverged")


@dataclass(frozen=True)
class Evaluation:
    task: str
    seed: int
    episodes: int
    success_rate: float
    failure_rate: float
    diverged_rate: float
    mean_return: float
    std_return: float
    mean_length: float
    reward_terms: dict[str, float]  # the mean of each one's sum over an episode


def evaluate(
    policy: Policy, episodes: int, seed: int, task: str | None, options: Mapping[str, Any]
) -> Evaluation:
    """Each episode has a seed of its own and runs to its end, so short ones count no more."""
    require_count("episodes", episodes, 1, _MOST_EPISODES)
    require_count("seed", seed, 0, MOST_SEED)
    envs = policy.make_vec(min(episodes, _MOST_AT_ONCE), task=task, options=options)
    start = first_row_seed(seed, training=False)
    batches = [_play(policy, envs, start + first) for first in range(0, episodes, envs.num_envs)]
    envs.close()
    each = {key: np.concatenate([batch[key] for batch in batches])[:episodes] for key in batches[0]}
    means = {key: float(values.mean()) for key, values in each.items()}
    return Evaluation(
        task or policy.task,
        seed,
        episodes,
        success_rate=means.pop("success"),
        failure_rate=means.pop("failure"),
        diverged_rate=means.pop("diverged"),
        mean_return=means.pop("return"),
        std_return=float(each["return"].std()),
        mean_length=means.pop("length"),
        reward_terms={key.removeprefix("reward/"): mean for key, mean in means.items()},
    )


def _play(policy: Policy, envs: BatchedEnv, seed: int) -> dict[str, Array]:
    """Sums over the first episode of each row."""
    observation, _ = envs.reset(seed=seed)
    policy.reset()
    running, sums = np.ones(envs.num_envs, bool), dict[str, Array]()
    while running.any():
        observation, reward, terminated, truncated, info = envs.step(policy(observation))
        finished = terminated | truncated
        gains: dict[str, Any] = {"return": reward, "length": 1}
        gains |= {name: info[name] & finished for name in _OUTCOMES}
        gains |= {f"reward/{name}": term for name, term in info["reward_terms"].items()}
        for name, gain in gains.items():
            sums[name] = sums.get(name, np.zeros(envs.num_envs)) + np.where(running, gain, 0)
        running &= ~finished
    return sums
