"""A primitive's size in each environment, and what follows from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.core.shapes import PRIMITIVES, Primitive, Triple
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.selection import Selection, at_least, at_most

_LEAST_SIZE = 1e-6
LONGEST = 1e7  # metres: with the greatest mass, an inertia stays finite in single precision


def read_size(simulation: Simulation, geom: int, selection: Selection) -> dict[str, Array]:
    box = simulation.read(Data.geom_box, selection.envs, range(geom, geom + 1))
    sizes = {"size": 2 * box, "radius": box[:, 0], "length": 2 * box[:, 2]}
    return {key: sizes[key] for key in PRIMITIVES[simulation.model.geom.type[geom]].keys}


def resize(
    simulation: Simulation, geom: int, given: Mapping[str, Any], selection: Selection
) -> Floats:
    """Returns the inertia of each unit of its mass, in its body's axes."""
    model, at = simulation.model, (selection.envs, range(geom, geom + 1))
    shape = PRIMITIVES[model.geom.type[geom]]
    size = _checked_size(shape, read_size(simulation, geom, selection), given, selection)
    simulation.write(Data.geom_box, np.column_stack(shape.extents(*size)), *at)
    simulation.write(Data.geom_size, np.column_stack(size), *at)
    simulation.write(Data.geom_radius, shape.reach(*size)[:, None], *at)
    simulation.clear_warm_starts(selection.envs)
    moments, axes = shape.gyration(size).T, quat_to_matrix(model.geom.quat[geom])
    return np.asarray((axes[None, :, None] * axes * moments[:, None, None]).sum(axis=-1))


def _checked_size(
    shape: Primitive, present: Mapping[str, Array], given: Mapping[str, Any], selection: Selection
) -> Triple:
    stated = [key for key, value in given.items() if value is not None]
    if not stated or not present.keys() >= set(stated):
        wanted = " or ".join(f"{key}=" for key in shape.keys)
        raise ShapeError(f"the size of a {shape.word} is given as {wanted}")
    values = {key: value.astype(float).T for key, value in present.items()}
    for key in stated:
        if key == "size":
            values[key].T[:] = at_least(_LEAST_SIZE, key, selection.take(key, given[key], 3))
        else:
            values[key][:, None] = selection.column(key, given[key], _LEAST_SIZE)
    at_most(LONGEST, "the size", 2 * np.column_stack(shape.extents(*shape.size_from(values))))
    # The rule must hold for the rounded numbers that kernels get.
    values = {key: value.astype(present[key].dtype).astype(float) for key, value in values.items()}
    if rule := shape.broken_rule(values):
        raise ShapeError(f"a {shape.word}'s {': '.join(rule)}")
    return shape.size_from(values)
