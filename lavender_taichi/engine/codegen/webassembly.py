"""Turns the LLVM IR of a scalar kernel into a WebAssembly module, which needs no linker."""

import llvmlite.binding as llvm

from lavender_taichi.engine.codegen.llvm_text import substituted
from lavender_taichi.engine.codegen.machine_code import optimized

_FEATURES = "+simd128,+sign-ext,+nontrapping-fptoint,+mutable-globals,+bulk-memory"


def compile_wasm(ir: str, symbol: str) -> bytes:
    """It exports `run`, and imports only its memory."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("wasm32-unknown-unknown").create_target_machine(
        "mvp", _FEATURES, opt=2, reloc="static", codemodel="default"
    )
    # A switch must not become a table: all modules share one memory, and nothing places data in it.
    entry = r'\1 "wasm-export-name"="run" "no-builtins" "no-jump-tables"="true" {'
    ir = substituted(rf"^(define void @{symbol}\(.*\)) .*min-legal.* \{{$", entry, ir)
    code = bytes(machine.emit_object(optimized(ir, machine, vectorize=True)))
    if b".rodata" in code:
        raise ValueError("a kernel for WebAssembly cannot have constant data")
    return code
