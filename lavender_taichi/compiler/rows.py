"""Helpers for filling the model's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.model import Floats, Table

T = TypeVar("T", bound=Table)


def table(kind: type[T], rows: Sequence[Mapping[str, Any]]) -> T:
    return kind(**{each.name: tuple(row[each.name] for row in rows) for each in fields(kind)})


def clamped_solimp(solimp: ArrayLike) -> Floats:
    """Impedances and the midpoint stay inside (0, 1), and the power is at least 1."""
    low, high = (1e-4, 1e-4, 0, 1e-4, 1), (0.9999, 0.9999, np.inf, 0.9999, np.inf)
    return np.clip(np.asarray(solimp, np.float64), low, high)
