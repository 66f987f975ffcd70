"""Tensors on the host that play those on a GPU, and a count of what would then wait for it."""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import cuda_stand_in
import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import lavender_taichi as lt
from lavender_taichi.core.masks import Mask
from lavender_taichi.engine.backends.cpu_batch import CpuBatch
from lavender_taichi.engine.devices.runtime import Runtime

# Their result, or its shape, is needed on the host.
READS = {
    *("item", "tolist", "numpy", "cpu", "__array__", "__bool__", "__int__", "__float__"),
    *("__index__", "__repr__", "__format__", "__contains__", "is_nonzero", "equal", "allclose"),
    *("nonzero", "argwhere", "masked_select", "unique", "bincount", "repeat_interleave"),
}
MAKE = {"zeros", "ones", "empty", "full", "arange", "linspace", "eye", "rand", "randn"}
NEVER_WAIT = {"cuLaunchKernel", "cuGraphLaunch", "cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2"}
NEVER_WAIT |= {"cuMemcpyDtoDAsync_v2"}  # within the device, queued as a launch is


def on_stand_in(monkeypatch, physics=False):
    """The CUDA backend. The stand-in's memory is the host's, and so can be that of tensors."""
    driver = cuda_stand_in.install(monkeypatch, physics=physics)
    monkeypatch.setattr(Runtime, "device", "cpu")
    with patch("torch.cuda.is_available", return_value=True):
        lt.init(backend=lt.cuda, arrays="torch")
    return driver


def on_cpu_as_on_a_gpu(monkeypatch):
    """All above the batch works as for CUDA, with masks, but on the CPU's compiled physics."""
    write, run_some = CpuBatch.write, CpuBatch.run_some

    def write_some(self, array, slots, envs, values, mask=None):
        envs, mask = (None, envs) if isinstance(envs, Mask) else (envs, mask)
        values = np.asarray(values)
        if mask is not None:
            envs = mask.indices if envs is None else envs[mask.indices]
            values = values[mask.indices] if values.ndim > 1 else values
        write(self, array, slots, envs, values)

    def run_chosen(self, kernels, envs):
        run_some(self, kernels, envs.indices if isinstance(envs, Mask) else envs)

    monkeypatch.setattr(CpuBatch, "write", write_some)
    monkeypatch.setattr(CpuBatch, "write_tensor", write_some)
    monkeypatch.setattr(CpuBatch, "read_tensor", lambda b, *at: torch.from_numpy(b.read(*at)))
    monkeypatch.setattr(CpuBatch, "run_some", run_chosen)
    monkeypatch.setattr(Runtime, "shares_tensors", property(lambda runtime: runtime.torch))
    monkeypatch.setattr(Runtime, "device", "cpu")
    lt.init(backend=lt.cpu, arrays="torch")


@contextmanager
def counted_waits(driver):
    """By name, the calls of the driver and of PyTorch that move data, or would fail on a GPU."""
    waits, before, from_numpy = Counter(), driver.calls.copy(), torch.from_numpy

    def upload(array):
        waits["from_numpy"] += 1
        return from_numpy(array)

    with _Watch(waits), patch("torch.from_numpy", upload):
        yield waits
    waits.update({name: n for name, n in (driver.calls - before).items() if name not in NEVER_WAIT})


class _Watch(TorchFunctionMode):
    def __init__(self, waits):
        super().__init__()
        self.waits = waits

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        if Mask in types:
            with self:
                return Mask.__torch_function__(function, types, args, kwargs)
        if _waits(name, args, kwargs):
            self.waits[name] += 1
        return function(*args, **kwargs)


def _waits(name, args, kwargs):
    if name in ("__getitem__", "__setitem__"):
        for part in args[1] if isinstance(args[1], tuple) else [args[1]]:
            if isinstance(part, list | range) or (
                torch.is_tensor(part) and (part.dtype == torch.bool or not part.ndim)
            ):
                return True
    return (
        name in READS
        or (name == "where" and len(args) + len(kwargs) == 1)
        or (name in MAKE and kwargs.get("device") is None)
        or (name in ("tensor", "as_tensor", "asarray") and not torch.is_tensor(args[0]))
        or (name == "new_tensor" and not torch.is_tensor(args[1]))
        or any(isinstance(leaf, np.ndarray) for leaf in tree_leaves((args, kwargs)))
    )
