"""Starts Taichi, and turns the schedule's stages into Taichi kernels."""

from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from inspect import signature
from io import StringIO
from typing import Any, cast

from lavender_taichi.engine.codegen.environment import taichi_environment

with taichi_environment():
    import taichi as ti

from lavender_taichi.core.enums import Status
from lavender_taichi.engine.codegen.machine_code import LANES, x86_lacks
from lavender_taichi.engine.devices.probes import BackendReport
from lavender_taichi.engine.pipeline.layout import ARRAYS, WARP
from lavender_taichi.engine.pipeline.rays import PICTURES
from lavender_taichi.engine.pipeline.schedule import KERNELS
from lavender_taichi.kernels.data.field import Arena
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Value, loop, minimum, select, var, when
from lavender_taichi.kernels.language.emitter import Emitter
from lavender_taichi.kernels.language.memory import Buffer
from lavender_taichi.kernels.language.trace import Kind, tracing
from lavender_taichi.kernels.language.values import as_value
from lavender_taichi.kernels.pictures.fields import Pixels
from lavender_taichi.kernels.pictures.tables import PictureView

__all__ = ["ti"]  # for modules that need Taichi, which must be imported as above

statement_counts: dict[str, int] = {}  # of the kernels traced so far


def start_taichi(arch: str, float64: bool, **settings: Any) -> None:
    """Raises RuntimeError if the architecture does not start: there is no fallback."""
    with taichi_environment(), redirect_stdout(StringIO()):  # its greeting
        ti.init(
            arch=getattr(ti, arch),
            enable_fallback=False,
            default_fp=ti.f64 if float64 else ti.f32,
            advanced_optimization=False,  # ten times the compile time, for no gain
            cfg_optimization=False,
            fast_math=False,
            log_level=ti.ERROR,
            **settings,
        )


def _array_of(kind: Kind, float64: bool, lanes: int = 1) -> Any:
    scalar = ti.i32 if kind is Kind.INT else ti.f64 if float64 else ti.f32
    return ti.types.ndarray(ti.types.vector(lanes, scalar) if lanes > 1 else scalar, 1)


def _trace_stages(name: str, model: Sequence[Any], arenas: Sequence[Buffer]) -> Data | Pixels:
    reals, ints = (
        Buffer(array.ptr, kind, read_only=True)
        for array, kind in zip(model, (Kind.REAL, Kind.INT), strict=True)
    )
    view, fields = (PictureView, Pixels) if KERNELS[name] in PICTURES else (ModelView, Data)
    m = view(reals, ints)
    d: Any = fields(m, dict(zip(ARRAYS, arenas, strict=True)))
    # The first table always has a row. Taichi would run an outermost loop in parallel.
    with when(ints.load(as_value(0)) > 0):
        for stage in KERNELS[name].stages:
            stage(m, d)
    return cast(Data | Pixels, d)


def serial_kernel(name: str, target: str, float64: bool) -> Any:
    """A kernel for one tile of a CPU, or else one thread of a warp, whose arrays begin there."""
    lanes, on_cpu = LANES[target], target != "cuda"
    widths = [1 if arena is Arena.TILE else lanes for arena, _ in ARRAYS]

    def trace(*arrays: Any) -> int:
        emit = Emitter()
        if target != "wasm" and not (on_cpu and x86_lacks("fma")):
            emit.allow_fusing(arrays[0].ptr, lanes)
        with tracing(emit, lanes):
            arenas = [
                Buffer(array.ptr, kind, wide=width > 1, stride=1 if on_cpu else WARP)
                for array, (_, kind), width in zip(arrays[2:], ARRAYS, widths, strict=True)
            ]
            _trace_stages(name, arrays[:2], arenas)
        statement_counts[name] = emit.statement_count
        return emit.statement_count

    def serial(a, b, c, d, e, f, g, h, i):  # type: ignore[no-untyped-def]
        ti.static(trace(a, b, c, d, e, f, g, h, i))

    tables = _array_of(Kind.REAL, float64), _array_of(Kind.INT, float64)
    arenas = (_array_of(kind, float64, n) for (_, kind), n in zip(ARRAYS, widths, strict=True))
    return _kernel(serial, *tables, *arenas)


