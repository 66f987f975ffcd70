"""Finds a scene's entities and parts by name."""

from typing import Any, cast

from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.errors import ModelError
from lavender_taichi.scene.handles.entity import Entity
from lavender_taichi.scene.handles.parts import Actuator, Handles, Joint, Link, Sensor, Site
from lavender_taichi.spec.parts import suggestion


class Lookup:
    """A part is found by its plain name where that is unique, and always by "entity/name"."""

    _handles: Handles
    _imported: list[Entity]
    _own_entity: Entity

    @property
    def entities(self) -> tuple[Entity, ...]:
        """Those that were added, and then one for the builder's parts that are on none of them."""
        blueprint = self._handles.description.blueprint
        has_own = any(blueprint.host(entry) is None for entry in blueprint.declarations)
        return (*self._imported, *[self._own_entity] * has_own)

    def get_entity(self, name: str) -> Entity:
        by_name = {entity.name: entity for entity in self.entities}
        if not (isinstance(name, str) and name in by_name):
            advice = suggestion(str(name), by_name)
            raise ModelError(f"the scene has no entity named {name!r}; {advice}")
        return by_name[name]

    def get_link(self, name: str) -> Link:
        return cast(Link, self._part("link", name))

    def get_joint(self, name: str) -> Joint:
        return cast(Joint, self._part("joint", name))

    def get_site(self, name: str) -> Site:
        return cast(Site, self._part("site", name))

    def get_actuator(self, name: str) -> Actuator:
        return cast(Actuator, self._part("actuator", name))

    def get_sensor(self, name: str) -> Sensor:
        return cast(Sensor, self._part("sensor", name))

    def _part(self, kind: Kind, name: str) -> Any:
        return self._handles.of(self._handles.description.blueprint.find([kind], name))

    def _named(self, kind: Kind) -> dict[str, Any]:
        """Each named part that users see, under its shortest name.

        The imported ones come first, in their files' order, and then the others as declared.
        """
        blueprint = self._handles.description.blueprint
        entries = sorted(blueprint.catalog.visible(kind), key=lambda entry: entry.entity is None)
        return {blueprint.shortest_name(entry): self._handles.of(entry) for entry in entries}
