"""The mirror images of a task's observations and actions."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.env.task import Array, Task
from lavender_taichi.rl.interface import Interface


class Reflection(NamedTuple):
    order: Tensor
    signs: Tensor

    def __call__(self, rows: Tensor) -> Tensor:
        return rows.index_select(-1, self.order) * self.signs


class Mirror(NamedTuple):
    observation: Reflection
    action: Reflection


def mirror_of(task: Task, interface: Interface, device: torch.device) -> Mirror:
    owner, parts = f"{type(task).__name__}.mirror()", interface["observation_parts"]
    widths = parts | {"action": len(interface["action_names"])}
    if "pixels" in interface:
        raise ConfigError("a mirror says nothing of images; leave out mirror_weight or the camera")
    if not (declared := task.mirror()):
        raise ConfigError(f"mirror_weight needs a task with a mirror, but {owner} gives none")
    for name in declared.keys() - widths.keys():
        raise ConfigError(f"{owner} has {name!r}, which is not observed; {suggest(name, widths)}")

    def joined(named: list[tuple[str, int]]) -> Reflection:
        orders, signs = list[int](), list[float]()
        for name, width in named:
            order, own = _checked(f"{name!r} of {owner}", declared.get(name, (None, 1)), width)
            orders, signs = [*orders, *(len(orders) + order)], [*signs, *own]
        return Reflection(
            torch.tensor(orders, device=device), torch.tensor(signs).float().to(device)
        )

    frames = list(parts.items()) * interface["history"]
    return Mirror(joined(frames), joined([("action", widths["action"])]))


def _checked(label: str, given: Any, width: int) -> tuple[Array, Array]:
    columns = np.arange(width)
    try:
        order, signs = given
        order, signs = columns if order is None else np.array(order), np.broadcast_to(signs, width)
        undoes_itself = np.array_equal(order[order], columns) and (signs * signs[order] == 1).all()
    except (IndexError, TypeError, ValueError):
        undoes_itself = False
    if not undoes_itself:
        raise ConfigError(
            f"{label} must be an order and signs for {width} columns, such that mirroring twice "
            f"changes nothing, got {describe(given)}"
        )
    return order, signs
