"""Which geoms can touch, and the contact parameters of each pair."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lavender_taichi.compiler.rows import clamped_solimp, table
from lavender_taichi.compiler.tree import Entity, Tree, find, rows_by_name
from lavender_taichi.enums import GeomType
from lavender_taichi.model import Floats, Ints, Pairs, Physics
from lavender_taichi.scene_spec import GeomSpec

MAX_PAIRS = 2_000_000
LEAST_FRICTION = 1e-5


@dataclass(frozen=True, eq=False)
class Collider:
    spec: GeomSpec
    entity: Entity
    body: int
    owner: int  # its body, numbered so that each entity's world is a body of its own


def compile_pairs(tree: Tree, physics: Physics) -> tuple[list[Collider], Pairs]:
    """The geoms that are in at least one pair, in the order of their bodies, and the pairs."""
    candidates, excluded = _candidates(tree)
    if not physics.enable_collision:
        candidates = []
    pairs = _filtered(tree, candidates, excluded, physics.enable_self_collision)
    if not len(pairs):
        return [], table(Pairs, [])
    used, renumbered = np.unique(pairs, return_inverse=True)
    colliders = [candidates[row] for row in used]
    geoms = [collider.spec for collider in colliders]
    for geom in geoms:
        if geom.shape.name not in GeomType.__members__:
            raise geom.error(
                f"collisions of type {geom.shape.value} are not supported yet: use a capsule, a "
                'box or a mesh, or set contype="0" conaffinity="0"'
            )
    first, second = renumbered.reshape(-1, 2).T
    types = np.array([GeomType[geom.shape.name] for geom in geoms])
    swap = types[first] > types[second]
    return colliders, _mixed(geoms, np.where(swap, second, first), np.where(swap, first, second))


def _candidates(tree: Tree) -> tuple[list[Collider], dict[int, list[int]]]:
    """The geoms with a contact mask, and for each owner the owners that it must not touch."""
    candidates, excluded, first_owner = [], defaultdict(list), 0
    for entity in tree.entities:
        bodies = entity.spec.bodies
        for owner, (row, body) in enumerate(
            zip([0, *entity.bodies], bodies, strict=True), first_owner
        ):
            masked = [geom for geom in body.geoms if geom.contype or geom.conaffinity]
            candidates += [Collider(geom, entity, row, owner) for geom in masked]
        names = rows_by_name(bodies)
        for exclude in entity.spec.excludes:
            a = first_owner + find(exclude, "body", exclude.body_a, names)
            b = first_owner + find(exclude, "body", exclude.body_b, names)
            excluded[a].append(b)
            excluded[b].append(a)
        first_owner += len(bodies)
    return sorted(candidates, key=lambda collider: collider.body), excluded


def _filtered(
    tree: Tree, geoms: Sequence[Collider], excluded: dict[int, list[int]], self_collision: bool
) -> Ints:
    contype = np.array([geom.spec.contype for geom in geoms], np.int64)
    conaffinity = np.array([geom.spec.conaffinity for geom in geoms], np.int64)
    owner = np.array([geom.owner for geom in geoms])
    root = np.array([tree.bodies[geom.body].root for geom in geoms])
    weld = np.array([tree.bodies[geom.body].weld for geom in geoms])
    above = np.array([tree.bodies[tree.bodies[body].parent].weld for body in weld])
    pairs, count = [np.empty((0, 2), np.int32)], 0
    for row, geom in enumerate(geoms):
        earlier = slice(row)
        keep = ((contype[earlier] & conaffinity[row]) | (conaffinity[earlier] & contype[row])) != 0
        keep &= weld[earlier] != weld[row]
        if weld[row] and not geom.entity.spec.parents_collide:
            related = (weld[earlier] == above[row]) | (above[earlier] == weld[row])
            keep &= ~related | (weld[earlier] == 0)  # a static parent is not filtered
        if not self_collision:
            keep &= root[earlier] != root[row]
        if geom.owner in excluded:
            keep &= ~np.isin(owner[earlier], excluded[geom.owner])
        partners = np.flatnonzero(keep)
        count += len(partners)
        if count > MAX_PAIRS:
            raise geom.spec.error(
                f"a scene may have at most {MAX_PAIRS:,} pairs of geoms that can collide: "
                "rule some out with contype and conaffinity"
            )
        pairs.append(np.column_stack([partners, np.full_like(partners, row)]).astype(np.int32))
    joined = np.concatenate(pairs)
    return joined[np.lexsort((joined[:, 1], joined[:, 0]))]


def _mixed(geoms: Sequence[GeomSpec], a: Ints, b: Ints) -> Pairs:
    def column(name: str) -> Floats:
        return np.array([getattr(geom, name) for geom in geoms], np.float64)

    # A geom of higher priority is mixed with itself, which leaves its own parameters.
    priority = column("priority")
    left = np.where(priority[b] > priority[a], b, a)
    right = np.where(priority[a] > priority[b], a, b)
    condim, friction, margin = column("condim"), column("friction"), column("margin")
    solref, solimp = column("solref"), column("solimp")
    mixed_condim = np.maximum(condim[left], condim[right])
    for pair in np.flatnonzero(mixed_condim > 3)[:1]:
        geom = geoms[max(left[pair], right[pair], key=condim.__getitem__)]
        raise geom.error(f"condim {geom.condim} is not supported yet: use 1 or 3")
    both_standard = (solref[left, :1] > 0) & (solref[right, :1] > 0)
    mixed = np.where(
        both_standard, (solref[left] + solref[right]) / 2, np.minimum(solref[left], solref[right])
    )
    return Pairs(
        geom_a=a,
        geom_b=b,
        condim=mixed_condim.astype(np.int32),
        friction=np.maximum(np.maximum(friction[left], friction[right]), LEAST_FRICTION)[
            :, (0, 0, 1, 2, 2)
        ],
        margin=margin[a] + margin[b],
        solref=mixed,
        friction_solref=mixed,
        solimp=clamped_solimp((solimp[left] + solimp[right]) / 2),
    )
