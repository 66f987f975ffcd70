"""Where an environment's welds are kept.

A batch has a slot for each pair of bodies that any of its environments has welded. A snapshot lists
only each environment's own, so that it does not depend on what the others did.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.errors import SnapshotError
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.tables import Model

Arrays = dict[Field[Any], Array]
Pair = tuple[int, int]  # of bodies, the lower first
WELD_ROWS = 6


def listed(arrays: Mapping[Field[Any], Array]) -> Arrays:
    """The fields of `OF_WELDS`, with each environment's welds first and no slot that none needs."""
    welds, forces, rows = _split(arrays)
    holds = welds[..., 1] > 0
    order = np.argsort(~holds, axis=1, kind="stable")[:, : holds.sum(axis=1).max(initial=0), None]
    parts = (np.where(holds[..., None], part, 0) for part in (welds, forces))
    return _joined(arrays, rows, *(np.take_along_axis(part, order, 1) for part in parts))


def slotted(arrays: Mapping[Field[Any], Array], pairs: Sequence[Pair]) -> Arrays:
    """The same fields, with each weld in the slot of its pair."""
    welds, forces, rows = _split(arrays)
    parts = [np.zeros((len(p), len(pairs), p.shape[2]), p.dtype) for p in (welds, forces)]
    for slot, pair in enumerate(pairs):
        envs, places = np.nonzero((welds[..., :2] == pair).all(axis=-1))
        parts[0][envs, slot], parts[1][envs, slot] = welds[envs, places], forces[envs, places]
    return _joined(arrays, rows, *parts)


def stored_pairs(model: Model, arrays: Mapping[Field[Any], Array]) -> list[Pair]:
    """Those of a snapshot, checked."""
    ends = _split(arrays)[0][..., :2].reshape(-1, 2)
    pairs, last_dof = np.unique(ends[ends.any(axis=1)], axis=0).tolist(), model.body.last_dof
    for a, b in pairs:
        is_pair = a % 1 == b % 1 == 0 and 0 <= a < b < len(last_dof)
        if not (is_pair and last_dof[int(a)] != last_dof[int(b)]):
            raise SnapshotError("the snapshot is malformed: its weld is out of range")
    return [(int(a), int(b)) for a, b in pairs]


def _split(arrays: Mapping[Field[Any], Array]) -> tuple[Array, Array, int]:
    """The welds and their forces, by environment and slot, and the number of the model's rows."""
    welds, forces = arrays[Data.weld], arrays[Data.row_force]
    shape = len(welds), welds.shape[1] // Data.weld.width
    rows = forces.shape[1] - WELD_ROWS * shape[1]
    return welds.reshape(*shape, Data.weld.width), forces[:, rows:].reshape(*shape, WELD_ROWS), rows


def _joined(arrays: Mapping[Field[Any], Array], rows: int, welds: Array, forces: Array) -> Arrays:
    count, slots, _ = welds.shape
    own_forces = forces.reshape(count, slots * WELD_ROWS)
    return {
        Data.weld: welds.reshape(count, slots * Data.weld.width),
        Data.row_force: np.hstack([arrays[Data.row_force][:, :rows], own_forces]),
        Data.row_invweight: arrays[Data.row_invweight][:, :rows],  # a weld's is set in each substep
    }
