"""Welds that each environment makes and breaks while it runs."""

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import quat_multiply, quats_rotate
from lavender_taichi.engine.pipeline.layout import OF_WELDS
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.engine.state.weld_slots import WELD_ROWS, Pair, listed
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.model.abilities import weldable
from lavender_taichi.scene.selection import Selection


def add_weld(simulation: Simulation, a: int, b: int, selection: Selection) -> None:
    """At the origin of `a`, in the present poses."""
    weldable(simulation.model, a, b)
    if not selection.count:
        return
    pair = min(a, b), max(a, b)
    pos, quat = (
        simulation.read(field, selection.envs, np.array(pair, np.int32))
        .reshape(selection.count, 2, field.width)
        .astype(float)
        for field in (Data.body_pos, Data.body_quat)
    )
    inverse = quat * (1, -1, -1, -1)
    points = quats_rotate(inverse, pos[:, [pair.index(a)]] - pos).reshape(-1, 6)
    turn = quat_multiply(inverse[:, 1], quat[:, 0])
    if not (np.isfinite(points).all() and np.isfinite(turn).all()):
        raise ModelError("a link that is to be welded has no finite pose; nothing was changed")
    simulation.make_room_for([pair])
    _write(simulation, pair, np.hstack([selection.rows(np.array(pair)), points, turn]), selection)


def remove_weld(simulation: Simulation, a: int, b: int, selection: Selection) -> None:
    if (pair := (min(a, b), max(a, b))) in simulation.welded:
        holds = simulation.read(Data.weld, selection.envs, _slot(simulation, pair))[:, 1] > 0
        welded = Selection(selection.n_envs, selection.indices[holds])
        _write(simulation, pair, np.zeros(Data.weld.width), welded)


def welds(simulation: Simulation, selection: Selection) -> dict[str, Array]:
    states = listed({field: simulation.read(field, selection.envs) for field in OF_WELDS})[
        Data.weld
    ]
    a, b = (states[:, end :: Data.weld.width].astype(np.int32) for end in (0, 1))
    return {"valid": b > 0, "link_a": np.where(b > 0, a, -1), "link_b": np.where(b > 0, b, -1)}


def _slot(simulation: Simulation, pair: Pair) -> range:
    return range(slot := simulation.welded.index(pair), slot + 1)


def _write(simulation: Simulation, pair: Pair, state: Array, selection: Selection) -> None:
    slot = _slot(simulation, pair)
    first = simulation.plan.row_kind.start[RowKind.WELD] + WELD_ROWS * slot.start
    simulation.write(Data.weld, state, selection.envs, slot)
    rows = range(first, first + WELD_ROWS)
    simulation.write(Data.row_force, np.zeros(WELD_ROWS), selection.envs, rows)
