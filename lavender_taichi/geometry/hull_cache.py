"""Keeps the hulls of large meshes on disk, as finding their faces takes most of a start."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.geometry import hulls
from lavender_taichi.geometry.array_cache import cached_arrays

_FEW_POINTS = 100


def cached_polytope(points: Floats) -> hulls.Polytope:
    if len(points) < _FEW_POINTS:
        return hulls.convex_polytope(points)
    key = hashlib.sha256(_source() + np.ascontiguousarray(points).tobytes()).hexdigest()

    def compute() -> list[Any]:
        hull = hulls.convex_polytope(points)
        corners, ends = np.concatenate(hull.faces), np.cumsum([len(face) for face in hull.faces])
        return [hull.vertices, corners, ends, hull.normals, hull.centre, hull.axes]

    vertices, corners, ends, normals, centre, axes = cached_arrays("hulls", key, compute)
    faces = [face.tolist() for face in np.split(corners, ends[:-1])]
    return hulls.Polytope(vertices, faces, normals, centre, axes)


@cache
def _source() -> bytes:
    return Path(hulls.__file__).read_bytes()
