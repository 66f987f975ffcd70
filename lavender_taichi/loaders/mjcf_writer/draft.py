"""The document that is being written, with the scene that it describes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.mechanisms.drive_trains import add_drive_trains
from lavender_taichi.core.columns import Floats
from lavender_taichi.geometry.fitting import settled
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.loaders.mjcf.attributes import Schema
from lavender_taichi.model.tables import Model
from lavender_taichi.spec.parts import EntitySpec, Part, SceneSpec

Reader = Callable[[Field[Any]], Floats]

_FAR = 1e10  # stands for the open end of a range
_MOST_LISTED = 8  # names in a line of the warning


class Draft:
    def __init__(self, name: str, spec: SceneSpec, model: Model, read: Reader | None) -> None:
        self.model, self.read, self.meshes = model, read, MeshCache()
        weighed = [settled(add_drive_trains(each), self.meshes) for each in spec.entities]
        self.tree = Tree([_all_named(entity) for entity, _ in weighed])
        self.masses = {
            row: mass
            for entity, (_, masses) in zip(self.tree.entities, weighed, strict=True)
            for row, mass in zip(entity.bodies, masses, strict=True)
        }
        self.root = Element("mujoco", model=name)
        self.bodies: dict[int, Element] = {}
        self.assets: dict[object, str] = {}
        self.solids: set[object] = set()  # the meshes that collide
        self.losses: dict[str, dict[str, None]] = defaultdict(dict)
        self._uses = Counter(key for each in self.tree.entities for key in set(_names(each.spec)))
        self._uses["body", "world"] += 1

    def name(self, kind: str, entity: Entity, name: str | None) -> str | None:
        """A part keeps its own where that is unique, and is otherwise "entity/name"."""
        if kind == "body" and name and entity.rows["body"].get(name) == entity.mount:
            return self.body_name(entity.mount)
        return f"{entity.spec.name}/{name}" if self._uses[kind, name or ""] > 1 else name or None

    def body_name(self, row: int) -> str:
        owners = (entity for entity in self.tree.entities if row in entity.bodies)
        name = self.tree.bodies[row].spec.name
        return str(self.name("body", next(owners), name)) if row else "world"

    def new_name(self, kind: str, wish: str) -> str:
        """For a part that the scene does not have."""
        names = (f"{wish} {number}" if number > 1 else wish for number in count(1))
        name = next(name for name in names if not self._uses[kind, name])
        self._uses[kind, name] += 1
        return name

    def value(self, field: Field[Any], start: ArrayLike) -> Floats:
        """The environment's. Where that is only `start` rounded, it has all of the digits."""
        exact = np.array(start, float)
        if self.read is None:
            return exact
        own = self.read(field).reshape(exact.shape)
        return np.where(own == exact.astype(own.dtype), exact, own)

    def section(self, tag: str) -> Element:
        found = self.root.find(tag)
        return SubElement(self.root, tag) if found is None else found

    def lose(self, what: str, name: str | None) -> None:
        self.losses[what][repr(name) if name else "one without a name"] = None

    def list_losses(self) -> str:
        lines = []
        for what, names in self.losses.items():
            more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
            lines.append(f"  {what}: {', '.join(list(names)[:_MOST_LISTED])}{more}")
        return "\n".join(lines)


def add(parent: Element, tag: str, known: Schema, /, **values: Any) -> Element:
    """Leaves out what is None, and what is the default of a `known` attribute."""
    texts = {name: text(value) for name, value in values.items() if value is not None}
    usual = {name: known[name].default for name in texts.keys() & known.keys()}
    stated = {name: each for name, each in texts.items() if each != text(usual.get(name))}
    return SubElement(parent, tag, stated)


def text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return " ".join(str(number + 0).removesuffix(".0") for number in np.ravel(value).tolist())


def limits(bounds: ArrayLike) -> Floats | None:
    """MJCF has no open end, and wants the two apart."""
    if np.isinf(bounds).all():
        return None
    low, high = np.clip(bounds, -_FAR, _FAR)
    return np.array([low, max(high, low + 1e-12 * max(abs(low), 1))])


def _all_named(entity: EntitySpec) -> EntitySpec:
    """Pairs and exclusions can only be stated between parts that have names."""
    bodies = [
        replace(
            body,
            name=body.name or f"{entity.name}:{row}",
            geoms=tuple(
                replace(geom, name=geom.name or f"{body.name or f'{entity.name}:{row}'}:{place}")
                for place, geom in enumerate(body.geoms)
            ),
        )
        for row, body in enumerate(entity.bodies)
    ]
    return replace(entity, bodies=tuple(bodies))


def _names(entity: EntitySpec) -> Iterator[tuple[str, str]]:
    parts: dict[str, list[Part]] = {
        kind: [part for body in entity.bodies for part in getattr(body, f"{kind}s")]
        for kind in ("joint", "geom", "site", "camera")
    }
    parts |= {"body": [*entity.bodies[1:]], "equality": [*entity.equalities]}
    parts |= {kind: [*getattr(entity, f"{kind}s")] for kind in ("tendon", "actuator", "sensor")}
    return ((kind, part.name) for kind, each in parts.items() for part in each if part.name)
