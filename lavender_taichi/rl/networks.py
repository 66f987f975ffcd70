"""The actor and the critic. `actor.py` repeats the actor's forward pass without torch."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lavender_taichi.rl.actor import KERNEL, NORMALISED_LIMIT, PADDING, STRIDE, VARIANCE_FLOOR
from lavender_taichi.rl.config import TrainingConfig

_OUTLIER = 100
_ACTIVATIONS = {"elu": nn.functional.elu_, "relu": torch.relu_, "tanh": torch.tanh_}


class Sizes(NamedTuple):
    observed: int
    state: int  # with the privileged values
    actions: int
    image: tuple[int, ...] = (0,)  # its height, width and channels, where there is one


class Normaliser(nn.Module):
    """The mean and variance of the batches so far, which all have the same size."""

    mean: Tensor
    variance: Tensor
    batches: Tensor

    def __init__(self, shape: tuple[int, ...], least_weight: float = 0.0) -> None:
        """With a `least_weight` for each new batch, it forgets old ones."""
        super().__init__()
        self._least_weight = least_weight
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))
        self.register_buffer("batches", torch.tensor(0))

    @property
    def std(self) -> Tensor:
        return (self.variance + VARIANCE_FLOOR).sqrt()

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean).div_(self.std).clamp_(-NORMALISED_LIMIT, NORMALISED_LIMIT)

    def without_outliers(self, rows: Tensor) -> Tensor:
        """One environment that blows up would otherwise flatten a column for good."""
        reach = _OUTLIER * (self.std + 1)
        return rows.clamp(self.mean - reach, self.mean + reach) if self.batches else rows

    def add(self, mean: Tensor, variance: Tensor) -> None:
        self.batches += 1
        weight, shift = max(1 / int(self.batches), self._least_weight), mean - self.mean
        self.mean += weight * shift
        self.variance = (1 - weight) * (self.variance + weight * shift**2) + weight * variance


class Network(nn.Module):
    """Fully connected layers. Call it on rows that its `normaliser` has seen to."""

    def __init__(self, observed: int, widths: Sequence[int], config: TrainingConfig) -> None:
        super().__init__()
        self.normaliser, self._activate = Normaliser((observed,)), _ACTIVATIONS[config.activation]
        self._bfloat16 = config.bfloat16
        layers = [nn.Linear(*pair) for pair in pairwise(widths)]
        self.layers = nn.ModuleList(layers)
        for layer in layers:
            nn.init.orthogonal_(layer.weight, 0.01 if layer is layers[-1] else math.sqrt(2))
            nn.init.zeros_(layer.bias)

    def forward(self, rows: Tensor) -> Tensor:
        *hidden, last = self.layers
        # Without instructions of its own, bfloat16 is far slower than float32.
        halves = self._bfloat16 and (rows.is_cuda or torch.cpu._is_avx512_bf16_supported())  # noqa: SLF001
        kind = torch.bfloat16 if halves else torch.float32
        for layer in hidden:
            rows, weight, bias = (x.to(kind) for x in (rows, *layer.parameters()))
            rows = self._activate(nn.functional.linear(rows, weight, bias))
        output: Tensor = last(rows.float())
        return output


class Encoder(nn.Module):
    """Convolutions, from images `(..., height, width, 3)` to `width` features of each."""

    def __init__(self, image: Sequence[int], channels: Sequence[int]) -> None:
        super().__init__()
        self.normaliser = Normaliser((image[2],))
        layers = [
            nn.Conv2d(*two, KERNEL, STRIDE, PADDING) for two in pairwise([image[2], *channels])
        ]
        self.layers = nn.ModuleList(layers)
        sides = (math.ceil(side / STRIDE ** len(layers)) for side in image[:2])
        self.width = channels[-1] * math.prod(sides)

    def forward(self, pixels: Tensor) -> Tensor:
        images: Tensor = self.normaliser(pixels.flatten(0, -4)).permute(0, 3, 1, 2)
        for layer in self.layers:
            images = layer(images).relu_()
        return images.permute(0, 2, 3, 1).reshape(*pixels.shape[:-3], self.width)


class ActorNetwork(Network):
    """Its layers see the observation, an image's features, and a memory of both."""

    def __init__(self, sizes: Sizes, config: TrainingConfig) -> None:
        encoder = Encoder(sizes.image, config.encoder) if all(sizes.image) else None
        seen = sizes.observed + (encoder.width if encoder else 0)
        super().__init__(
            sizes.observed, [seen + config.recurrent, *config.actor, sizes.actions], config
        )
        self.encoder = encoder
        self.cell = nn.GRUCell(seen, config.recurrent) if config.recurrent else None

    def unroll(
        self, rows: Tensor, pixels: Tensor, memory: Tensor, ended: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The mean actions, and the last memory. All else is by environment, and then by step."""
        if self.encoder:
            rows = torch.cat([rows, self.encoder(pixels)], dim=-1)
        if self.cell:
            memories = []
            for step, seen in enumerate(rows.unbind(1)):
                memories.append(memory := self.cell(seen, memory))
                memory = memory if ended is None else memory * ~ended[:, step, None]
            rows = torch.cat([rows, torch.stack(memories, dim=1)], dim=-1)
        return self(rows), memory


class Agent(nn.Module):
    """A Gaussian policy, and a critic that sees the state: observed and privileged values."""

    def __init__(self, config: TrainingConfig, sizes: Sizes) -> None:
        super().__init__()
        self.actor = ActorNetwork(sizes, config)
        self.log_std = nn.Parameter(torch.full((sizes.actions,), math.log(config.initial_std)))
        self.critic = Network(sizes.state, [sizes.state, *config.critic, 1], config)
        # A spread that lags stays too large, and Adam's noise then hides small changes of value.
        self.returns = Normaliser((), least_weight=0.5)

    def value(self, states: Tensor) -> Tensor:
        scaled: Tensor = self.critic(self.critic.normaliser(states))[..., 0]
        return scaled * self.returns.std + self.returns.mean

    def rescale_values(self, mean: Tensor, variance: Tensor) -> None:
        """The critic works in units of the returns' spread, so a reward's size does not matter.

        Its last layer undoes each change of units, as in PopArt (van Hasselt et al., 2016).
        """
        old_mean, old_std = self.returns.mean.clone(), self.returns.std
        self.returns.add(mean, variance)
        if self.returns.batches > 1:  # until now it knew nothing worth keeping
            weight, bias = self.critic.layers[-1].parameters()
            weight.mul_(old_std / self.returns.std)
            bias.copy_((bias * old_std + old_mean - self.returns.mean) / self.returns.std)
