"""A mesh as a heightfield."""

from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.genesis.arguments import require_default
from lavender_taichi.geometry.meshes import load_mesh
from lavender_taichi.geometry.terrains import heights_of_triangles
from lavender_taichi.spec.parts import MeshSpec


def mesh_to_heightfield(
    path: str | Path, spacing: Any, oversample: int = 1, *, up_axis: str = "z"
) -> tuple[Floats, Floats, Floats]:
    """The heights, and their x and y. Each is the highest of `oversample` squared samples."""
    require_default("mesh_to_heightfield: up_axis", up_axis.lower(), "z")
    triangles = load_mesh(MeshSpec(source=str(path), path=Path(path))).triangles
    low, high = triangles.min(axis=(0, 1))[:2], triangles.max(axis=(0, 1))[:2]
    rows, columns = counts = np.ceil((high - low) / spacing).astype(int) + 1
    fine = heights_of_triangles(triangles, *map(np.linspace, low, high, counts * oversample))
    xs, ys = map(np.linspace, low, high, counts)
    return fine.reshape(rows, oversample, columns, oversample).max(axis=(1, 3)), xs, ys
