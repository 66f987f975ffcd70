"""Each task's steps per second under random actions, and the share that is not physics.

    python bench/tasks.py [TASK ...] [--envs 1024] [--backend cpu] [--threads N]

Physics is `scene.step`. The rest is the task layer with all that it asks of the engine: commands,
reads, sensors and resets.

The tasks take turns over several rounds of the same steps, and each part of each step counts with
its shortest time. So neither an interruption nor a slow spell of the machine decides a figure.
On one thread it is CPU time.
"""

import argparse
import sys
import time
from typing import Any, cast

import numpy as np

import lavender_taichi as lt
from lavender_taichi.env.tasks.commanded import CommandTask
from lavender_taichi.scene.internals import internals

WARM_UP, STEPS = 120, 200
LEAST_RATE, MOST_SHARE = 25_000, 0.25


class Trial:
    def __init__(self, task: str, n_envs: int) -> None:
        self.task, self.n_envs = task, n_envs
        self.env = cast(Any, lt.make_vec(task, n_envs))
        self.rounds: list[list[tuple[float, float]]] = []  # each step's physics, and its rest
        self._scene, self._physics = self.env.sim.scene, 0.0
        runtime = internals(self._scene).world.simulation.runtime
        self._on_gpu = runtime.backend != lt.cpu
        self._now = time.perf_counter if self._on_gpu or runtime.threads > 1 else time.thread_time
        self._step, self._scene.step = self._scene.step, self._timed_step
        shape = WARM_UP + STEPS, *self.env.action_space.shape
        self._actions = np.random.default_rng(0).normal(0, 0.5, shape).astype(np.float32)
        self.env.reset(seed=0)
        for action in self._actions[:WARM_UP]:
            self.env.step(action)
        self._start = self.env.snapshot()

    def play(self) -> None:
        self.env.restore(self._start)
        self.rounds.append([])
        for action in self._actions[WARM_UP:]:
            started = self._now()
            self.env.step(action)
            self.rounds[-1].append((self._physics, self._now() - started - self._physics))

    def judge(self) -> bool:
        physics, rest = np.min(self.rounds, axis=0).mean(axis=0)
        rate, share = self.n_envs / (physics + rest), rest / (physics + rest)
        print(
            f"{self.task:<24} {rate:>10,.0f} steps/s   physics {1e6 * physics:7,.0f} µs   "
            f"task layer and engine calls {1e6 * rest:6,.0f} µs, {share:3.0%}"
        )
        is_limited = isinstance(self.env.task, CommandTask) and not self._on_gpu
        return bool(rate >= LEAST_RATE and (share <= MOST_SHARE or not is_limited))

    def _timed_step(self) -> None:
        started = self._now()
        self._step()
        if self._on_gpu:
            self._scene.get_status([0])  # a GPU has only been handed the work until a read
        self._physics = self._now() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tasks", nargs="*", default=lt.list_envs())
    parser.add_argument("--envs", type=int, default=1024)
    parser.add_argument("--backend", type=lt.Backend, default=lt.cpu)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    lt.init(backend=arguments.backend, threads=arguments.threads)
    trials = [Trial(task, arguments.envs) for task in arguments.tasks]
    for trial in trials * arguments.rounds:
        trial.play()
    if missed := [trial.task for trial in trials if not trial.judge()]:
        sys.exit(
            f"{', '.join(missed)}: under {LEAST_RATE:,} steps/s, or more than {MOST_SHARE:.0%} of "
            "a locomotion step is not physics"
        )


if __name__ == "__main__":
    main()
