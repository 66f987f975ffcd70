"""Which geoms can touch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.compiler.bodies.tree import Tree, find, rows_by_name
from lavender_taichi.compiler.contacts.partners import Collider, PartnerRuns
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.model.pairs import Pairing
from lavender_taichi.model.tables import Physics
from lavender_taichi.spec.parts import GeomSpec, PairSpec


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


def compile_pairs(tree: Tree, physics: Physics) -> tuple[list[Collider], Pairing]:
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
    runs, stated = PartnerRuns(tree, candidates), defaultdict(list)
    if physics.enable_collision:
        for (row, other), pair in explicit:
            runs.add_stated(row, other, pair)
            stated[row].append(other)
        for row, partners in _filtered(tree, candidates, excluded, physics.enable_self_collision):
            runs.add(row, np.setdiff1d(partners, stated[row]) if row in stated else partners)
    return runs.finish(solids)


def _candidates(tree: Tree) -> tuple[list[Collider], dict[int, list[int]]]:
    """The geoms that might collide, and for each owner the owners that it must not touch."""
    candidates, excluded, first_owner = [], defaultdict(list), 0
    for entity in tree.entities:
        bodies = entity.spec.bodies
        paired = {name for pair in entity.spec.pairs for name in (pair.geom_a, pair.geom_b)}
        for owner, (row, body) in enumerate(entity.body_specs, first_owner):
            is_fixed = tree.bodies[row].last_dof < 0
            candidates += [
                Collider(geom, entity, row, owner, is_fixed and geom.wants_triangles)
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
) -> Iterator[tuple[int, Ints]]:
    """Each geom with its partners among the later ones."""
    contype = np.array([geom.spec.contype for geom in geoms], np.int64)
    conaffinity = np.array([geom.spec.conaffinity for geom in geoms], np.int64)
    owner = np.array([geom.owner for geom in geoms])
    root = np.array([tree.bodies[geom.body].root for geom in geoms])
    weld = np.array([tree.bodies[geom.body].weld for geom in geoms])
    above = np.array([tree.bodies[tree.bodies[body].parent].weld for body in weld])
    last_dof = np.array([tree.bodies[geom.body].last_dof for geom in geoms])
    is_solid = np.array([geom.spec.shape > GeomType.HEIGHTFIELD for geom in geoms])
    groups = _Groups([geom.spec for geom in geoms])
    is_jointed = (weld != 0) & ~np.array([g.entity.spec.parents_collide for g in geoms], bool)
    rows = np.arange(len(geoms), dtype=np.int32)
    moving = rows[last_dof >= 0]
    for row, geom in enumerate(geoms):
        later = rows[row + 1 :] if last_dof[row] >= 0 else moving[moving.searchsorted(row) :]
        keep = ((contype[later] & conaffinity[row]) | (conaffinity[later] & contype[row])) != 0
        keep &= (last_dof[later] != last_dof[row]) & (is_solid[later] | is_solid[row])
        if weld[row]:  # a static parent is not filtered
            related = (weld[later] == above[row]) | (above[later] == weld[row])
            keep &= ~(related & is_jointed[later])
        if groups.can_veto:
            keep &= groups.accept(row)[later]
        if not self_collision:
            keep &= root[later] != root[row]
        if geom.owner in excluded:
            keep &= ~np.isin(owner[later], excluded[geom.owner])
        yield row, later[keep]
