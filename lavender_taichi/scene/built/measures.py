"""Results that are put together from the fields when they are asked for."""

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Ints
from lavender_taichi.engine.plan.pairs import contact_axes
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.model.tables import EntityRows


def dense_entries(plan: Plan, dofs: range | Ints) -> Ints:
    """For each cell of the mass matrix of some dofs, its entry; -1 where it is zero."""
    places = np.full(len(plan.chain), -1)
    places[dofs] = np.arange(len(dofs))
    row, column = places.repeat(plan.chain.depth + 1), places[plan.entry_dof.index]
    entries = np.flatnonzero((row >= 0) & (column >= 0))
    row, column = row[entries], column[entries]
    matrix = np.full((len(dofs), len(dofs)), -1, np.int32)
    matrix[row, column] = matrix[column, row] = entries
    return matrix.ravel()


def contacts(
    simulation: Simulation,
    envs: Ints | None,
    entity: EntityRows | None = None,
    other: EntityRows | None = None,
) -> dict[str, Array]:
    """All contacts or an entity's, first in each row, and then padding up to the capacity."""
    plan, geom_body = simulation.plan, simulation.model.geom.body
    count = simulation.read(Data.contact_count, envs)
    used = range(int(count.max(initial=0)))
    valid = np.arange(len(used)) < count
    pairs = np.where(valid, simulation.read(Data.contact_pair, envs, used), 0)
    geom_a, geom_b, kinds = plan.members(pairs)
    if entity:
        partners = other.geoms if other else range(len(geom_body))
        valid &= (np.isin(geom_a, entity.geoms) & np.isin(geom_b, partners)) | (
            np.isin(geom_b, entity.geoms) & np.isin(geom_a, partners)
        )
    axes = contact_axes(plan.pair_kind)
    wrenches = simulation.read(Data.contact_wrench, envs, range(len(used) * axes))
    found = {
        "valid": valid,
        "link_a": geom_body[geom_a],
        "link_b": geom_body[geom_b],
        "position": _grouped(simulation.read(Data.contact_pos, envs, used), 3),
        "normal": _grouped(simulation.read(Data.contact_normal, envs, used), 3),
        "distance": simulation.read(Data.contact_distance, envs, used),
        "force": _grouped(wrenches, axes)[..., :3],
    }
    if plan.settings.look_ahead[0]:  # what was only looked ahead to, and bore nothing, is left out
        valid &= (found["distance"] <= plan.pair_kind.margin[kinds]) | found["force"].any(axis=2)
    found["depth"] = -found["distance"]
    rows, ranks = np.nonzero(valid)[0], (np.cumsum(valid, axis=1) - 1)[valid]
    capacity, padded = int(simulation.plan.settings.max_contacts[0]), {}
    for name, values in found.items():
        blank = -1 if name.startswith("link") else 0
        padded[name] = np.full((len(valid), capacity, *values.shape[2:]), blank, values.dtype)
        padded[name][rows, ranks] = values[valid]
    return padded


def _grouped(values: Array, width: int) -> Array:
    return values.reshape(len(values), values.shape[1] // width, width)
