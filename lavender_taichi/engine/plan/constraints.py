"""The plan's table of the rows of all constraints but contacts, and the laws of constraints."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.enums import EqualityType, JointType
from lavender_taichi.kernels.data.plan import Indices, Laws, RowKind, Runs, ScalarRows, Welds
from lavender_taichi.model.tables import Model, Terms
from lavender_taichi.spec.parts import FIRM_SOLIMP, FIRM_SOLREF

_UNLIMITED = (-np.inf, np.inf)


@dataclass(frozen=True)
class _Row:
    kind: RowKind
    solref: Floats
    solimp: Floats
    invweight: float
    first: int = -1
    second: int = -1
    owner: int = -1
    dofs: tuple[int, ...] = ()  # that it acts on, if they are not those of its transmissions
    origin: tuple[float, float] = (0.0, 0.0)
    range: tuple[float, float] = _UNLIMITED
    margin: float = 0.0
    force_range: tuple[float, float] = _UNLIMITED


def runs_of(counts: ArrayLike) -> Runs:
    count = np.asarray(counts, np.int32)
    return Runs(start=np.cumsum(count, dtype=np.int32) - count, count=count)


def laws(model: Model, solref: Floats, solimp: Floats, invweight: Floats) -> Laws:
    """A `solref` is a time constant and a damping ratio, or minus a stiffness and a damping."""
    first, second = solref.reshape(-1, 2).T
    highest, standard = solimp.reshape(-1, 5)[:, 1], first > 0
    shortest = 2 * model.physics.timestep if model.physics.safe_solref else 1e-7
    time_constant, ratio = np.maximum(first, shortest), np.maximum(second, 1e-7)
    return Laws(
        stiffness=np.where(standard, (time_constant * ratio) ** -2, -first) / highest**2,
        damping=np.where(standard, 2 / time_constant, -second) / highest,
        solimp=solimp,
        invweight=invweight,
    )


def model_rows(model: Model) -> list[_Row]:
    limits = _limit_rows(model) if model.physics.enable_joint_limit else ()
    rows = [*_equality_rows(model), *_friction_rows(model), *limits, *_speed_rows(model)]
    return sorted(rows, key=lambda row: row.kind)


def plan_scalar_rows(
    model: Model,
    transmission: Runs,
    term: Terms,
    lineages: list[list[int]],
    newton: bool,
    weld: Welds,
) -> tuple[ScalarRows, Runs, Laws, Indices]:
    rows = [*model_rows(model), *_weld_rows(model, weld)]

    def support_of(row: _Row) -> list[int]:
        dofs = [dof for dof in row.dofs if dof >= 0]
        for index in (row.first, row.second) if row.kind <= RowKind.LIMIT else ():
            if index >= 0:
                dofs += term.dof[transmission.start[index] :][: transmission.count[index]].tolist()
        if newton and row.kind <= RowKind.LIMIT:
            return sorted(set(dofs), reverse=True)
        return sorted({dof for last in dofs for dof in lineages[last]}, reverse=True)

    def column(name: str) -> NDArray[Any]:
        return np.array([getattr(row, name) for row in rows])

    supports = list(map(support_of, rows))
    runs = runs_of([len(support) for support in supports])
    names = ("kind", "owner", "first", "second", "origin", "range", "margin", "force_range")
    trees = np.cumsum(model.dof.parent < 0) - 1
    table = ScalarRows(
        tree=np.array([trees[support[0]] if support else 0 for support in supports]),
        support_start=runs.start,
        support_count=runs.count,
        **{name: column(name) for name in names},
    )
    return (
        table,
        runs_of(np.bincount(table.kind, minlength=len(RowKind))),
        laws(model, column("solref"), column("solimp"), column("invweight")),
        Indices(index=np.array([dof for support in supports for dof in support])),
    )


def _of_dof(model: Model, dof: int) -> int:
    """The transmission of one dof."""
    return len(model.tendon) + len(model.actuator) + dof


def _equality_rows(model: Model) -> Iterator[_Row]:
    equality, joint = model.equality, model.joint
    for index, kind in enumerate(equality.type):
        law = equality.solref[index], equality.solimp[index]
        parts = [part for part in (equality.first[index], equality.second[index]) if part >= 0]
        if kind in (EqualityType.CONNECT, EqualityType.WELD):
            dofs, invweights = tuple(model.body.last_dof[parts]), model.body.invweight[parts].sum(0)
            for k in range(6 if kind == EqualityType.WELD else 3):
                yield _Row(RowKind.ATTACHMENT, *law, invweights[k // 3], k, owner=index, dofs=dofs)
            continue
        if kind == EqualityType.JOINT:
            origins = model.coordinate.qpos0[joint.qpos_start[parts]]
            invweight = model.dof.invweight[joint.dof_start[parts]].sum()
            parts = [_of_dof(model, dof) for dof in joint.dof_start[parts]]
        else:
            origins, invweight = model.tendon.length0[parts], model.tendon.invweight[parts].sum()
        first, second, *_ = (*parts, -1)
        yield _Row(
            RowKind.EQUALITY,
            *law,
            invweight,
            first,
            second,
            index,
            origin=(origins[0], origins[-1]),
        )


def _weld_rows(model: Model, weld: Welds) -> Iterator[_Row]:
    """Their kernel weighs them."""
    law = np.array(FIRM_SOLREF), np.array(FIRM_SOLIMP), 0.0
    for dofs in model.body.last_dof[np.c_[weld.first, weld.second]].tolist():
        yield from [_Row(RowKind.WELD, *law, dofs=tuple(dofs))] * 6


def _friction_rows(model: Model) -> Iterator[_Row]:
    for owners, first in ((model.dof, _of_dof(model, 0)), (model.tendon, 0)):
        reserved = owners is model.dof and model.physics.reserve_friction_loss
        for index in np.flatnonzero(owners.friction_loss + reserved).tolist():
            law = (
                owners.friction_solref[index],
                owners.friction_solimp[index],
                owners.invweight[index],
            )
            loss, dof = owners.friction_loss[index], index if owners is model.dof else -1
            yield _Row(RowKind.FRICTION, *law, first + index, owner=dof, force_range=(-loss, loss))


def _speed_rows(model: Model) -> Iterator[_Row]:
    """Each has no spring, and a damper that takes all excess speed off within a substep."""
    dofs, firm = model.dof, np.array([0.9999, 0.9999, 0.001, 0.5, 2.0])
    solref = np.array([0.0, -firm[1] / model.physics.timestep])
    for dof in np.flatnonzero(dofs.rated_speed * dofs.limits_speed).tolist():
        for speed in (-dofs.rated_speed[dof], dofs.rated_speed[dof]):
            yield _Row(
                RowKind.SPEED_LIMIT,
                solref,
                firm,
                dofs.invweight[dof],
                _of_dof(model, dof),
                owner=dof,
                dofs=(dof,),
                margin=speed,
                force_range=(0, np.inf),
            )


def _limit_rows(model: Model) -> Iterator[_Row]:
    for owners in (model.joint, model.tendon):
        for index in np.flatnonzero(np.isfinite(owners.range).any(axis=1)).tolist():
            kind, first, dofs = RowKind.LIMIT, index, tuple[int, ...]()
            if owners is model.tendon:
                invweight = model.tendon.invweight[index]
            else:
                dof = model.joint.dof_start[index]
                first, invweight = _of_dof(model, dof), model.dof.invweight[dof]
                if model.joint.type[index] == JointType.BALL:
                    kind, dofs = RowKind.BALL_LIMIT, (dof + 2,)
            law = owners.solref[index], owners.solimp[index], invweight
            (low, high), margin = owners.range[index], owners.margin[index]
            # One row serves both ends of a range, unless their margins overlap.
            ends = [(low, high)] if high - low >= 2 * margin else [(low, np.inf), (-np.inf, high)]
            for bounds in ends:
                yield _Row(
                    kind,
                    *law,
                    first,
                    owner=index,
                    dofs=dofs,
                    range=bounds,
                    margin=margin,
                    force_range=(0, np.inf),
                )
