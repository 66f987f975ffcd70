"""Results that are put together from the fields when they are asked for."""

import numpy as np

from lavender_taichi.core.arrays import Array, is_tensor, like, namespace
from lavender_taichi.core.columns import Ints
from lavender_taichi.engine.backends.batch import Envs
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
    envs: Envs,
    entity: EntityRows | None = None,
    other: EntityRows | None = None,
) -> dict[str, Array]:
    """All contacts or an entity's, first in each row, and then padding up to the capacity."""
    from array_api_compat import device

    plan, fetch = simulation.plan, simulation.fetch
    xp, capacity = (
        namespace(count := fetch(Data.contact_count, envs)),
        int(plan.settings.max_contacts[0]),
    )
    # To look for the largest count on a GPU would wait for it.
    used = range(capacity * bool(plan.pair_count) if is_tensor(count) else count.max(initial=0))
    valid = like(count, np.arange(len(used))) < count
    pairs = xp.where(valid, fetch(Data.contact_pair, envs, used), 0)
    geom_a, geom_b, kinds = plan.members(pairs)
    geom_body = simulation.model.geom.body
    if entity:
        geoms = np.arange(len(geom_body))
        own, partners = (
            like(count, np.isin(geoms, each.geoms if each else geoms)) for each in (entity, other)
        )
        valid &= (own[geom_a] & partners[geom_b]) | (own[geom_b] & partners[geom_a])
    axes = contact_axes(plan.pair_kind)
    wrenches = fetch(Data.contact_wrench, envs, range(len(used) * axes))
    found = {
        "valid": valid,
        "link_a": like(count, geom_body)[geom_a],
        "link_b": like(count, geom_body)[geom_b],
        "position": _grouped(fetch(Data.contact_pos, envs, used), 3),
        "normal": _grouped(fetch(Data.contact_normal, envs, used), 3),
        "distance": fetch(Data.contact_distance, envs, used),
        "force": _grouped(wrenches, axes)[..., :3],
    }
    if plan.settings.look_ahead[0]:  # what was only looked ahead to, and bore nothing, is left out
        is_near = found["distance"] <= like(count, plan.pair_kind.margin)[kinds]
        valid &= is_near | xp.any(found["force"] != 0, axis=2)
    found["depth"] = -found["distance"]
    rows = xp.arange(len(valid), device=device(count))[:, None]
    order, padded = xp.argsort(xp.astype(~valid, xp.int8), axis=1, stable=True), {}
    for name, values in found.items():
        shape, blank = (len(valid), capacity, *values.shape[2:]), -name.startswith("link")
        padded[name] = xp.full(shape, blank, dtype=values.dtype, device=device(values))
        front = padded[name][:, : len(used)]
        is_kept = valid[rows, order] if values.ndim == 2 else valid[rows, order][..., None]
        front[...] = xp.where(is_kept, values[rows, order], front)
    return padded


def _grouped(values: Array, width: int) -> Array:
    return values.reshape(len(values), values.shape[1] // width, width)
