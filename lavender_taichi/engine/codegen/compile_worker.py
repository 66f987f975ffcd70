"""The process that compiles kernels: it reads a name, and writes back the code."""

import os
import sys
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

from lavender_taichi.engine.codegen.carried_text import carried_ir, has_taichi


@lru_cache(maxsize=1)
def _module(float64: bool) -> Any:
    """A runtime can have only one, and takes longer to start than most kernels to compile."""
    from lavender_taichi.engine.codegen.taichi_kernels import start_taichi, ti

    start_taichi(
        "cpu",
        float64,
        real_matrix_scalarize=False,
        offline_cache=False,
        cpu_max_num_threads=1,
        print_kernel_llvm_ir=True,  # into the working folder
    )
    return ti.aot.Module()


def kernel_ir(name: str, target: str, float64: bool) -> str:
    """As it is before Taichi optimises it, which unrolls short loops to twice the code."""
    from lavender_taichi.engine.codegen.llvm_text import as_function
    from lavender_taichi.engine.codegen.machine_code import LANES
    from lavender_taichi.engine.codegen.taichi_kernels import serial_kernel

    module = _module(float64)
    kernel, home = serial_kernel(name, target, float64), Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            module.add_kernel(kernel)
        finally:
            os.chdir(home)
        (path,) = Path(folder).glob("*.ll")
        return as_function(path.read_text(encoding="utf-8"), f"lavender_{name}", LANES[target])


def kernel_code(name: str, target: str, float64: bool) -> bytes:
    from lavender_taichi.engine.codegen.llvm_text import with_stepwise_addresses
    from lavender_taichi.engine.codegen.machine_code import compile_ir
    from lavender_taichi.engine.codegen.ptx import as_entry, compile_ptx
    from lavender_taichi.engine.codegen.webassembly import compile_wasm

    ir = (kernel_ir if has_taichi() else carried_ir)(name, target, float64)
    if target == "cuda":
        return compile_ptx(as_entry(ir, f"lavender_{name}", float64))
    if target == "wasm":
        return compile_wasm(ir, f"lavender_{name}")
    return compile_ir(with_stepwise_addresses(ir), vectorize=target == "scalar_cpu")


def serve(target: str, float64: bool) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that Taichi prints may get into the replies
    for line in sys.stdin:
        code = kernel_code(line.strip(), target, float64)
        replies.write(len(code).to_bytes(8, "little") + code)
        replies.flush()
