"""Which computed outputs still match the state, so that a read runs as little as it can."""

from collections.abc import Iterable

import numpy as np

from lavender_taichi.core.columns import Ints


class Freshness:
    """Names are those of kernels and fields."""

    def __init__(self, n_envs: int) -> None:
        self.current: set[str] = set()
        self._partly_current: set[str] = set()  # in the environments that have not changed
        self._changed = np.zeros(n_envs, bool)

    def change(self, envs: Ints | None) -> None:
        if envs is None:
            if self._partly_current:
                self._partly_current.clear()
                self._changed[:] = False
        elif self.current or self._partly_current:
            self._partly_current |= self.current
            self._changed[envs] = True
        self.current.clear()

    def stale_envs(self, names: Iterable[str]) -> Ints | None:
        """Where some of these are out of date. None is everywhere."""
        if not self._partly_current.issuperset(names):
            return None
        return self._changed.nonzero()[0].astype(np.int32)
