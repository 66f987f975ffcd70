"""The machine code for ARM, and for an x86 without AVX, under emulation and beside this CPU's."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from emulation import ARM, WITHOUT_AVX, call_on
from numpy.testing import assert_allclose, assert_array_equal
from scenes import FRANKA, FRANKA_HOME

import lavender_taichi as lt
from lavender_taichi.engine.backends import cpu_batch
from lavender_taichi.engine.codegen import machine_code
from lavender_taichi.engine.codegen.llvm_text import KERNEL_ARRAYS

each_machine = pytest.mark.parametrize("machine", [ARM, WITHOUT_AVX], ids=lambda m: m.cpu)
PRODUCTS = f"""
define void @products({", ".join(f"ptr %array{k}" for k in range(KERNEL_ARRAYS))}) {{
  %a = load <8 x float>, ptr %array2
  %b = load <8 x float>, ptr %array3
  %product = fmul <8 x float> %a, %b
  store <8 x float> %product, ptr %array2
  ret void
}}
"""


def products():
    """With a denormal result, with a denormal factor, and with neither."""
    arrays = [cpu_batch._aligned_zeros((8,), np.float32) for _ in range(KERNEL_ARRAYS)]
    arrays[2].view(np.int32)[:3] = 57 << 23, 1 << 9, 57 << 23  # 2 to the -70, -140 and -70
    arrays[3][:3] = 2.0**-70, 2.0**100, 3
    kernel = machine_code.Library(machine_code.compile_ir(PRODUCTS), "products")
    program = cpu_batch.Program([kernel.address], [arrays], (0,) * KERNEL_ARRAYS)
    program.launch(np.zeros(1, np.int64), 1)
    return arrays[2][:3].view(np.int32).tolist()


def arm_and_ball():
    """Three tiles, the last not full, of a Franka that moves and a ball that lands and rolls."""
    lt.init(lt.cpu, threads=1)
    scene, rng = lt.Scene(), np.random.default_rng(0)
    scene.add_entity(lt.morphs.Plane())
    arm = scene.add_entity(lt.morphs.MJCF(file=FRANKA))
    ball = scene.add_entity(lt.morphs.Sphere(radius=0.05, pos=(1, 0, 0.08)))
    scene.build(n_envs=19)
    arm.set_qpos(FRANKA_HOME)
    arm.control_dofs_position(FRANKA_HOME + rng.uniform(-0.3, 0.3, (19, 9)))
    ball.set_dofs_velocity(rng.normal(0, 0.5, (19, 6)))
    scene.step(30)
    assert not scene.get_status().any()
    assert scene.get_solver_report()["contacts"].all()
    return scene.get_qpos()


@each_machine
def test_the_tile_loop_flushes_denormals_and_puts_the_mode_back(machine):
    assert call_on(machine, products) == products() == [0, 0, np.float32(3 * 2.0**-70).view("i4")]


def test_the_emulated_x86_stops_at_an_instruction_of_avx(capfd):
    with pytest.raises(subprocess.CalledProcessError):
        call_on(replace(WITHOUT_AVX, features="+avx"), products)
    assert "SIGILL" in capfd.readouterr().err


@pytest.mark.slow
@each_machine
def test_it_steps_as_this_cpu_does(machine):
    """To the bit, if both fuse products into sums or neither does."""
    wanted, found = arm_and_ball(), call_on(machine, arm_and_ball)
    assert np.ptp(wanted, axis=0).max() > 0.3
    if machine_code.x86_lacks("fma") == (machine is WITHOUT_AVX):
        assert_array_equal(found, wanted)
    assert_allclose(found[:, :9], wanted[:, :9], atol=1e-5)
    assert_allclose(found, wanted, atol=1e-2)  # the last bit of a throw turns the ball by 2e-3
