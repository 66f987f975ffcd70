"""Puts every kernel's LLVM text into the package, so that its wheel runs without Taichi.

    python scripts/carry_kernels.py && pip wheel --no-deps .

That wheel is for Linux on ARM and Intel Macs. Make it again after a change to the source.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

from rich.progress import track

from lavender_taichi.core.files import replacing
from lavender_taichi.engine.codegen.carried_text import ARCHIVE, member
from lavender_taichi.engine.codegen.code_cache import source_digest
from lavender_taichi.engine.codegen.compile_worker import kernel_ir
from lavender_taichi.engine.codegen.machine_code import FEW_LANES, LANES
from lavender_taichi.engine.devices.probes import usable_cores
from lavender_taichi.engine.pipeline.rays import PICTURES
from lavender_taichi.engine.pipeline.schedule import KERNELS

Build = tuple[str, str, bool]  # a kernel, a target, and whether it has 64 bits


def all_builds() -> list[Build]:
    return [
        (name, target, float64)
        for float64 in (False, True)
        for target in LANES
        for name, kernel in KERNELS.items()
        if target == "cuda" or (target == "pixel_cpu") == (kernel in PICTURES)
    ]


def text_of(build: Build) -> str:
    LANES["cpu"] = FEW_LANES  # whatever this machine has
    return kernel_ir(*build)


def write_archive(path: Path, builds: list[Build]) -> None:
    with replacing(path) as file, ZipFile(file, "w", ZIP_LZMA) as archive:
        archive.comment = source_digest().encode()
        for float64 in (False, True):  # a process of Taichi's has one precision
            some = [build for build in builds if build[2] == float64]
            with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
                texts = track(pool.map(text_of, some), f"float{64 if float64 else 32}", len(some))
                for build, text in zip(some, texts, strict=True):
                    archive.writestr(member(*build), text)


if __name__ == "__main__":
    write_archive(ARCHIVE, all_builds())
    print(f"wrote {ARCHIVE}")
