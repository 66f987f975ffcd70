"""The processes that `torchrun` starts. Without it, the team is this process alone."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn

from lavender_taichi.engine.backends import start as backends
from lavender_taichi.env.task import Array


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1

    def mean(self, values: Tensor) -> Tensor:
        if self.size == 1:
            return values
        total = values.clone()
        distributed.all_reduce(total)
        return total / self.size

    def wait(self) -> None:
        """Until every process is here."""
        self.mean(torch.zeros(1))

    def moments(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance of everyone's rows."""
        own_mean = rows.mean(0)
        own_variance = (rows - own_mean).square().mean(0)
        mean = self.mean(own_mean)
        return mean, self.mean(own_variance + (own_mean - mean).square())

    def average_gradients(self, parameters: Iterable[nn.Parameter]) -> None:
        if self.size > 1:
            gradients = [each.grad for each in parameters if each.grad is not None]
            joined = self.mean(torch.cat([gradient.flatten() for gradient in gradients]))
            parts = torch.split(joined, [gradient.numel() for gradient in gradients])
            for gradient, part in zip(gradients, parts, strict=True):
                gradient.copy_(part.view_as(gradient))

    def stacked(self, own: Array) -> Array:
        """Everyone's array, by rank."""
        if self.size == 1:
            return own[None]
        parts = [torch.tensor(own) for _ in range(self.size)]
        distributed.all_gather(parts, torch.tensor(own))
        return torch.stack(parts).numpy()


@contextmanager
def joined_team() -> Iterator[Team]:
    if distributed.is_available() and distributed.is_initialized():  # by the user's own program
        yield Team(distributed.get_rank(), distributed.get_world_size())
        return
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE") == "1":
        yield Team()
        return
    runtime, transport = backends.current(), "gloo"
    if runtime.shares_tensors:
        torch.cuda.set_device(runtime.device)
        if int(os.environ["LOCAL_WORLD_SIZE"]) <= torch.cuda.device_count():  # NCCL shares no card
            transport = "cpu:gloo,cuda:nccl"
    distributed.init_process_group(transport)
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
