"""The keys of each environment's random numbers."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.arrays import is_tensor
from lavender_taichi.core.columns import Ints

_word = partial(np.array, dtype=np.uint64)  # NumPy converts a scalar anew at each use
GOLDEN_GAMMA, _LAST_SHIFT, _SPARE_BITS = _word(0x9E3779B97F4A7C15), _word(31), _word(11)
_MIXERS = (_word(30), _word(0xBF58476D1CE4E5B9)), (_word(27), _word(0x94D049BB133111EB))


def random_keys(seeds: NDArray[np.uint64], streams: ArrayLike) -> Ints:
    """Two words for each pair of a seed and a stream's number. No two pairs are related."""
    keys = scramble(scramble(seeds) + np.asarray(streams, np.uint64))
    return keys.astype("<u8").view("<i4").reshape(-1, 2)


def scramble(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One round of SplitMix64."""
    words = words + GOLDEN_GAMMA
    for shift, factor in _MIXERS:
        words ^= words >> shift
        words *= factor
    return np.asarray(words ^ (words >> _LAST_SHIFT))


def fractions(words: Any) -> Any:
    """The first 53 bits of `scramble`. A tensor has the words as int64, which alone it can add."""
    if not is_tensor(words):
        return (scramble(words) >> _SPARE_BITS).view(np.int64)
    words = words + int(GOLDEN_GAMMA.view(np.int64))
    for shift, factor in _MIXERS:
        words = (words ^ _shifted(words, shift)) * int(factor.view(np.int64))
    return _shifted(words ^ _shifted(words, _LAST_SHIFT), _SPARE_BITS)


def _shifted(signed: Any, bits: Any) -> Any:
    return (signed >> int(bits)) & (2 ** (64 - int(bits)) - 1)
