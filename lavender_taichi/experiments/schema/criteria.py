"""A criterion as it is written, and as it turned out in each environment."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt, model_validator

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.validation import Settings, any_case, invalid
from lavender_taichi.experiments.schema.values import Distinct, Name, Quantity, Value

Mask = NDArray[np.bool_]
Over = Literal["final", "min", "max", "mean", "change"]
BOUNDS = ("min", "max", "near", "tolerance")


class Criterion(Settings):
    """Without `of`, its name is that of a built-in metric, or is itself the quantity."""

    of: Quantity | None = None
    over: Annotated[Over, any_case(get_args(Over))] = "final"
    min: Value | None = None
    max: Value | None = None
    near: Value | None = None
    tolerance: Value | None = None
    unit: Name | None = None
    envs_idx: Distinct[NonNegativeInt] | None = None

    @model_validator(mode="after")
    def _bound_it_one_way(self) -> "Criterion":
        if (self.near is None) != (self.tolerance is None):
            raise invalid(message="near and tolerance go together; give both")
        if self.near is not None and len(self.bounds) > 2:
            raise invalid(message="give either near and a tolerance, or min and max")
        if not self.bounds and not self.of:
            raise invalid(message="expected min, max, or near with a tolerance")
        if isinstance(self.min, float) and isinstance(self.max, float) and self.min > self.max:
            raise invalid("min", message=f"it is above the max of {self.max:g}, so all would fail")
        return self

    @property
    def bounds(self) -> list[str]:
        return [key for key in BOUNDS if getattr(self, key) is not None]


@dataclass(frozen=True, eq=False)
class Measured:
    """One metric of a stage. Its arrays have an entry for each environment."""

    values: Floats
    applies: Mask  # where it has a value
    bounds: dict[str, Floats]  # by their keys
    unit: str = ""
    criterion: Criterion | None = None

    @property
    def limits(self) -> tuple[Floats, Floats]:
        bounds, far = self.bounds, np.full(len(self.values), np.inf)
        if "near" in bounds:
            return bounds["near"] - bounds["tolerance"], bounds["near"] + bounds["tolerance"]
        return bounds.get("min", -far), bounds.get("max", far)

    @property
    def failed(self) -> Mask:
        """A value or a bound that is not finite fails."""
        with np.errstate(all="ignore"):
            low, high = self.limits
            sound = np.isfinite([self.values, *self.bounds.values()]).all(axis=0)
        within = sound & (self.values >= low) & (self.values <= high)
        return np.asarray(self.applies & ~within & (self.criterion is not None))

    @property
    def excess(self) -> Floats:
        """How far outside its limits each value is, relative to them; negative if inside."""
        with np.errstate(all="ignore"):
            low, high = self.limits
            ends = np.where(np.isfinite(high), high, low)
            scale = np.where(np.isfinite(high - low), (high - low) / 2, np.abs(ends))
            scale = np.where(np.isfinite(scale) & (scale > 0), scale, 1)
            excess = np.maximum(low - self.values, self.values - high) / scale
        undefined = np.where(self.failed, np.inf, -np.inf)
        return np.where(self.applies & np.isfinite(excess), excess, undefined)

    def shared(self, key: str) -> float | None:
        """A bound, if it is the same finite number wherever it applies."""
        values = self.bounds[key][self.applies if self.applies.any() else slice(None)]
        return float(values[0]) if np.isfinite(values[0]) and (values == values[0]).all() else None
