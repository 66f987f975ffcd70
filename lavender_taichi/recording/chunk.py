"""The steps of one file, while they are still in memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lavender_taichi.core.arrays import Array


class Step(NamedTuple):
    """One step of all environments. Each list has an array for each stream."""

    episode: Array
    step: Array
    end: Array  # 0, or the number of a reason; a reset fills it in afterwards
    starts: list[Array]  # the observations of the environments whose `step` is 0
    action: list[Array]
    next_observation: list[Array]

    @property
    def nbytes(self) -> int:
        arrays = (self.episode, self.step, self.end, *self.starts, *self.action)
        return sum(values.nbytes for values in (*arrays, *self.next_observation))


@dataclass
class Chunk:
    number: int
    before: Step  # the last step of the previous chunk
    steps: list[Step] = field(default_factory=list)
    marks: list[Array] = field(default_factory=list)  # rows of environment, episode and verdict
    nbytes: int = 0

    @property
    def last(self) -> Step:
        return self.steps[-1] if self.steps else self.before

    def arrays(self, reasons: list[str]) -> dict[str, Array]:
        steps = self.steps
        arrays = {
            "number": np.array(self.number),
            "episode": np.stack([step.episode for step in steps]),
            "step": np.stack([step.step for step in steps]),
            "end": np.stack([step.end for step in steps]),
            "reasons": np.array(reasons),
            "marks": np.concatenate([np.zeros((0, 3), np.int64), *self.marks]),
        }
        for k in range(len(self.before.next_observation)):
            arrays[f"frames_{k}"] = np.stack([s.next_observation[k] for s in (self.before, *steps)])
            arrays[f"starts_{k}"] = np.concatenate([step.starts[k] for step in steps])
        for k in range(len(steps[0].action)):
            arrays[f"action_{k}"] = np.stack([step.action[k] for step in steps])
        return arrays
