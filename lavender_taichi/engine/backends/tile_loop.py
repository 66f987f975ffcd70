"""The loop that a CPU thread runs: take a tile, run all kernels for all steps on it, repeat.

It is LLVM IR because it needs an atomic counter and control of the rounding mode, and must not
return to Python between kernels.
"""

import ctypes
from collections.abc import Callable
from functools import cache

from lavender_taichi.engine.codegen.llvm_text import KERNEL_ARRAYS
from lavender_taichi.engine.codegen.machine_code import Library, compile_ir, host


class Job(ctypes.Structure):
    _fields_ = (
        ("arrays", ctypes.c_int64 * KERNEL_ARRAYS),
        ("bytes_per_tile", ctypes.c_int64 * KERNEL_ARRAYS),
        ("next_tile", ctypes.c_int64),  # the address of a counter that the threads share
        ("tiles", ctypes.c_int64),  # the address of the numbers of those to run
        ("tile_count", ctypes.c_int64),
        ("kernels", ctypes.c_int64),  # the address of their addresses
        ("kernel_count", ctypes.c_int64),
        ("repeats", ctypes.c_int64),
    )


# Denormal numbers are slow, and whether a thread flushes them to zero must not change a result.
_FLUSH_DENORMALS = {
    "x86_64": (
        """
  %saved = alloca i32
  %changed = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %saved)
  store i32 40896, ptr %changed ; round to nearest, no traps, flush inputs and results
  call void @llvm.x86.sse.ldmxcsr(ptr %changed)""",
        "call void @llvm.x86.sse.ldmxcsr(ptr %saved)",
        "declare void @llvm.x86.sse.stmxcsr(ptr)\ndeclare void @llvm.x86.sse.ldmxcsr(ptr)",
    ),
    "aarch64": (
        """
  %saved = call i64 @llvm.aarch64.get.fpcr()
  call void @llvm.aarch64.set.fpcr(i64 16777216) ; round to nearest, no traps, flush""",
        "call void @llvm.aarch64.set.fpcr(i64 %saved)",
        "declare i64 @llvm.aarch64.get.fpcr()\ndeclare void @llvm.aarch64.set.fpcr(i64)",
    ),
}


def tile_loop_ir(architecture: str) -> str:
    enter, leave, declarations = _FLUSH_DENORMALS.get(architecture, ("", "", ""))
    arrays = range(KERNEL_ARRAYS)
    words = [f"base{k}" for k in arrays] + [f"stride{k}" for k in arrays]
    words += ["counter_address", "tiles_address", "tile_count"]
    words += ["kernels_address", "kernel_count", "repeats"]
    loads = "".join(
        f"  %{word}.cell = getelementptr i64, ptr %job, i64 {k}\n"
        f"  %{word} = load i64, ptr %{word}.cell\n"
        for k, word in enumerate(words)
    )
    addresses = "".join(
        f"  %offset{k} = mul i64 %tile, %stride{k}\n"
        f"  %address{k} = add i64 %base{k}, %offset{k}\n"
        f"  %array{k} = inttoptr i64 %address{k} to ptr\n"
        for k in arrays
    )
    return f"""{declarations}
define void @lavender_tile_loop(ptr %job) {{
entry:{enter}
{loads}  %counter = inttoptr i64 %counter_address to ptr
  %tiles = inttoptr i64 %tiles_address to ptr
  %kernels = inttoptr i64 %kernels_address to ptr
  %calls = mul i64 %kernel_count, %repeats
  br label %claim
claim:
  %ticket = atomicrmw add ptr %counter, i64 1 monotonic
  %any_left = icmp slt i64 %ticket, %tile_count
  br i1 %any_left, label %locate, label %done
locate:
  %tile.cell = getelementptr i64, ptr %tiles, i64 %ticket
  %tile = load i64, ptr %tile.cell
{addresses}  br label %call
call:
  %turn = phi i64 [0, %locate], [%next_turn, %call]
  %index = urem i64 %turn, %kernel_count
  %kernel.cell = getelementptr ptr, ptr %kernels, i64 %index
  %kernel = load ptr, ptr %kernel.cell
  call void %kernel({", ".join(f"ptr %array{k}" for k in arrays)})
  %next_turn = add i64 %turn, 1
  %more = icmp slt i64 %next_turn, %calls
  br i1 %more, label %call, label %claim
done:
  {leave}
  ret void
}}
"""


@cache
def _library(flushes: bool) -> Library:
    architecture = host()[0].split("-")[0].replace("arm64", "aarch64")
    return Library(compile_ir(tile_loop_ir(architecture * flushes)), "lavender_tile_loop")


def tile_loop(flushes: bool = True) -> Callable[[int], None]:
    """The loop as a function of a `Job`'s address. Calling it releases the GIL.

    Unless it `flushes` denormal numbers, it rounds as NumPy does.
    """
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_library(flushes).address)
