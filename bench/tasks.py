"""Each task's steps per second under random actions, and where the time goes.

    python bench/tasks.py [TASK ...] [--envs 1024] [--backend cpu]

Physics is `scene.step`. Engine calls are the commands, reads, sensors and resets that the task asks
for. The task layer is all the rest: the code of `env/`, with its part of each reset.

The tasks take turns over several rounds of the same steps, and each step counts with its median
time. So neither an interruption nor a slow spell of the machine decides a figure.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

import lavender_taichi as lt
from lavender_taichi.scene.internals import internals

WARM_UP, STEPS, ROUNDS = 60, 1000, 5
LEAST_RATE, MOST_SHARE = 25_000, 0.3
LOCOMOTION = ("Hopper", "Walker", "Quadruped")
ENGINE_CALLS = ("reset", "get_status", "get_qpos", "get_qvel", "set_qpos", "set_qvel", "set_ctrl")


def timed(function: Callable[..., Any], seconds: Counter[str], part: str) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments, **options)
        seconds[part] += time.perf_counter() - started  # type: ignore[assignment]
        return result

    return call


def instrument(env: Any, seconds: Counter[str]) -> None:
    """No call that is timed makes another. Those that are missed count towards the task layer."""
    scene = env.sim.scene
    step, get_status = scene.step, scene.get_status

    def finished_step() -> None:
        step()
        if internals(scene).world.simulation.runtime.backend != lt.cpu:
            get_status([0])  # a GPU has only been handed the work until something is read

    scene.step = timed(finished_step, seconds, "physics")
    calls = [(scene, name) for name in ENGINE_CALLS] + [(env.sim, "command")]
    calls += [(sensor, "read") for sensor in internals(scene).named("sensor").values()]
    for owner, name in [*calls, (env.task, "read_columns")]:
        if hasattr(owner, name):
            setattr(owner, name, timed(getattr(owner, name), seconds, "engine calls"))


def play(task: str, n_envs: int) -> list[tuple[float, float, float]]:
    """Each step's seconds in physics, in engine calls and in the task layer."""
    env: Any = lt.make_vec(task, n_envs)
    seconds: Counter[str] = Counter()
    instrument(env, seconds)
    rng, step = np.random.default_rng(0), timed(env.step, seconds, "all")
    actions = rng.normal(0, 0.5, (WARM_UP + STEPS, *env.action_space.shape)).astype(np.float32)
    env.reset(seed=0)
    parts = []
    for action in actions:
        seconds.clear()
        step(action)
        physics, calls = seconds["physics"], seconds["engine calls"]
        parts.append((physics, calls, seconds["all"] - physics - calls))
    env.close()
    return list(parts[WARM_UP:])


def judge(task: str, n_envs: int, rounds: list[list[tuple[float, float, float]]]) -> bool:
    seconds = np.median(rounds, axis=0).sum(axis=0)
    rate, (physics, calls, share) = STEPS * n_envs / seconds.sum(), seconds / seconds.sum()
    print(
        f"{task:<24} {rate:>10,.0f} steps/s   physics {physics:4.0%}   "
        f"engine calls {calls:4.0%}   task layer {share:4.0%}"
    )
    return bool(rate >= LEAST_RATE and (share < MOST_SHARE or not task.startswith(LOCOMOTION)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=lt.list_envs())
    parser.add_argument("--envs", type=int, default=1024)
    parser.add_argument("--backend", type=lt.Backend, default=lt.cpu)
    arguments = parser.parse_args()
    lt.init(backend=arguments.backend)
    tasks, n_envs = arguments.tasks, arguments.envs
    rounds = [{task: play(task, n_envs) for task in tasks} for _ in range(ROUNDS)]
    if missed := [t for t in tasks if not judge(t, n_envs, [each[t] for each in rounds])]:
        sys.exit(
            f"{', '.join(missed)}: under {LEAST_RATE:,} steps/s, or a task layer that takes "
            f"{MOST_SHARE:.0%} of a locomotion step"
        )


if __name__ == "__main__":
    main()
