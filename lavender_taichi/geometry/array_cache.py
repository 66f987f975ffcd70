"""Keeps arrays that are slow to compute on disk."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import numpy as np

from lavender_taichi.core.paths import cache_dir


def cached_arrays(kind: str, key: str, compute: Callable[[], list[Any]]) -> list[Any]:
    """A damaged file counts as missing, and a cache that cannot be written costs only time."""
    path = cache_dir() / kind / f"{key}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        return list(np.load(file).values())
    arrays = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(draft, *arrays)
        draft.replace(path)
    return arrays
