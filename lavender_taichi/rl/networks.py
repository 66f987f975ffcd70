"""The actor and the critic. `policy.py` repeats the actor's forward pass without torch."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from lavender_taichi.rl.actor import NORMALISED_LIMIT, VARIANCE_FLOOR
from lavender_taichi.rl.config import TrainingConfig

_OUTLIER = 100
_ACTIVATIONS = {"elu": nn.functional.elu_, "relu": torch.relu_, "tanh": torch.tanh_}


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

    def __init__(self, widths: Sequence[int], config: TrainingConfig) -> None:
        super().__init__()
        self.normaliser, self._activate = Normaliser((widths[0],)), _ACTIVATIONS[config.activation]
        # Without instructions of its own, bfloat16 is far slower than float32.
        halves = config.bfloat16 and torch.cpu._is_avx512_bf16_supported()  # noqa: SLF001
        self._hidden_type = torch.bfloat16 if halves else torch.float32
        layers = [nn.Linear(*pair) for pair in pairwise(widths)]
        self.layers = nn.ModuleList(layers)
        for layer in layers:
            nn.init.orthogonal_(layer.weight, 0.01 if layer is layers[-1] else math.sqrt(2))
            nn.init.zeros_(layer.bias)

    def forward(self, rows: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            rows, weight, bias = (x.to(self._hidden_type) for x in (rows, *layer.parameters()))
            rows = self._activate(nn.functional.linear(rows, weight, bias))
        output: Tensor = last(rows.float())
        return output


class Agent(nn.Module):
    """A Gaussian policy, and a critic that sees the state: observed and privileged values."""

    def __init__(self, config: TrainingConfig, observed: int, state: int, actions: int) -> None:
        super().__init__()
        self.actor = Network([observed, *config.actor, actions], config)
        self.log_std = nn.Parameter(torch.full((actions,), math.log(config.initial_std)))
        self.critic = Network([state, *config.critic, 1], config)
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
