"""Keeps the hulls of large meshes on disk, as finding their faces takes most of a start."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from lavender_taichi.compiler import hulls
from lavender_taichi.model import Floats
from lavender_taichi.paths import cache_dir

_FEW_POINTS = 100


def cached_polytope(points: Floats) -> hulls.Polytope:
    if len(points) < _FEW_POINTS:
        return hulls.convex_polytope(points)
    key = hashlib.sha256(_source() + np.ascontiguousarray(points).tobytes()).hexdigest()[:32]
    path = cache_dir() / "hulls" / f"{key}.npz"
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), path.open("rb") as file:
        kept = dict(np.load(file))
        corners, ends = kept.pop("corners").tolist(), kept.pop("ends").tolist()
        faces = [corners[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return hulls.Polytope(faces=faces, **kept)
    polytope = hulls.convex_polytope(points)
    with suppress(OSError):  # the engine warns of a cache that cannot be written
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(
            partial,
            vertices=polytope.vertices,
            normals=polytope.normals,
            centre=polytope.centre,
            axes=polytope.axes,
            corners=np.concatenate(polytope.faces),
            ends=np.cumsum([len(face) for face in polytope.faces]),
        )
        partial.replace(path)
    return polytope


@cache
def _source() -> bytes:
    return Path(hulls.__file__).read_bytes()
