"""What to check of a task before training it."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import VectorEnv

from lavender_taichi.core.enums import Status
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.env import registry
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.episodes import LARGEST
from lavender_taichi.env.task import Array
from lavender_taichi.env.vector import BatchedEnv

INSTANCES = 32
_SHORT, _MOST_STEPS, _SEED = 20, 2000, 12345

Vector = VectorEnv[Any, Any, Any]
Policy = Callable[[Array, Array, np.random.Generator], Array]  # from the bounds of the actions
POLICIES: dict[str, Policy] = {
    "zero": lambda low, high, _: np.clip(0, low, high),
    "minimum": lambda low, high, _: low,
    "maximum": lambda low, high, _: high,
    "small random": lambda low, high, rng: np.clip(
        0.05 * (high - low) * rng.uniform(-1, 1, low.shape), low, high
    ),
}


@dataclass
class Trial:
    """The first episode of each instance, under one kind of action."""

    endings: Counter[str] = field(default_factory=Counter)
    terms: dict[str, list[float]] = field(default_factory=dict)  # each step's mean
    contacts: list[Array] = field(default_factory=list)
    problems: set[str] = field(default_factory=set)


@dataclass
class Checklist:
    task: str
    summary: str = ""
    checks: dict[str, str] = field(default_factory=dict)  # what went wrong, or nothing
    trials: dict[str, Trial] = field(default_factory=dict)

    @property
    def passed(self) -> bool:
        return not any(self.checks.values())


def check_task(task: str, **options: Any) -> Checklist:
    result = Checklist(registry.spec(task).id)
    with closing(registry.make(task, **options)) as env:
        _require_spaces(env)
        result.summary = (
            f"observation {env.observation_space.shape or env.observation_space}, action "
            f"{env.action_space.shape}, {env.horizon} steps of {env.sim.control_dt:.4g} s"
        )
        result.checks["Gymnasium's checker"] = _gymnasium_problem(env)
        steps = min(env.horizon, _MOST_STEPS)
    with closing(registry.make_vec(task, INSTANCES, **options)) as batch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*get_status", RuntimeWarning)  # they are counted
        first = _short_run(batch, batch.reset(seed=_SEED)[0])
        for name, policy in POLICIES.items():
            trial = result.trials[name] = _try(batch, policy, steps)
            result.checks[f"{INSTANCES} instances under {name} actions"] = "; ".join(
                sorted(trial.problems)
            )
        again = _short_run(batch, batch.reset(seed=_SEED)[0])
        result.checks["Two resets with one seed agree"] = _unless(
            np.array_equal(first, again, equal_nan=True),
            "draw only from the task's own random numbers, and set in every start all that varies",
        )
        if isinstance(batch, BatchedEnv):
            result.checks |= dict(_check_batch(batch, first, task, options))
    return result


def _check_batch(
    batch: BatchedEnv, first: Array, task: str, options: dict[str, Any]
) -> Iterator[tuple[str, str]]:
    with closing(registry.make_vec(task, 1, **options)) as alone:
        last = _short_run(alone, alone.reset(seed=_SEED + INSTANCES - 1)[0])
        yield (
            "A row does not depend on the others",
            _unless(
                np.allclose(last[0], first[-1], atol=1e-4, rtol=1e-4, equal_nan=True),
                "it differs from a single environment with its seed: look for a sum over rows",
            ),
        )
    hooks = {"success": batch.task.success, "failure": batch.task.failure}
    wrong = [name for name, hook in hooks.items() if not np.isin(np.asarray(hook()), (0, 1)).all()]
    yield (
        "Success and failure are flags",
        "; ".join(f"{name}() must return True or False for each row" for name in wrong),
    )
    stored = batch.snapshot().to_bytes()
    onward = _short_run(batch)
    batch.reset(seed=_SEED + 1)
    batch.restore(stored)
    yield (
        "A snapshot replays",
        _unless(
            np.array_equal(onward, _short_run(batch), equal_nan=True),
            "keep all of the task's state in arrays from remember()",
        ),
    )


def _require_spaces(env: LavenderEnv) -> None:
    name = type(env).__name__
    if not (hasattr(env, "action_space") and hasattr(env, "observation_space")):
        raise ConfigError(
            f"{name} overrides reset or step, so its hooks do not run, and it must set its own "
            "action_space and observation_space"
        )
    if not isinstance(env.action_space, Box):
        raise ConfigError(f"the checks need a Box of actions, but {name} has {env.action_space}")


def _unless(holds: bool, problem: str) -> str:
    return "" if holds else problem


def _gymnasium_problem(env: Any) -> str:
    try:
        check_env(env, skip_render_check=True)
    except AssertionError as error:
        return str(error) or "an assertion failed"
    return ""


def _bounds(batch: Vector) -> tuple[Array, Array]:
    space: Any = batch.action_space
    return np.nan_to_num(space.low, neginf=-1), np.nan_to_num(space.high, posinf=1)


def _flat(observation: Any) -> Array:
    if isinstance(observation, Mapping):
        return np.hstack([_flat(part) for part in observation.values()])
    return np.reshape(observation, (len(observation), -1))


def _short_run(batch: Vector, *start: Any) -> Array:
    """All that each row saw and earned, under the same actions for all."""
    rng, (low, high), seen = np.random.default_rng(0), _bounds(batch), list(map(_flat, start))
    for _ in range(_SHORT):
        action = POLICIES["small random"](low[0], high[0], rng).astype(low.dtype)
        observation, reward, *_ = batch.step(np.broadcast_to(action, low.shape))
        seen += [_flat(observation), reward[:, None]]
    return np.hstack(seen)


def _try(batch: Vector, policy: Policy, steps: int) -> Trial:
    trial, rng, (low, high) = Trial(), np.random.default_rng(0), _bounds(batch)
    scenes = [env.unwrapped.sim.scene for env in getattr(batch, "envs", None) or [batch]]
    batch.reset(seed=_SEED + INSTANCES)
    running = np.ones(INSTANCES, bool)
    for _ in range(steps):
        action = policy(low, high, rng).astype(low.dtype)
        observation, reward, terminated, truncated, info = batch.step(action)
        ended = (terminated | truncated) & running
        last = info.get("final_info", {})
        success, diverged = (ended & last.get(name, False) for name in ("success", "diverged"))
        for name, rows in {
            "success": success,
            "diverged": diverged,
            "failure": ended & terminated & ~success & ~diverged,
            "horizon": ended & ~terminated & ~success,
        }.items():
            trial.endings[name] += int(rows.sum())
        terms = {n: t for n, t in info.get("reward_terms", {}).items() if not n.startswith("_")}
        for name, term in terms.items():
            trial.terms.setdefault(name, []).append(float(term[running].mean()))
        counts, status = np.hstack(
            [
                np.reshape([s.get_solver_report()["contacts"], s.get_status()], (2, -1))
                for s in scenes
            ]
        )
        trial.contacts.append(counts[running])
        seen = _flat({"own": observation, "privileged": info.get("privileged", observation)})
        found = {
            # A task clips what it observes, so an infinite value arrives as the limit.
            "an observation is not finite, or reaches 1e6": not (np.abs(seen) < LARGEST).all(),
            "a reward is not finite": not np.isfinite(reward).all(),
            "the physics diverged": diverged.any() or (status & Status.DIVERGED).any(),
            "contacts overflowed: raise max_contacts": (status & Status.CONTACT_OVERFLOW).any(),
            "an episode was both terminated and truncated": (terminated & truncated).any(),
        }
        trial.problems |= {problem for problem, holds in found.items() if holds}
        if not (running := running & ~ended).any():
            break
    trial.endings["unfinished"] = int(running.sum())
    return trial
