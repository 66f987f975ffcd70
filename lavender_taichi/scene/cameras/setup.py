"""What a camera is set to, and how one with a name starts out."""

from dataclasses import dataclass

from lavender_taichi.builder.camera_declarations import CameraSensor
from lavender_taichi.builder.catalog import Entry
from lavender_taichi.builder.values import UP_AXES
from lavender_taichi.compiler.sensors.records import text
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.core.validation import suggest
from lavender_taichi.geometry.fitting import settled
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.options import RendererName
from lavender_taichi.render.view import Lens
from lavender_taichi.scene.cameras.aim import MODES, Aim
from lavender_taichi.scene.cameras.lens import file_lens, make_lens
from lavender_taichi.scene.cameras.signal import Signal
from lavender_taichi.scene.description.description import Description
from lavender_taichi.spec.parts import RecordSpec, moved


@dataclass(frozen=True, eq=False)
class Setup:
    lens: Lens
    aim: Aim
    renderer: RendererName = "auto"
    signal: Signal | None = None


def named_setup(description: Description, entry: Entry) -> Setup:
    record, aim = _find(description, entry)
    given = description.blueprint.declarations.get(entry)
    if not isinstance(given, CameraSensor):
        return Setup(file_lens(record), aim)
    lens = make_lens(given.source, (given.width, given.height), given.fov_y, given.near, given.far)
    timestep = description.settings.physics.timestep
    signal = Signal(given.name, given.sensor, timestep) if given.sensor else None
    return Setup(lens, aim, given.renderer, signal)


def _find(description: Description, entry: Entry) -> tuple[RecordSpec, Aim]:
    numbering, blueprint = description.numbering, description.blueprint
    number = numbering.number(blueprint.host(entry))
    entity = numbering.spec.entities[number]
    if any(body.align_to_inertia for body in entity.bodies):  # the compiler moves their frames
        entity = settled(entity, MeshCache())[0]
    rows = numbering.body_rows[number]
    bodies = list(zip(rows, entity.bodies, strict=True))
    row, record = [(row, each) for row, body in bodies for each in body.cameras][
        numbering.place(entry)
    ]
    mode, target = text(record, "mode", "fixed"), text(record, "target")
    if mode not in MODES:
        raise record.error(f"there is no mode {mode!r}; {suggest(mode, MODES)}")
    targets = {body.name: row for row, body in bodies if body.name}
    if mode.startswith("target") and target and target not in targets:
        raise record.error(f"its target {target!r} is no body; {suggest(target, targets)}")
    if row == rows[0]:
        record = moved(record, entity.pos, entity.quat)
    up = quats_rotate(record.quat, (0, 1, 0)) if row else UP_AXES[blueprint.up]
    mode = "fixed" if mode.startswith("target") and not target else mode
    return record, Aim.of(
        record.pos, record.quat, up, body=row, mode=mode, target=targets.get(target, 0)
    )
