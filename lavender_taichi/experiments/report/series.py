"""A quantity over time, kept small whatever the size of the batch."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.experiments.schema.criteria import Mask

MOST_LINES = 8
_SAMPLES_PER_STAGE = 100
_LARGE_BATCH, _LEAST_PERIOD = 1024, 10


def sampling_period(steps: int, n_envs: int) -> int:
    """In steps. A large batch is read less often, as that costs about as much as a step."""
    return max(-(-steps // _SAMPLES_PER_STAGE), _LEAST_PERIOD if n_envs >= _LARGE_BATCH else 1)


def spread_over(count: int, most: int) -> Ints:
    """Up to `most` of `count` places, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int32)


@dataclass(eq=False)
class Series:
    """A few environments from all over the batch, and the range of them all."""

    envs: Ints  # those that it is of
    times: list[float] = field(default_factory=list)
    lines: list[Floats] = field(default_factory=list)
    ranges: list[tuple[float, float]] = field(default_factory=list)

    @staticmethod
    def of(envs: Mask) -> "Series":
        return Series(np.flatnonzero(envs).astype(np.int32))

    @cached_property
    def shown(self) -> Ints:
        """Places in `envs`."""
        return spread_over(len(self.envs), MOST_LINES)

    def add(self, time: float, values: Floats) -> None:
        own = values[self.envs]
        own = np.where(np.isfinite(own), own, np.nan)
        self.lines.append(own[self.shown])
        self.ranges.append((np.fmin.reduce(own), np.fmax.reduce(own)))
        self.times.append(time)  # last, so that after Ctrl-C it counts only whole samples
