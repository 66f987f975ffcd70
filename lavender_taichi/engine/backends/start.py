"""Chooses the backend on which scenes are built."""

import re
from numbers import Integral

from lavender_taichi.core.enums import Backend
from lavender_taichi.core.errors import BackendError, ConfigError
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.engine.backends.batch import Batch
from lavender_taichi.engine.codegen.carried_text import has_taichi
from lavender_taichi.engine.devices.probes import (
    GPUS,
    BackendReport,
    is_software,
    probe,
    usable_cores,
)
from lavender_taichi.engine.devices.runtime import Runtime

_MOST_THREADS = 1024
MOST_SCALAR_ENVS = 1  # more are quicker in the lanes of one tile


_runtimes: list[Runtime] = []
_share_of_cores: list[int] = []


def init(
    backend: Backend | str | None = None,
    precision: str | int = "32",
    seed: int = 0,
    threads: int | None = None,
    arrays: str = "numpy",
) -> None:
    """Choose where scenes run from now on. Scenes that were built earlier stop working.

    Without a `backend` it is a dedicated GPU if one works, and otherwise the CPU. `"cuda:1"` names
    a card; under `torchrun` the default card is that of `LOCAL_RANK`. `precision` is 32 or 64
    bits, `seed` fixes the restarts of inverse kinematics, and `threads` limits the CPU's cores.
    With `arrays="torch"`, getters return tensors.
    """
    if str(precision) not in ("32", "64"):
        raise ConfigError(f"precision must be '32' or '64', got {precision!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise ConfigError(f"seed must be a whole number from 0, got {seed!r}")
    if threads is not None and not (
        isinstance(threads, Integral) and 1 <= threads <= _MOST_THREADS
    ):
        raise ConfigError(
            f"threads must be a whole number from 1 to {_MOST_THREADS}, got {threads!r}"
        )
    if arrays not in ("numpy", "torch"):
        raise ConfigError(f"arrays must be 'numpy' or 'torch', got {arrays!r}")
    float64 = str(precision) == "64"
    report = _default(float64) if backend is None else _named(backend)
    if float64 and not report.float64:
        raise BackendError(
            f"{report.device} has no float64; use precision='32', or the cpu backend"
        )
    if arrays == "torch":
        _require_torch(report)
    for previous in _runtimes:
        previous.replaced = True
    _runtimes.clear()
    if report.backend in (Backend.vulkan, Backend.metal):
        from lavender_taichi.engine.backends.graphics_batch import start_device

        try:
            start_device(report, float64)
        except BackendError as error:
            if backend is not None:
                raise
            report = _cpu_instead(report.backend, str(error))
    threads = int(threads or min([usable_cores(), *_share_of_cores]))
    _runtimes.append(Runtime(report, float64, int(seed), threads, arrays == "torch"))


def limit_threads(count: int) -> None:
    """For a process that shares the cores with others: the default of every later `init`."""
    _share_of_cores[:] = [count]


def _require_torch(report: BackendReport) -> None:
    try:
        import torch
    except ImportError:
        raise BackendError("arrays='torch' needs PyTorch: pip install torch") from None
    if report.backend == Backend.cuda and not torch.cuda.is_available():
        raise BackendError("arrays='torch' on cuda needs a build of PyTorch that has CUDA")


def current() -> Runtime:
    if not _runtimes:
        init()
    return _runtimes[0]


def batch_type(runtime: Runtime, n_envs: int | None = None) -> type[Batch]:
    """Without `n_envs`, that of a picture's pixels."""
    if runtime.backend == Backend.cpu:
        from lavender_taichi.engine.backends.cpu_batch import (
            CpuBatch,
            PixelCpuBatch,
            ScalarCpuBatch,
        )

        if n_envs is None:
            return PixelCpuBatch
        return ScalarCpuBatch if n_envs <= MOST_SCALAR_ENVS else CpuBatch
    if runtime.backend == Backend.cuda:
        from lavender_taichi.engine.backends.cuda_batch import CudaBatch

        return CudaBatch
    from lavender_taichi.engine.backends.graphics_batch import GraphicsBatch

    return GraphicsBatch


def survey() -> list[BackendReport]:
    return [_tried(backend) for backend in (Backend.cpu, *GPUS)]


def _tried(backend: Backend, card: int | None = None) -> BackendReport:
    """That a card is busy, or cannot load our code, shows only when it is used."""
    if backend in (Backend.vulkan, Backend.metal) and not has_taichi():
        return BackendReport(backend, False, "needs Taichi, which is not installed")
    report = probe(backend, card)
    if report.available and backend == Backend.cuda:
        from lavender_taichi.engine.backends.cuda_driver import driver

        try:
            driver(report.card)
        except (BackendError, MemoryError) as error:
            return BackendReport(backend, False, f"{report.device}: {error}", faulty=True)
    return report


def _default(float64: bool) -> BackendReport:
    for report in map(_tried, GPUS):
        if report.faulty:  # Vulkan would take the same card
            return _cpu_instead(report.backend, report.device)
        if report.available and report.dedicated and report.float64 >= float64:
            return report
    return probe(Backend.cpu)


def _cpu_instead(backend: Backend, cause: str) -> BackendReport:
    warn_caller(f"running on the CPU, since {backend.value} does not work here: {cause}")
    return probe(Backend.cpu)


def _any_gpu() -> BackendReport:
    cause = "no GPU was found"
    for report in map(_tried, GPUS):
        if report.available and not is_software(report):
            return report
        cause = report.device if report.faulty else cause
    return BackendReport(Backend.gpu, False, cause)


def _named(backend: Backend | str) -> BackendReport:
    name = str(getattr(backend, "value", backend)).lower()
    if numbered := re.fullmatch(r"cuda:([0-9]{1,4})", name):
        report = _tried(Backend.cuda, int(numbered[1]))
    elif name in Backend.__members__:
        report = _any_gpu() if name == Backend.gpu else _tried(Backend(name))
    else:
        names = ", ".join(Backend.__members__)
        raise ConfigError(
            f"there is no backend {backend!r}; expected one of {names}, or a card such as cuda:1"
        )
    if not report.available:
        working = ", ".join(f"{r.backend.value} on {r.device}" for r in survey() if r.available)
        raise BackendError(
            f"the backend {name} does not work here: {report.device}. These do: {working}"
        )
    return report
