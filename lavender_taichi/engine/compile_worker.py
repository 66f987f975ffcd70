"""The process that compiles CPU kernels: it reads a name, and writes back that kernel's code."""

import os
import sys
import tempfile
from pathlib import Path


def kernel_ir(name: str, float64: bool) -> str:
    from lavender_taichi.engine.machine_code import as_function
    from lavender_taichi.engine.taichi_kernels import start_taichi, ti, tile_kernel

    # A Taichi runtime can save only one module, so each kernel gets its own.
    start_taichi(
        "cpu", float64, real_matrix_scalarize=False, offline_cache=False, cpu_max_num_threads=1
    )
    module = ti.aot.Module()
    module.add_kernel(tile_kernel(name, float64))
    with tempfile.TemporaryDirectory() as folder:
        module.save(folder)
        (path,) = Path(folder).glob("*.ll")
        return as_function(path.read_text(), f"lavender_{name}")


def serve(float64: bool) -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that Taichi prints may get into the replies
    from lavender_taichi.engine.machine_code import compile_ir

    for line in sys.stdin:
        code = compile_ir(kernel_ir(line.strip(), float64))
        replies.write(len(code).to_bytes(8, "little") + code)
        replies.flush()
