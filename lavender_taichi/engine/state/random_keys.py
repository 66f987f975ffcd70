"""The keys of each environment's random numbers."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.columns import Ints

_word = partial(np.array, dtype=np.uint64)  # NumPy converts a scalar anew at each use
GOLDEN_GAMMA, _LAST_SHIFT = _word(0x9E3779B97F4A7C15), _word(31)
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
