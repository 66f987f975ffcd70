"""Where a rollout's controls and records lie on the tape: see `kernels/integration/tape.py`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.engine.pipeline.layout import Layout
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data

Track = tuple[Field[Any], range | Ints | None]  # some rows of a field of reals


class Tape:
    def __init__(self, layout: Layout, played: Track, recorded: Sequence[Track], steps: int):
        self.played, self.recorded, self.steps = played, recorded, steps
        origin = layout.run_of(Data.zero).start
        slots = [np.array(layout.slots(*track), int) - origin for track in (played, *recorded)]
        self.widths = list(map(len, slots))
        self.header = np.r_[listed_runs(slots[0]), listed_runs(np.concatenate(slots[1:]))]

    def places(self) -> list[Ints]:
        """Of each track, the played one first. In each, the steps follow each other."""
        width = sum(self.widths)
        places = len(self.header) + np.arange(self.steps * width, dtype=np.int32)
        tracks = np.split(places.reshape(self.steps, width), np.cumsum(self.widths)[:-1], 1)
        return [track.ravel() for track in tracks]


def listed_runs(slots: Ints) -> Ints:
    starts = np.flatnonzero(np.diff(slots, prepend=slots[:1]) != 1)
    runs = np.c_[slots[starts], np.diff(starts, append=len(slots))]
    return np.asarray(np.r_[len(runs), runs.ravel()])
