"""The tree under <worldbody> with its frames, replicas and attachments written out."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from lavender_taichi.core.transforms import compose
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf.assets import look_up
from lavender_taichi.loaders.mjcf.attributes import Values, read, require
from lavender_taichi.loaders.mjcf.defaults import MAIN
from lavender_taichi.loaders.mjcf.documents import MAX_NESTING, Document
from lavender_taichi.loaders.xml_tree import MAX_ELEMENTS, Element
from lavender_taichi.spec.parts import (
    IDENTITY,
    MAX_BODIES,
    MAX_GEOMS,
    ORIGIN,
    Placed,
    Vector,
    moved,
    vector,
)

Pose = tuple[Vector, Vector]
_LIMITS = {"bodies": MAX_BODIES, "geoms": MAX_GEOMS, "elements": MAX_ELEMENTS}


@dataclass(eq=False)
class Instance:
    """One use of a document: as the whole model, in an <attach>, or as one replica."""

    document: Document
    kind: Literal["whole", "part", "replica"] = "whole"
    outer: "Instance | None" = None
    opened_by: Element | None = None
    prefix: str = ""
    suffix: str = ""
    asset_prefix: str = ""
    names: set[tuple[str, str]] = field(default_factory=set)  # kinds and names, of inner ones too

    @property
    def lineage(self) -> list["Instance"]:
        """Itself, and those round it from the inside out."""
        return [self, *self.outer.lineage] if self.outer else [self]

    @property
    def is_imported(self) -> bool:
        """Whether it brings in another document."""
        return self.outer is not None and self.outer.document is not self.document

    def full_name(self, name: str) -> str:
        return f"{self.prefix}{name}{self.suffix}"

    def adopt(self, element: Element, kind: str) -> Element:
        """The element under the name that it has in this instance, which is noted."""
        if not element.attributes.get("name"):
            return element
        name = self.full_name(element.attributes["name"])
        for instance in self.lineage:
            instance.names.add((kind, name))
        return replace(element, attributes=element.attributes | {"name": name})


class Occurrence(NamedTuple):
    """An element as it stands in the finished model."""

    element: Element  # under its final name, and naming others by theirs
    written: Element
    instance: Instance
    frame: Pose | None = None  # in its body
    active_class: str = MAIN

    @property
    def document(self) -> Document:
        return self.instance.document

    def read(self, kind: str) -> Values:
        return self.document.defaults.read(self.element, kind, self.active_class)

    def orientation(self, values: Values) -> Vector:
        return self.document.settings.orientation(self.element, values)

    def framed(self, part: Placed) -> Placed:
        return moved(part, *self.frame) if self.frame else part


@dataclass
class BodyContents:
    body: Occurrence
    parent: int
    parts: list[Occurrence] = field(default_factory=list)

    def find_all(self, *tags: str) -> list[Occurrence]:
        return [part for part in self.parts if part.element.tag in tags]


class _Context(NamedTuple):
    body: int
    instance: Instance
    frame: Pose | None = None
    active_class: str = MAIN

    def inside(self, pos: Vector, quat: Vector) -> "_Context":
        placed = compose(*self.frame or (ORIGIN, IDENTITY), pos, quat)
        return self._replace(frame=(vector(placed[0]), vector(placed[1])))


class Expansion:
    """The bodies are in depth-first order from the world, and so are the instances."""

    def __init__(self, document: Document) -> None:
        _check_size(document)
        whole = Instance(document)
        self.instances = [whole]
        self.bodies = [BodyContents(Occurrence(document.world, document.world, whole), 0)]
        pending = [_each(document.world.children, _Context(0, whole))]
        while pending:
            if (item := next(pending[-1], None)) is None:
                pending.pop()
            else:
                pending.append(self._visit(*item))

    @property
    def asset_owners(self) -> list[Instance]:
        """The first instance of each document under each prefix."""
        first: dict[tuple[Document, str], Instance] = {}
        for instance in self.instances:
            first.setdefault((instance.document, instance.asset_prefix), instance)
        return list(first.values())

    def _visit(self, element: Element, context: _Context) -> Iterator[tuple[Element, _Context]]:
        """Takes in one element, and yields those that it holds."""
        document = context.instance.document
        if "childclass" in element.attributes and element.tag in ("body", "frame", "replicate"):
            document.defaults.named(element, element.attributes["childclass"])
            context = context._replace(active_class=element.attributes["childclass"])
        if element.tag == "frame":
            values = read(element, schema.FRAME)
            quat = document.settings.orientation(element, values)
            yield from _each(element.children, context.inside(values["pos"], quat))
        elif element.tag == "replicate":
            yield from self._replicate(element, context)
        elif element.tag == "attach":
            yield from self._attach(element, context)
        else:
            named = context.instance.adopt(element, element.tag.removeprefix("free"))
            found = Occurrence(
                named, element, context.instance, context.frame, context.active_class
            )
            if element.tag == "body":
                self.bodies.append(BodyContents(found, context.body))
                inner = context._replace(body=len(self.bodies) - 1, frame=None)
                yield from _each(element.children, inner)
            else:
                self.bodies[context.body].parts.append(found)

    def _replicate(self, element: Element, context: _Context) -> Iterator[tuple[Element, _Context]]:
        values, outer, pos = read(element, schema.REPLICATE), context.instance, ORIGIN
        for index in range(values["count"]):
            # It is the angles that add up, not the rotations.
            angles = {"euler": np.multiply(values["euler"], index)}
            quat = outer.document.settings.orientation(element, angles)
            number = str(index).zfill(len(str(values["count"])))
            suffix = f"{values['sep']}{number}{outer.suffix}"
            replica = self._open(element, outer, kind="replica", suffix=suffix)
            yield from _each(element.children, context.inside(pos, quat)._replace(instance=replica))
            pos = vector(compose(pos, quat, values["offset"], IDENTITY)[0])

    def _attach(self, element: Element, context: _Context) -> Iterator[tuple[Element, _Context]]:
        outer, prefix = context.instance, element.attributes["prefix"]
        document, target, active_class = _attached(element, outer.document)
        instance = self._open(
            element,
            outer,
            document=document,
            kind="part" if target else "whole",
            prefix=outer.prefix + prefix,
            asset_prefix=outer.asset_prefix + ("" if document is outer.document else prefix),
        )
        inner = context._replace(instance=instance, active_class=active_class)
        yield from _each([target] if target else document.world.children, inner)

    def _open(self, element: Element, outer: Instance, **changes: Any) -> Instance:
        if len(outer.lineage) > MAX_NESTING:
            raise element.error(
                f"replicas and attachments may be nested at most {MAX_NESTING} deep"
            )
        instance = replace(outer, outer=outer, opened_by=element, names=set(), **changes)
        self.instances.append(instance)
        return instance


def _each(elements: list[Element], context: _Context) -> Iterator[tuple[Element, _Context]]:
    return ((element, context) for element in elements)


def _attached(element: Element, document: Document) -> tuple[Document, Element | None, str]:
    """The model that an <attach> takes from, its body or frame if it names one, and the class."""
    values = read(element, schema.ATTACH)
    require(element, "prefix")
    tags = [tag for tag in ("body", "frame") if values[tag]]
    if len(tags) > 1 or not (tags or values["model"]):
        raise element.error("give a model, a body or a frame, or a model with one of the others")
    if values["model"]:
        document = look_up(element, "model", values["model"], document.models)
    if not tags:
        return document, None, MAIN
    return document, *look_up(element, tags[0], values[tags[0]], document.attachable[tags[0]])


def _check_size(document: Document) -> None:
    """Count what the tree would grow to, so that one too large or endless is never started."""
    sizes: dict[Element, Counter[str]] = {}
    unfinished: set[Element] = set()
    pending = [(document.world, document)]
    while pending:
        element, owner = pending[-1]
        if element in sizes:
            pending.pop()
            continue
        children = element.children
        if element.tag == "attach":
            owner, target, _ = _attached(element, owner)
            children = [target] if target else owner.world.children
        if element not in unfinished and children:
            unfinished.add(element)
            if not unfinished.isdisjoint(children):
                raise element.error(
                    "this is part of what it attaches, so the model would never end"
                )
            pending += [(child, owner) for child in children]
            continue
        unfinished.discard(element)
        is_body = element.tag == "body" and element is not document.world
        size = Counter(elements=1, bodies=int(is_body), geoms=int(element.tag == "geom"))
        for child in children:
            size.update(sizes[child])
        count = _replica_count(element) if element.tag == "replicate" else 1
        for kind, limit in _LIMITS.items():
            size[kind] *= count
            if size[kind] > limit:
                at_fault = children[-1] if element is document.world else element
                raise at_fault.error(
                    f"a model may have at most {limit:,} {kind}, counting replicas and attachments"
                )
        sizes[element] = size


def _replica_count(element: Element) -> int:
    count: int = read(element, schema.REPLICATE)["count"]
    require(element, "count")
    if count < 1:
        raise element.error("count must be positive")
    return count
