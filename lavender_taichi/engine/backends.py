"""Chooses the backend on which scenes are built."""

from dataclasses import dataclass
from numbers import Integral

from lavender_taichi.engine.probes import BackendReport, probe, usable_cores
from lavender_taichi.enums import Backend
from lavender_taichi.errors import BackendError, ConfigError

_NAMED = (Backend.cpu, Backend.cuda, Backend.vulkan, Backend.metal)
_MOST_THREADS = 1024


@dataclass(eq=False)
class Runtime:
    """What one call of `init` set up."""

    report: BackendReport
    float64: bool
    seed: int
    threads: int
    replaced: bool = False

    @property
    def backend(self) -> Backend:
        return self.report.backend

    def require_current(self) -> None:
        if self.replaced:
            raise BackendError(
                f"this scene was built on {self.backend.value} before the last call of `init`, "
                "which ended that backend; build the scene again"
            )


_runtimes: list[Runtime] = []


def init(
    backend: Backend | str | None = None,
    precision: str | int = "32",
    seed: int = 0,
    threads: int | None = None,
) -> None:
    """Choose where scenes run from now on. Scenes that were built earlier stop working.

    Without a `backend` it is a dedicated GPU if there is one, and otherwise the CPU. `precision`
    is 32 or 64 bits, `seed` fixes the restarts of inverse kinematics, and `threads` limits the
    CPU's cores.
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
    float64 = str(precision) == "64"
    report = _choose(backend, float64)
    if float64 and not report.float64:
        raise BackendError(
            f"{report.device} has no float64; use precision='32', or the cpu backend"
        )
    for previous in _runtimes:
        previous.replaced = True
    _runtimes.clear()
    if report.backend != Backend.cpu:
        from lavender_taichi.engine.gpu_batch import start_gpu

        start_gpu(report, float64)
    _runtimes.append(Runtime(report, float64, int(seed), int(threads or usable_cores())))


def current() -> Runtime:
    if not _runtimes:
        init()
    return _runtimes[0]


def survey() -> list[BackendReport]:
    return [probe(backend) for backend in _NAMED]


def _choose(backend: Backend | str | None, float64: bool) -> BackendReport:
    if backend is None:
        fast = (r for r in map(probe, _NAMED[1:]) if r.dedicated and r.float64 >= float64)
        return next(fast, None) or probe(Backend.cpu)
    try:
        wanted = Backend(backend.lower() if isinstance(backend, str) else backend)
    except ValueError:
        names = ", ".join(member.value for member in Backend)
        raise ConfigError(f"there is no backend {backend!r}; expected one of {names}") from None
    if wanted == Backend.gpu:
        real = (r for r in map(probe, _NAMED[1:]) if r.available and not r.software)
        report = next(real, BackendReport(wanted, False, "no GPU was found"))
    else:
        report = probe(wanted)
    if not report.available:
        working = ", ".join(
            r.backend.value + " (in software)" * r.software for r in survey() if r.available
        )
        raise BackendError(
            f"the backend {wanted.value} does not work here: {report.device}. These do: {working}"
        )
    return report
