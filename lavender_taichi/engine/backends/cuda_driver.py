"""The few calls of CUDA's driver that a batch needs, on the first device and its default stream."""

import ctypes
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.errors import BackendError
from lavender_taichi.engine.devices.probes import CUDA_LIBRARIES, load_library

_OUT_OF_MEMORY = 2


class Driver:
    """It uses the device's primary context, which PyTorch shares."""

    def __init__(self) -> None:
        self._library: Any = load_library(CUDA_LIBRARIES)
        device, self._context = c_int(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", byref(self._context), device)

    def call(self, name: str, *arguments: Any) -> None:
        if code := getattr(self._library, name)(*arguments):
            if code == _OUT_OF_MEMORY:
                raise MemoryError("the GPU is out of memory")
            words = c_char_p()
            self._library.cuGetErrorString(code, byref(words))
            raise BackendError(f"CUDA's {name} failed: {(words.value or b'').decode()} ({code})")

    def enter(self) -> None:
        """Each thread must do so before its other calls."""
        self.call("cuCtxSetCurrent", self._context)

    def load(self, ptx: bytes, *symbols: str) -> list[c_void_p]:
        self.enter()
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

    def free(self, address: int) -> None:
        self._library.cuCtxSetCurrent(self._context)
        self._library.cuMemFree_v2(c_uint64(address))


@cache
def driver() -> Driver:
    return Driver()


class Arguments:
    """A kernel's arguments, all of 64 bits."""

    def __init__(self, words: Sequence[int]) -> None:
        self._words = (c_uint64 * len(words))(*words)
        first = ctypes.addressof(self._words)
        self.pointers = (c_void_p * len(words))(*range(first, first + 8 * len(words), 8))


class DeviceMemory:
    """Zeroed bytes on the device, which are freed with this."""

    def __init__(self, size: int) -> None:
        address, self.size = c_uint64(), max(size, 1)
        driver().call("cuMemAlloc_v2", byref(address), c_size_t(self.size))
        self.address = address.value
        weakref.finalize(self, driver().free, self.address).atexit = False
        driver().call("cuMemsetD8_v2", address, 0, c_size_t(self.size))

    @staticmethod
    def holding(values: NDArray[Any]) -> "DeviceMemory":
        memory = DeviceMemory(values.nbytes)
        memory.upload(values)
        return memory

    def upload(self, values: NDArray[Any]) -> None:
        """It queues behind earlier launches, and returns once the driver has its own copy."""
        values = np.ascontiguousarray(values)
        source, size = c_void_p(values.ctypes.data), c_size_t(values.nbytes)
        driver().call("cuMemcpyHtoDAsync_v2", c_uint64(self.address), source, size, None)

    def download(self, values: NDArray[Any]) -> None:
        target, size = c_void_p(values.ctypes.data), c_size_t(values.nbytes)
        driver().call("cuMemcpyDtoH_v2", target, c_uint64(self.address), size)
