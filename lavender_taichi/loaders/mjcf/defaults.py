"""Default classes: attribute values that elements and nested classes inherit."""

from dataclasses import dataclass, field, replace

from lavender_taichi.core.validation import suggest
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.attributes import Schema, Values, overlay, read, text
from lavender_taichi.loaders.mjcf.shortcuts import ActuatorDefault, as_general
from lavender_taichi.loaders.xml_tree import Element

MAIN = "main"
SCHEMAS = {
    "mesh": schema.MESH,
    "site": schema.SITE,
    "pair": schema.PAIR,
    "joint": schema.JOINT,
    "geom": schema.GEOM,
    "tendon": schema.TENDON,
    "equality": schema.EQUALITY,
}


@dataclass
class DefaultClass:
    values: dict[str, Values] = field(default_factory=dict)  # by kind of element
    actuator: ActuatorDefault = field(default_factory=ActuatorDefault)


class Defaults:
    def __init__(self, root: Element) -> None:
        self._classes = {MAIN: DefaultClass()}
        pending: list[tuple[Element, DefaultClass | None]]
        pending = [(section, None) for section in reversed(root.find_all("default"))]
        while pending:
            element, parent = pending.pop()
            current = self._open(element, parent)
            for child in element.children:
                _apply(child, current)
            pending.extend((child, current) for child in reversed(element.find_all("default")))

    def named(self, element: Element, name: str) -> DefaultClass:
        if name not in self._classes:
            hint = suggest(name, self._classes)
            raise element.error(f"unknown default class {name!r}; {hint}")
        return self._classes[name]

    def of(self, element: Element, active: str = MAIN) -> DefaultClass:
        return self.named(element, element.attributes.get("class", active))

    def read(self, element: Element, kind: str, active: str = MAIN) -> Values:
        """The element's values, on those of its own class or else of the active one."""
        return read(element, _schema(element, kind), self.of(element, active).values.get(kind))

    def _open(self, element: Element, parent: DefaultClass | None) -> DefaultClass:
        name = read(element, {"class": text("")})["class"]
        if parent is None:
            if name not in ("", MAIN):
                raise element.error(f"the outermost class is {MAIN!r}: nest {name!r} inside it")
            return self._classes[MAIN]
        if not name:
            raise element.error("a nested default needs a class name")
        if name in self._classes:
            raise element.error(f"the class {name!r} is defined twice")
        actuator = replace(parent.actuator, parent=parent.actuator)
        self._classes[name] = DefaultClass(dict(parent.values), actuator)
        return self._classes[name]


def _schema(element: Element, kind: str) -> Schema:
    if kind in schema.VISUALS:
        return dict.fromkeys(element.attributes, text()) | dict(schema.VISUALS[kind])
    if kind == "equality":
        return schema.EQUALITIES.get(element.tag, schema.EQUALITY)
    return SCHEMAS[kind]


def _apply(element: Element, current: DefaultClass) -> None:
    tag = element.tag
    if tag != "default" and {"name", "class"} & element.attributes.keys():
        raise element.error("a default takes no name or class: put the class on <default>")
    if tag in SCHEMAS or tag in schema.VISUALS:
        current.values[tag] = overlay(element, _schema(element, tag), current.values.get(tag))
    elif tag in schema.ACTUATORS:
        current.actuator.values = as_general(element, current.actuator)
        current.actuator.written_as = tag
