"""The geoms, and the pairs and exclusions that give them the contacts that they have in the scene.

MJCF has no materials, contact groups or rules for one entity. So each geom is first made plain,
and where MuJoCo's rules then give another pair than the scene has, the scene's is stated.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.compiler.contacts.pairs import compile_pairs
from lavender_taichi.compiler.contacts.partners import Collider
from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.loaders.mjcf import schema
from lavender_taichi.loaders.mjcf_writer.bodies import write_geom
from lavender_taichi.loaders.mjcf_writer.draft import Draft, add
from lavender_taichi.model.pairs import Pairs
from lavender_taichi.spec.parts import ContactRules, GeomSpec, vector

MOST_PAIRS = 5_000_000
_AXES_OF_FRICTION = np.array([2, 2, 3, 4, 4])  # each counts where the condim is greater


def write_contacts(draft: Draft) -> None:
    model, tree = draft.model, draft.tree
    if model.pair_count > MOST_PAIRS:
        raise ModelError(
            f"a scene is written as MJCF only with up to {MOST_PAIRS:,} pairs of geoms that can "
            f"collide, and this one has {model.pair_count:,}"
        )
    colliders = compile_pairs(tree, model.physics)[0]
    names = [str(draft.name("geom", each.entity, each.spec.name)) for each in colliders]
    draft.solids = {each.spec.mesh for each in colliders}
    frictions = draft.value(Data.geom_friction, np.full((len(colliders), 2), -1.0))
    plain = _write_geoms(draft, names, frictions[:, 0])
    found, pairing = compile_pairs(plain, replace(model.physics, enable_self_collision=True))
    rows = {name: row for row, name in enumerate(names)}
    renumbered = np.array([rows.setdefault(each.spec.name, len(rows)) for each in found], int)
    bodies = np.zeros(len(rows), int)
    bodies[: len(names)], bodies[renumbered] = model.geom.body, [each.body for each in found]

    wanted, given = _as_set(draft, model.pair, frictions), pairing.pair
    variants = draft.value(Data.body_variant, np.zeros(len(model.body)))
    is_there = model.geom.variant == variants[model.geom.body]
    is_wanted = is_there[wanted.geom_a] & is_there[wanted.geom_b]
    _note_losses(draft, wanted, is_wanted, colliders, names)
    ends, given_ends = [wanted.geom_a, wanted.geom_b], renumbered[[given.geom_a, given.geom_b]]
    keys, given_keys = _keys(np.array(ends), len(rows)), _keys(given_ends, len(rows))
    apart = np.unique(_keys(bodies[given_ends], len(tree.bodies))[~np.isin(given_keys, keys)])
    for a, b in zip(*np.divmod(apart, len(tree.bodies)), strict=True):
        pair = {"body1": draft.body_name(a), "body2": draft.body_name(b)}
        add(draft.section("contact"), "exclude", {}, **pair)

    _, own, theirs = np.intersect1d(keys, given_keys, return_indices=True)
    follows = np.zeros(len(keys), bool)
    follows[own] = np.isclose(_law(wanted, own), _law(given, theirs), 1e-6, 0).all(axis=1)
    follows &= ~np.isin(_keys(bodies[np.array(ends)], len(tree.bodies)), apart)
    for row in np.flatnonzero(is_wanted & ~follows).tolist():
        _write_pair(draft, wanted, row, names)


def _write_geoms(draft: Draft, names: list[str], frictions: Floats) -> Tree:
    """Returns the scene as MuJoCo will see it before any pair or exclusion."""
    model, rows, entities = draft.model, {name: row for row, name in enumerate(names)}, []
    sizes = draft.value(Data.geom_size, model.geom.size)
    variants = draft.value(Data.body_variant, np.zeros(len(model.body)))
    for entity in draft.tree.entities:
        bodies = []
        for body, spec in entity.body_specs:
            geoms = []
            for geom in (each for each in spec.geoms if each.variant == variants[body]):
                name = str(draft.name("geom", entity, geom.name))
                row, plain = rows.get(name), _without_material(geom)
                if row is not None and geom.shape in PRIMITIVES:
                    plain = replace(plain, size=vector(sizes[row]))
                if row is not None and frictions[row] >= 0:
                    plain = replace(plain, friction=(frictions[row], *plain.friction[1:]))
                write_geom(draft, entity, body, plain)
                geoms.append(replace(plain, name=name))
            bodies.append(replace(spec, geoms=tuple(geoms)))
        rules: dict[str, Any] = {"contact_rules": ContactRules(), "parents_collide": False}
        entities.append(replace(entity.spec, bodies=tuple(bodies), pairs=(), excludes=(), **rules))
    return Tree(entities)


def _without_material(geom: GeomSpec) -> GeomSpec:
    if geom.collides_with == ():
        geom = replace(geom, contype=0, conaffinity=0)
    if geom.surface and geom.surface.static_friction is not None:
        geom = replace(geom, friction=(geom.surface.static_friction, *geom.friction[1:]))
    return replace(geom, surface=None, collides_with=None)


def _as_set(draft: Draft, pairs: Pairs, frictions: Floats) -> Pairs:
    """With the frictions and the softness that links were given after the build."""
    ends, bodies = np.array([pairs.geom_a, pairs.geom_b]), draft.model.geom.body
    static, dynamic = frictions[ends].max(axis=0).T
    is_set, friction = static >= 0, pairs.friction.copy()
    friction[is_set, :2] = static[is_set, None]
    softness = draft.value(Data.body_sol_params, np.zeros((len(draft.model.body), 7)))[bodies[ends]]
    sides = (softness[..., :1] > 0).sum(axis=0)
    solref, solimp = np.split(softness.sum(axis=0) / sides.clip(1), [2], axis=1)
    return replace(
        pairs,
        friction=friction,
        sliding_share=np.where(is_set, dynamic / static, pairs.sliding_share),
        solref=np.where(sides, solref, pairs.solref),
        friction_solref=np.where(sides, solref, pairs.friction_solref),
        solimp=np.where(sides, solimp, pairs.solimp),
    )


def _note_losses(
    draft: Draft, pairs: Pairs, counted: Array, colliders: Sequence[Collider], names: list[str]
) -> None:
    for what, flags in (
        ("restitution", pairs.restitution >= 0),
        ("compliance", pairs.compliance > 0),
        ("dynamic friction", pairs.sliding_share != 1),
    ):
        for row in np.union1d(pairs.geom_a[flags & counted], pairs.geom_b[flags & counted]):
            draft.lose(f"geoms whose contacts lose their {what}", names[row])
    for collider, name in zip(colliders, names, strict=True):
        if collider.as_triangles:
            draft.lose("meshes that collide as their hulls, and not as their triangles", name)


def _keys(ends: Ints, count: int) -> Ints:
    """A number for each pair, in either order."""
    return np.asarray(ends.min(axis=0).astype(np.int64) * count + ends.max(axis=0))


def _law(pairs: Pairs, rows: Array) -> Floats:
    """All that acts in each of these pairs."""
    friction = pairs.friction * (pairs.condim[:, None] > _AXES_OF_FRICTION)
    plain = ("condim", "margin", "solref", "friction_solref", "solimp", "adhesion", "pull_reach")
    return np.column_stack([friction[rows], *(getattr(pairs, name)[rows] for name in plain)])


def _write_pair(draft: Draft, pairs: Pairs, row: int, names: list[str]) -> None:
    solref, of_friction = pairs.solref[row], pairs.friction_solref[row]
    add(
        draft.section("contact"),
        "pair",
        {name: each for name, each in schema.PAIR.items() if name in ("gap", "adhesion")},
        geom1=names[pairs.geom_a[row]],
        geom2=names[pairs.geom_b[row]],
        condim=pairs.condim[row],
        friction=pairs.friction[row],
        margin=pairs.margin[row] - pairs.pull_reach[row],
        gap=pairs.pull_reach[row],
        adhesion=pairs.adhesion[row],
        solref=solref,
        solreffriction=None if (of_friction == solref).all() else of_friction,
        solimp=pairs.solimp[row],
    )
