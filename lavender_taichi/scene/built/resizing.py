"""A primitive's size in each environment, and what follows from it."""

from collections.abc import Mapping
from typing import Any

from lavender_taichi.core.arrays import (
    Array,
    as_array,
    at_least,
    at_most,
    is_tensor,
    like,
    namespace,
)
from lavender_taichi.core.masks import Mask
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.abilities import LEAST_SIZE, LONGEST, primitive, sized
from lavender_taichi.scene.selection import Selection


def read_size(simulation: Simulation, body: int, selection: Selection) -> dict[str, Array]:
    geom = primitive(simulation.model, body)
    box = simulation.fetch(Data.geom_box, selection.envs, range(geom, geom + 1))
    sizes = {"size": 2 * box, "radius": box[:, 0], "length": 2 * box[:, 2]}
    return {key: sizes[key] for key in PRIMITIVES[simulation.model.geom.type[geom]].keys}


def resize(
    simulation: Simulation, body: int, given: Mapping[str, Any], selection: Selection
) -> Any:
    """Returns the inertia of each unit of its mass, in its body's axes."""
    model, geom = simulation.model, primitive(simulation.model, body)
    shape, at = PRIMITIVES[model.geom.type[geom]], (selection.envs, range(geom, geom + 1))
    present = read_size(simulation, body, selection)
    taken = {}
    for key in [key for key, value in given.items() if value is not None] or ["none"]:
        sized(model, body, key, {})
        numbers = selection.pass_on(key, given[key], *present[key].shape[1:])
        taken[key] = at_least(LEAST_SIZE, key, numbers)
    if not any(map(is_tensor, taken.values())) and not isinstance(selection.envs, Mask):
        present = {
            key: as_array(key, value) for key, value in present.items()
        }  # errors can be raised
    xp = namespace(present[key])
    values = {key: xp.astype(value, xp.float64) for key, value in present.items()}
    for name, numbers in taken.items():
        values[name][:] = like(values[name], numbers)
    values = {key: xp.moveaxis(value, 0, -1) for key, value in values.items()}
    extents = at_most(LONGEST, "the size", 2 * xp.stack(shape.extents(*shape.size_from(values))))
    values[key] = values[key] + 0 * xp.sum(extents, axis=0)  # NaN, where a tensor was refused
    # A capsule's rule must hold for the rounded numbers that kernels get.
    values = {k: xp.astype(xp.astype(v, present[k].dtype), xp.float64) for k, v in values.items()}
    sized(model, body, key, values)
    size = shape.size_from(values)
    simulation.write(Data.geom_box, xp.stack(shape.extents(*size), axis=1), *at)
    simulation.write(Data.geom_size, xp.stack(size, axis=1), *at)
    simulation.write(Data.geom_radius, shape.reach(*size)[:, None], *at)
    simulation.clear_warm_starts(selection.envs)
    moments = shape.gyration(size).T
    axes = like(moments, quat_to_matrix(model.geom.quat[geom]))
    return xp.sum(axes[None, :, None] * axes * moments[:, None, None], axis=-1)
