"""What a scene and its handles share before it is built: its parts, and their numbers."""

from lavender_taichi.builder import Blueprint, assemble
from lavender_taichi.builder.blueprint import Addition
from lavender_taichi.builder.catalog import Entry
from lavender_taichi.model.tables import Physics
from lavender_taichi.scene.description.numbering import Numbering
from lavender_taichi.spec.parts import EntitySpec


class Description:
    """Changes go through here, so that the spec is assembled again, but only once it is read."""

    def __init__(self, blueprint: Blueprint, physics: Physics) -> None:
        self.blueprint, self.physics = blueprint, physics
        self._numbering: Numbering | None = None

    @property
    def numbering(self) -> Numbering:
        if self._numbering is None:
            self._numbering = Numbering(self.blueprint, assemble(self.blueprint, self.physics))
        return self._numbering

    def set_physics(self, physics: Physics) -> None:
        self.physics, self._numbering = physics, None

    def add_entity(self, entity: EntitySpec) -> None:
        self.blueprint.add_entity(entity)
        self._numbering = None

    def add(self, addition: Addition) -> Entry:
        self._numbering = None
        return self.blueprint.add(addition)