def thread_kernel(name: str, float64: bool, device: BackendReport) -> Any:
    """A kernel with a thread for each environment from `first`. `sizes` holds each array's slots.

    Its range is a constant: for any other, Taichi launches a second kernel to find the bounds.
    """
    real, integer = _array_of(Kind.REAL, float64), _array_of(Kind.INT, float64)
    threads = threads_per_launch(name, device)

    def trace(tile: Any, lane: Any, sizes: Any, *arrays: Any) -> int:
        emit = Emitter()
        with tracing(emit, 1):
            slots = Buffer(sizes.ptr, Kind.INT, read_only=True)
            tile, lane = (Value(emit.declare(n.ptr), Kind.INT, wide=False) for n in (tile, lane))
            origins = [tile * slots.load(as_value(k)) * WARP + lane for k in range(len(ARRAYS))]
            arenas = [
                Buffer(array.ptr, kind, origin=origin, stride=WARP)
                for array, (_, kind), origin in zip(arrays[2:], ARRAYS, origins, strict=True)
            ]
            d = _trace_stages(name, arrays[:2], arenas)
            if device.loop_budget:
                _flag_truncation(d, minimum(slots.load(as_value(0)), 2))
        statement_counts[name] = emit.statement_count
        return emit.statement_count

    def thread(a, b, c, d, e, f, g, h, i, sizes, first, n_envs):  # type: ignore[no-untyped-def]
        ti.loop_config(block_dim=WARP)
        for offset in range(threads):
            env = first + offset
            if env < n_envs:
                tile, lane = env // WARP, env % WARP
                ti.static(trace(tile, lane, sizes, a, b, c, d, e, f, g, h, i))

    return _kernel(thread, *[real, integer] * 4, real, integer, ti.i32, ti.i32)


def threads_per_launch(name: str, device: BackendReport) -> int:
    return device.launch_pixels if KERNELS[name] in PICTURES else device.launch_threads


def _kernel(function: Callable[..., None], *types: Any) -> Any:
    """Taichi reads the types of a kernel's arguments from its annotations."""
    function.__annotations__ = dict(zip(signature(function).parameters, types, strict=True))
    return ti.kernel(function)


def _flag_truncation(d: Data | Pixels, two: Value) -> None:
    """Once a thread has used up its loop turns, a device with a budget ends each loop after one."""
    turns = var(0)
    for _ in loop(two):
        turns.set(turns + select(d.in_use[0] >= 0, 1, 0))
    with when(turns != two):
        d.status[0] |= int(Status.TRUNCATED)


def transfer_kernels(kind: Kind, float64: bool) -> tuple[Any, Any, Any]:
    """Kernels that copy slots of environments out of an arena and into it, and fill a table."""
    cells, indices = _array_of(kind, float64), _array_of(Kind.INT, float64)
    rows = ti.types.ndarray(cells.dtype, 2)

    def gather(arena, size, envs, slots, values):  # type: ignore[no-untyped-def]
        for j, i in ti.ndrange(slots.shape[0], envs.shape[0]):
            values[i, j] = arena[(envs[i] // WARP * size + slots[j]) * WARP + envs[i] % WARP]

    def scatter(arena, size, envs, slots, values):  # type: ignore[no-untyped-def]
        for j, i in ti.ndrange(slots.shape[0], envs.shape[0]):
            value = values[ti.min(i, values.shape[0] - 1), j]
            arena[(envs[i] // WARP * size + slots[j]) * WARP + envs[i] % WARP] = value

    def overwrite(table, values):  # type: ignore[no-untyped-def]
        for i in range(values.shape[0]):
            table[i] = values[i]

    types = cells, ti.i32, indices, indices, rows
    return _kernel(gather, *types), _kernel(scatter, *types), _kernel(overwrite, cells, cells)


class Launcher:
    """A compiled `thread_kernel`, launched without the checks that cost most of a Taichi call."""

    def __init__(self, kernel: Any, arrays: Sequence[Any]) -> None:
        self._program, primal = ti.lang.impl.get_runtime().prog, kernel._primal
        self._traced = primal.compiled_kernels[primal.ensure_compiled(*arrays, 0, 0)]
        config, abilities = self._program.config(), self._program.get_device_caps()
        self._compiled = self._program.compile_kernel(config, abilities, self._traced)

    def launch(self, arrays: Sequence[Any], first: int, n_envs: int) -> None:
        context = self._traced.make_launch_context()
        for place, array in enumerate(arrays):
            context.set_arg_ndarray((place,), array.arr)
        context.set_arg_int((len(arrays),), first)
        context.set_arg_int((len(arrays) + 1,), n_envs)
        self._program.launch_kernel(self._compiled, context)
