"""Random numbers for tasks. A row's numbers do not depend on the other rows."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from importlib import import_module
from numbers import Integral
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.arrays import alike, is_tensor, like, namespace
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe
from lavender_taichi.engine.state.random_keys import GOLDEN_GAMMA, fractions, scramble

Seed = int | Sequence[int | None] | NDArray[Any] | None
Shape = int | tuple[int, ...]
# Row numbers, which index quickest as NumPy's own integers. On tensors, a `Mask` stands for them.
Envs = NDArray[np.integer[Any]]

Draw = TypeVar("Draw", bound=Callable[..., Any])

_TASK_STREAM = np.uint64(0x7A5C)  # apart from the sensors' stream of the same seed


def seeded_rng(seed: int | None = None) -> np.random.Generator:
    """A NumPy generator, for a task that overrides `reset` and `step`."""
    return np.random.default_rng(None if seed is None else int(seeds_of(seed, 1)[0]))


def seeds_of(seed: Seed, count: int) -> NDArray[np.uint64]:
    """As in Gymnasium, one seed gives row `i` the seed plus `i`."""
    given = seed.tolist() if isinstance(seed, np.ndarray) else seed
    one_each = isinstance(given, list | tuple | range) and len(given) == count
    seeds: list[Any] = list(given) if one_each else [given]  # type: ignore[arg-type]
    if not all(isinstance(s, Integral) and not isinstance(s, bool) and int(s) >= 0 for s in seeds):
        raise ConfigError(
            f"seed must be a whole number from 0, or one for each of the {count} environments, "
            f"got {describe(seed)}"
        )
    words = np.array([int(s) % 2**64 for s in seeds], np.uint64)
    return words if one_each else np.add(words, np.arange(count, dtype=np.uint64))


def start_streams(seeds: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return scramble(scramble(seeds) + _TASK_STREAM)


@lru_cache
def _plan_draw(shape: Shape, of_bounds: tuple[int, ...]) -> tuple[tuple[int, ...], Any, Any]:
    """A row's shape, the place of each of its numbers in a stream, and the stream's advance."""
    common = np.broadcast_shapes(shape, of_bounds)
    places = np.arange(math.prod(common) + 1, dtype=np.uint64) * GOLDEN_GAMMA
    return common, places[:-1], places[-1:]


def _refuse_two_bounds(integers: Draw) -> Draw:
    """NumPy's `integers(1, 5)` would be zeros of shape 5 here. `shape=5` still asks for those."""

    @wraps(integers)
    def checked(self: Any, *given: Any, **named: Any) -> Any:
        if len(given) > 1 and all(isinstance(n, Integral) for n in given[:2]) and given[0] <= 1:
            raise ConfigError(
                f"random.integers takes a count and a shape, so {given[:2]} draws nothing; write "
                f"integers(low={given[0]}, high={given[1]}), or name the shape="
            )
        return integers(self, *given, **named)

    return cast(Draw, checked)


class Random:
    """Draws for some environments. Each result has a row for each of them, and then `shape`.

    Each environment has a SplitMix64 generator of its own.
    """

    def __init__(self, streams: NDArray[np.uint64], envs: Envs | slice) -> None:
        self._streams, self._envs = streams, envs

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, shape: Shape = ()) -> Floats:
        """From `low` to below `high`. All rows share the bounds, which `shape` broadcasts with."""
        starts, base = self._streams[self._envs], cast(Any, low)
        if is_tensor(low) or is_tensor(high):
            base, top = alike(low, high)
            span = top - base
        else:
            span = np.subtract(high, base)
        wanted = tuple(shape) if isinstance(shape, list) else shape
        shape, offsets, leap = _plan_draw(wanted, tuple(span.shape))
        if is_tensor(starts):
            offsets, leap = (like(starts, words.view(np.int64)) for words in (offsets, leap))
            xp = namespace(starts)
            base, span = like(starts, base), xp.astype(like(starts, span), xp.float64)
        bits = fractions(starts[:, None] + offsets).reshape(len(starts), *shape)
        self._streams[self._envs] = starts + leap
        drawn: Floats = base + bits * (span * 2.0**-53)
        return drawn

    def normal(self, scale: ArrayLike = 1.0, shape: Shape = ()) -> Floats:
        """With a mean of 0, and `scale` as the standard deviation."""
        unit = self.uniform(2.0**-53, 1.0, np.broadcast_shapes(shape, np.shape(scale)))
        special = import_module("torch.special" if is_tensor(unit) else "scipy.special")
        drawn: Floats = special.ndtri(unit) * like(unit, scale)
        return drawn

    @_refuse_two_bounds
    def integers(
        self,
        count: ArrayLike | None = None,
        shape: Shape = (),
        *,
        low: ArrayLike = 0,
        high: ArrayLike | None = None,
    ) -> Ints:
        """From `low` to below `high`, as in NumPy; or one of `count` numbers, from `low` on."""
        if count is None and high is not None:
            count = np.subtract(high, low)
        elif count is None or high is not None:
            raise ConfigError("random.integers takes either a count, or low= and high=")
        if not np.greater(count, 0).all():
            raise ConfigError(
                f"random.integers has no number from {describe(low)} to below "
                f"{describe(np.add(low, count).tolist())}"
            )
        xp = namespace(drawn := self.uniform(0, np.broadcast_arrays(count, low)[0], shape))
        numbers: Ints = xp.astype(drawn, xp.int32) + like(drawn, np.add(low, 0, dtype=np.int32))
        return numbers

    def sign(self, shape: Shape = ()) -> Floats:
        """-1 or 1, with equal chances."""
        xp = namespace(drawn := self.uniform(shape=shape))
        signs: Floats = 2 * xp.floor(2 * drawn) - 1
        return signs
