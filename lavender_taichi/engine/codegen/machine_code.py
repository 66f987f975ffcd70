"""Turns the LLVM IR of a Taichi kernel into machine code for this CPU, and loads it.

Taichi would trace and compile every kernel again in every process. Machine code that is kept
starts at once, without Taichi, and is called without the GIL.
"""

import re
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm

KERNEL_ARRAYS = 9  # the two tables, and then `layout.ARRAYS`
_PARAMETERS = ", ".join(f"ptr noalias %array{k}" for k in range(KERNEL_ARRAYS))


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


def _target_machine() -> Any:
    triple, name, features = host()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=2, jit=True)


def compile_ir(ir: str) -> bytes:
    machine = _target_machine()
    return bytes(machine.emit_object(optimized(ir, machine)))


def optimized(ir: str, machine: Any) -> Any:
    module = llvm.parse_assembly(ir)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    # Lanes are the vectors already, and loops are short.
    tuning.loop_vectorization = tuning.loop_unrolling = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return module


def substituted(pattern: str, replacement: str, ir: str) -> str:
    """Fails where another release of Taichi or LLVM words it otherwise."""
    ir, count = re.subn(pattern, replacement, ir, flags=re.MULTILINE)
    if not count:
        raise ValueError(f"the kernel's LLVM text has nothing like {pattern}")
    return ir


def as_function(taichi_ir: str, symbol: str) -> str:
    """Give a kernel's one task a C entry point that takes its arrays' addresses."""
    (task,) = re.findall(r"^define void @(\w+_serial)\(", taichi_ir, re.MULTILINE)
    ir = substituted(r"^define void @", "define internal void @", taichi_ir)
    ir = substituted(r"^(define internal void @.*\)).* \{$", r"\1 alwaysinline {", ir)
    # Indices do not overflow, and knowing so lets LLVM fold their offsets into addresses.
    ir = re.sub(r"= (add|sub|mul) i32", r"= \1 nsw i32", ir)
    ir = re.sub(r"= (fadd|fsub|fmul) ", r"= \1 contract ", ir)  # into fused multiply-adds
    # Taichi's context begins with a pointer to the arguments, each a length and an address.
    stores = "".join(
        f"  %cell{k} = getelementptr [{KERNEL_ARRAYS} x {{i32, ptr}}], ptr %arguments, "
        f"i32 0, i32 {k}, i32 1\n  store ptr %array{k}, ptr %cell{k}\n"
        for k in range(KERNEL_ARRAYS)
    )
    return f"""{ir}
define void @{symbol}({_PARAMETERS}) "min-legal-vector-width"="512" "no-builtins" {{
  %arguments = alloca [{KERNEL_ARRAYS} x {{i32, ptr}}]
  %context = alloca [8 x ptr]
{stores}  store ptr %arguments, ptr %context
  call void @{task}(ptr %context)
  ret void
}}
"""


class Library:
    """The loaded code of one function, which lives as long as this does."""

    def __init__(self, code: bytes, symbol: str) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(symbol)
