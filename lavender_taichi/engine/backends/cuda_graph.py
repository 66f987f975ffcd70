"""A sequence of launches that the driver takes in one call."""

import weakref
from collections.abc import Sequence
from ctypes import Structure, addressof, byref, c_size_t, c_uint, c_ulonglong, c_void_p
from typing import Any

from lavender_taichi.engine.backends.cuda_driver import Arguments, Driver


class KernelNode(Structure):
    """`CUDA_KERNEL_NODE_PARAMS_v1`, which the plain symbol `cuGraphAddKernelNode` takes."""

    _fields_ = (
        ("function", c_void_p),
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("arguments", c_void_p),
        ("extra", c_void_p),
    )


class Graph:
    """Each kernel waits for the one before. No capture is allowed on the default stream."""

    def __init__(
        self,
        driver: Driver,
        functions: Sequence[c_void_p],
        threads: int,
        block: int,
        arguments: Arguments,
    ) -> None:
        self._driver, self._executable, graph = driver, c_void_p(), c_void_p()
        sizes, pointers = ((-(-threads // block), 1, 1), (block, 1, 1)), arguments.pointers
        driver.call("cuGraphCreate", byref(graph), 0)
        try:
            before: tuple[Any, c_size_t] = None, c_size_t(0)
            for function in functions:
                node, launch = c_void_p(), KernelNode(function, *sizes, 0, addressof(pointers))
                driver.call("cuGraphAddKernelNode", byref(node), graph, *before, byref(launch))
                before = byref(node), c_size_t(1)
            driver.call(
                "cuGraphInstantiateWithFlags", byref(self._executable), graph, c_ulonglong(0)
            )
        finally:
            driver.call("cuGraphDestroy", graph)
        weakref.finalize(self, driver.free, "cuGraphExecDestroy", self._executable).atexit = False

    def launch(self) -> None:
        self._driver.call("cuGraphLaunch", self._executable, None)
