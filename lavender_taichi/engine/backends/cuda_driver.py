"""The few calls of CUDA's driver that a batch needs, on one card and its default stream."""

import ctypes
import weakref
from collections.abc import Sequence
from contextlib import suppress
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.errors import BackendError
from lavender_taichi.engine.codegen.ptx import compile_ptx
from lavender_taichi.engine.devices.probes import cuda_failure, cuda_library

_OUT_OF_MEMORY = 2


class Driver:
    """It uses the card's primary context, which PyTorch shares.

    Making one raises BackendError or MemoryError if the card is busy or cannot load our code.
    """

    def __init__(self, card: int) -> None:
        self._library: Any = cuda_library()
        self.functions: dict[tuple[str, bool], c_void_p] = {}  # by kernel and precision
        device, self._context = c_int(), c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", byref(device), card)
        self._call("cuDevicePrimaryCtxRetain", byref(self._context), device)
        try:
            self.load(compile_ptx("define ptx_kernel void @trial() { ret void }"), "trial")
        except (BackendError, MemoryError):
            self._library.cuDevicePrimaryCtxRelease_v2(device)  # it holds much of the card's memory
            raise

    def call(self, name: str, *arguments: Any) -> None:
        """From any thread. It puts back the thread's context, which is PyTorch's current device."""
        self._call("cuCtxPushCurrent_v2", self._context)
        try:
            self._call(name, *arguments)
        finally:
            self._library.cuCtxPopCurrent_v2(byref(c_void_p()))

    def _call(self, name: str, *arguments: Any) -> None:
        if code := getattr(self._library, name)(*arguments):
            if code == _OUT_OF_MEMORY:
                raise MemoryError("the GPU is out of memory")
            raise BackendError(cuda_failure(name, code))

    def load(self, ptx: bytes, *symbols: str) -> list[c_void_p]:
        module, functions = c_void_p(), [c_void_p() for _ in symbols]
        self.call("cuModuleLoadData", byref(module), ptx)
        for function, symbol in zip(functions, symbols, strict=True):
            self.call("cuModuleGetFunction", byref(function), module, symbol.encode())
        return functions

    def launch(self, function: c_void_p, threads: int, block: int, arguments: "Arguments") -> None:
        blocks = -(-threads // block)
        self.call(
            "cuLaunchKernel", function, blocks, 1, 1, block, 1, 1, 0, None, arguments.pointers, None
        )

    def wait(self) -> None:
        self.call("cuCtxSynchronize")

    def free(self, call: str, handle: Any) -> None:
        with suppress(BackendError):  # after a fault, or in a forked child
            self.call(call, handle)


@cache
def driver(card: int) -> Driver:
    return Driver(card)


class Arguments:
    """A kernel's arguments, all of 64 bits."""

    def __init__(self, words: Sequence[int]) -> None:
        self._words = (c_uint64 * len(words))(*words)
        first = ctypes.addressof(self._words)
        self.pointers = (c_void_p * len(words))(*range(first, first + 8 * len(words), 8))


class DeviceMemory:
    """Zeroed bytes on the device, which are freed with this."""

    def __init__(self, owner: Driver, size: int) -> None:
        address, self.size, self._driver = c_uint64(), max(size, 1), owner
        self._driver.call("cuMemAlloc_v2", byref(address), c_size_t(self.size))
        self.address = address.value
        weakref.finalize(self, owner.free, "cuMemFree_v2", address).atexit = False
        self._driver.call("cuMemsetD8_v2", address, 0, c_size_t(self.size))

    @staticmethod
    def holding(owner: Driver, values: NDArray[Any]) -> "DeviceMemory":
        memory = DeviceMemory(owner, values.nbytes)
        memory.upload(values)
        return memory

    def upload(self, values: NDArray[Any], offset: int = 0) -> None:
        """It queues behind earlier launches, and returns once the driver has its own copy."""
        values = np.ascontiguousarray(values)
        source, size = c_void_p(values.ctypes.data), c_size_t(values.nbytes)
        self._driver.call(
            "cuMemcpyHtoDAsync_v2", c_uint64(self.address + offset), source, size, None
        )

    def copy_from(self, address: int, size: int) -> None:
        """From elsewhere on the device. It queues behind earlier launches, and does not wait."""
        places = c_uint64(self.address), c_uint64(address)
        self._driver.call("cuMemcpyDtoDAsync_v2", *places, c_size_t(size), None)

    def download(self, values: NDArray[Any]) -> None:
        target, size = c_void_p(values.ctypes.data), c_size_t(values.nbytes)
        self._driver.call("cuMemcpyDtoH_v2", target, c_uint64(self.address), size)
