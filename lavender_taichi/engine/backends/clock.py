"""A function that notes the time whenever machine code calls it."""

import ctypes
import time

import numpy as np

from lavender_taichi.core.columns import Floats


class Clock:
    """The time spent in the clock itself, which is Python's, is left out."""

    def __init__(self) -> None:
        stamps: list[float] = []
        note, now = stamps.append, time.perf_counter
        self._stamps, self._callback = stamps, ctypes.CFUNCTYPE(None)(lambda: note(now()))
        self.address = int(ctypes.cast(self._callback, ctypes.c_void_p).value or 0)

    def intervals(self, calls_per_round: int) -> Floats:
        """Each interval's total over the rounds, but the first: in that, nothing may happen."""
        intervals = np.diff(np.reshape(self._stamps, (-1, calls_per_round)))
        return np.asarray((intervals[:, 1:] - np.median(intervals[:, 0])).sum(axis=0).clip(0))
