"""The network of a trained policy, as plain arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from lavender_taichi.rl.checkpoint import Arrays, Checkpoint

NORMALISED_LIMIT = 10.0  # in standard deviations
VARIANCE_FLOOR = 1e-6
KERNEL, STRIDE, PADDING = 3, 2, 1  # of each convolution, which so halves the image
Singles = NDArray[np.float32]
Layer = tuple[Singles, Singles]  # a weight and a bias
_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "elu": lambda x: np.maximum(x, np.expm1(np.minimum(x, 0))),
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
}


@dataclass(frozen=True, eq=False)
class Encoder:
    """Convolutions, from images `(rows, height, width, 3)` to rows of features."""

    shape: tuple[int, ...]  # of one image
    mean: Singles
    scale: Singles
    layers: list[Layer]

    def __call__(self, pixels: Any) -> Any:
        x = ((pixels - self.mean) * self.scale).clip(-NORMALISED_LIMIT, NORMALISED_LIMIT)
        for weight, bias in self.layers:
            padded = np.pad(x, [(0, 0), (PADDING, PADDING), (PADDING, PADDING), (0, 0)])
            windows = sliding_window_view(padded, (KERNEL, KERNEL), (1, 2))[:, ::STRIDE, ::STRIDE]
            x = np.maximum(np.tensordot(windows, weight.transpose(1, 2, 3, 0), 3) + bias, 0)
        return x.reshape(len(x), np.prod(x.shape[1:]))


@dataclass(frozen=True, eq=False)
class Actor:
    mean: Singles
    scale: Singles
    layers: list[Layer]
    activation: str
    clips: bool
    encoder: Encoder | None = None
    gates: Sequence[Layer] = ()  # of a gated recurrent unit, on its input and on its memory

    @staticmethod
    def of(checkpoint: Checkpoint) -> "Actor":
        stored, interface = checkpoint.section("agent"), checkpoint.interface
        encoder = None
        if "pixels" in interface:
            encoder = Encoder(tuple(interface["pixels"]), *_network(stored, "actor.encoder"))
        gates = [
            _layer(stored, f"actor.cell.{{}}_{part}")
            for part in ("ih", "hh")
            if checkpoint.config.recurrent
        ]
        activation, clips = checkpoint.config.activation, interface.get("clip_actions", True)
        return Actor(*_network(stored, "actor"), activation, clips, encoder, gates)

    @property
    def memory_size(self) -> int:
        return self.gates[1][0].shape[1] if self.gates else 0

    def __call__(self, observation: Singles) -> Any:
        """For an actor that has neither an encoder nor a memory."""
        return self.step(observation, None, None)[0]

    def step(self, observation: Singles, pixels: Any, memory: Any) -> tuple[Any, Any]:
        """The action, and the memory for the next step."""
        x = ((observation - self.mean) * self.scale).clip(-NORMALISED_LIMIT, NORMALISED_LIMIT)
        if self.encoder:
            x = np.hstack([x, self.encoder(pixels)])
        if self.gates:
            memory = self._remembered(x, memory)
            x = np.hstack([x, memory])
        for weight, bias in self.layers[:-1]:
            x = _ACTIVATIONS[self.activation](x @ weight.T + bias)
        weight, bias = self.layers[-1]
        action = x @ weight.T + bias
        return action.clip(-1, 1) if self.clips else action, memory

    def _remembered(self, rows: Singles, memory: Singles) -> Any:
        """Cho et al. (2014), with the reset gate after the product, as torch has it."""
        given, kept = (
            np.split(x @ weight.T + bias, 3, axis=1)
            for x, (weight, bias) in zip((rows, memory), self.gates, strict=True)
        )
        reset, update = (0.5 + 0.5 * np.tanh((given[k] + kept[k]) / 2) for k in (0, 1))
        new = np.tanh(given[2] + reset * kept[2])
        return new + update * (memory - new)


def _network(stored: Arrays, name: str) -> tuple[Singles, Singles, list[Layer]]:
    """Its normaliser's mean and scale, and its layers."""
    patterns = (f"{name}.layers.{index}.{{}}" for index in count())
    found = takewhile(lambda pattern: pattern.format("weight") in stored, patterns)
    mean = stored[f"{name}.normaliser.mean"].astype(np.float32)
    scale = (stored[f"{name}.normaliser.variance"] + VARIANCE_FLOOR) ** -0.5
    return mean, scale.astype(np.float32), [_layer(stored, pattern) for pattern in found]


def _layer(stored: Arrays, pattern: str) -> Layer:
    weight, bias = (stored[pattern.format(part)].astype(np.float32) for part in ("weight", "bias"))
    return weight, bias
