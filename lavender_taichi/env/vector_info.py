"""A vector's `info`, in the form that Gymnasium's own vectors give it."""

from collections.abc import Mapping
from typing import Any

from lavender_taichi.env.episodes import Info
from lavender_taichi.env.task import Array


class _Terms(dict[str, Any]):
    """`_name` gives a mask but is not listed, so the values still add up to the reward."""

    mask: Array

    def __missing__(self, key: str) -> Array:
        if str(key).startswith("_") and key[1:] in self:
            return self.mask
        raise KeyError(key)


class _Observations(dict[str, Any]):
    """A name gives that part of all rows, and a number all parts of that row."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return super().__getitem__(key)
        return {name: part[key] for name, part in self.items()}


def with_masks(info: Info, mask: Array, **own_masks: Array) -> Info:
    """Beside each `key`, `_key` marks the rows that have it: by default those of `mask`."""
    masked = {}
    for key, values in info.items():
        masked[key], masked[f"_{key}"] = values, own_masks.get(key, mask).copy()
    if "reward_terms" in info:
        terms = masked["reward_terms"] = _Terms(info["reward_terms"])
        terms.mask = masked["_reward_terms"]
    return masked


def final_info(observation: Any, info: Info, finished: Array) -> Info:
    """What a same-step reset keeps of the last step."""
    last = _Observations(observation) if isinstance(observation, Mapping) else observation
    return with_masks({"final_obs": last, "final_info": with_masks(info, finished)}, finished)
