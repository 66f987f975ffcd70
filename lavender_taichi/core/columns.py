"""Frozen tables of NumPy columns, which kernels read under the same names."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]


def floats(width: int = 1) -> Any:
    """Declare a column of shape `(rows,)`, or `(rows, width)` where the width is above 1."""
    return field(metadata={"dtype": np.float64, "width": width})


def ints(width: int = 1) -> Any:
    return field(metadata={"dtype": np.int32, "width": width})


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, each stored read-only in its declared type and shape."""

    def __post_init__(self) -> None:
        for column in fields(self):
            if column.metadata:
                values = np.array(getattr(self, column.name), column.metadata["dtype"])
                width = column.metadata["width"]
                values = values.reshape((-1, width) if width > 1 else -1)
                values.flags.writeable = False
                object.__setattr__(self, column.name, values)
        lengths = {column.name: len(getattr(self, column.name)) for column in fields(self)}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"the columns of {type(self).__name__} differ in length: {lengths}")

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))
