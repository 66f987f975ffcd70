"""A parameter by which something is differentiated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Indices
from lavender_taichi.core.columns import Floats
from lavender_taichi.engine.state.tape import Track


@dataclass(frozen=True)
class Unknown:
    """Its setter writes some tracks, each of which changes in proportion to the value."""

    set: Callable[[Any, Indices], None]
    tracks: list[Track]
    slopes: list[Floats]  # of each track's numbers by the value's, perhaps for each environment

    @property
    def width(self) -> int:
        return int(self.slopes[0].shape[-1])

    def gradient(self, by_tracks: Sequence[Floats]) -> Floats:
        """From that by its tracks, of shape (environments, any, numbers)."""
        return np.asarray(sum(g @ slope for g, slope in zip(by_tracks, self.slopes, strict=True)))
