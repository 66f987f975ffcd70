"""Takes snapshots of a simulation's fields, and puts them back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import SnapshotError
from lavender_taichi.engine.pipeline.layout import LASTING, OF_AXES, OF_CONTACTS
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.engine.state import weld_slots
from lavender_taichi.engine.state.fingerprint import require_same_scene
from lavender_taichi.engine.state.snapshot import Snapshot, contents
from lavender_taichi.engine.state.starts import initial_values
from lavender_taichi.engine.state.weld_slots import Arrays
from lavender_taichi.kernels.data.field import Field, Role
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.data.plan import RowKind
from lavender_taichi.kernels.language.trace import Kind

# The lengths of fields that only a solver, an option or a triangle mesh brings.
_OPTIONAL = {"seat", "sleeping_tree", "sleeping_coordinate", "kept_dof", "kept_body", "eyed_geom"}
_ESSENTIAL = {
    field.name
    for field in (Data.qpos, Data.qvel, Data.ticks, Data.contact_count, Data.contact_pair)
}


def take_snapshot(simulation: Simulation, envs: Ints | None) -> Snapshot:
    """Cached rows that no longer count are blanked, so equal states give equal bytes."""
    counts, owners = (simulation.read(f, envs) for f in (Data.contact_count, Data.axis_owner))
    used, arrays = int(counts.max(initial=0)), {}
    for field in LASTING:
        slots = simulation.layout.lasting_slots(field, used)
        values = simulation.read_slots(field, slots, envs)
        if field.role is Role.CACHE and slots:
            live = np.arange(used) < counts if field in OF_CONTACTS else owners > 0
            values = np.where(live.repeat(len(slots) // live.shape[1], axis=1), values, 0)
        arrays[field] = values
    named = {field.name: values for field, values in (arrays | weld_slots.listed(arrays)).items()}
    for values in named.values():
        values.flags.writeable = False
    return Snapshot(len(counts), simulation.fingerprint, named)


def restore_snapshot(simulation: Simulation, snapshot: Snapshot, envs: Ints | None) -> None:
    """One row goes to all of `envs`. Nothing is written until all of it has been checked."""
    fingerprint, stored = contents(snapshot)
    require_same_scene(fingerprint, simulation.fingerprint)
    arrays = _checked_arrays(simulation, stored)
    _check_indices(simulation, arrays)
    arrays[Data.axis_owner] = _trusted_axes(simulation, arrays)
    simulation.make_room_for(weld_slots.stored_pairs(simulation.model, arrays))
    for field, values in (arrays | weld_slots.slotted(arrays, simulation.welded)).items():
        slots = simulation.layout.slots(field)[: values.shape[1]]
        simulation.write_slots(field, slots, values[0] if len(values) == 1 else values, envs)


def _checked_arrays(simulation: Simulation, stored: Mapping[str, NDArray[Any]]) -> Arrays:
    """A field that the snapshot is too old for, or was taken without, is put at its start."""
    layout, room = simulation.layout, int(simulation.plan.settings.max_contacts[0])
    if odd := (stored.keys() - {field.name for field in LASTING}) | (_ESSENTIAL - stored.keys()):
        raise SnapshotError(f"the snapshot is malformed: it lacks or adds the array {min(odd)!r}")
    count, used = stored[Data.contact_pair.name].shape
    if used > room:
        raise SnapshotError(
            f"the snapshot holds {used} contacts, and this scene has room for {room}; raise "
            "RigidOptions(max_contacts=...)"
        )
    stepped = np.asarray(stored[Data.ticks.name].any(axis=1, keepdims=True), np.int32)
    stored = {Data.ctrl_history_filled.name: stepped, **stored}  # an older one's line goes on
    welds = stored[Data.weld.name].shape[1] // Data.weld.width if Data.weld.name in stored else 0
    rows, arrays = int(simulation.plan.row_kind.start[RowKind.WELD]), {}
    widths: dict[Field[Any], int] = {
        Data.weld: welds * Data.weld.width,
        Data.row_force: rows + welds * weld_slots.WELD_ROWS,
        Data.row_invweight: rows,
    }
    for field in LASTING:
        width = widths.get(field, len(layout.lasting_slots(field, used)))
        values = stored.get(field.name)
        if values is None or (field.length in _OPTIONAL and not (values.size and width)):
            start = initial_values(simulation.model, simulation.plan, layout, field)[:width]
            values = np.tile(start.astype(simulation.runtime.dtype(field.kind)), (count, 1))
        elif field in OF_AXES and values.shape[1] < width:  # a large scene has gained slots
            values = np.pad(values, ((0, 0), (0, width - values.shape[1])))
        arrays[field] = values
        if values.shape[1] != width or (values.dtype.kind == "i") != (field.kind is Kind.INT):
            raise SnapshotError(f"the snapshot is of another scene: its {field.name} does not fit")
        if not (np.abs(values) <= np.finfo(simulation.runtime.dtype(Kind.REAL)).max).all():
            raise SnapshotError(f"the snapshot's {field.name} holds a value that is not finite")
    return arrays


def _check_indices(simulation: Simulation, arrays: Arrays) -> None:
    """Kernels trust these."""
    pairs = simulation.plan.pair_count
    highest = {
        Data.contact_count: arrays[Data.contact_pair].shape[1],
        Data.contact_pair: pairs - 1,
        Data.axis_owner: pairs,
        Data.command: max(Command),
        Data.actuator_delay: simulation.plan.settings.longest_delay[0],
    }
    counts = np.bincount(simulation.model.variant.body, minlength=len(simulation.model.body))
    highest[Data.body_variant] = np.maximum(counts - 1, 0)
    if simulation.model.sensing.memory_size:
        highest[Data.signal_age] = 2 * np.maximum(simulation.model.sensing.signal.delay, 1) - 1
    for field, most in highest.items():
        if ((arrays[field] < 0) | (arrays[field] > most)).any():
            raise SnapshotError(f"the snapshot is malformed: its {field.name} is out of range")


def _trusted_axes(simulation: Simulation, arrays: Arrays) -> NDArray[Any]:
    """Another machine may number a hull's vertices otherwise. Such an axis is found again."""
    model, owners = simulation.model, arrays[Data.axis_owner]
    a, b, _ = simulation.plan.members(np.maximum(owners - 1, 0))
    for geoms, field in ((a, Data.axis_vertex_a), (b, Data.axis_vertex_b)):
        hull = model.geom.hull[geoms].clip(0)
        place = arrays[field] - model.hull.vertex_start[hull]
        within = (place >= 0) & (place < model.hull.vertex_count[hull])
        owners = np.where(within, owners, 0)
    return owners
