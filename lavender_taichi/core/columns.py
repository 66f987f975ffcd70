"""Frozen tables of NumPy columns, which kernels read under the same names."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import dataclass_transform

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Setting = Any  # a column of one row, which a kernel reads without an index


def floats(width: int = 1) -> Any:
    """Declare a column of shape `(rows,)`, or `(rows, width)` where the width is above 1."""
    return field(metadata={"dtype": np.float64, "width": width})


def ints(width: int = 1) -> Any:
    return field(metadata={"dtype": np.int32, "width": width})


@dataclass_transform(frozen_default=True, eq_default=False)
@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, each stored read-only in its declared type and shape."""

    def __init_subclass__(cls) -> None:
        """Each kind of table is a dataclass like this one, and so takes no decorator."""
        dataclass(frozen=True, eq=False)(cls)

    def __post_init__(self) -> None:
        for column in fields(self):
            if column.metadata:
                values, width = getattr(self, column.name), column.metadata["width"]
                if not hasattr(values, "detach"):  # a picture's tensors stay on their device
                    values = np.array(values, column.metadata["dtype"])
                values = values.reshape((-1, width) if width > 1 else -1)
                if isinstance(values, np.ndarray):
                    values.flags.writeable = False
                object.__setattr__(self, column.name, values)
        lengths = {column.name: len(getattr(self, column.name)) for column in fields(self)}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"the columns of {type(self).__name__} differ in length: {lengths}")

    def rows(self, first: Any = 0) -> Iterable[Any]:
        """The rows' numbers. In a kernel this is a loop."""
        return range(first, len(self))

    @property
    def length(self) -> Any:
        """`len`, in a form that a kernel has too."""
        return len(self)

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))


class OneRow(Table):
    """A table of `Setting`s."""
