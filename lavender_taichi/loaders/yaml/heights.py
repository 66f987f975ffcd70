"""A terrain's heights, which YAML may give as the name of a CSV or .npy file."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np

from lavender_taichi import morphs
from lavender_taichi.builder import body_declarations
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.paths import expanded
from lavender_taichi.core.validation import Settings, before
from lavender_taichi.loaders.csv_tables import read_table

_GRID = {"type": "array", "minItems": 2, "items": {"type": "array", "minItems": 2}}
_GridOrFile = Annotated[
    Any,
    before(
        lambda given: given if isinstance(given, str) else morphs.height_grid(given),
        lambda _: {"anyOf": [_GRID, {"type": "string"}]},
    ),
]


class Terrain(morphs.Terrain):
    """Fixed ground on a square grid. `height_field` is rows of numbers, or a CSV or .npy file."""

    height_field: _GridOrFile


class Heightfield(body_declarations.Heightfield):
    """Static ground, centred on its position. `heights` is rows, or a CSV or .npy file."""

    heights: _GridOrFile


# The classes of the Python API, each with the one that stands in for it until the file is read.
STAND_INS: dict[type[Settings], type[Settings]] = {
    morphs.Terrain: Terrain,
    body_declarations.Heightfield: Heightfield,
}
GRID_KEYS: dict[type[Settings], str] = {
    morphs.Terrain: "height_field",
    body_declarations.Heightfield: "heights",
}


def read_heights(file: str, folder: Path) -> list[list[float]]:
    path = expanded(file, folder)
    if not is_file(path):
        raise ConfigError(f"expected rows of numbers, or a CSV or .npy file; there is no {path}")
    if path.suffix.lower() != ".npy":
        return morphs.height_grid(read_table(path).values)
    try:
        grid = np.lib.format.open_memmap(path, mode="r")  # which reads no pickle, and no data yet
    except (OSError, ValueError, OverflowError) as error:
        raise ConfigError(f"{path} is not an array of numbers from numpy.save: {error}") from None
    if grid.dtype.kind not in "iuf" or grid.size > morphs.MAX_TERRAIN_POINTS:
        raise ConfigError(
            f"{path}: expected at most {morphs.MAX_TERRAIN_POINTS:,} real numbers, got "
            f"{grid.size:,} of the type {grid.dtype}"
        )
    return morphs.height_grid(grid)
