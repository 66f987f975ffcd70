"""A whole MJCF model, section by section."""

import os
from pathlib import Path

from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.actuators import read_actuator
from lavender_taichi.loaders.mjcf.assets import Assets
from lavender_taichi.loaders.mjcf.attributes import Values, read, require
from lavender_taichi.loaders.mjcf.bodies import BodyReader
from lavender_taichi.loaders.mjcf.defaults import Defaults
from lavender_taichi.loaders.mjcf.includes import read_document
from lavender_taichi.loaders.mjcf.settings import Settings
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.scene_spec import (
    UNLIMITED,
    EntitySpec,
    ExcludeSpec,
    JointEqualitySpec,
    KeyframeSpec,
    SceneSpec,
    TendonSpec,
)


def load_mjcf(path: str | os.PathLike[str]) -> SceneSpec:
    """Read a model as a spec of one entity, with the file's own options as its physics."""
    root = read_document(Path(path).expanduser().absolute())
    schema.check_structure(root)
    settings, defaults = Settings(root), Defaults(root)
    body_reader = BodyReader(settings, defaults, Assets(root, settings, defaults))
    bodies = body_reader.read(root)

    def section(tag: str) -> list[Element]:
        return [child for group in root.find_all(tag) for child in group.children]

    tendons = {element: defaults.read(element, "tendon") for element in section("tendon")}
    ranges = {
        "joint": body_reader.written_ranges,
        "tendon": {values["name"]: values["range"] for values in tendons.values()},
    }
    entity = EntitySpec(
        name=root.attributes.get("model") or root.path.stem,
        source=root.source,
        bodies=bodies,
        tendons=tuple(_tendon(element, values, settings) for element, values in tendons.items()),
        equalities=tuple(_equality(each, settings, defaults) for each in section("equality")),
        actuators=tuple(
            read_actuator(element, settings, defaults, ranges) for element in section("actuator")
        ),
        excludes=tuple(map(_exclude, section("contact"))),
        keyframes=tuple(map(_keyframe, section("keyframe"))),
        inertia_rules=settings.inertia_rules(),
        parents_collide=not settings.enabled("filterparent"),
    )
    return SceneSpec(settings.physics(), [entity])


def _tendon(element: Element, values: Values, settings: Settings) -> TendonSpec:
    terms = []
    for child in element.children:
        term = read(child, schema.TENDON_TERM)
        require(child, "joint", "coef")
        terms.append((term["joint"], term["coef"]))
    rest = values["springlength"] or (-1.0,)  # -1 asks for the length at the springs' reference
    limits = settings.limits(element, values)
    return TendonSpec(
        name=values["name"],
        source=element.source,
        terms=tuple(terms),
        stiffness=values["stiffness"][0],
        damping=values["damping"][0],
        spring_range=None if rest[0] == rest[-1] == -1 else (rest[0], rest[-1]),
        range=limits if settings.enabled("limit") else UNLIMITED,
        margin=values["margin"],
        solref=values["solreflimit"],
        solimp=values["solimplimit"],
    )


def _equality(element: Element, settings: Settings, defaults: Defaults) -> JointEqualitySpec:
    values = defaults.read(element, "equality")
    require(element, "joint1")
    return JointEqualitySpec(
        name=values["name"],
        source=element.source,
        joint_a=values["joint1"],
        joint_b=values["joint2"] or None,
        polynomial=values["polycoef"],
        active=values["active"] == "true" and settings.enabled("equality"),
        solref=values["solref"],
        solimp=values["solimp"],
    )


def _exclude(element: Element) -> ExcludeSpec:
    values = read(element, schema.EXCLUDE)
    require(element, "body1", "body2")
    return ExcludeSpec(
        name=values["name"], source=element.source, body_a=values["body1"], body_b=values["body2"]
    )


def _keyframe(element: Element) -> KeyframeSpec:
    values = read(element, schema.KEY)
    fields = {name: values[name] for name in ("name", "time", "qpos", "qvel", "ctrl")}
    return KeyframeSpec(source=element.source, **fields)
