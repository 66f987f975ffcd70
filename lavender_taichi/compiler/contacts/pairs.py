"""Which geoms can touch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.compiler.bodies.tree import Entity, Tree, find, rows_by_name
from lavender_taichi.compiler.contacts.contact_parameters import mixed_parameters, stated_parameters
from lavender_taichi.compiler.rows import clamped_solimp, table
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.model.tables import Pairs, Physics
from lavender_taichi.spec.parts import ContactRules, GeomSpec, PairSpec

MAX_PAIRS = 2_000_000
LEAST_FRICTION = 1e-5


@dataclass(frozen=True, eq=False)
class Collider:
    spec: GeomSpec
    entity: Entity
    body: int
    owner: int  # its body, numbered so that each entity's world is a body of its own


class _Groups:
    """Two geoms may touch only if each accepts the other's contact group."""

    def __init__(self, geoms: Sequence[GeomSpec]) -> None:
        self._geoms = geoms
        self.can_veto = any(geom.collides_with is not None for geom in geoms)
        self._is_open = np.array([geom.collides_with is None for geom in geoms], bool)
        self._members: dict[str, list[int]] = defaultdict(list)
        self._accepting: dict[str, list[int]] = defaultdict(list)
        for row, geom in enumerate(geoms):
            self._members[geom.contact_group].append(row)
            for group in geom.collides_with or ():
                self._accepting[group].append(row)

    def accept(self, row: int) -> NDArray[np.bool_]:
        """Whether each of the geoms may touch this one."""
        geom, theirs = self._geoms[row], self._is_open.copy()
        theirs[self._accepting[geom.contact_group]] = True
        own = np.full(len(theirs), geom.collides_with is None)
        for group in geom.collides_with or ():
            own[self._members[group]] = True
        return np.asarray(own & theirs)


def compile_pairs(tree: Tree, physics: Physics) -> tuple[list[Collider], Pairs]:
    """The geoms that are in at least one pair, in the order of their bodies, and the pairs.

    The builder's solids are among them even if they touch nothing, so that they can be resized.
    """
    candidates, excluded = _candidates(tree)
    explicit = _explicit(tree, candidates, physics.enable_self_collision)
    solids = [
        row
        for row, geom in enumerate(candidates)
        if geom.spec.surface and geom.spec.shape > GeomType.HEIGHTFIELD
    ]
    without_pairs = [candidates[row] for row in solids], table(Pairs, [])
    if not physics.enable_collision:
        return without_pairs
    automatic = _filtered(tree, candidates, excluded, physics.enable_self_collision)
    stated = np.array([rows for rows, _ in explicit], np.int32).reshape(-1, 2)
    key = np.array([len(candidates), 1], np.int64)
    pairs = np.concatenate([stated, automatic[~np.isin(automatic @ key, stated @ key)]])
    if not len(pairs):
        return without_pairs
    used = np.union1d(pairs, np.array(solids, np.int32))
    colliders = [candidates[row] for row in used]
    first, second = np.searchsorted(used, pairs).T
    types = np.array([collider.spec.shape for collider in colliders])
    swap = types[first] > types[second]
    a, b = np.where(swap, second, first), np.where(swap, first, second)
    return colliders, _with_parameters(tree, colliders, a, b, [pair for _, pair in explicit])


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
    return Pairs(geom_a=a, geom_b=b, **columns)


def _candidates(tree: Tree) -> tuple[list[Collider], dict[int, list[int]]]:
    """The geoms that might collide, and for each owner the owners that it must not touch."""
    candidates, excluded, first_owner = [], defaultdict(list), 0
    for entity in tree.entities:
        bodies = entity.spec.bodies
        paired = {name for pair in entity.spec.pairs for name in (pair.geom_a, pair.geom_b)}
        for owner, (row, body) in enumerate(entity.body_specs, first_owner):
            candidates += [
                Collider(geom, entity, row, owner)
                for geom in body.geoms
                if geom.contype or geom.conaffinity or geom.name in paired
            ]
        names = rows_by_name(bodies)
        for exclude in entity.spec.excludes:
            a = first_owner + find(exclude, "body", exclude.body_a, names)
            b = first_owner + find(exclude, "body", exclude.body_b, names)
            excluded[a].append(b)
            excluded[b].append(a)
        first_owner += len(bodies)
    return sorted(candidates, key=lambda collider: collider.body), excluded


def _explicit(
    tree: Tree, geoms: Sequence[Collider], self_collision: bool
) -> list[tuple[list[int], PairSpec]]:
    """The stated pairs that can exert a force, each after its two geoms in ascending order."""
    found = []
    for entity in (entity for entity in tree.entities if entity.spec.pairs):
        names = {
            g.spec.name: row for row, g in enumerate(geoms) if g.entity is entity and g.spec.name
        }
        for pair in entity.spec.pairs:
            rows = sorted(find(pair, "geom", name, names) for name in (pair.geom_a, pair.geom_b))
            a, b = (tree.bodies[geoms[row].body] for row in rows)
            has_solid = max(geoms[row].spec.shape for row in rows) > GeomType.HEIGHTFIELD
            if has_solid and a.last_dof != b.last_dof and (self_collision or a.root != b.root):
                found.append((rows, pair))
    return found


def _filtered(
    tree: Tree, geoms: Sequence[Collider], excluded: dict[int, list[int]], self_collision: bool
) -> Ints:
    contype = np.array([geom.spec.contype for geom in geoms], np.int64)
    conaffinity = np.array([geom.spec.conaffinity for geom in geoms], np.int64)
    owner = np.array([geom.owner for geom in geoms])
    root = np.array([tree.bodies[geom.body].root for geom in geoms])
    weld = np.array([tree.bodies[geom.body].weld for geom in geoms])
    above = np.array([tree.bodies[tree.bodies[body].parent].weld for body in weld])
    last_dof = np.array([tree.bodies[geom.body].last_dof for geom in geoms])
    is_solid = np.array([geom.spec.shape > GeomType.HEIGHTFIELD for geom in geoms])
    groups = _Groups([geom.spec for geom in geoms])
    pairs, count = [np.empty((0, 2), np.int32)], 0
    for row, geom in enumerate(geoms):
        earlier = slice(row)
        keep = ((contype[earlier] & conaffinity[row]) | (conaffinity[earlier] & contype[row])) != 0
        keep &= (last_dof[earlier] != last_dof[row]) & (is_solid[earlier] | is_solid[row])
        if weld[row] and not geom.entity.spec.parents_collide:
            related = (weld[earlier] == above[row]) | (above[earlier] == weld[row])
            keep &= ~related | (weld[earlier] == 0)  # a static parent is not filtered
        if groups.can_veto:
            keep &= groups.accept(row)[earlier]
        if not self_collision:
            keep &= root[earlier] != root[row]
        if geom.owner in excluded:
            keep &= ~np.isin(owner[earlier], excluded[geom.owner])
        partners = np.flatnonzero(keep)
        count += len(partners)
        if count > MAX_PAIRS:
            raise geom.spec.error(
                f"a scene may have at most {MAX_PAIRS:,} pairs of geoms that can collide: "
                "rule some out with contact groups, or with contype and conaffinity"
            )
        pairs.append(np.column_stack([partners, np.full_like(partners, row)]).astype(np.int32))
    joined = np.concatenate(pairs)
    return joined[np.lexsort((joined[:, 1], joined[:, 0]))]
