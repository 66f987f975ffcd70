"""Chooses the backend on which scenes are built."""

from numbers import Integral

from lavender_taichi.core.enums import Backend
from lavender_taichi.core.errors import BackendError, ConfigError
from lavender_taichi.engine.backends.batch import Batch
from lavender_taichi.engine.devices.probes import GPUS, BackendReport, find_gpu, probe, usable_cores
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

    Without a `backend` it is a dedicated GPU if there is one, and otherwise the CPU. `precision`
    is 32 or 64 bits, `seed` fixes the restarts of inverse kinematics, and `threads` limits the
    CPU's cores. With `arrays="torch"`, getters return tensors.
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
    report = _choose(backend, float64)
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

        start_device(report, float64)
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
    return [probe(backend) for backend in (Backend.cpu, *GPUS)]


def _choose(backend: Backend | str | None, float64: bool) -> BackendReport:
    if backend is None:
        return find_gpu(dedicated=True, float64=float64) or probe(Backend.cpu)
    try:
        wanted = Backend(backend.lower() if isinstance(backend, str) else backend)
    except ValueError:
        names = ", ".join(member.value for member in Backend)
        raise ConfigError(f"there is no backend {backend!r}; expected one of {names}") from None
    if wanted == Backend.gpu:
        report = find_gpu() or BackendReport(wanted, False, "no GPU was found")
    else:
        report = probe(wanted)
    if not report.available:
        working = ", ".join(f"{r.backend.value} on {r.device}" for r in survey() if r.available)
        raise BackendError(
            f"the backend {wanted.value} does not work here: {report.device}. These do: {working}"
        )
    return report
