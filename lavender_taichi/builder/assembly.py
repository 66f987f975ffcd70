"""Puts a scene's imported entities and its declarations together, as a `SceneSpec`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from lavender_taichi.builder import attachments, hosts, joints, loops
from lavender_taichi.builder.blueprint import Blueprint
from lavender_taichi.builder.bodies import body_spec
from lavender_taichi.builder.body_declarations import Body
from lavender_taichi.builder.camera_declarations import CameraSensor
from lavender_taichi.builder.catalog import Entry
from lavender_taichi.builder.declarations import (
    Actuator,
    Connection,
    DcMotor,
    Declaration,
    FixedTendon,
    Site,
    SuctionCup,
)
from lavender_taichi.builder.draft import Draft
from lavender_taichi.builder.drives import (
    actuator_spec,
    cup_spec,
    motor_spec,
    tendon_spec,
    with_reach,
)
from lavender_taichi.builder.instruments import instrument_spec
from lavender_taichi.builder.sensor_declarations import Sensor
from lavender_taichi.model.tables import Physics
from lavender_taichi.spec.parts import (
    PRIVATE,
    BodySpec,
    EntitySpec,
    ExcludeSpec,
    SceneSpec,
    SiteSpec,
)

D = TypeVar("D", bound=Declaration)


def assemble(blueprint: Blueprint, physics: Physics) -> SceneSpec:
    """The imported entities with what is attached to them, and then one for all the rest."""
    by_host: dict[int | None, list[Entry]] = defaultdict(list)
    for entry in blueprint.declarations:
        by_host[blueprint.host(entry)].append(entry)
    entities = [
        _extended(hosts.opened(entity), blueprint, by_host[number]) if number in by_host else entity
        for number, entity in enumerate(blueprint.entities)
    ]
    if None in by_host:
        world = BodySpec(name=f"{PRIVATE}world")
        empty = EntitySpec(name=blueprint.entity_name(None), bodies=(world,))
        entities.append(_extended(empty, blueprint, by_host[None]))
    for child in blueprint.mounts:
        entities[child] = attachments.mounted(entities, child, blueprint)
    return SceneSpec(physics, entities)


def _extended(entity: EntitySpec, blueprint: Blueprint, entries: Sequence[Entry]) -> EntitySpec:
    def declared(kind: type[D]) -> list[tuple[D, list[Entry]]]:
        pairs = ((blueprint.declarations[entry], blueprint.subjects[entry]) for entry in entries)
        return [(each, subjects) for each, subjects in pairs if isinstance(each, kind)]

    draft = Draft(entity)
    bodies = {body.name: body_spec(body, blueprint.up) for body, _ in declared(Body)}
    edges = [
        joints.Edge(joint, ends[0].key if joint.parent else None, ends[-1].key)
        for joint, ends in declared(Connection)
    ]
    # The compiler weighs a loop as if it were open, and so takes these for lighter than they are.
    lightness: dict[str, float] = {}
    welds = []
    for edge in joints.grow(draft, bodies, edges):
        weld, lightness[edge.joint.name] = loops.close(draft, edge)
        welds.append(weld)
    excludes = [
        ExcludeSpec(source=joint.source, body_a=parent, body_b=child)
        for joint, parent, child in edges
        if parent
    ]
    for site, on in declared(Site):
        frame = SiteSpec(name=site.name, source=site.source, pos=site.position, quat=site.quat)
        draft.add_site(on[0].key if on else None, frame)
    for camera, on in declared(CameraSensor):
        draft.add_camera(on[0].key if on else None, camera.spec)
    instruments = [
        instrument_spec(sensor, subjects, draft, blueprint.up, blueprint.up_of(subjects[0]))
        for sensor, subjects in declared(Sensor)
    ]
    tendons = []
    for tendon, terms in declared(FixedTendon):
        spec = tendon_spec(tendon, terms)
        if factors := [lightness[name] for name in tendon.joints if name in lightness]:
            lightness[tendon.name] = max(factors)
            spec = replace(spec, solimp=loops.LOOP_SOLIMP)
        tendons.append(spec)
    actuators = []
    for drive, subjects in declared(Declaration):
        if isinstance(drive, Actuator):
            actuators.append(actuator_spec(drive, subjects[0], lightness.get(drive.target, 1.0)))
        elif isinstance(drive, DcMotor):
            actuators.append(motor_spec(drive, subjects[0]))
        elif isinstance(drive, SuctionCup):
            actuators.append(cup_spec(drive, subjects[0]))
            draft.bodies[subjects[0].key] = with_reach(draft.bodies[subjects[0].key], drive)
    ordered = draft.depth_first()
    return replace(
        entity,
        bodies=ordered,
        tendons=(*entity.tendons, *tendons),
        equalities=(*entity.equalities, *welds),
        actuators=(*entity.actuators, *actuators),
        excludes=(*entity.excludes, *excludes),
        keyframes=tuple(hosts.widened(key, entity.bodies, ordered) for key in entity.keyframes),
        instruments=(*entity.instruments, *instruments),
    )
