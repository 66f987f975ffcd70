"""The plan's tables of pairs: their families, their friction, and room for their contacts."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import Cone, GeomType, Integrator
from lavender_taichi.engine.plan.constraints import laws, runs_of
from lavender_taichi.kernels.data.plan import Family, Frictions, Indices, Laws, Runs
from lavender_taichi.model.pairs import Pairing, PairRuns, Pairs, Partners
from lavender_taichi.model.tables import Model
from lavender_taichi.spec.parts import SOLIMP

_MOST_BLOCKS = 2**16
_MOST_POINTS = {
    Family.ROUND_ROUND: 2,
    Family.ROUND_BOX: 2,
    Family.BOX_BOX: 8,
    Family.HEIGHTFIELD: 8,
    Family.HEIGHTFIELD_ROUND: 8,
}  # of one pair; 4 in other families, but on triangles


def plan_pairs(model: Model) -> tuple[Pairing, Runs, Runs]:
    """The model's pairs in the order of their families; each family's pairs, and its runs."""
    kind, runs, partner = model.pair_kind, model.pair_run, model.partner
    family = family_of(model.geom.type[kind.geom_a], model.geom.type[kind.geom_b])[partner.kind]
    order = np.argsort(family, kind="stable")
    keys = family[order] * len(order) + order
    families = np.arange(len(Family))[:, None] * len(order)
    start, end = (keys.searchsorted(families + at) for at in (runs.start, runs.start + runs.count))
    count, used = end - start, end > start
    pairing = Pairing(
        PairRuns.of(runs.geom[used.nonzero()[1]], start[used], count[used]),
        Partners(partner.geom[order], partner.leads[order], partner.kind[order]),
        replace(kind, margin=kind.margin + contact_band(model)),
        model.stated_kinds,
    )
    return pairing, runs_of(count.sum(axis=1)), runs_of(used.sum(axis=1))


def plan_pair_blocks(pairing: Pairing) -> tuple[int, Indices]:
    """A number `n`, and the run of each pair whose number is a multiple of `2**n`."""
    shift = (pairing.pair_count // _MOST_BLOCKS).bit_length()
    firsts = np.arange(0, pairing.pair_count, 1 << shift)
    runs = pairing.pair_run.first_pair.searchsorted(firsts, side="right") - 1
    return shift, Indices(runs.astype(np.int32))


def family_of(a: Ints, b: Ints) -> Ints:
    """By the types of geom a and of geom b."""
    curved = np.isin([a, b], [GeomType.ELLIPSOID, GeomType.CYLINDER]).any(axis=0)
    tests = {
        Family.PLANE_MESH: (a == GeomType.PLANE) & (b == GeomType.MESH),
        Family.PLANE_CURVED: (a == GeomType.PLANE) & curved,
        Family.PLANE_PRIMITIVE: a == GeomType.PLANE,
        Family.HEIGHTFIELD_ROUND: (a == GeomType.HEIGHTFIELD) & (b <= GeomType.CAPSULE),
        Family.HEIGHTFIELD: a == GeomType.HEIGHTFIELD,
        Family.CURVED: curved,
        Family.CONVEX: b == GeomType.MESH,
        Family.BOX_BOX: a == GeomType.BOX,
        Family.ROUND_BOX: b == GeomType.BOX,
    }
    return np.select(list(tests.values()), list(tests), Family.ROUND_ROUND)


def families_without_triangles(model: Model) -> Ints:
    """Of each kind of pair but those where a mesh collides as its triangles."""
    a, b, geom = model.pair_kind.geom_a, model.pair_kind.geom_b, model.geom
    families: Ints = family_of(geom.type[a], geom.type[b])[(geom.root[a] < 0) & (geom.root[b] < 0)]
    return families


def shapes_on_triangles(model: Model) -> Ints:
    """The type of the other geom, in each of the remaining kinds."""
    a, b, geom = model.pair_kind.geom_a, model.pair_kind.geom_b, model.geom
    shapes: Ints = geom.type[a][(geom.root[a] >= 0) | (geom.root[b] >= 0)]
    return shapes


def plan_facet_lists(model: Model) -> Indices:
    moves = model.body.last_dof[model.geom.body] >= 0
    return Indices(index=(np.cumsum(moves) - 1)[: len(moves) * bool(len(model.scenery.corner))])


def contact_band(model: Model) -> float:
    """How far beyond its margin a contact is already a constraint, which then only brakes.

    Without it a firm contact that opens by a micron lets its body fall for a whole step.
    """
    return 1e-4 if model.physics.integrator == Integrator.DISCRETE else 0.0


def plan_frictions(model: Model, pair: Pairs) -> Frictions:
    friction = pair.friction * (np.arange(1, 6) < pair.condim[:, None])
    solref = pair.friction_solref if model.physics.cone == Cone.ELLIPTIC else pair.solref
    return Frictions(
        coefficient=friction[:, 0],
        scale=friction / pair.friction[:, :1],
        damping=laws(model, solref, pair.solimp, pair.margin).damping,
    )


def plan_pair_laws(model: Model, pair: Pairs) -> Laws:
    """A compliant contact is a spring and a critical damper, both judged at the end of the step.

    Its force k depth - (k h + c)(v + h a) is that of the soft law at an impedance of one half.
    """
    invweight, h = model.body.invweight[model.geom.body, 0], model.physics.timestep
    firm = laws(model, pair.solref, pair.solimp, invweight[pair.geom_a] + invweight[pair.geom_b])
    compliant = pair.compliance > 0
    k = 1 / np.where(compliant, pair.compliance, 1)
    softness = 1 / (h * (k * h + 2 * np.sqrt(k / np.maximum(firm.invweight, 1e-15))))
    return Laws(
        stiffness=np.where(compliant, 2 * k * softness, firm.stiffness),
        damping=np.where(compliant, 1 / h, firm.damping),
        solimp=np.where(compliant[:, None], (0.5, 0.5, *SOLIMP[2:]), firm.solimp),
        invweight=np.where(compliant, softness, firm.invweight),
    )


def is_bouncy(pair: Pairs) -> bool:
    return bool((pair.restitution >= 0).any())


def contact_axes(pair: Pairs) -> int:
    """The rows of each block: with rotations if any pair has torsional or rolling friction."""
    return 6 if (pair.condim > 3).any() else 3


def max_contacts(model: Model, family: Runs) -> int:
    usual = 8 if len(model.scenery.corner) else 4
    possible = sum(int(family.count[kind]) * _MOST_POINTS.get(kind, usual) for kind in Family)
    moving = model.geom.type[model.body.last_dof[model.geom.body] >= 0]
    likely = 16 + int(np.where(moving >= GeomType.CYLINDER, 12, 4).sum())
    return min(possible, model.physics.max_contacts or likely)
