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


def _with_reductions(ir: str) -> str:
    """Put one reduction in place of each chain of `Emitter.fold_lanes`, by its last link."""
    for link, name in ((r"or i32 %\d+, %\3", "or"), (r"call i32 @max_i32\(.*%\3\)", "smax")):
        reduce = f"i32 @llvm.vector.reduce.{name}.v16i32(<16 x i32>"
        ir = re.sub(
            rf"%(\d+) = getelementptr <16 x i32>, <16 x i32>\* (%\d+), i32 0, i32 15\n"
            rf"  %(\d+) = load i32, i32\* %\1.*\n  (%\d+) = {link}",
            rf"%\3 = load <16 x i32>, ptr \2\n  \4 = call {reduce} %\3)",
            ir,
        )
        ir += f"declare {reduce})\n"
    if re.search(r"<16 x i32>\* %\d+, i32 0, i32 15$", ir, re.MULTILINE):
        raise ValueError("the kernel's LLVM text folds its lanes in an unknown way")
    return ir.replace("@max_i32(", "@llvm.smax.i32(")  # the links that are left over, and unused


def as_function(taichi_ir: str, symbol: str) -> str:
    """Give a kernel's one task a C entry point that takes its arrays' addresses."""
    (task,) = re.findall(r"^define void @(\w+_serial)\(", taichi_ir, re.MULTILINE)
    # Nothing links the code, so LLVM must not make a call of `memmove` out of a loop.
    inlined = r'define internal void @\1 alwaysinline "no-builtins" {'
    ir = substituted(r"^define void @(.*\)).* \{$", inlined, taichi_ir)
    ir = _with_reductions(ir)
    if outside := re.findall(r"^declare .*?@(?!llvm\.)(\w+)", ir, re.MULTILINE):
        raise ValueError(f"a kernel cannot call {outside[0]}")
    # Indices do not overflow, and knowing so lets LLVM fold their offsets into addresses.
    # The large factors of a hash do.
    ir = substituted(r"= (add|sub|mul) i32(?!.*, -?\d{9,}$)", r"= \1 nsw i32", ir)
    if re.search(r"\bf(add|sub|mul)\b", ir):  # these may fuse into multiply-adds
        ir = substituted(r"= (fadd|fsub|fmul) ", r"= \1 contract ", ir)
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
