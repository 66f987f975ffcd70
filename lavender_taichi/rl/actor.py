"""The network of a trained policy, as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.rl.checkpoint import Checkpoint

NORMALISED_LIMIT = 10.0  # in standard deviations
VARIANCE_FLOOR = 1e-6
Singles = NDArray[np.float32]
_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "elu": lambda x: np.maximum(x, np.expm1(np.minimum(x, 0))),
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


@dataclass(frozen=True, eq=False)
class Actor:
    mean: Singles
    scale: Singles
    layers: list[tuple[Singles, Singles]]  # each one's weight and bias
    activation: str
    clips: bool

    @staticmethod
    def of(checkpoint: Checkpoint) -> "Actor":
        stored = checkpoint.section("agent")
        names = (f"actor.layers.{index}" for index in count())
        layers = [
            (stored[f"{name}.weight"].astype(np.float32), stored[f"{name}.bias"].astype(np.float32))
            for name in takewhile(lambda name: f"{name}.weight" in stored, names)
        ]
        mean = stored["actor.normaliser.mean"].astype(np.float32)
        scale = (stored["actor.normaliser.variance"] + VARIANCE_FLOOR) ** -0.5
        clips = checkpoint.interface.get("clip_actions", True)
        return Actor(mean, scale.astype(np.float32), layers, checkpoint.config.activation, clips)

    def __call__(self, observation: Singles) -> Singles:
        x = ((observation - self.mean) * self.scale).clip(-NORMALISED_LIMIT, NORMALISED_LIMIT)
        for weight, bias in self.layers[:-1]:
            x = _ACTIVATIONS[self.activation](x @ weight.T + bias)
        weight, bias = self.layers[-1]
        action: Singles = np.asanyarray(x @ weight.T + bias)
        return action.clip(-1, 1) if self.clips else action
