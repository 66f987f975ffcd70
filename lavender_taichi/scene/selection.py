"""The rules for `envs_idx` and for the shapes of inputs and results."""

import math
import reprlib
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, Indices, as_array, resolve_indices
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.engine.simulation import is_on_gpu
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.kernels.language.trace import Kind


@dataclass(frozen=True)
class Selection:
    """Some environments of a scene that was built with `n_envs`."""

    n_envs: int
    envs: Ints | None  # None for all
    runtime: Runtime | None = None  # None only checks inputs, before any backend has started

    @staticmethod
    def of(n_envs: int, envs_idx: Indices, runtime: Runtime) -> "Selection":
        if envs_idx is None:
            return Selection(n_envs, None, runtime)
        if n_envs == 0:
            raise ShapeError(
                "envs_idx was given, but the scene was built with n_envs=0 and has no batch "
                "dimension; leave envs_idx out, or build with n_envs of 1 or more"
            )
        return Selection(
            n_envs, resolve_indices("envs_idx", envs_idx, n_envs, "environments"), runtime
        )

    @property
    def count(self) -> int:
        return max(self.n_envs, 1) if self.envs is None else len(self.envs)

    @property
    def indices(self) -> Ints:
        return np.arange(self.count, dtype=np.int32) if self.envs is None else self.envs

    def take(self, name: str, given: Any, *shape: int, unbounded: bool = False) -> Floats:
        """An input as one row for each environment, or as a single row for all."""
        values = as_array(name, given)
        if values.dtype.kind not in "fiub":
            raise ShapeError(f"{name} must hold real numbers, got {reprlib.repr(given)}")
        self._require_shape(name, values, shape)
        if unbounded:
            values = values.clip(-HUGE, HUGE)
        if values.size and not np.abs(values).max() <= HUGE:
            place = np.argwhere(~(np.abs(values) <= HUGE))[0].tolist()
            raise ShapeError(
                f"{name}{place} is {values[tuple(place)]}, but every value must be finite "
                f"(and within {HUGE:g}); nothing was changed"
            )
        return values

    def pass_on(self, name: str, given: Any, *shape: int) -> Any:
        """As `take`, but a tensor on the simulation's GPU stays there, and is checked there."""
        runtime = self.runtime
        if not (
            runtime and runtime.shares_tensors and is_on_gpu(given) and given.is_floating_point()
        ):
            return self.take(name, given, *shape)
        self._require_shape(name, given, shape)
        return given.detach().to(
            runtime.device, getattr(sys.modules["torch"], runtime.dtype(Kind.REAL).name)
        )

    def column(self, name: str, given: Any) -> Floats:
        """An input of one number for each environment, or one for all, as a column."""
        return self.rows(self.take(name, given).astype(float)[..., None])

    def numbers(self, name: str, given: Any, count: int) -> Floats:
        """A vector, or a plain number in place of a vector of one."""
        return self.column(name, given) if count == 1 else self.take(name, given, count)

    def rows(self, values: Floats) -> Floats:
        """What `take` returned, with a row for each environment."""
        return np.broadcast_to(values, (self.count, values.shape[-1]))

    def give(self, values: Array, *shape: int) -> Array:
        """A result with a row for each environment, as the caller is to get it."""
        shaped = values.reshape(self.count, *shape) if shape else values
        if self.runtime and self.runtime.torch and isinstance(shaped, np.ndarray):
            device = self.runtime.device
            shaped = sys.modules["torch"].from_numpy(shaped).to(device)
        return shaped if self.n_envs else shaped[0, ...]

    def _require_shape(self, name: str, values: Array, shape: tuple[int, ...]) -> None:
        given = tuple(values.shape)
        if given != shape and (self.n_envs == 0 or given != (self.count, *shape)):
            raise ShapeError(f"{name} has shape {given}, but {self._advice(values, shape)}")

    def _advice(self, values: Array, shape: tuple[int, ...]) -> str:
        if self.n_envs == 0:
            return f"the scene has no batch dimension (n_envs=0): expected shape {shape}"
        expected = f"expected shape {(self.count, *shape)}, or {shape} to apply to each"
        if values.shape[1:] != shape:
            return f"each environment takes {math.prod(shape)} values: {expected}"
        if self.envs is None:
            return (
                f"the scene has {self.count} environments and no envs_idx was given: {expected}. "
                "To address only some environments, name them with envs_idx=[...]"
            )
        return (
            f"envs_idx selects {self.count} of the environments: {expected}. "
            "Row i is for envs_idx[i], so give only their rows, such as values[envs_idx]"
        )


def unit_quats(name: str, quats: Floats) -> Floats:
    """On a GPU a quaternion of zeros becomes NaN, and so flags its environment."""
    on_gpu = is_on_gpu(quats)
    lengths = (
        (quats * quats).sum(-1)[..., None] ** 0.5 if on_gpu else require_rotations(name, quats)
    )
    unit: Floats = quats / lengths
    return unit


def require_rotations(name: str, quats: Floats) -> Floats:
    """Returns their lengths."""
    lengths: Floats = np.sqrt(np.square(quats, dtype=np.float64).sum(axis=-1, keepdims=True))
    if np.count_nonzero(lengths < 1e-9):
        raise ShapeError(f"{name} holds a quaternion of zeros; no rotation is [1, 0, 0, 0] (wxyz)")
    return lengths
