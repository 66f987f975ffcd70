"""Which entity each part is in, and so what it is called and how it is found."""

from collections.abc import Sequence

from lavender_taichi.builder.catalog import Catalog, Entry
from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.spec.parts import EntitySpec


class Directory:
    """A declared part is in the imported entity that it is attached to, or else in the scene's
    own, which comes last and has the number None here."""

    def __init__(self, name: str) -> None:
        self.name, self.catalog = name, Catalog()
        self.entities: list[EntitySpec] = []
        self._numbers: dict[str, int] = {}
        self._hosts: dict[Entry, int] = {}

    def host(self, entry: Entry) -> int | None:
        return self._hosts.get(entry, entry.entity)

    def entity_name(self, number: int | None) -> str:
        if number is not None:
            return self.entities[number].name
        name, count = self.name, 1
        while name in self._numbers:
            count += 1
            name = f"{self.name}_{count}"
        return name

    def full_name(self, entry: Entry) -> str:
        return f"{self.entity_name(self.host(entry))}/{entry.name}"

    def shortest_name(self, entry: Entry) -> str:
        is_unique = self._matches(entry.kind, entry.name) == [entry]
        return entry.name if is_unique else self.full_name(entry)

    def within(self, kind: Kind, number: int | None, key: str) -> Entry | None:
        entry = self.catalog.keyed(kind, number, key) or self.catalog.keyed(kind, None, key)
        return entry if entry and self.host(entry) == number else None

    def find(self, kinds: Sequence[Kind], name: str) -> Entry:
        """By "entity/name", or by a plain name that is unique among the first kind to have it."""
        for kind in kinds if isinstance(name, str) else ():
            found = self._matches(kind, name)
            if len(found) == 1:
                return found[0]
            if found:
                choices = " or ".join(repr(self.full_name(each)) for each in found[:4])
                raise ModelError(f"{len(found)} {kind}s are named {name!r}; say which: {choices}")
        known = [self.shortest_name(each) for kind in kinds for each in self.catalog.visible(kind)]
        raise ModelError(
            f"the scene has no {' or '.join(kinds)} named {describe(name)}; "
            f"{suggest(str(name), known)}"
        )

    def resolve(self, kinds: Sequence[Kind], reference: str) -> Entry:
        """As `find`, but a plain name means the declared part, whatever is imported later."""
        for kind in kinds:
            entry = self.catalog.referred(kind, reference)
            if entry and (entry.is_visible or not entry.name):
                return entry
        return self.find(kinds, reference)

    def _matches(self, kind: Kind, name: str) -> list[Entry]:
        for cut in (place for place, letter in enumerate(name[:1000]) if letter == "/"):
            prefix = name[:cut]
            if prefix in self._numbers or prefix == self.entity_name(None):
                entry = self.within(kind, self._numbers.get(prefix), name[cut + 1 :])
                if entry and entry.is_visible:
                    return [entry]
        return list(self.catalog.named(kind, name))
