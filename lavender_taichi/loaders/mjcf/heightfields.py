"""Heights from a PNG image, from MuJoCo's binary file, or from the model itself."""

import warnings
from pathlib import Path

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.files import is_file
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values, read, require
from lavender_taichi.loaders.mjcf.settings import Settings
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import HeightfieldSpec, Vector, vector

MAX_HEIGHTS = 5_000_000


def read_heightfield(element: Element, settings: Settings) -> tuple[HeightfieldSpec, Vector]:
    """With the size of its geoms. The heights are stretched to span from 0 to the stated one."""
    values = read(element, schema.HEIGHTFIELD)
    require(element, "size")
    x, y, height, base = values["size"] or (0,) * 4
    if min(x, y, height, base) <= 0:
        raise element.error("size must be 4 positive numbers")
    if not values["file"]:
        grid = _inline(element, values)
    elif values["nrow"] or values["ncol"] or values["elevation"]:
        raise element.error("give a file, or nrow and ncol, not both")
    else:
        grid = _from_file(element, settings.asset_path(element, values["file"]), values)
    if not np.isfinite(grid).all():
        raise element.error("the file has a height that is not finite")
    field = HeightfieldSpec(
        name=values["name"],
        source=element.source,
        heights=vector((grid - grid.min()) / max(np.ptp(grid), 1e-15) * height),
        column_count=grid.shape[1],
        nominal_height=height,
    )
    return field, (x, y, base)


def _check_shape(element: Element, rows: int, columns: int) -> None:
    if min(rows, columns) < 2 or rows * columns > MAX_HEIGHTS:
        raise element.error(
            f"a heightfield needs at least 2 rows and 2 columns and at most {MAX_HEIGHTS:,} "
            f"heights, but has {rows} by {columns}"
        )


def _inline(element: Element, values: Values) -> Floats:
    rows, columns, given = values["nrow"], values["ncol"], values["elevation"]
    _check_shape(element, rows, columns)
    if not given:
        return np.zeros((rows, columns))
    if len(given) != rows * columns:
        raise element.error(f"elevation has {len(given)} numbers, not {rows} by {columns}")
    return np.reshape(given, (rows, columns))[::-1]  # written as a map is drawn, with +y on top


def _from_file(element: Element, path: Path, values: Values) -> Floats:
    if not is_file(path):
        raise element.error(f"there is no heightfield file at {path}")
    content_type = values["content_type"]
    is_png = content_type == "image/png" if content_type else path.suffix.lower() == ".png"
    try:
        return _from_png(element, path) if is_png else _from_binary(element, path)
    except (OSError, ValueError, SyntaxError) as error:  # Pillow raises each for a damaged file
        raise element.error(f"{path} cannot be read: {error}") from None


def _from_png(element: Element, path: Path) -> Floats:
    """As in MuJoCo, only the red channel counts, and only its top 8 bits."""
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as image, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # that a palette's transparency is dropped
        _check_shape(element, image.height, image.width)
        if image.mode.startswith("I"):
            levels = np.asarray(image) >> 8
        else:
            levels = np.asarray(image.convert("RGB"))[..., 0]
    return np.array(levels[::-1], np.float64)


def _from_binary(element: Element, path: Path) -> Floats:
    header = np.fromfile(path, "<i4", 2).tolist()
    if len(header) < 2 or path.stat().st_size != 8 + 4 * header[0] * header[1]:
        raise ValueError("expected a PNG, or two int32 counts and then their product of float32")
    _check_shape(element, *header)
    return np.fromfile(path, "<f4", offset=8).reshape(header).astype(np.float64)
