"""Which computed outputs still match the state, so that a read runs as little as it can."""

from collections.abc import Iterable

import numpy as np

from lavender_taichi.core.masks import Mask
from lavender_taichi.engine.backends.batch import Envs


class Freshness:
    """Names are those of kernels and fields."""

    def __init__(self, n_envs: int) -> None:
        self.current: set[str] = set()
        self._partly_current: set[str] = set()  # in the environments that have not changed
        self._changed = np.zeros(n_envs, bool)
        self._masks: list[Mask] = []  # of the other environments that have changed

    def change(self, envs: Envs) -> None:
        if envs is None:
            if self._partly_current:
                self._partly_current.clear()
                self._changed[:], self._masks = False, []
        elif self.current or self._partly_current:
            self._partly_current |= self.current
            if not isinstance(envs, Mask):
                self._changed[envs] = True
            elif envs not in self._masks:
                self._masks = [*self._merged(), envs]
        self.current.clear()

    def stale_envs(self, names: Iterable[str]) -> Envs:
        """Where some of these are out of date. None is everywhere."""
        if not self._partly_current.issuperset(names):
            return None
        listed = self._changed.nonzero()[0].astype(np.int32)
        if not self._masks:
            return listed
        return None if len(listed) else self._merged()[0]

    def _merged(self) -> list[Mask]:
        masks = self._masks
        return [Mask(masks[0].flags | masks[1].flags)] if len(masks) > 1 else masks
