"""What reading a recording gives."""

from dataclasses import dataclass
from typing import Any

from lavender_taichi.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Transitions:
    """Steps of a recording. Every array is `(steps, environments, ...)`.

    `action` led from `observation` to `next_observation`, which is from before any reset. They are
    nested as they were given to the writer. `env`, `episode` and `step` count from 0, the last
    within its episode. `end` says why the episode ended with this step, or is "" if it did not.
    """

    observation: Any
    action: Any
    next_observation: Any
    env: Array
    episode: Array
    step: Array
    end: Array


@dataclass(frozen=True, eq=False)
class Episodes:
    """Arrays with a row for each episode, in order of `env` and then `episode`.

    `length` is in steps. `end` says why it ended, or is "" if the recording was cut off first.
    `marked` says that it has a verdict, and `passed` that it met its criteria and was not cut off.
    """

    env: Array
    episode: Array
    length: Array
    end: Array
    marked: Array
    passed: Array
