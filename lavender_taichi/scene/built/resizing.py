"""A primitive's size in each environment, and what follows from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.selection import Array, Selection, at_least, at_most

ARGUMENTS = {
    GeomType.BOX: ("size",),
    GeomType.ELLIPSOID: ("size",),
    GeomType.SPHERE: ("radius",),
    GeomType.CAPSULE: ("radius", "length"),
    GeomType.CYLINDER: ("radius", "length"),
}
_LEAST_SIZE = 1e-6
LONGEST = 1e7  # metres: with the greatest mass, an inertia stays finite in single precision


def read_size(simulation: Simulation, geom: int, selection: Selection) -> dict[str, Array]:
    box = simulation.read(Data.geom_box, selection.envs, range(geom, geom + 1))
    sizes = {"size": 2 * box, "radius": box[:, 0], "length": 2 * box[:, 2]}
    return {name: sizes[name] for name in ARGUMENTS[simulation.model.geom.type[geom]]}


def resize(
    simulation: Simulation, geom: int, given: Mapping[str, Any], selection: Selection
) -> Floats:
    """Returns the inertia of each unit of its mass, in its body's axes."""
    model, at = simulation.model, (selection.envs, range(geom, geom + 1))
    kind = GeomType(model.geom.type[geom])
    box = _half_extents(kind, simulation.read(Data.geom_box, *at), given, selection)
    radius, _, half = box.T
    size, reach = box, np.linalg.norm(box, axis=1) if kind == GeomType.BOX else box.max(axis=1)
    if "radius" in ARGUMENTS[kind]:
        axis = half if kind == GeomType.CYLINDER else half - radius
        size = np.column_stack([radius, axis, 0 * radius])
    if kind == GeomType.CYLINDER:
        reach = np.hypot(radius, half)
    simulation.write(Data.geom_box, box, *at)
    simulation.write(Data.geom_size, size, *at)
    simulation.write(Data.geom_radius, reach[:, None], *at)
    radii = simulation.read(Data.geom_radius, selection.envs)
    growth = radii / np.where(model.geom.bounding_radius > 0, model.geom.bounding_radius, 1)
    simulation.write(Data.geom_growth, growth.max(axis=1, keepdims=True, initial=1), selection.envs)
    simulation.clear_warm_starts(selection.envs)
    spread, axes = _mean_squares(kind, box), quat_to_matrix(model.geom.quat[geom])
    moments = spread.sum(axis=1, keepdims=True) - spread
    return np.asarray((axes[None, :, None] * axes * moments[:, None, None]).sum(axis=-1))


def _half_extents(
    kind: GeomType, present: Array, given: Mapping[str, Any], selection: Selection
) -> Floats:
    stated, box = (
        {name for name, value in given.items() if value is not None},
        present.astype(float),
    )
    if not stated or stated - set(ARGUMENTS[kind]):
        wanted = " or ".join(f"{name}=" for name in ARGUMENTS[kind])
        raise ShapeError(f"the size of a {kind.name.lower()} is given as {wanted}")
    if "size" in stated:
        box[:] = at_least(_LEAST_SIZE, "size", selection.take("size", given["size"], 3)) / 2
    if "radius" in stated:
        box[:, : 3 if kind == GeomType.SPHERE else 2] = selection.column(
            "radius", given["radius"], _LEAST_SIZE
        )
    if "length" in stated:
        box[:, 2:] = selection.column("length", given["length"], _LEAST_SIZE) / 2
    at_most(LONGEST, "the size", 2 * box)
    box = box.astype(present.dtype)
    if kind == GeomType.CAPSULE and (box[:, 2] <= box[:, 0]).any():
        raise ShapeError("a capsule's length is tip to tip, so it must exceed twice the radius")
    return box.astype(float)


def _mean_squares(kind: GeomType, box: Floats) -> Floats:
    """Of each coordinate, over a uniform solid."""
    if kind != GeomType.CAPSULE:
        divisors = {GeomType.BOX: (3, 3, 3), GeomType.CYLINDER: (4, 4, 3)}.get(kind, (5, 5, 5))
        return np.asarray(box**2 / divisors)
    r, h = box[:, 0], box[:, 2] - box[:, 0]
    caps = 2 * r / (2 * r + 3 * h)  # their share of the volume
    across = r**2 * (caps / 5 + (1 - caps) / 4)
    along = caps * (r**2 / 5 + h**2 + 0.75 * h * r) + (1 - caps) * h**2 / 3
    return np.column_stack([across, across, along])
