"""Where each part of an assembled spec will be in the model."""

from functools import cached_property
from itertools import accumulate

from lavender_taichi.builder import Blueprint
from lavender_taichi.builder.catalog import KINDS, Entry, key_of, parts_of
from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.errors import ModelError
from lavender_taichi.spec.mounts import rows_by_entity
from lavender_taichi.spec.parts import DOF_COUNTS, EntitySpec, SceneSpec


class Outline:
    """The places of an entity's parts within it, by their keys."""

    def __init__(self, entity: EntitySpec) -> None:
        self.keys = {
            kind: [key_of(kind, *each) for each in enumerate(parts_of(entity, kind))]
            for kind in KINDS
        }
        self.places = {
            kind: {key: place for place, key in enumerate(keys)} for kind, keys in self.keys.items()
        }
        dofs = [DOF_COUNTS[joint.type] for body in entity.bodies for joint in body.joints]
        # By joint, and then the total. A quaternion has one number more than its dofs.
        self.dof_starts = [0, *accumulate(dofs)]
        self.coordinate_starts = [0, *accumulate(count + (count > 1) for count in dofs)]


class Numbering:
    """It holds until the blueprint changes, and works out only what is asked for."""

    def __init__(self, blueprint: Blueprint, spec: SceneSpec) -> None:
        self._blueprint, self.spec = blueprint, spec
        self._outlines: dict[int | None, Outline] = {}
        self._rows: dict[Entry, int] = {}
        self._part_rows: dict[Kind, dict[tuple[int, int], int]] = {}

    def number(self, host: int | None) -> int:
        return len(self._blueprint.entities) if host is None else host

    def outline(self, host: int | None) -> Outline:
        if host not in self._outlines:
            if self.number(host) == len(self.spec.entities):
                raise ModelError("all of the scene's own parts have become part of other entities")
            self._outlines[host] = Outline(self.spec.entities[self.number(host)])
        return self._outlines[host]

    def place(self, entry: Entry) -> int:
        """Among those of its kind in its entity."""
        places = self.outline(self._blueprint.host(entry)).places[entry.kind]
        if entry.key not in places:
            raise ModelError(f"a later joint has taken the place of {entry.name!r}")
        return places[entry.key]

    def row(self, entry: Entry) -> int:
        if entry not in self._rows:
            number, place = self.number(self._blueprint.host(entry)), self.place(entry)
            self._rows[entry] = (
                self._body_part_rows(entry.kind)[number, place]
                if entry.kind in ("joint", "site")
                else self.body_rows[number][place + 1]
                if entry.kind == "link"
                else self._starts[entry.kind][number] + place
            )
        return self._rows[entry]

    @cached_property
    def body_rows(self) -> list[list[int]]:
        return rows_by_entity(self.spec.entities)

    @cached_property
    def _starts(self) -> dict[Kind, list[int]]:
        counts = {
            kind: [len(parts_of(each, kind)) for each in self.spec.entities] for kind in KINDS
        }
        return {kind: list(accumulate(counts[kind], initial=0)) for kind in KINDS}

    def _body_part_rows(self, kind: Kind) -> dict[tuple[int, int], int]:
        """Joints and sites follow the order of their bodies, whichever entity they are from."""
        if kind not in self._part_rows:
            found = []
            for number, entity in enumerate(self.spec.entities):
                bodies = zip(self.body_rows[number], entity.bodies, strict=True)
                owners = [row for row, body in bodies for _ in getattr(body, f"{kind}s")]
                found += [(row, number, place) for place, row in enumerate(owners)]
            self._part_rows[kind] = {each[1:]: row for row, each in enumerate(sorted(found))}
        return self._part_rows[kind]
