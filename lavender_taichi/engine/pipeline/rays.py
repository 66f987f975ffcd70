"""The kernels of rays and pictures, and the lengths of their fields."""

from functools import partial
from typing import Any

from lavender_taichi.engine.backends import start as backends
from lavender_taichi.kernels.data.stage import Stage
from lavender_taichi.kernels.pictures.painting import paint_pixels
from lavender_taichi.kernels.rays import casting
from lavender_taichi.model.scenery import SurfaceKind
from lavender_taichi.model.tables import Model

KERNELS: dict[str, list[Stage]] = {
    "aim_rays": [casting.aim_rays],
    "ray_window": [casting.move_window],
    "primitive_rays": [casting.cast_at_primitives],
    "heightfield_rays": [casting.cast_at_heightfields],
    "mesh_rays": [casting.cast_at_meshes],
}


def picture_kernel(meshes: bool, heightfields: bool) -> str:
    return f"{'mesh_' * meshes}{'heightfield_' * heightfields}picture"


# These run on a batch of pixels, which has tables and fields of its own.
PICTURE_KERNELS: dict[str, list[Any]] = {
    picture_kernel(meshes, heightfields): [
        partial(paint_pixels, meshes=meshes, heightfields=heightfields)
    ]
    for meshes in (False, True)
    for heightfields in (False, True)
}


def ray_kernels(model: Model) -> list[str]:
    """Those that fill `ray_distance`, once the bodies are placed. They must run together."""
    scenery = model.scenery
    if not len(scenery.ray):
        return []
    casts = [f"{kind.name.lower()}_rays" for kind in SurfaceKind if scenery.surface_run.count[kind]]
    if backends.current().report.software:  # it ends a thread's loops after 65,535 turns
        casts = ["ray_window", *casts] * -(-len(scenery.ray) // casting.WINDOW)
    return ["aim_rays", *casts]


def lengths(model: Model) -> dict[str, int]:
    return {"ray_window_bound": 2 * bool(len(model.scenery.ray))}
