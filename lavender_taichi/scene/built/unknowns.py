"""A parameter by which something is differentiated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Indices, as_array
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.engine.state.tape import Track


@dataclass(frozen=True)
class Unknown:
    """Its setter writes some tracks, each of which changes in proportion to the value."""

    name: str
    set: Callable[[Any, Indices], None]
    tracks: list[Track]
    slopes: list[Floats]  # of each track's numbers by the value's, perhaps for each environment

    @property
    def width(self) -> int:
        return int(self.slopes[0].shape[-1])

    def require_derivative(self, value: Any) -> None:
        """The solver leaves out a friction of 0, so its gradient would be 0 too."""
        if self.name in ("friction", "friction_loss") and not as_array(self.name, value).all():
            raise ConfigError(f"there is no derivative by a {self.name} of 0; start above that")

    def gradient(self, by_tracks: Sequence[Floats]) -> Floats:
        """From that by its tracks, of shape (environments, any, numbers)."""
        return np.asarray(sum(g @ slope for g, slope in zip(by_tracks, self.slopes, strict=True)))
