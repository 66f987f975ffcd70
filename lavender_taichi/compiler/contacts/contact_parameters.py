"""The contact parameters of pairs: as stated, or mixed from those of their two geoms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.compiler.contacts.materials import NO_MATERIAL, mix_materials
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.spec.parts import ContactRules, ContactSpec, GeomSpec

Columns = dict[str, Any]


def stated_parameters(contact: ContactSpec, rules: ContactRules) -> Columns:
    source = rules.override or contact
    return {
        "condim": contact.condim,
        "friction": source.friction,
        "margin": source.margin,
        "solref": source.solref,
        "friction_solref": source.friction_solref or source.solref,
        "solimp": source.solimp,
        "adhesion": contact.adhesion,
        "pull_reach": contact.gap,
        **NO_MATERIAL,
    }


def mixed_parameters(geoms: Sequence[GeomSpec], a: Ints, b: Ints, rules: ContactRules) -> Columns:
    """A row for each pair of `geoms[a]` and `geoms[b]`."""

    def column(name: str) -> Floats:
        return np.array([getattr(geom, name) for geom in geoms], np.float64)

    # A geom of higher priority is mixed with itself, which leaves its own parameters.
    priority, margin = column("priority"), column("margin")
    sides = np.where([priority[b] > priority[a], priority[a] > priority[b]], [b, a], [a, b])
    friction, solref, solimp = (column(name)[sides] for name in ("friction", "solref", "solimp"))
    if rules.friction_mixing == "geometric":
        friction = np.sqrt(friction.prod(axis=0))
    else:
        friction = friction.max(axis=0) if rules.friction_mixing == "max" else friction.min(axis=0)
    solref, solimp = (_series if rules.softness_mixing == "series" else _average)(solref, solimp)
    columns = {
        "condim": column("condim")[sides].max(axis=0),
        "friction": friction[:, (0, 0, 1, 2, 2)],
        "margin": margin[a] + margin[b],
        "solref": solref,
        "friction_solref": solref.copy(),
        "solimp": solimp,
        "adhesion": column("adhesion")[sides].sum(axis=0) / (1 + (sides[0] == sides[1])),
        "pull_reach": column("gap")[a] + column("gap")[b],
        **{name: np.full(len(a), value) for name, value in NO_MATERIAL.items()},
    }
    mix_materials(geoms, a, b, columns)
    if rules.override:
        for name, value in stated_parameters(rules.override, rules).items():
            if name not in ("condim", "adhesion", "pull_reach"):
                columns[name][:] = value
    return columns


def _average(solref: Floats, solimp: Floats) -> tuple[Floats, Floats]:
    """The first axis is over a pair's two geoms."""
    both_standard = (solref[..., :1] > 0).all(axis=0)
    return np.where(both_standard, solref.mean(axis=0), solref.min(axis=0)), solimp.mean(axis=0)


def _series(solref: Floats, solimp: Floats) -> tuple[Floats, Floats]:
    """Two surfaces as springs in series, each damping in proportion to the energy that it holds."""
    first, second = solref[..., 0], solref[..., 1]
    is_standard = first > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        stiffnesses = np.where(is_standard, (first * second) ** -2, -first)
        dampings = np.where(is_standard, 2 / first, -second)
        stiffness, is_slack = _harmonic_mean(stiffnesses), stiffnesses == 0
        ratios = dampings / (2 * np.sqrt(stiffnesses))
        ratio = (ratios * stiffnesses[::-1]).sum(axis=0) / stiffnesses.sum(axis=0)
        damping = np.select(
            [is_slack.all(axis=0), is_slack.any(axis=0)],
            [_harmonic_mean(dampings), (dampings * is_slack).sum(axis=0)],
            2 * np.sqrt(stiffness) * ratio,
        )
        mixed = np.where(is_standard.all(axis=0), [2 / damping, ratio], [-stiffness, -damping])
    return mixed.T, np.hstack([_harmonic_mean(solimp[..., :2]), solimp[..., 2:].mean(axis=0)])


def _harmonic_mean(sides: Floats) -> Floats:
    return np.asarray(2 * sides.prod(axis=0) / np.maximum(sides.sum(axis=0), 1e-300))
