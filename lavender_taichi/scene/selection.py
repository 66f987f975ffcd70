"""The rules for `envs_idx` and for the shapes of inputs and results."""

import math
import reprlib
import sys
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from lavender_taichi.core.arrays import (
    Array,
    as_array,
    is_tensor,
    like,
    namespace,
    resolve_indices,
    wants_gradient,
)
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.core.masks import Mask
from lavender_taichi.engine.devices.runtime import Runtime
from lavender_taichi.kernels.language import HUGE


@dataclass(frozen=True)
class Selection:
    """Some environments of a scene that was built with `n_envs`."""

    n_envs: int
    envs: Any  # their indices, or None for all. Only `World.choose` leaves a `Mask` here
    runtime: Runtime | None = None  # None only checks inputs, before any backend has started
    takes_all: bool = False  # whether an input may have a row for every environment
    gives_all: bool = False  # whether a result has
    detached: set[str] = field(default_factory=set)  # gets the inputs that lose a gradient

    @staticmethod
    def of(
        n_envs: int, envs_idx: Any, runtime: Runtime, detached: set[str], on_device: bool = False
    ) -> "Selection":
        if envs_idx is None:
            return Selection(n_envs, None, runtime, detached=detached)
        if n_envs == 0:
            raise ShapeError(
                "envs_idx was given, but the scene was built with n_envs=0 and has no batch "
                "dimension; leave envs_idx out, or build with n_envs of 1 or more"
            )
        is_own = isinstance(envs_idx, Mask)
        if not (is_own or _is_mask(envs_idx, n_envs)):
            indices = resolve_indices("envs_idx", envs_idx, n_envs, "environments")
            return Selection(n_envs, indices, runtime, detached=detached)
        mask = envs_idx if is_own else Mask(envs_idx.clone())
        stays = on_device and runtime.holds(mask.flags)
        return Selection(n_envs, mask if stays else mask.indices, runtime, True, is_own, detached)

    @property
    def count(self) -> int:
        return max(self.n_envs, 1) if self.envs is None else len(self.envs)

    @property
    def indices(self) -> Ints:
        return np.arange(self.count, dtype=np.int32) if self.envs is None else self.envs

    def where(self, flags: Any) -> Ints | Mask:
        """Those of them whose flag is set."""
        if isinstance(self.envs, Mask):
            return self.envs[like(self.envs.flags, flags)]
        if self.envs is None and is_tensor(flags):
            return Mask(flags)
        return self.indices[as_array("flags", flags)]

    def take(self, name: str, given: Any, *shape: int, unbounded: bool = False) -> Floats:
        """An input as one row for each environment, or as a single row for all."""
        if wants_gradient(given):
            self.detached.add(name)
        values = as_array(name, given)
        if values.dtype.kind not in "fiub":
            if any(hasattr(value, "is_recorded") for value in values.flat):  # for a page
                return cast(Floats, np.asanyarray(given))
            raise ShapeError(f"{name} must hold real numbers, got {reprlib.repr(given)}")
        values = cast(Floats, self._fitted(name, values, shape))
        if unbounded:
            values = values.clip(-HUGE, HUGE)
        if values.size and not np.abs(values).max() <= HUGE:
            place = np.argwhere(~(np.abs(values) <= HUGE))[0].tolist()
            raise ShapeError(
                f"{name}{place} is {values[tuple(place)]}, but every value must be finite "
                f"(and within {HUGE:g}); nothing was changed"
            )
        return values

    def pass_on(self, name: str, given: Any, *shape: int, unbounded: bool = False) -> Any:
        """As `take`, but a tensor on the simulation's GPU stays there, and is checked there."""
        runtime = self.runtime
        if not (runtime and runtime.holds(given)) or "complex" in str(given.dtype):
            return self.take(name, given, *shape, unbounded=unbounded)
        if wants_gradient(given):
            self.detached.add(name)
        xp = runtime.xp
        dtype = xp.float32 if given.dtype == xp.float32 else xp.float64
        values = xp.asarray(given.detach(), dtype=dtype, device=runtime.device, copy=True)
        values = self._fitted(name, values, shape)
        return values.clip(-HUGE, HUGE) if unbounded else values

    def column(self, name: str, given: Any) -> Any:
        """An input of one number for each environment, or one for all, as a column."""
        xp = namespace(values := self.pass_on(name, given))
        return self.rows(xp.astype(values, xp.float64)[..., None])

    def numbers(self, name: str, given: Any, count: int) -> Any:
        """A vector, or a plain number in place of a vector of one."""
        return self.column(name, given) if count == 1 else self.pass_on(name, given, count)

    def rows(self, values: Any) -> Any:
        """What `take` or `pass_on` returned, with a row for each environment."""
        shape = self.count, values.shape[-1]
        if values.shape == shape:
            return values
        xp = namespace(values)
        return (
            xp.tile(values, (self.count, 1))
            if is_tensor(values)
            else np.broadcast_to(values, shape)
        )

    def give(self, values: Any, *shape: int) -> Array:
        """A result with a row for each environment, as the caller is to get it."""
        shaped = values.reshape(self.count, *shape) if shape else values
        shaped = self.runtime.give(shaped) if self.runtime else shaped
        if isinstance(self.envs, Mask):
            shaped = shaped if self.gives_all else shaped[self.envs.flags]
        elif self.gives_all:
            shaped = _spread(shaped, self.envs, self.n_envs)
        return shaped if self.n_envs else shaped[0, ...]  # type: ignore[no-any-return]

    def _fitted(self, name: str, values: Any, shape: tuple[int, ...]) -> Any:
        if self.takes_all and values.ndim > len(shape):
            if not isinstance(self.envs, Mask):
                values = values[self.envs] if values.shape == (self.n_envs, *shape) else values
            elif len(values) != self.n_envs:  # then the mask must be counted, which waits
                listed = replace(self, envs=self.envs.indices)
                return _spread(listed._fitted(name, values, shape), listed.envs, self.n_envs)  # noqa: SLF001
        given = tuple(values.shape)
        if given != shape and (self.n_envs == 0 or given != (self.count, *shape)):
            raise ShapeError(f"{name} has shape {given}, but {self._advice(values, shape)}")
        return values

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


def _is_mask(given: Any, count: int) -> bool:
    return is_tensor(given) and given.dtype is sys.modules["torch"].bool and given.shape == (count,)


def _spread(rows: Any, envs: Ints, count: int) -> Any:
    """Among `count` rows. The others repeat the first, so they pass any check that it does."""
    xp, shape = namespace(rows), (count, *rows.shape[1:])
    first = rows[:1] if len(rows) else like(rows, np.ones(shape[1:]))
    whole = xp.astype(xp.broadcast_to(first, shape), rows.dtype, copy=True)
    whole[envs] = rows
    return whole


def unit_quats(name: str, quats: Floats) -> Floats:
    """On a GPU a quaternion of zeros becomes NaN, and so flags its environment."""
    on_gpu = is_tensor(quats)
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
