"""The plan's tables of constraints: scalar rows, pairs by family, and their laws."""

from dataclasses import dataclass, fields

import numpy as np

from lavender_taichi.enums import GeomType
from lavender_taichi.kernels.plan import Family, Indices, Laws, Runs, ScalarRows
from lavender_taichi.model import Equalities, Floats, Joints, Model, Pairs, Tendons, Terms

_Term = tuple[int, int, float]  # coordinate, dof, coefficient


@dataclass(frozen=True)
class _Row:
    terms: list[_Term]
    owners: Equalities | Joints | Tendons
    index: int
    invweight: float
    range: tuple[float, float] = (-np.inf, np.inf)
    margin: float = 0.0


def laws(model: Model, solref: Floats, solimp: Floats, invweight: Floats) -> Laws:
    """A `solref` is a time constant and a damping ratio, or minus a stiffness and a damping."""
    first, second = solref.reshape(-1, 2).T
    highest, standard = solimp.reshape(-1, 5)[:, 1], first > 0
    time_constant = np.maximum(first, 2 * model.physics.timestep)  # a faster one is unstable
    ratio = np.maximum(second, 1e-7)
    return Laws(
        stiffness=np.where(standard, (time_constant * ratio) ** -2, -first) / highest**2,
        damping=np.where(standard, 2 / time_constant, -second) / highest,
        solimp=solimp,
        invweight=invweight,
    )


def plan_pairs(model: Model) -> tuple[Pairs, Runs]:
    a, b = model.geom.type[model.pair.geom_a], model.geom.type[model.pair.geom_b]
    tests = {
        Family.PLANE_MESH: (a == GeomType.PLANE) & (b == GeomType.MESH),
        Family.PLANE_PRIMITIVE: a == GeomType.PLANE,
        Family.CONVEX: b == GeomType.MESH,
        Family.BOX_BOX: a == GeomType.BOX,
        Family.ROUND_BOX: b == GeomType.BOX,
    }
    family = np.select(list(tests.values()), list(tests), Family.ROUND_ROUND)
    possible = np.flatnonzero(b != GeomType.PLANE)
    order = possible[np.argsort(family[possible], kind="stable")]
    count = np.bincount(family[order], minlength=len(Family)).astype(np.int32)
    pairs = Pairs(**{part.name: getattr(model.pair, part.name)[order] for part in fields(Pairs)})
    return pairs, Runs(start=np.cumsum(count, dtype=np.int32) - count, count=count)


def plan_scalar_rows(
    model: Model, lineages: list[list[int]]
) -> tuple[ScalarRows, Laws, Terms, Indices]:
    rows = _equality_rows(model) + (_limit_rows(model) if model.physics.enable_joint_limit else [])
    supports = [
        sorted({dof for _, last, _ in row.terms for dof in lineages[last]}, reverse=True)
        for row in rows
    ]
    term_count = np.array([len(row.terms) for row in rows], np.int32)
    support_count = np.array([len(support) for support in supports], np.int32)
    qpos, dof, coefficient = np.reshape([term for row in rows for term in row.terms], (-1, 3)).T
    table = ScalarRows(
        equality=np.array([row.index if row.owners is model.equality else -1 for row in rows]),
        term_start=np.cumsum(term_count, dtype=np.int32) - term_count,
        term_count=term_count,
        support_start=np.cumsum(support_count, dtype=np.int32) - support_count,
        support_count=support_count,
        range=np.array([row.range for row in rows]),
        margin=np.array([row.margin for row in rows]),
    )
    row_laws = laws(
        model,
        np.array([row.owners.solref[row.index] for row in rows]),
        np.array([row.owners.solimp[row.index] for row in rows]),
        np.array([row.invweight for row in rows]),
    )
    support = Indices(index=np.array([dof for support in supports for dof in support]))
    return table, row_laws, Terms(qpos=qpos, dof=dof, coefficient=coefficient), support


def _joint_term(model: Model, joint: int) -> _Term:
    return model.joint.qpos_start[joint], model.joint.dof_start[joint], 1.0


def _equality_rows(model: Model) -> list[_Row]:
    rows = []
    for index, joints in enumerate(
        zip(model.equality.joint_a, model.equality.joint_b, strict=True)
    ):
        terms = [_joint_term(model, joint) for joint in joints if joint >= 0]
        invweight = sum(model.dof.invweight[dof] for _, dof, _ in terms)
        rows.append(_Row(terms, model.equality, index, invweight))
    return rows


def _limit_rows(model: Model) -> list[_Row]:
    rows, joint, tendon, term = [], model.joint, model.tendon, model.term
    for index in np.flatnonzero(np.isfinite(joint.range).any(axis=1)).tolist():
        invweight = model.dof.invweight[joint.dof_start[index]]
        rows += _sides([_joint_term(model, index)], joint, index, invweight)
    for index in np.flatnonzero(np.isfinite(tendon.range).any(axis=1)).tolist():
        run = range(tendon.term_start[index], tendon.term_start[index] + tendon.term_count[index])
        terms = [(term.qpos[row], term.dof[row], term.coefficient[row]) for row in run]
        rows += _sides(terms, tendon, index, tendon.invweight[index])
    return rows


def _sides(
    terms: list[_Term], owners: Joints | Tendons, index: int, invweight: float
) -> list[_Row]:
    """One row serves both ends of a range, unless their margins overlap."""
    (low, high), margin = owners.range[index], owners.margin[index]
    ranges = [(low, high)] if high - low >= 2 * margin else [(low, np.inf), (-np.inf, high)]
    return [_Row(terms, owners, index, invweight, bounds, margin) for bounds in ranges]
