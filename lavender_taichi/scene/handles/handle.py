"""What the handles to all of a scene's parts have in common."""

from lavender_taichi.builder.catalog import Entry
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.description.description import Description


class Handle:
    def __init__(self, world: World, description: Description, entry: Entry) -> None:
        self._world, self._description, self._entry = world, description, entry
        self._lock, self.name = world.lock, entry.name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    @property
    def _host(self) -> int | None:
        return self._description.blueprint.host(self._entry)

    @property
    def _entity_number(self) -> int:
        return self._description.numbering.number(self._host)


class Numbered(Handle):
    @property
    def idx(self) -> int:
        """Its place among all of the scene's parts of its kind. It follows as parts are added."""
        return self._description.numbering.row(self._entry)
