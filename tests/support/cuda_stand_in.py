"""A stand-in for CUDA's driver, which runs the kernels' IR on the CPU, thread by thread."""

import ctypes
import re
import struct
import subprocess
import sys
import threading
from collections import Counter
from functools import cache
from itertools import starmap

import numpy as np

from lavender_taichi.engine.backends import cuda_batch, cuda_driver
from lavender_taichi.engine.codegen.llvm_text import KERNEL_ARRAYS
from lavender_taichi.engine.codegen.machine_code import Library, compile_ir
from lavender_taichi.engine.devices import probes

PLACE = ("ctaid.x", "ntid.x", "tid.x")
INVALID_VALUE, INVALID_DEVICE, INVALID_CONTEXT, INVALID_HANDLE = 1, 101, 201, 400
GRID = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_int32, ctypes.c_char_p)
NEED_NO_CONTEXT = ("cuInit", "cuDevice", "cuCtxPush", "cuGetErrorString")


def install(monkeypatch, cards=1, physics=True, **failures):
    """Makes `lt.init` find a stand-in. `failures` are the codes that calls return, by name.

    Without `physics` only the transfers run, and no other kernel needs compiling.
    """
    stand_in = StandIn(cards, failures)
    for module in (probes, cuda_driver):
        monkeypatch.setattr(module, "cuda_library", lambda: stand_in)
    monkeypatch.setattr(cuda_driver, "driver", cache(cuda_driver.Driver))
    monkeypatch.setattr(cuda_batch, "driver", cuda_driver.driver)
    monkeypatch.setattr(cuda_batch, "fetch_code", fetch_for_this_cpu if physics else fetch_idle)
    for module in (cuda_batch, cuda_driver):
        monkeypatch.setattr(module, "compile_ptx", for_this_cpu)
    return stand_in


@cache
def for_this_cpu(ir):
    """A thread's place, which a GPU has in registers, becomes three more parameters."""
    grids = "".join(starmap(_grid, re.findall(r"define ptx_kernel void @(\w+)\(([^)]*)\)", ir)))
    parameters = "".join(f"i32 %{name}.32, " for name in PLACE)
    ir = re.sub(r".* = call i32 @llvm.nvvm.*\n|declare i32 @llvm.nvvm.*\n", "", ir)
    ir = re.sub(r"define ptx_kernel void @(\w+)\(", rf"define void @\1.thread({parameters}", ir)
    return compile_ir((ir + grids).replace(", )", ")"))


def _grid(name, parameters):
    """A function that runs all of a kernel's threads. It takes the arguments as one array."""
    kinds = [each.split()[0] for each in parameters.split(",") if each.strip()]
    loads = "".join(
        f"%cell{k} = getelementptr i64, ptr %words, i64 {k}\n%word{k} = load {kind}, ptr %cell{k}\n"
        for k, kind in enumerate(kinds)
    )
    words = "".join(f", {kind} %word{k}" for k, kind in enumerate(kinds))
    return f"""
define void @{name}(i32 %count, i32 %size, ptr %words) {{
entry:
{loads}br label %run
run:
%thread = phi i32 [0, %entry], [%next, %run]
%block = udiv i32 %thread, %size
%place = urem i32 %thread, %size
call void @{name}.thread(i32 %block, i32 %size, i32 %place{words})
%next = add i32 %thread, 1
%more = icmp ult i32 %next, %count
br i1 %more, label %run, label %done
done:
ret void
}}"""


def fetch_idle(names, target, float64, progress):
    return dict.fromkeys(names)


def fetch_for_this_cpu(names, target, float64, progress):
    return _compiled(tuple(names), float64)


@cache
def _compiled(names, float64):
    program = f"""
from lavender_taichi.engine.codegen import compile_worker, ptx
for name in {names}:
    ir = compile_worker.kernel_ir(name, "cuda", {float64})
    print(ptx.as_entry(ir, "lavender_" + name, {float64}), end="\\0")
"""
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split("\0")
    return {name: for_this_cpu(ir) for name, ir in zip(names, modules, strict=False)}


class Contexts(threading.local):
    """Each thread has a stack of them. A card's context is its number plus one."""

    def __init__(self):
        self.stack = []


