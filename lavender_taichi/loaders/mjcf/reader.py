"""A whole MJCF model, section by section."""

import os
from dataclasses import replace
from pathlib import Path

from lavender_taichi.core.paths import Folders
from lavender_taichi.loaders.mjcf.actuators import read_actuator
from lavender_taichi.loaders.mjcf.bodies import BodyReader
from lavender_taichi.loaders.mjcf.couplings import (
    read_equality,
    read_exclude,
    read_pair,
    read_tendon,
)
from lavender_taichi.loaders.mjcf.documents import Document, open_document
from lavender_taichi.loaders.mjcf.expansion import Expansion
from lavender_taichi.loaders.mjcf.keyframes import (
    Layout,
    attached_keyframe,
    read_keyframe,
    state_layout,
)
from lavender_taichi.loaders.mjcf.missing_meshes import check_mesh_files
from lavender_taichi.loaders.mjcf.records import prefixed
from lavender_taichi.loaders.mjcf.references import instantiate
from lavender_taichi.loaders.mjcf.sensors import read_sensor, warn_of_other_readings
from lavender_taichi.spec.parts import EntitySpec, SceneSpec


def load_mjcf(path: str | os.PathLike[str], *, assets: Folders = ()) -> SceneSpec:
    """Read a model as a spec of one entity, with the file's own options as its physics.

    `assets` is a folder, or several, with any files that are not where the model says.
    """
    document = open_document(Path(path).expanduser().absolute(), assets)
    expansion = Expansion(document)
    merged = set()
    for inner in reversed(expansion.instances):
        outer = inner.outer.document if inner.outer else inner.document
        if outer is not inner.document and outer.settings.compiler["conflict"] == "merge":
            outer.options.merge(inner.document.options)
            merged.add(inner.document)
    entity, _ = _read_model(expansion, {})
    for attached in dict.fromkeys(instance.document for instance in expansion.instances):
        if attached not in merged and (
            overruled := attached.options.overruled_by(document.options)
        ):
            attached.root.warn(
                f"the main model's {', '.join(overruled)} will be used, not this attached model's"
            )
    return SceneSpec(document.options.physics(), [check_mesh_files(entity)])


def _read_model(
    expansion: Expansion, alone: dict[Document, tuple[EntitySpec, Layout]]
) -> tuple[EntitySpec, Layout]:
    """`alone` keeps the attached models that had to be read by themselves, for their keyframes."""
    document = expansion.instances[0].document
    options, body_reader = document.options, BodyReader(expansion)
    bodies = tuple(map(body_reader.read, expansion.bodies))
    if max(shares := [body.gravity_compensation for body in bodies]) <= 0 > min(shares):
        expansion.bodies[shares.index(min(shares))].body.element.warn(
            "as in MuJoCo, a negative gravcomp does nothing unless some body has a positive one"
        )
        bodies = tuple(replace(body, gravity_compensation=0.0) for body in bodies)
    tendons, actuators, equalities, contacts, sensors = (
        instantiate(expansion.instances, section)
        for section in ("tendon", "actuator", "equality", "contact", "sensor")
    )
    ranges = {
        "joint": body_reader.written_ranges,
        "tendon": {each["name"]: each["range"] for each in (t.read("tendon") for t in tendons)},
    }
    drives = [(each, row) for each in actuators for row in read_actuator(each, options, ranges)]
    assets = [(each.document.assets, each.asset_prefix) for each in expansion.asset_owners]
    entity = EntitySpec(
        name=document.name,
        source=document.root.source,
        bodies=bodies,
        tendons=tuple(read_tendon(each, options) for each in tendons),
        equalities=tuple(read_equality(each, options) for each in equalities),
        actuators=tuple(row for _, row in drives),
        pairs=tuple(read_pair(each) for each in contacts if each.element.tag == "pair"),
        excludes=tuple(read_exclude(each) for each in contacts if each.element.tag == "exclude"),
        sensors=tuple(read_sensor(each, options) for each in sensors),
        materials=tuple(
            prefixed(m, prefix) for own, prefix in assets for m in own.materials.values()
        ),
        textures=tuple(prefixed(t, prefix) for own, prefix in assets for t in own.textures),
        inertia_rules=document.settings.inertia_rules(),
        contact_rules=options.contact_rules(),
        parents_collide=not options.enabled("filterparent"),
    )
    warn_of_other_readings(expansion, sensors)
    layout = state_layout(entity, expansion, [each for each, _ in drives])
    keyframes = list(map(read_keyframe, document.root.grandchildren("keyframe")))
    for instance in expansion.asset_owners[1:]:
        inner = instance.document
        is_direct = instance.outer is not None and instance.outer.document is document
        if is_direct and (inner.models or inner.root.grandchildren("keyframe")):
            if inner not in alone:
                alone[inner] = _read_model(Expansion(inner), alone)
            model, own = alone[inner]
            keyframes += [attached_keyframe(key, own, instance, layout) for key in model.keyframes]
    return replace(entity, keyframes=tuple(keyframes)), layout
