"""Some environments, chosen by flags that stay on their device."""

from functools import cached_property
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import as_array, is_tensor, like, namespace
from lavender_taichi.core.columns import Ints


class Mask:
    """It stands for all rows, of which only the flagged ones count, so no shape depends on data.

    As an index of a tensor it reads every row and writes the flagged ones. So code that is written
    for an array of row numbers runs with it unchanged, and never waits for the device.
    """

    __array_ufunc__ = None

    def __init__(self, flags: Any) -> None:
        """`flags` is a contiguous tensor of its own, which nobody changes."""
        self.flags = flags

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

    @staticmethod
    def is_in(index: Any) -> bool:
        return Mask in map(type, index if isinstance(index, tuple) else [index])

    @staticmethod
    def index(array: Any, index: Any, *written: Any) -> Any:
        """`array[index]`, or the assignment to it, where `index` holds a mask."""
        xp, parts = namespace(array), index if isinstance(index, tuple) else (index,)
        place = list(map(type, parts)).index(Mask)
        up_to = (*parts[:place], slice(None))
        rows = array[whole := (*up_to, *parts[place + 1 :])]
        if not written:
            return xp.asarray(rows, copy=True)
        later_axes = rows.ndim - array[up_to].ndim + array.ndim - place - 1
        flags = parts[place].flags.reshape(-1, *[1] * later_axes)
        array[whole] = xp.where(flags, xp.astype(like(array, written[0]), array.dtype), rows)
        return None

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        is_index = function.__name__ in ("__getitem__", "__setitem__")
        return cls.index(*args) if is_index else NotImplemented
