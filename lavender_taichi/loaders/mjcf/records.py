"""The elements that physics does not read, kept as text for sensors and pictures."""

from dataclasses import replace

from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Values
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import IDENTITY, ORIGIN, RecordSpec, Vector

_KEPT_APART = {"name", "class", "dir", *schema.POSE}


def record(element: Element, values: Values, quat: Vector = IDENTITY) -> RecordSpec:
    attributes = {
        name: value if isinstance(value, str) else " ".join(map(repr, value))
        for name, value in values.items()
        if value is not None and name not in _KEPT_APART
    }
    return RecordSpec(
        name=values.get("name", ""),
        source=element.source,
        kind=element.tag,
        attributes=tuple(sorted(attributes.items())),
        pos=values["pos"] if element.tag in ("camera", "light") else ORIGIN,
        quat=quat,
    )


def prefixed(asset: RecordSpec, prefix: str) -> RecordSpec:
    """A material or a texture of an attached model, under the names that it has there."""
    attributes = tuple(
        (name, prefix + text if name.endswith("texture") else text)
        for name, text in asset.attributes
    )
    return replace(asset, name=asset.name and prefix + asset.name, attributes=attributes)
