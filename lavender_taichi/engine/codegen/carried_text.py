"""The kernels' LLVM text, which a wheel can carry to the machines that Taichi has no build for."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from lavender_taichi.core.errors import BackendError

ARCHIVE = Path(__file__).with_name("kernel_text.zip")  # its comment is the digest of the source


@cache
def has_taichi() -> bool:
    return find_spec("taichi") is not None


def member(name: str, target: str, float64: bool) -> str:
    return f"{target}-{64 if float64 else 32}/{name}.ll"


def carried_ir(name: str, target: str, float64: bool) -> str:
    with ZipFile(ARCHIVE) as archive:
        return archive.read(member(name, target, float64)).decode()


def require_text_of(source_digest: str) -> None:
    """Text of another source has another layout, and would corrupt memory."""
    try:
        with ZipFile(ARCHIVE) as archive:
            if archive.comment == source_digest.encode():
                return
        lack = "the kernels' text that it carries is of other source files"
    except (OSError, BadZipFile):
        lack = "it does not carry the kernels' text"
    raise BackendError(
        f"this installation has no Taichi, and {lack}. Taichi has no build for Linux on ARM or "
        "Intel Macs: on any other machine, run `python scripts/carry_kernels.py && pip wheel "
        "--no-deps .` in a checkout, and install that wheel here"
    )
