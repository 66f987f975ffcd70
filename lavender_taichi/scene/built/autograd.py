"""Makes a rollout an operation of PyTorch's autograd. Only a tensor's gradient leads here."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from lavender_taichi.core.arrays import Array, as_array
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import quat_multiply

PullBack = Callable[[list[Array]], list[Array]]


class _Operation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, results: list[Array], pull_back: PullBack, *inputs: Any) -> Any:
        ctx.pull_back, ctx.likes = pull_back, [(x.shape, x.dtype, x.device) for x in inputs]
        return tuple(map(torch.as_tensor, results))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *seeds: Any) -> Any:
        gradients = ctx.pull_back([as_array("gradient", seed) for seed in seeds])
        return None, None, *map(_like, gradients, ctx.likes)


def _like(rows: Array, like: tuple[Any, Any, Any]) -> torch.Tensor:
    """An input that stood for all environments gets the sum."""
    shape, dtype, device = like
    summed = rows if rows.size == shape.numel() else rows.sum(axis=0)
    return torch.as_tensor(summed.reshape(shape), dtype=dtype, device=device)


def attach(results: dict[str, Array], inputs: Sequence[Any], pull_back: PullBack) -> dict[str, Any]:
    """`pull_back` leads from a gradient by each result to one by each input, by environment."""
    tensors = _Operation.apply(list(results.values()), pull_back, *inputs)  # type: ignore[no-untyped-call]
    return dict(zip(results, tensors, strict=True))


def carry(pos: Any, quat: Any, local_pos: Floats, local_quat: Floats) -> tuple[Any, Any]:
    """The poses of frames on links. A product of quaternions is linear in each."""
    units = np.eye(4)[:, None]
    turned = quat_multiply(units, local_quat)
    halfway = quat_multiply(units, np.pad(local_pos, ((0, 0), (1, 0))))
    rotated = quat_multiply(halfway[:, None], units * [1, -1, -1, -1])[..., 1:]
    return (
        pos + torch.einsum("...si,...sj,ijsk->...sk", quat, quat, quat.new_tensor(rotated)),
        torch.einsum("...si,isk->...sk", quat, quat.new_tensor(turned)),
    )
