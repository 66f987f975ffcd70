"""Many steps in one call, with a control played and the state recorded at each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, as_array
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.core.transforms import quat_multiply, quats_rotate
from lavender_taichi.engine.simulation import is_on_gpu
from lavender_taichi.engine.snapshots import restore_snapshot, take_snapshot
from lavender_taichi.engine.state.tape import Tape, Track
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.model.sensors import Quantity
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.selection import Selection

Shape = tuple[int, ...]
_STATE = Data.qpos, Data.qvel, Data.act
OF_LINKS: dict[str, Field[Any]] = {
    "link_pos": Data.body_pos,
    "link_quat": Data.body_quat,
    "link_contact_force": Data.link_contact_force,
}


@dataclass(frozen=True)
class Request:
    command: Command
    dofs: Ints | None  # None plays the actuators' controls
    starts: Sequence[Any]  # qpos, qvel and act, or None
    links: Ints
    sites: Ints
    readings: Mapping[str, tuple[Track, Quantity]]
    before: Callable[[Any], None] = lambda controls: None  # called once the start is in place


def tape_for(world: World, controls: Any, request: Request) -> tuple[Tape, dict[str, Shape]]:
    """And by key, the shape at one step of each thing that it records."""
    shape = np.shape(controls if is_on_gpu(controls) else as_array("controls", controls))
    tracks, dofs = _tracks(world, request), request.dofs
    played = (Data.ctrl, None) if dofs is None else (Data.command_target, dofs)
    recorded, steps = [track for track, _ in tracks.values()], shape[-2] if len(shape) > 1 else 1
    shapes = {key: shape for key, (_, shape) in tracks.items()}
    return Tape(world.simulation.layout, played, recorded, steps), shapes


def roll_out(world: World, controls: Any, request: Request, substeps: int) -> dict[str, Array]:
    simulation, selection, dofs = world.simulation, world.select(None), request.dofs
    given = controls if is_on_gpu(controls) else as_array("controls", controls)
    tape, shapes = tape_for(world, given, request)
    steps = tape.steps
    simulation.reserve_tape(tape)
    inputs = selection.pass_on("controls", given, steps, tape.widths[0])
    starts = {
        field: selection.pass_on(field.name, start, width)
        for field, start, width in zip(_STATE, request.starts, tape.widths[1:], strict=False)
        if start is not None
    }
    if Data.qpos in starts:
        world.check_qpos(starts[Data.qpos], range(tape.widths[1]))
    if starts:
        simulation.restart()
    for field, start in starts.items():
        simulation.write(field, start)
    if dofs is None:
        world.hand_back(selection)
    elif steps:
        world.command(request.command, inputs[..., 0, :], selection, dofs)
    flat = inputs.reshape(*inputs.shape[:-2], steps * tape.widths[0])
    request.before(inputs)
    recorded = zip(shapes.items(), simulation.rollout(tape, flat, substeps), strict=True)
    world.forget(None)
    found = {key: rows.reshape(selection.count, steps, *shape) for (key, shape), rows in recorded}
    if len(request.sites):
        found |= _site_poses(world, request.sites, found["site_pos"], found["site_quat"])
    found |= {key: found[key] > 0 for key, (_, each) in request.readings.items() if each.is_flag}
    results = {key: selection.give(values) for key, values in found.items()}
    return results | {"status": world.get(Data.status, None)[..., 0]}


def roll_out_some(
    world: World, controls: Any, request: Request, substeps: int, chosen: Selection
) -> dict[str, Array]:
    """The others run along with the first one's inputs, and are then put back as they were."""
    simulation, everyone = world.simulation, world.select(None)
    sources = np.zeros(everyone.count, np.int32)
    sources[chosen.indices] = np.arange(chosen.count)

    def for_all(name: str, given: Any, dimensions: int) -> Any:
        values = as_array(name, given)
        values = chosen.take(name, values, *values.shape[-dimensions:])
        return values[sources] if values.ndim > dimensions else values

    if not chosen.count:
        raise ShapeError("a rollout needs at least one environment in envs_idx")
    starts = [
        None if start is None else for_all(field.name, start, 1)
        for field, start in zip(_STATE, request.starts, strict=True)
    ]
    others = np.setdiff1d(everyone.indices, chosen.indices).astype(np.int32)
    before = take_snapshot(simulation, others) if len(others) else None
    results = roll_out(
        world, for_all("controls", controls, 2), replace(request, starts=starts), substeps
    )
    if before is not None:
        restore_snapshot(simulation, before, others)
        world.commanded = True
    return {key: values[chosen.indices.tolist()] for key, values in results.items()}


def _tracks(world: World, request: Request) -> dict[str, tuple[Track, Shape]]:
    """By key, what is recorded and its shape at one step. A site's link stands in for it."""
    layout, links = world.simulation.layout, request.links
    tracks: dict[str, tuple[Track, Shape]] = {
        field.name: ((field, None), (len(layout.run_of(field)),)) for field in _STATE
    }
    carriers = world.model.site.body[request.sites]
    posed = [(key, field, links) for key, field in OF_LINKS.items()]
    posed += [("site_pos", Data.body_pos, carriers), ("site_quat", Data.body_quat, carriers)]
    tracks |= {key: ((f, rows), (len(rows), f.width)) for key, f, rows in posed if len(rows)}
    return tracks | {key: (track, each.shape) for key, (track, each) in request.readings.items()}


def _site_poses(world: World, sites: Ints, link_pos: Any, link_quat: Any) -> dict[str, Array]:
    pos, quat = (np.asarray(x.cpu() if is_on_gpu(x) else x) for x in (link_pos, link_quat))
    return {
        "site_pos": pos + quats_rotate(quat, world.model.site.pos[sites]).astype(pos.dtype),
        "site_quat": quat_multiply(quat, world.model.site.quat[sites]).astype(pos.dtype),
    }
