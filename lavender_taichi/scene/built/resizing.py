"""A primitive's size in each environment, and what follows from it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, at_least, at_most
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.abilities import LEAST_SIZE, LONGEST, primitive, sized
from lavender_taichi.scene.selection import Selection


def read_size(simulation: Simulation, body: int, selection: Selection) -> dict[str, Array]:
    geom = primitive(simulation.model, body)
    box = simulation.read(Data.geom_box, selection.envs, range(geom, geom + 1))
    sizes = {"size": 2 * box, "radius": box[:, 0], "length": 2 * box[:, 2]}
    return {key: sizes[key] for key in PRIMITIVES[simulation.model.geom.type[geom]].keys}


def resize(
    simulation: Simulation, body: int, given: Mapping[str, Any], selection: Selection
) -> Floats:
    """Returns the inertia of each unit of its mass, in its body's axes."""
    model, geom = simulation.model, primitive(simulation.model, body)
    shape, at = PRIMITIVES[model.geom.type[geom]], (selection.envs, range(geom, geom + 1))
    present = read_size(simulation, body, selection)
    values = {key: value.astype(float).T for key, value in present.items()}
    for key in [key for key, value in given.items() if value is not None] or ["none"]:
        sized(model, body, key, {})
        taken = selection.take(key, given[key], *present[key].shape[1:])
        values[key].T[:] = at_least(LEAST_SIZE, key, taken)
    at_most(LONGEST, "the size", 2 * np.column_stack(shape.extents(*shape.size_from(values))))
    # A capsule's rule must hold for the rounded numbers that kernels get.
    values = {key: value.astype(present[key].dtype).astype(float) for key, value in values.items()}
    sized(model, body, key, values)
    size = shape.size_from(values)
    simulation.write(Data.geom_box, np.column_stack(shape.extents(*size)), *at)
    simulation.write(Data.geom_size, np.column_stack(size), *at)
    simulation.write(Data.geom_radius, shape.reach(*size)[:, None], *at)
    simulation.clear_warm_starts(selection.envs)
    moments, axes = shape.gyration(size).T, quat_to_matrix(model.geom.quat[geom])
    return np.asarray((axes[None, :, None] * axes * moments[:, None, None]).sum(axis=-1))
