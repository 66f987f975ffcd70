"""CoACD's convex parts of a surface. It can take minutes, so they are kept on disk."""

import hashlib
import os
from contextlib import suppress
from importlib.metadata import version
from zipfile import BadZipFile

import numpy as np

from lavender_taichi.model import Floats, Ints
from lavender_taichi.paths import cache_dir

CONCAVITY = 0.05  # that is left, in a mesh that is scaled to a length of 2
MAX_PARTS = 64


def coacd_parts(vertices: Floats, faces: Ints) -> list[Floats]:
    """The corners of each part. Raises ImportError without CoACD."""
    import coacd

    settings = {"threshold": CONCAVITY, "max_convex_hull": MAX_PARTS, "seed": 0}
    recipe = repr((version("coacd"), settings, len(vertices))).encode()
    key = hashlib.sha256(recipe + vertices.tobytes() + faces.tobytes()).hexdigest()
    path = cache_dir() / "convex_parts" / f"{key}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        return list(np.load(file).values())
    coacd.set_log_level("off")
    parts = [points for points, _ in coacd.run_coacd(coacd.Mesh(vertices, faces), **settings)]
    with suppress(OSError):  # a cache that cannot be written costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(draft, *parts)
        draft.replace(path)
    return parts
