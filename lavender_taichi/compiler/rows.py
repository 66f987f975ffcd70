"""Helpers for filling the model's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import is_tensor, like, namespace
from lavender_taichi.core.columns import Floats, Table
from lavender_taichi.model.tables import Terms
from lavender_taichi.spec.parts import SOLIMP

T = TypeVar("T", bound=Table)


class Term(NamedTuple):
    dof: int
    coefficient: float
    qpos: int = -1


def table(kind: type[T], rows: Sequence[Mapping[str, Any]]) -> T:
    """Other keys are left out, so a row may be the `vars` of a spec and then what differs."""
    columns = {each.name: tuple(row[each.name] for row in rows) for each in fields(kind)}
    for name in columns.keys() & {"solimp", "friction_solimp"}:
        columns[name] = tuple(map(clamped_solimp, columns[name]))
    return kind(**columns)


class TermList:
    """Collects the terms of tendons and actuators, which share one table."""

    def __init__(self) -> None:
        self.rows: list[Term] = []

    def add(self, terms: Sequence[Term]) -> dict[str, int]:
        """Returns the columns that name the new run."""
        self.rows += terms
        return {"term_start": len(self.rows) - len(terms), "term_count": len(terms)}

    def table(self) -> Terms:
        return table(Terms, [term._asdict() for term in self.rows])


def clamped_solimp(solimp: ArrayLike) -> Floats:
    """Impedances and the midpoint stay inside (0, 1), and the power is at least 1."""
    low, high = (1e-4, 1e-4, 0, 1e-4, 1), (0.9999, 0.9999, np.inf, 0.9999, np.inf)
    values: Any = solimp if is_tensor(solimp) else np.asarray(solimp, np.float64)
    xp = namespace(values)
    clamped: Floats = xp.minimum(xp.maximum(values, like(values, low)), like(values, high))
    # Without a width the impedance is the mean of its ends, which any width then gives too.
    is_flat = clamped[..., 2:3] <= 1e-15
    ends = clamped[..., :2]
    clamped[..., :2] = xp.where(is_flat, xp.mean(ends, axis=-1, keepdims=True), ends)
    clamped[..., 2:3] = xp.where(is_flat, SOLIMP[2], clamped[..., 2:3])
    return clamped
