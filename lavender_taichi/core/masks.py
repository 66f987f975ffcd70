"""Some environments, chosen by flags that stay on their device."""

from functools import cached_property
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import as_array, is_tensor, tensor_of
from lavender_taichi.core.columns import Ints


class Mask:
    """It stands for all rows, of which only the flagged ones count, so no shape depends on data.

    As an index of a tensor it reads every row and writes the flagged ones. So code that is written
    for an array of row numbers runs with it unchanged, and never waits for the device.
    """

    __array_ufunc__ = None

    def __init__(self, flags: Any) -> None:
        """`flags` is a tensor of its own, which nobody changes."""
        self.flags = flags.contiguous()

    def __len__(self) -> int:
        return len(self.flags)

    def __getitem__(self, flags: Any) -> "Mask":
        if not is_tensor(flags):  # nor does PyTorch then take it for a tuple of indices
            raise TypeError("on tensors, envs lists no rows: use it as an index or as envs_idx")
        return Mask(self.flags & flags)

    @cached_property
    def indices(self) -> Ints:
        """This waits for the device."""
        return np.flatnonzero(as_array("the mask", self.flags)).astype(np.int32)

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        if function.__name__ not in ("__getitem__", "__setitem__"):
            return NotImplemented
        tensor, index, *given = args
        parts = index if isinstance(index, tuple) else (index,)
        place = next(k for k, part in enumerate(parts) if isinstance(part, cls))
        index = (*parts[:place], slice(None), *parts[place + 1 :])
        rows = tensor[index]
        if not given:
            return rows.clone()
        after = rows.ndim - tensor[(*parts[:place], slice(None))].ndim + tensor.ndim - place - 1
        flags, values = parts[place].flags.reshape(-1, *[1] * after), given[0]
        if not is_tensor(values):
            values = tensor_of(values, str(tensor.device))
        tensor[index] = values.to(tensor.dtype).where(flags, rows)
        return None
