"""Turns the LLVM IR of a Taichi kernel into PTX, which CUDA's driver compiles for its own card.

Taichi's CUDA backend would trace and compile every kernel again in every process, and takes tens of
microseconds for each launch.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from lavender_taichi.engine.codegen.llvm_text import KERNEL_ARRAYS, substituted
from lavender_taichi.engine.codegen.machine_code import optimized

_TRIPLE, _OLDEST_CARD = "nvptx64-nvidia-cuda", "sm_60"
_REGISTERS = "ctaid.x", "ntid.x", "tid.x"
_DECLARATIONS = "".join(f"declare i32 @llvm.nvvm.read.ptx.sreg.{name}()\n" for name in _REGISTERS)
_THREAD = (
    "".join(
        f"  %{name}.32 = call i32 @llvm.nvvm.read.ptx.sreg.{name}()\n"
        f"  %{name} = zext i32 %{name}.32 to i64\n"
        for name in _REGISTERS
    )
    + "  %block_start = mul i64 %ctaid.x, %ntid.x\n  %thread = add i64 %block_start, %tid.x\n"
)


def _if_chosen(row: str, label: str) -> str:
    """Goes on to `label` if `chosen` is null, or has a byte that is set for this row."""
    return f"""check:
  %any = icmp eq ptr %chosen, null
  br i1 %any, label %{label}, label %ask
ask:
  %flag.cell = getelementptr i8, ptr %chosen, i64 %{row}
  %flag = load i8, ptr %flag.cell
  %is_chosen = icmp ne i8 %flag, 0
  br i1 %is_chosen, label %{label}, label %done
{label}:"""


@cache
def _target_machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(_TRIPLE).create_target_machine(_OLDEST_CARD, "+ptx63", opt=2)


def compile_ptx(ir: str) -> bytes:
    machine = _target_machine()
    return str(machine.emit_assembly(optimized(ir, machine))).encode()


def find_ptxas() -> str | None:
    """CUDA's assembler: on the path, or from the wheel nvidia-cuda-nvcc-cu12."""
    wheels = (str(Path(folder, "nvidia/cuda_nvcc/bin")) for folder in sys.path)
    return next(filter(None, (shutil.which("ptxas", path=path) for path in (None, *wheels))), None)


def assemble(ptx: bytes, card: str) -> str:
    """What `ptxas` reports of registers and spills. Running a kernel does not need it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_bytes(ptx)
        command = [str(find_ptxas()), "--verbose", f"--gpu-name={card}", "kernel.ptx"]
        return subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)


def as_entry(function_ir: str, symbol: str, float64: bool) -> str:
    """A kernel that runs a function for one environment in each thread.

    It takes the arrays, the bytes in a warp's tile of each, the number of environments, and the
    mask of those to run.
    """
    ir = substituted(
        rf"define void @{symbol}\((.*)\) .*{{",
        r"define internal void @body(\1) alwaysinline {",
        function_ir,
    )
    arrays, real = range(KERNEL_ARRAYS), 8 if float64 else 4
    parameters = [f"ptr noalias {'readonly' * (k < 2)} %base{k}" for k in arrays]
    parameters += [f"i64 %stride{k}" for k in arrays]
    addresses = "".join(
        f"  %tile{k} = mul i64 %warp, %stride{k}\n"
        f"  %lane{k} = mul i64 %lane, {0 if k < 2 else 4 if k % 2 else real}\n"
        f"  %offset{k} = add i64 %tile{k}, %lane{k}\n"
        f"  %array{k} = getelementptr i8, ptr %base{k}, i64 {f'%offset{k}' if k >= 2 else 0}\n"
        for k in arrays
    )
    return f"""{ir}{_DECLARATIONS}
define ptx_kernel void @{symbol}({", ".join(parameters)}, i64 %count, ptr %chosen) {{
{_THREAD}  %wanted = icmp ult i64 %thread, %count
  br i1 %wanted, label %check, label %done
{_if_chosen("thread", "work")}
  %warp = lshr i64 %thread, 5
  %lane = and i64 %thread, 31
{addresses}  call void @body({", ".join(f"ptr %array{k}" for k in arrays)})
  br label %done
done:
  ret void
}}
"""


def transfer_ir() -> str:
    """Kernels that copy some slots of some environments out of an arena, and into it.

    Values have `pitch` words for each environment: 0 gives all the same. No `envs` means all.
    """
    moves = {"gather": ("cell", "value"), "scatter": ("value", "cell")}
    return _DECLARATIONS + "".join(
        f"""
define ptx_kernel void @{name}{bits}(ptr %arena, i64 %size, ptr %envs, i64 %rows,
    ptr %slots, i64 %columns, ptr %values, i64 %pitch, ptr %chosen) {{
entry:
{_THREAD}  %column = udiv i64 %thread, %rows
  %row = urem i64 %thread, %rows
  %wanted = icmp ult i64 %column, %columns
  br i1 %wanted, label %check, label %done
{_if_chosen("row", "select")}
  %all = icmp eq ptr %envs, null
  br i1 %all, label %copy, label %look_up
look_up:
  %env.cell = getelementptr i64, ptr %envs, i64 %row
  %listed = load i64, ptr %env.cell
  br label %copy
copy:
  %env = phi i64 [%row, %select], [%listed, %look_up]
  %slot.cell = getelementptr i64, ptr %slots, i64 %column
  %slot = load i64, ptr %slot.cell
  %warp = lshr i64 %env, 5
  %lane = and i64 %env, 31
  %tile_start = mul i64 %warp, %size
  %place = add i64 %tile_start, %slot
  %cell = getelementptr [32 x i{bits}], ptr %arena, i64 %place, i64 %lane
  %row_start = mul i64 %row, %pitch
  %index = add i64 %row_start, %column
  %value = getelementptr i{bits}, ptr %values, i64 %index
  %word = load i{bits}, ptr %{source}
  store i{bits} %word, ptr %{target}
  br label %done
done:
  ret void
}}
"""
        for name, (source, target) in moves.items()
        for bits in (32, 64)
    )
