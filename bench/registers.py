"""The registers and spills of each CUDA kernel. It needs `ptxas`, and no GPU.

python bench/registers.py [--card sm_90]
"""

import argparse
import re

from lavender_taichi.core.progress import quietly
from lavender_taichi.engine.codegen.code_cache import fetch_code
from lavender_taichi.engine.codegen.ptx import assemble, find_ptxas
from lavender_taichi.engine.pipeline.schedule import KERNELS


def main() -> None:
    parser = argparse.ArgumentParser(description="Registers and spills of the CUDA kernels.")
    parser.add_argument("--card", default="sm_90")
    args = parser.parse_args()
    if not find_ptxas():
        raise SystemExit("there is no ptxas: pip install nvidia-cuda-nvcc-cu12")
    print(f"{'kernel':24}registers  bytes spilled")
    for name, ptx in sorted(fetch_code(list(KERNELS), "cuda", False, quietly).items()):
        report = assemble(ptx, args.card)
        used, spilled = (
            re.findall(rf"(\d+) {what}", report)[0] for what in ("reg", "bytes spill st")
        )
        print(f"{name:24}{used:>9}{spilled:>15}")


if __name__ == "__main__":
    main()
