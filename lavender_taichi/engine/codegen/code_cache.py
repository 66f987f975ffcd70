"""Keeps the code of CPU and CUDA kernels on disk, and has worker processes compile the rest."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version
from pathlib import Path
from queue import SimpleQueue

import lavender_taichi.kernels
from lavender_taichi.core.cache import load, made_once
from lavender_taichi.core.errors import BackendError
from lavender_taichi.core.processes import command_to_call
from lavender_taichi.core.progress import Progress
from lavender_taichi.engine.codegen.carried_text import has_taichi, require_text_of
from lavender_taichi.engine.codegen.compile_worker import serve
from lavender_taichi.engine.codegen.machine_code import toolchain
from lavender_taichi.engine.devices.probes import usable_cores

_MOST_WORKERS = 8
_PACKAGE = Path(__file__).parents[2]
# All that shapes a kernel, beside `kernels` itself.
SOURCES = [
    "core/arrays.py",
    "core/shapes.py",
    "core/enums.py",
    "core/columns.py",
    "model/*.py",
    "engine/pipeline/*.py",
    "engine/codegen/*.py",
]


def fetch_code(
    names: Sequence[str], target: str, float64: bool, progress: Progress
) -> dict[str, bytes]:
    found = {name: code for name in names if (code := load(_entry(name, target, float64)))}
    missing = [name for name in names if name not in found]
    if missing:
        progress(0, len(missing), "kernels, once for this machine")
    for done, (name, code) in enumerate(_compile(missing, target, float64), 1):
        found[name] = code
        progress(done, len(missing), name.replace("_", " "))
    return found


def _entry(name: str, target: str, float64: bool) -> str:
    return f"{target}/{source_key()}-{64 if float64 else 32}/{name}.bin"


def source_files() -> list[Path]:
    kernels = Path(lavender_taichi.kernels.__file__).parent
    files: list[Path] = []
    for folder, pattern in [*((_PACKAGE, pattern) for pattern in SOURCES), (kernels, "**/*.py")]:
        if not (found := sorted(folder.glob(pattern))):
            raise BackendError(
                f"the installation lacks {folder / pattern}, which kernels are made of"
            )
        files += found
    return files


def source_digest() -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, source_files()))).hexdigest()


@cache
def source_key() -> str:
    tracer = version("taichi") if has_taichi() else "carried"
    return hashlib.sha256(f"{tracer} {toolchain()} {source_digest()}".encode()).hexdigest()[:20]


def _require_unchanged_source() -> None:
    """A worker reads the files anew. Code for another layout would corrupt memory, if kept."""
    if source_key.__wrapped__() != source_key():
        raise BackendError("lavender_taichi's files changed while this program ran; start it again")


class _Worker:
    def __init__(self, target: str, float64: bool, stack: ExitStack) -> None:
        self._log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            command_to_call(serve, target, float64),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        stack.enter_context(self._process)
        stack.callback(self._process.kill)

    def compile(self, name: str) -> bytes:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        try:
            os.write(requests.fileno(), f"{name}\n".encode())
            length = int.from_bytes(replies.read(8), "little")
            if length and len(code := replies.read(length)) == length:
                _require_unchanged_source()
                return code
        except OSError:  # a broken pipe, which has another number on Windows
            pass
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace")[-2000:]
        raise BackendError(f"the kernel {name} could not be compiled:\n{last_words}")


def _compile(names: Sequence[str], target: str, float64: bool) -> Iterator[tuple[str, bytes]]:
    count = min(len(names), usable_cores(), _MOST_WORKERS)
    if not count:
        return
    if not has_taichi():
        require_text_of(source_digest())
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def compile_one(name: str) -> tuple[str, bytes]:
        worker = idle.get()
        try:
            return name, made_once(_entry(name, target, float64), lambda: worker.compile(name))
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as pool, ExitStack() as stack:
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        for _ in range(count):
            idle.put(_Worker(target, float64, stack))
        for job in as_completed([pool.submit(compile_one, name) for name in names]):
            yield job.result()
