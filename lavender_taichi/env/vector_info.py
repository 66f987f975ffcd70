"""A vector's `info`, in the form that Gymnasium's own vectors give it."""

from typing import Any

import numpy as np

from lavender_taichi.env.episodes import Info
from lavender_taichi.env.task import Array


class _Parts(dict[str, Any]):
    """Arrays by name. A number gives that row of each, and `_name` a mask.

    Neither is listed among its keys, so that a reward's terms still add up to it.
    """

    mask: Array

    def __missing__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return {name: part[key] for name, part in self.items()}
        if key.startswith("_") and key[1:] in self:
            return self.mask
        raise KeyError(key)


def _copy(mask: Any) -> Any:
    return mask.copy() if isinstance(mask, np.ndarray) else mask.clone()


def with_masks(info: Info, mask: Array, **own_masks: Array) -> Info:
    """Beside each `key`, `_key` marks the rows that have it: by default those of `mask`."""
    masked = {}
    for key, values in info.items():
        own = _copy(own_masks.get(key, mask))
        if isinstance(values, dict):
            values = _Parts(values)  # noqa: PLW2901
            values.mask = own
        masked[key], masked["_" + key] = values, own
    return masked


def final_info(observation: Any, info: Info, finished: Array) -> Info:
    """What a same-step reset keeps of the last step."""
    last = {"final_info": with_masks(info, finished), "_final_info": _copy(finished)}
    return with_masks({"final_obs": observation}, finished) | last
