"""The CUDA kernels assemble. That proves nothing about what they compute."""

import re

import pytest

from lavender_taichi.core.progress import quietly
from lavender_taichi.engine.codegen.code_cache import fetch_code
from lavender_taichi.engine.codegen.ptx import assemble, compile_ptx, find_ptxas, transfer_ir
from lavender_taichi.engine.pipeline.schedule import KERNELS

pytestmark = pytest.mark.skipif(not find_ptxas(), reason="needs ptxas")


@pytest.mark.parametrize(("float64", "names"), [(False, list(KERNELS)), (True, ["convex"])])
@pytest.mark.slow
def test_every_kernel_assembles(float64, names):
    for name, ptx in fetch_code(names, "cuda", float64, quietly).items():
        report = assemble(ptx, "sm_80")
        assert f"entry function 'lavender_{name}'" in report
        assert float64 or re.findall(r"(\d+) bytes spill stores", report) == ["0"]


def test_the_transfers_assemble():
    assert assemble(compile_ptx(transfer_ir()), "sm_80").count("entry function") == 4
