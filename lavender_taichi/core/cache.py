"""Keeps on disk what is slow to compute: machine code, hulls, convex parts and ray hierarchies."""

import hashlib
import inspect
import io
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.files import write_whole
from lavender_taichi.core.paths import cache_dir

_DIGEST_BYTES = 32
_SECONDS_TO_WAIT = 60  # for another process, which may have been suspended


def load(name: str) -> bytes | None:
    """What `store` kept. A damaged file counts as missing: running it as code would crash."""
    try:
        kept = (cache_dir() / name).read_bytes()
    except OSError:
        return None
    digest, content = kept[:_DIGEST_BYTES], kept[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


def store(name: str, content: bytes) -> None:
    """Keep bytes under a relative path. A cache that cannot be written costs only time."""
    path = cache_dir() / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, hashlib.sha256(content).digest() + content)
    except OSError as error:
        warnings.warn(
            f"compiled kernels and meshes cannot be kept in {cache_dir()} ({error.strerror}), so "
            "every start makes them again; set LAVENDER_CACHE_DIR to a folder that can be written",
            stacklevel=1,
        )


def made_once(name: str, make: Callable[[], bytes]) -> bytes:
    """Make and store what is missing. Processes that start together wait for the first of them."""
    from filelock import FileLock

    lock = cache_dir() / f"{name}.lock"
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # without the lock, work is only repeated
            lock.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock, _SECONDS_TO_WAIT))
        if not (content := load(name)):
            store(name, content := make())
    return content


def cached_arrays(kind: str, compute: Callable[..., Sequence[Any]], *inputs: Any) -> list[Any]:
    """`compute(*inputs)`, kept until the inputs or the source of its module change."""
    key = hashlib.sha256(_source(inspect.getfile(compute)))
    for array in map(np.ascontiguousarray, inputs):
        key.update(f"{array.dtype}{array.shape}".encode())
        key.update(array.data)
    name = f"{kind}/{key.hexdigest()}.bin"
    if kept := load(name):
        return list(np.load(io.BytesIO(kept)).values())
    arrays, file = compute(*inputs), io.BytesIO()
    np.savez(file, *arrays)
    store(name, file.getvalue())
    return list(arrays)


@cache
def _source(file: str) -> bytes:
    return Path(file).read_bytes()
