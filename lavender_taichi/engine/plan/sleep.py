"""Which trees may sleep, how slow they must be, and what ties them together."""

from itertools import pairwise
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import EqualityType, Integrator, JointType, Sleep
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.kernels.data.plan import (
    Chains,
    Indices,
    RowKind,
    Runs,
    ScalarRows,
    Sleepers,
    Ties,
    Weights,
)
from lavender_taichi.model.tables import Model


def plan_sleep(
    model: Model, chain: Chains, transmission: Runs, rows: ScalarRows, support: Indices
) -> dict[str, Any]:
    if model.physics.enable_sleep and model.physics.integrator == Integrator.RK4:
        raise ConfigError("bodies cannot sleep under RK4: use another integrator")

    def trees_of(dofs: Ints, starts: Ints, counts: Ints) -> list[set[int]]:
        runs = zip(starts, starts + counts, strict=True)
        return [set(chain.tree[dofs[start:stop]].tolist()) for start, stop in runs]

    starts = np.flatnonzero(chain.depth == 0)
    body_tree = _trees_of_bodies(model, chain)
    qpos_start = model.joint.qpos_start[model.dof.joint[starts]]
    driving = len(model.tendon) + len(model.actuator)
    moved = trees_of(model.term.dof, transmission.start[:driving], transmission.count[:driving])
    lasting = rows.kind != RowKind.WELD
    held = trees_of(support.index, rows.support_start[lasting], rows.support_count[lasting])
    equality = model.equality
    attached = np.isin(equality.type, [EqualityType.CONNECT, EqualityType.WELD])
    welded = body_tree[np.c_[equality.first, equality.second][attached]].tolist()
    ties = sorted({tie for trees in moved + held + welded for tie in pairwise(sorted(trees))})
    policy = model.body.sleep[chain.tree_root[starts]]
    driven = set(body_tree[model.cup.body].tolist()).union(*moved[len(model.tendon) :])
    actuated = np.isin(range(len(starts)), list(driven))
    return {
        "body_tree": Indices(index=body_tree),
        "tie": Ties(*np.reshape(ties, (-1, 2)).T),
        "sleep_speed": Weights(weight=model.physics.sleep_tolerance / _lengths(model)),
        "sleeper": Sleepers(
            allowed=np.where(policy == Sleep.AUTO, ~actuated, policy != Sleep.NEVER),
            at_start=policy == Sleep.INIT,
            qpos_start=qpos_start,
            qpos_count=np.diff(qpos_start, append=len(model.coordinate)),
        ),
    }


def _trees_of_bodies(model: Model, chain: Chains) -> Ints:
    body, count = model.body, int((chain.depth == 0).sum())
    trees: Ints = np.append(chain.tree, -1)[body.last_dof].astype(np.int32)
    for row in np.flatnonzero(body.last_dof < 0)[1:]:
        trees[row] = count if body.mocap[row] >= 0 else trees[body.parent[row]]
    return trees


def _lengths(model: Model) -> Floats:
    """What turns a dof's speed into metres a second: for a rotation, the size of its body."""
    body, geom, dof = model.body, model.geom, model.dof
    sizes = np.linalg.norm(body.com, axis=1)
    offsets = np.linalg.norm(geom.pos - body.com[geom.body], axis=1)
    np.maximum.at(sizes, geom.body, offsets + geom.bounding_radius)
    np.maximum.at(sizes, body.parent, np.linalg.norm(body.pos - body.com[body.parent], axis=1))
    kind, place = (
        model.joint.type[dof.joint],
        np.arange(len(dof)) - model.joint.dof_start[dof.joint],
    )
    slides = (kind == JointType.SLIDE) | ((kind == JointType.FREE) & (place < 3))
    return np.where(slides, 1.0, np.maximum(sizes[dof.body], 1e-5))
