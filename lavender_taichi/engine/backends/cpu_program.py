"""Kernels that are bound to a batch's arrays, and the threads that share out its tiles."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue
from threading import Lock, Thread
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.engine.backends.tile_loop import Job, tile_loop

_SECONDS_WORTH_A_THREAD = 200e-6  # less work is over about as soon as another thread has woken

Offer = tuple[Callable[[int], None], int, Any]  # a loop, its job, and the lock that claims it


@cache
def _helpers(count: int) -> SimpleQueue[Offer]:
    """Threads that run the jobs put here. A pool's futures add about 5% to a short step."""
    offers: SimpleQueue[Offer] = SimpleQueue()
    for _ in range(count):
        Thread(target=_help, args=(offers,), name="lavender", daemon=True).start()
    return offers


def _help(offers: SimpleQueue[Offer]) -> None:
    while True:
        loop, job, claim = offers.get()
        if claim.acquire(blocking=False):  # or the offer has been withdrawn
            loop(job)
            claim.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.cache_clear)  # a child has none of the threads


class Program:
    def __init__(
        self,
        kernels: list[int],
        arrays: Sequence[Sequence[NDArray[Any]]],
        strides: tuple[int, ...],
        flushes: bool = True,
    ) -> None:
        """`kernels` are addresses. `arrays` has the kernels' arguments for each thread."""
        self._kernels = (ctypes.c_int64 * len(kernels))(*kernels)
        self._next_tile, self._loop = ctypes.c_int64(), tile_loop(flushes)
        self._jobs = [
            Job(
                arrays=tuple(array.ctypes.data for array in own),
                bytes_per_tile=strides,
                next_tile=ctypes.addressof(self._next_tile),
                kernels=ctypes.addressof(self._kernels),
                kernel_count=len(kernels),
            )
            for own in arrays
        ]
        self._addresses = list(map(ctypes.addressof, self._jobs))
        self._tiles, self._repeats = np.zeros(0, np.int64), 0
        self._tile_seconds = 1.0  # for one repeat, as last seen; at first all threads help

    def job(self, thread: int) -> Job:
        """A copy, for code that calls the tile loop itself. It lasts as long as the program."""
        return Job.from_buffer_copy(self._jobs[thread])

    def launch(self, tiles: NDArray[np.int64], repeats: int) -> None:
        """It uses as many threads as the work is worth. That changes no result."""
        if tiles is not self._tiles or repeats != self._repeats:
            address = tiles.__array_interface__["data"][0]
            self._repeats = 0  # should Ctrl-C come before all jobs are changed
            for job in self._jobs:
                job.tiles, job.tile_count, job.repeats = address, len(tiles), repeats
            self._tiles, self._repeats = tiles, repeats
        self._next_tile.value = 0
        if len(self._jobs) == 1:
            self._loop(self._addresses[0])
        else:
            self._share_out(len(tiles) * repeats)

    def _share_out(self, turns: int) -> None:
        wanted = int(turns * self._tile_seconds / _SECONDS_WORTH_A_THREAD)
        own, *rest = self._addresses
        offers = [(self._loop, job, Lock()) for job in rest[:wanted]]
        try:
            for offer in offers:
                _helpers(len(rest)).put(offer)
            started = perf_counter()
            self._loop(own)
            self._tile_seconds = (perf_counter() - started) * (1 + len(offers)) / turns
        finally:  # no thread may outlive the arrays, even on Ctrl-C
            for *_, claim in offers:
                claim.acquire()
