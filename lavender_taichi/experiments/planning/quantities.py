"""The observed quantities that formulas can read, before a scene is built and while it runs."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import suggest
from lavender_taichi.experiments.schema.formulas import BRACKETS, Keys, Scope, component
from lavender_taichi.experiments.schema.variation import OBSERVED, Variation
from lavender_taichi.model.tables import Model
from lavender_taichi.runtime.observation import readers_of
from lavender_taichi.scene import Link, Scene
from lavender_taichi.scene.internals import entity_number_of, internals

Path = tuple[str, ...]

_FRAME = {"position": 3, "rotation": 4, "linear_velocity": 3, "angular_velocity": 3}
_CONTACTS = {"valid": 1, "link_a": 1, "link_b": 1, "distance": 1, "depth": 1}
_CONTACTS |= {"position": 3, "normal": 3, "force": 3}


def bodies_of(scene: Scene) -> dict[str, Link]:
    """By their shortest names. An entity's name stands for its first link."""
    firsts = {entity.name: entity.links[0] for entity in internals(scene).imported if entity.links}
    return firsts | internals(scene).named("link")


def find_body(scene: Scene, name: str) -> Link:
    bodies = bodies_of(scene)
    if name not in bodies and ("/" in name or any(each.name == name for each in bodies.values())):
        return scene.get_link(name)
    if name not in bodies:
        raise ConfigError(f"the scene has no body named {name!r}; {suggest(name, bodies)}")
    return bodies[name]


class Quantities:
    """A tree of readers by kind, name and quantity, each of which gives a row per environment."""

    def __init__(self, scene: Scene, readers: Mapping[str, Any]) -> None:
        short = {link: name for name, link in internals(scene).named("link").items()}
        self.tree = dict(readers)
        self.tree["bodies"] = {
            name: readers["bodies"][short[link]]
            for name, link in bodies_of(scene).items()
            if link in short
        }

    @staticmethod
    def of(scene: Scene) -> "Quantities":
        contacts = {key: partial(lambda key: scene.get_contacts()[key], key) for key in _CONTACTS}
        return Quantities(scene, {**readers_of(scene), "contacts": contacts})

    def locate(self, keys: Keys) -> tuple[Path, Keys]:
        """A quantity's path, and the keys that are left. Of names with dots the longest wins."""
        path: Path = ()
        below: Any = self.tree
        while isinstance(below, Mapping):
            names = (".".join(map(str, keys[:count])) for count in range(len(keys), 0, -1))
            name, count = next(
                ((name, len(keys) - k) for k, name in enumerate(names) if name in below), ("", 0)
            )
            if not count:
                fault = f"has no {keys[0]!r}" if keys else "is not one quantity"
                advice = suggest(keys[0] if keys else "", below) if below else "it is empty"
                if keys and any(re.match(rf"{re.escape(str(keys[0]))}[-/+]", n) for n in below):
                    advice += f" In a formula, {BRACKETS}"
                raise ConfigError(f"{'.'.join(path) or 'the observation'} {fault}; {advice}")
            path, keys, below = (*path, name), keys[count:], below[name]
        return path, keys

    def reader(self, path: Path) -> Any:
        below: Any = self.tree
        for key in path:
            below = below[key]
        return below

    def leaves(self, path: Path) -> Iterator[Path]:
        if isinstance(below := self.reader(path), Mapping):
            for key in below:
                yield from self.leaves((*path, key))
        else:
            yield path


class Outline:
    """What is known of a scene without a kernel. Quantities read as zeros of the right shape."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene

    @cached_property
    def model(self) -> Model:
        return compile_model(internals(self.scene).description.spec)

    @cached_property
    def plan(self) -> Any:
        """The engine's."""
        from lavender_taichi.engine.plan.planning import make_plan

        return make_plan(self.model, None)

    @cached_property
    def quantities(self) -> Quantities:
        def zeros(widths: Mapping[str, int]) -> dict[str, Callable[[], Floats]]:
            return {key: partial(np.zeros, (1, width)) for key, width in widths.items()}

        def of_joint(joint: Any) -> dict[str, int]:
            dofs = len(joint.dofs_idx_local)
            return {"position": len(joint.qs_idx_local), "velocity": dofs, "effort": dofs}

        def of_sensor(sensor: Any) -> dict[str, int]:
            key = entity_number_of(sensor), sensor.name
            rows = next(s for s in self.model.sensing.sensors if (s.entity, s.name) == key)
            return {name: quantity.width for name, quantity in rows.quantities.items()}

        def each(kind: Any, widths: Callable[[Any], Mapping[str, int]]) -> dict[str, Any]:
            return {
                name: zeros(widths(part))
                for name, part in internals(self.scene).named(kind).items()
            }

        readers = {
            "time": partial(np.zeros, 1),
            "bodies": each("link", lambda _: _FRAME),
            "sites": each("site", lambda _: _FRAME),
            "joints": each("joint", of_joint),
            "actuators": each("actuator", lambda _: {"control": 1, "force": 1}),
            "sensors": each("sensor", of_sensor),
            "contacts": {key: partial(self._contacts, width) for key, width in _CONTACTS.items()},
        }
        return Quantities(self.scene, readers)

    def _contacts(self, width: int) -> Floats:
        return np.zeros((1, width * int(self.plan.settings.max_contacts[0])))


class Sight:
    """The scope of formulas at one moment. Each quantity is fetched once, when it is first read."""

    def __init__(
        self, quantities: Quantities, variation: Variation, start: "Sight | None" = None
    ) -> None:
        """`start` must have read already all that will be asked of it."""
        self._quantities, self._variation, self._start = quantities, variation, start
        self._seen: dict[Path, Floats] = {}

    @property
    def start(self) -> Scope:
        return self._start or self

    def find(self, keys: Keys) -> Floats:
        if keys[0] not in OBSERVED:
            return self._variation.find(keys)
        path, keys = self._quantities.locate(keys)
        if path not in self._seen:
            read = np.asarray(self._quantities.reader(path)(), np.float64)
            self._seen[path] = read.reshape(len(read), -1)
        values = self._seen[path]
        for key in keys:
            values = component(values, key)
        return values
