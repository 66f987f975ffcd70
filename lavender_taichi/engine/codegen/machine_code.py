"""Turns the LLVM IR of a Taichi kernel into machine code for this CPU, and loads it.

Taichi would trace and compile every kernel again in every process. Machine code that is kept
starts at once, without Taichi, and is called without the GIL.
"""

from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from lavender_taichi.engine.codegen.carried_text import has_taichi
from lavender_taichi.engine.codegen.llvm_text import with_whole_stores


@cache
def host() -> tuple[str, str, str]:
    """The triple, the name and the features of this CPU."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot ask on every platform; the name implies most of them
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def toolchain() -> str:
    """What machine code depends on, besides its source."""
    return " ".join([llvmlite.__version__, *host()])


def x86_lacks(feature: str) -> bool:
    triple, _, features = host()
    return triple.startswith("x86") and f"+{feature}" not in features.split(",")


# The lanes of a value in each build of the kernels. On AVX2, sixteen environments spill out of the
# registers, and wait for each other too long. NEON's registers hold no more.
FEW_LANES = 8  # which carried text has too
LANES = {
    "cpu": 16 if "+avx512f" in host()[2].split(",") and has_taichi() else FEW_LANES,
    "scalar_cpu": 1,
    "pixel_cpu": 16,
    "cuda": 1,
    "wasm": 1,
}


def _target_machine() -> Any:
    triple, name, features = host()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=2, jit=True)


def compile_ir(ir: str, vectorize: bool = False) -> bytes:
    machine = _target_machine()
    module = optimized(ir, machine, vectorize)
    if x86_lacks("avx512f"):
        module = llvm.parse_assembly(with_whole_stores(str(module)))
    return bytes(machine.emit_object(module))


def optimized(ir: str, machine: Any, vectorize: bool = False) -> Any:
    """`vectorize` is for scalar code. It never reorders a sum."""
    module = llvm.parse_assembly(ir)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_interleaving = False  # loops are short
    tuning.loop_vectorization = tuning.slp_vectorization = vectorize
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return module


class Library:
    """The loaded code of one function, which lives as long as this does."""

    def __init__(self, code: bytes, symbol: str) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(symbol)