class StandIn:
    def __init__(self, cards, failures):
        self.cards, self.failures, self.contexts = cards, failures, Contexts()
        self.memory, self.modules, self.functions = {}, [], []
        self.retained, self.launched_on = [], set()  # cards
        self.calls, self.graphs, self.ran = Counter(), [], []
        self.work = {
            "cuDeviceGetCount": lambda count: setattr(count._obj, "value", cards),
            "cuDeviceGet": self.find_card,
            "cuDeviceGetName": lambda name, _, card: setattr(
                name, "value", b"Stand-in %d" % card.value
            ),
            "cuDevicePrimaryCtxRetain": self.retain,
            "cuDevicePrimaryCtxRelease_v2": lambda card: self.retained.remove(card.value),
            "cuCtxPushCurrent_v2": lambda context: self.contexts.stack.append(context.value),
            "cuCtxPopCurrent_v2": lambda _: self.contexts.stack.pop(),
            "cuMemAlloc_v2": self.allocate,
            "cuMemsetD8_v2": lambda at, byte, size: ctypes.memset(at.value, byte, size.value),
            "cuMemcpyHtoDAsync_v2": lambda at, host, size, _: ctypes.memmove(
                at.value, host, size.value
            ),
            "cuMemcpyDtoDAsync_v2": lambda to, at, size, _: ctypes.memmove(
                to.value, at.value, size.value
            ),
            "cuMemcpyDtoH_v2": lambda host, at, size: ctypes.memmove(host, at.value, size.value),
            "cuModuleLoadData": lambda module, code: self.hand_out(module, self.modules, code),
            "cuModuleGetFunction": self.find_function,
            "cuLaunchKernel": self.launch,
            "cuGraphCreate": lambda graph, _: self.hand_out(graph, self.graphs, []),
            "cuGraphAddKernelNode": self.add_node,
            "cuGraphInstantiateWithFlags": lambda executable, graph, _: self.hand_out(
                executable, self.graphs, tuple(self.look_up(graph, self.graphs))
            ),
            "cuGraphLaunch": self.launch_graph,
            **dict.fromkeys(("cuGraphDestroy", "cuGraphExecDestroy"), self.destroy),
            **dict.fromkeys(
                ("cuInit", "cuGetErrorString", "cuCtxSynchronize", "cuMemFree_v2"), lambda *_: None
            ),
        }

    def __getattr__(self, name):
        """The driver's function of that name."""
        work = self.work[name]

        def call(*arguments):
            self.calls[name] += 1
            if name in self.failures:
                return self.failures[name]
            if not self.contexts.stack and not name.startswith(NEED_NO_CONTEXT):
                return INVALID_CONTEXT
            try:
                work(*arguments)
            except RefusalError as refusal:
                return refusal.args[0]
            return 0

        return call

    @property
    def card(self):
        return self.contexts.stack[-1] - 1

    def find_card(self, device, number):
        if number >= self.cards:
            raise RefusalError(INVALID_DEVICE)
        device._obj.value = number

    def retain(self, context, card):
        self.retained.append(card.value)
        context._obj.value = card.value + 1

    def allocate(self, address, size):
        block = np.full(size.value, 255, np.uint8)
        self.memory[block.ctypes.data], address._obj.value = block, block.ctypes.data

    def hand_out(self, handle, table, item):
        table.append((self.card, item))
        handle._obj.value = len(table)

    def look_up(self, handle, table):
        card, item = table[handle.value - 1]
        if card != self.card:
            raise RefusalError(INVALID_HANDLE)
        return item

    def find_function(self, function, module, symbol):
        code, name = self.look_up(module, self.modules), symbol.decode()
        self.hand_out(function, self.functions, (name, code and Library(code, name)))

    def launch(self, function, blocks, _y, _z, threads, *rest):
        self.run(
            function, blocks, threads, [ctypes.c_uint64.from_address(p).value for p in rest[4]]
        )

    def run(self, function, blocks, threads, words):
        name, library = self.look_up(function, self.functions)
        self.launched_on.add(self.card)
        self.ran.append(name)
        if library:
            GRID(library.address)(blocks * threads, threads, struct.pack(f"{len(words)}Q", *words))

    def add_node(self, node, graph, before, count, launch):
        """It reads the bytes of cuda.h's CUDA_KERNEL_NODE_PARAMS_v1, and takes only a chain."""
        nodes = self.look_up(graph, self.graphs)
        function, blocks, y, z, threads, v, w, shared, pointers, extra = struct.unpack(
            "P7IPP", bytes(launch._obj)
        )
        follows = before._obj.value == len(nodes) if count.value else not nodes
        if not follows or (y, z, v, w, shared, extra) != (1, 1, 1, 1, 0, 0):
            raise RefusalError(INVALID_VALUE)
        cells = (ctypes.POINTER(ctypes.c_uint64) * (2 * KERNEL_ARRAYS + 2)).from_address(pointers)
        nodes.append((ctypes.c_void_p(function), blocks, threads, [cell[0] for cell in cells]))
        node._obj.value = len(nodes)

    def launch_graph(self, executable, stream):
        for node in self.look_up(executable, self.graphs):
            self.run(*node)

    def destroy(self, graph):
        self.graphs[graph.value - 1] = None, None


class RefusalError(Exception):
    """It holds the driver's code."""
