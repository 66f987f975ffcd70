"""The CUDA batch, with a stand-in driver that runs its kernels' IR on the CPU, thread by thread.

It checks addresses, arguments and transfers where there is no GPU. It is not a run on one.
"""

import ctypes
import re
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

import lavender_taichi as lt
from lavender_taichi.engine.backends import cuda_batch, cuda_driver
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.codegen.machine_code import Library, compile_ir
from lavender_taichi.engine.devices.probes import BackendReport

PLACE = ("ctaid.x", "ntid.x", "tid.x")
ROVER = """
<worldbody><geom type="plane" size="1 1 1"/><body pos="0 0 .1"><freejoint/><geom size=".1"/>
  <body><joint name="a" axis="0 1 0" range="-5 5"/><geom size=".05" pos=".2 0 0"/></body>
</body></worldbody><actuator><motor joint="a"/></actuator>
"""


def for_this_cpu(ir):
    """A thread's place, which a GPU has in registers, becomes three more parameters."""
    parameters = "".join(f"i32 %{name}.32, " for name in PLACE)
    ir = re.sub(r".* = call i32 @llvm.nvvm.*\n|declare i32 @llvm.nvvm.*\n", "", ir)
    return compile_ir(re.sub(r"define ptx_kernel (void @\w+\()", rf"define \1{parameters}", ir))


def fetch_for_this_cpu(names, target, float64, progress):
    program = f"""
from lavender_taichi.engine.codegen import compile_worker, ptx
for name in {names}:
    ir = compile_worker.kernel_ir(name, "cuda", {float64})
    print(ptx.as_entry(ir, "lavender_" + name, {float64}), end="\\0")
"""
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split("\0")
    return {name: for_this_cpu(ir) for name, ir in zip(names, modules, strict=False)}


class StandIn:
    def __init__(self):
        self.memory, self.modules, self.functions = {}, [], []

    def __getattr__(self, name):
        """The driver's function of that name, which reports success."""
        work = {
            "cuMemAlloc_v2": self.allocate,
            "cuMemsetD8_v2": lambda at, byte, size: ctypes.memset(at.value, byte, size.value),
            "cuMemcpyHtoDAsync_v2": lambda at, host, size, _: ctypes.memmove(
                at.value, host, size.value
            ),
            "cuMemcpyDtoH_v2": lambda host, at, size: ctypes.memmove(host, at.value, size.value),
            "cuModuleLoadData": lambda module, code: self.hand_out(module, self.modules, code),
            "cuModuleGetFunction": self.find_function,
            "cuLaunchKernel": self.launch,
        }.get(name, lambda *_: None)
        return lambda *arguments: (work(*arguments), 0)[1]

    def allocate(self, address, size):
        block = np.full(size.value, 255, np.uint8)
        self.memory[block.ctypes.data], address._obj.value = block, block.ctypes.data

    def hand_out(self, handle, table, item):
        table.append(item)
        handle._obj.value = len(table)

    def find_function(self, function, module, symbol):
        library = Library(self.modules[module.value - 1], symbol.decode())
        self.hand_out(function, self.functions, library)

    def launch(self, function, blocks, _y, _z, threads, *rest):
        words = [ctypes.c_uint64.from_address(pointer).value for pointer in rest[4]]
        kind = ctypes.CFUNCTYPE(None, *[ctypes.c_int32] * 3, *[ctypes.c_uint64] * len(words))
        run = kind(self.functions[function.value - 1].address)
        for block, thread in np.ndindex(blocks, threads):
            run(block, threads, thread, *words)


def drive(path):
    scene, rng = lt.Scene.from_file(path), np.random.default_rng(0)
    scene.build(n_envs=37)
    scene.set_qvel(rng.normal(size=(3, 7)), envs_idx=[36, 2, 31])
    scene.set_ctrl([0.5])
    scene.step(3)
    scene.reset(envs_idx=[2])
    states = [scene.rollout(rng.normal(size=(37, steps, 1)))["qpos"] for steps in (2, 4)]
    camera = scene.add_camera((11, 6), pos=(1, 0, 1), far=3)
    states += [camera.render(depth=True, envs_idx=[env])[1] for env in (36, 2)]
    return [*states, scene.get_qvel([31, 0]), scene.get_solver_report()["contacts"]]


@pytest.mark.parametrize("precision", [32, 64])
@pytest.mark.slow
def test_it_gives_the_answers_of_the_cpu(precision, model_file, monkeypatch):
    lt.init(backend=lt.cpu)
    wanted = drive(model_file(ROVER))
    report = BackendReport(lt.cuda, True, "a stand-in", float64=True)
    monkeypatch.setattr(backends, "probe", lambda _: report)
    monkeypatch.setattr(cuda_driver, "load_library", lambda _: StandIn())
    monkeypatch.setattr(cuda_driver, "driver", cache(cuda_driver.Driver))
    monkeypatch.setattr(cuda_batch, "driver", cuda_driver.driver)
    monkeypatch.setattr(cuda_batch, "fetch_code", fetch_for_this_cpu)
    monkeypatch.setattr(cuda_batch, "compile_ptx", for_this_cpu)
    monkeypatch.setattr(cuda_batch, "_functions", {})
    monkeypatch.setattr(cuda_batch, "_transfers", cache(cuda_batch._transfers.__wrapped__))
    lt.init(backend=lt.cuda, precision=precision)
    for values, expected in zip(drive(model_file(ROVER)), wanted, strict=True):
        assert_allclose(values, expected, atol=2e-3)
    assert wanted[-1].max() > 0
