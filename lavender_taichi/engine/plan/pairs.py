"""The plan's tables of pairs: their families, their friction, and room for their contacts."""

from dataclasses import fields

import numpy as np

from lavender_taichi.core.enums import Cone, GeomType, Integrator
from lavender_taichi.engine.plan.constraints import laws, runs_of
from lavender_taichi.kernels.data.plan import Family, Frictions, Laws, Owners, Runs, Topology
from lavender_taichi.model.tables import Model, Pairs
from lavender_taichi.spec.parts import SOLIMP

_MOST_POINTS = {
    Family.ROUND_ROUND: 2,
    Family.ROUND_BOX: 2,
    Family.BOX_BOX: 8,
    Family.HEIGHTFIELD: 8,
    Family.HEIGHTFIELD_ROUND: 8,
}  # of one pair; 4 in other families


def plan_pairs(model: Model) -> tuple[Pairs, Runs]:
    a, b = model.geom.type[model.pair.geom_a], model.geom.type[model.pair.geom_b]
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
    family = np.select(list(tests.values()), list(tests), Family.ROUND_ROUND)
    order = np.argsort(family, kind="stable")
    columns = {part.name: getattr(model.pair, part.name)[order] for part in fields(Pairs)}
    columns["margin"] += contact_band(model)
    return Pairs(**columns), runs_of(np.bincount(family, minlength=len(Family)))


def contact_band(model: Model) -> float:
    """How far beyond its margin a contact is already a constraint, which then only brakes.

    Without it a firm contact that opens by a micron lets its body fall for a whole step.
    """
    return 1e-4 if model.physics.integrator == Integrator.DISCRETE else 0.0


def plan_owners(model: Model, pair: Pairs, topology: Topology) -> Owners:
    bodies = model.geom.body[np.array([pair.geom_a, pair.geom_b])]
    dofs = model.body.last_dof[bodies]
    keys = dofs.max(axis=0).astype(np.int64) * (len(model.dof) + 1) + dofs.min(axis=0)
    return Owners(
        last_dof_a=dofs[0],
        last_dof_b=dofs[1],
        bodies=np.unique(keys, return_inverse=True)[1].astype(np.int32),
        tree=topology.tree_root[bodies[1]],
    )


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
    possible = sum(int(family.count[kind]) * _MOST_POINTS.get(kind, 4) for kind in Family)
    moving = model.geom.type[model.body.last_dof[model.geom.body] >= 0]
    likely = 16 + int(np.where(moving >= GeomType.CYLINDER, 12, 4).sum())
    return min(possible, model.physics.max_contacts or likely)
