"""Runs our machine code for another CPU under qemu-user, with no Python for that CPU.

In a process of its own, LLVM is made to report that CPU. Each launch of the tile loop then becomes
a static program, which holds the batch's arrays and prints them once the loop has returned.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import llvmlite.binding as llvm
import numpy as np
import pytest

_ORIGIN, _ALIGNMENT = 0x1000_0000, 128  # of the program's data


@dataclass(frozen=True)
class Machine:
    architecture: str
    cpu: str  # qemu's name, which in lower case is LLVM's
    features: str
    start: str  # it runs the job, prints the data, and fails if the floating-point mode changed

    @property
    def programs(self):
        prefix = f"{self.architecture}-linux-gnu"
        return f"{prefix}-as", f"{prefix}-ld", f"qemu-{self.architecture}"


ARM = Machine(
    "aarch64",
    "cortex-a72",
    "+neon",
    """mrs x19, fpcr; ldr x0, =data; bl lavender_tile_loop
    mov x8, 64; mov x0, 1; ldr x1, =data; ldr x2, =size; svc 0
    mrs x0, fpcr; cmp x0, x19; cset x0, ne; mov x8, 93; svc 0""",
)
WITHOUT_AVX = Machine(
    "x86_64",
    "Nehalem",
    "+sse4.2",
    """sub $16, %rsp; stmxcsr (%rsp); mov $data, %rdi; call lavender_tile_loop
    mov $1, %rax; mov $1, %rdi; mov $data, %rsi; mov $size, %rdx; syscall
    stmxcsr 4(%rsp); mov (%rsp), %eax; cmp 4(%rsp), %eax; setne %dil; mov $60, %rax; syscall""",
)


def call_on(machine, function):
    """What the function returns in a process whose CPU batches run on that machine."""
    for program in machine.programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "request").write_bytes(pickle.dumps(machine) + cloudpickle.dumps(function))
        paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        command = [sys.executable, "-c", "import emulation; emulation.serve()"]
        subprocess.run(command, cwd=folder, env=os.environ | paths, check=True)
        return pickle.loads(Path(folder, "reply").read_bytes())


def serve():
    with Path("request").open("rb") as request:
        _pretend(pickle.load(request))  # before the function's module imports the library
        Path("reply").write_bytes(pickle.dumps(pickle.load(request)()))


def _pretend(machine):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.get_process_triple = lambda: f"{machine.architecture}-unknown-linux-gnu"
    llvm.get_host_cpu_name = machine.cpu.lower
    llvm.get_host_cpu_features = lambda: SimpleNamespace(flatten=lambda: machine.features)
    from lavender_taichi.engine.codegen import compile_worker, machine_code

    machine_code.Library = ObjectFile
    from lavender_taichi.engine.backends import cpu_batch, cpu_program

    class Program(cpu_program.Program):
        def __init__(self, kernels, arrays, strides):
            super().__init__(kernels, arrays[:1], strides)
            self._loop = lambda _: _run(machine, self._jobs[0], kernels, arrays[0], self._tiles)

    cpu_batch.Program = Program
    cpu_batch.fetch_code = lambda names, target, float64, _: {
        name: compile_worker.kernel_code(name, target, float64) for name in names
    }


class ObjectFile:
    """In the place of a `Library`. Its address is a number for the linker to replace."""

    symbols = []  # noqa: RUF012

    def __init__(self, code, symbol):
        self.symbols.append(symbol)
        self.address = len(self.symbols)
        Path(f"{self.address}.o").write_bytes(code)


def _run(machine, job, kernels, arrays, tiles):
    """The data is the job, the arrays, the tiles' numbers, their counter and the kernels."""
    parts = [np.frombuffer(job, np.uint8), *arrays, tiles, np.zeros(1, np.int64)]
    sizes = [-(-part.nbytes // _ALIGNMENT) * _ALIGNMENT for part in parts]
    offsets = np.cumsum([0, *sizes]).tolist()
    data = bytearray(b"".join(p.tobytes().ljust(n) for p, n in zip(parts, sizes, strict=True)))
    moved, places = type(job).from_buffer(data), [_ORIGIN + offset for offset in offsets[1:]]
    moved.arrays[:], (moved.tiles, moved.next_tile, moved.kernels) = places[:-3], places[-3:]
    Path("data").write_bytes(data)
    table = ", ".join(ObjectFile.symbols[kernel - 1] for kernel in kernels)
    source = f"""size = {len(data)}
        .data; data: .incbin "data"; .quad {table}
        .text; .globl _start; _start: {machine.start}
        .section .note.GNU-stack\n"""
    assembler, linker, emulator = machine.programs
    subprocess.run([assembler, "-o", "start.o"], input=source, text=True, check=True)
    loop = ObjectFile.symbols.index("lavender_tile_loop") + 1
    objects = [f"{number}.o" for number in {loop, *kernels}]
    subprocess.run([linker, f"-Tdata={_ORIGIN:x}", "start.o", *objects], check=True)
    printed = subprocess.check_output([emulator, "-cpu", machine.cpu, "a.out"])
    for array, offset in zip(arrays[2:], offsets[3:], strict=False):  # the tables do not change
        array.flat = np.frombuffer(printed, array.dtype, array.size, offset)
