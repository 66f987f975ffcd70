"""Packs pairs of geoms into runs that geoms can share, and gives each kind its parameters."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from lavender_taichi.compiler.bodies.tree import Entity, Tree
from lavender_taichi.compiler.contacts.contact_parameters import mixed_parameters, stated_parameters
from lavender_taichi.compiler.contacts.materials import rolling_radius
from lavender_taichi.compiler.rows import clamped_solimp, table
from lavender_taichi.core.columns import Ints
from lavender_taichi.model.pairs import Pairing, PairRuns, Pairs, Partners
from lavender_taichi.spec.parts import ContactRules, GeomSpec, PairSpec

MAX_PARTNERS = 2_000_000
LEAST_FRICTION = 1e-5
_traits = attrgetter(
    *("shape", "contype", "conaffinity", "contact_group", "collides_with", "condim", "priority"),
    *("friction", "margin", "solref", "solimp", "surface", "adhesion", "gap"),
)


@dataclass(frozen=True, eq=False)
class Collider:
    spec: GeomSpec
    entity: Entity
    body: int
    owner: int  # its body, numbered so that each entity's world is a body of its own
    as_triangles: bool


class PartnerRuns:
    """Takes the stated pairs, and then the partners of one geom after another."""

    def __init__(self, tree: Tree, geoms: Sequence[Collider]) -> None:
        self._tree, self._geoms, self._kinds = tree, geoms, _kinds(tree, geoms)
        self._roots = np.array([tree.bodies[geom.body].root for geom in geoms])
        self._stated: list[PairSpec] = []
        self._runs: list[tuple[int, int, int]] = []  # a geom, a start and a count
        self._stored: list[tuple[int, Ints]] = []  # a geom and its partners
        self._end = 0
        self._latest: dict[tuple[int, int], tuple[Ints, int]] = {}  # partners, and where they end

    def add_stated(self, geom: int, other: int, pair: PairSpec) -> None:
        self._stated.append(pair)
        self._runs.append((geom, self._store(geom, np.array([other])) - 1, 1))

    def add(self, geom: int, partners: Ints) -> None:
        """Those beyond its own tree are a run apart, since the tree's other geoms have them too."""
        within = self._roots[partners].searchsorted(self._roots[geom], side="right")
        for part in filter(len, (partners[:within], partners[within:])):
            key = self._kinds[geom], part[-1]
            known, end = self._latest.get(key, (part[:0], 0))
            if not np.array_equal(known[-len(part) :], part):
                _, end = self._latest[key] = part, self._store(geom, part)
            self._runs.append((geom, end - len(part), len(part)))

    def finish(self, kept: list[int]) -> tuple[list[Collider], Pairing]:
        """The geoms that are in a pair or to be `kept`, and the pairs in their numbers."""
        if not self._runs:
            nothing = Pairing(table(PairRuns, []), table(Partners, []), table(Pairs, []), 0)
            return [self._geoms[row] for row in kept], nothing
        geoms, starts, counts = np.array(self._runs).T
        own = np.concatenate([np.full(len(partners), geom) for geom, partners in self._stored])
        other = np.concatenate([partners for _, partners in self._stored])
        keys = self._kinds[own] * len(self._kinds) + self._kinds[other]
        keys[: len(self._stated)] = np.arange(-len(self._stated), 0)
        _, examples, kinds = np.unique(keys, return_index=True, return_inverse=True)

        used = np.unique(np.concatenate([geoms, other, np.array(kept, int)]))
        colliders = [self._geoms[row] for row in used]
        geoms, own, other = (np.searchsorted(used, rows) for rows in (geoms, own, other))
        types = np.array([collider.spec.shape for collider in colliders])
        leads = types[other] < types[own]
        a, b = np.where(leads, [other, own], [own, other])[:, examples]
        return colliders, Pairing(
            PairRuns.of(geoms, starts, counts),
            Partners(*np.array([other, leads, kinds])),
            _with_parameters(self._tree, colliders, a, b, self._stated),
            len(self._stated),
        )

    def _store(self, geom: int, partners: Ints) -> int:
        """Returns where they end."""
        self._stored.append((geom, partners))
        self._end += len(partners)
        if self._end > MAX_PARTNERS + len(self._stated):
            raise self._geoms[geom].spec.error(
                f"a scene may have at most {MAX_PARTNERS:,} pairs of geoms that can collide, where "
                "geoms with the same shape, contact parameters and partners count as one: give "
                "more of them the same, or rule some pairs out with contact groups, or with "
                "contype and conaffinity"
            )
        return self._end


def _kinds(tree: Tree, geoms: Sequence[Collider]) -> Ints:
    """The same number for geoms that nothing about a contact can tell apart."""
    surfaces = {geom.spec.surface for geom in geoms if geom.spec.surface}
    rolls = any(surface.rolling_friction for surface in surfaces)
    yields = any(surface.compliance for surface in surfaces)  # and so depends on the masses
    ruled = {entity for entity in tree.entities if entity.spec.contact_rules != ContactRules()}
    numbers: dict[Hashable, int] = {}
    keys = (
        (
            _traits(geom.spec),
            geom.as_triangles,
            rolls and rolling_radius(geom.spec),
            yields and tree.bodies[geom.body].last_dof >= 0 and geom.body,
            geom.entity in ruled and geom.entity,
        )
        for geom in geoms
    )
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _with_parameters(
    tree: Tree, colliders: Sequence[Collider], a: Ints, b: Ints, explicit: Sequence[PairSpec]
) -> Pairs:
    """The explicit pairs come first. An entity's rules govern the pairs within it."""
    geoms = [collider.spec for collider in colliders]
    columns = mixed_parameters(geoms, a, b, ContactRules())
    for entity in tree.entities:
        rules = entity.spec.contact_rules
        if rules != ContactRules():
            is_own = np.array([collider.entity is entity for collider in colliders])
            rows = np.flatnonzero(is_own[a] & is_own[b])
            for name, values in mixed_parameters(geoms, a[rows], b[rows], rules).items():
                columns[name][rows] = values
    for row, pair in enumerate(explicit):
        rules = colliders[a[row]].entity.spec.contact_rules
        for name, value in stated_parameters(pair, rules).items():
            columns[name][row] = value
    columns["friction"] = np.maximum(columns["friction"], LEAST_FRICTION)
    columns["solimp"] = clamped_solimp(columns["solimp"])
    if all(actuator.transmission != "body" for _, actuator in tree.actuators):
        columns["pull_reach"] *= columns["adhesion"] > 0
    columns["margin"] += columns["pull_reach"]
    return Pairs(geom_a=a, geom_b=b, **columns)
