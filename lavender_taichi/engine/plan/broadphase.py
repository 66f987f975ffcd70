"""Groups geoms into clusters and trees of boxes, and chooses the pairs that are always watched."""

from itertools import groupby

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.engine.plan.constraints import runs_of
from lavender_taichi.engine.plan.pairs import family_of
from lavender_taichi.kernels.data.plan import (
    BoxNodes,
    Broadphase,
    Clusters,
    Family,
    Gates,
    Indices,
    Placements,
    RigidNodes,
    Runs,
    WatchedPairs,
)
from lavender_taichi.model.pairs import Pairing
from lavender_taichi.model.tables import Model

FEW_PAIRS = 1000  # so many are watched more quickly than they are searched for
_CLUSTER_GEOMS = 96  # a tree with more is split, since all pairs within a cluster are watched
_LEAF_GEOMS = 4
_GATED_PAIRS = 3  # fewer are tested as quickly as their bodies
_ROUNDING = 1e-6

Branch = int | list["Branch"]  # a geom, or the branches of a node


def plan_broadphase(model: Model, pairing: Pairing, family_runs: Runs) -> Broadphase:
    geom, runs, moving = model.geom, pairing.pair_run, _moving_clusters(model)
    axes = np.array([quat_to_matrix(quat).T for quat in geom.quat])
    placement = Placements(axes, _paddings(model, pairing))
    run_family = np.repeat(np.arange(len(Family)), family_runs.count)
    is_stated = pairing.partner.kind[runs.start] < pairing.stated_kinds
    whole = is_stated | (run_family < Family.ROUND_ROUND)
    pairs = _watched(model, pairing, moving, whole)
    a, b, kind = pairing.members(pairs)
    searches = len(pairs) < pairing.pair_count

    # A geom that is watched must be placed at every substep, so it stays out of rigid trees.
    is_static = (model.body.last_dof[geom.body] < 0) & (geom.type != GeomType.PLANE)
    is_rigid = is_static & searches
    is_rigid[a] = is_rigid[b] = False
    is_rigid &= np.bincount(geom.body[is_rigid], minlength=len(model.body))[geom.body] > _LEAF_GEOMS
    bodies, counts = np.unique(geom.body[is_rigid], return_counts=True)
    groups = np.split(np.flatnonzero(is_rigid), np.cumsum(counts))[:-1]
    rigid_node, rigid_roots = _rigid_trees(model, groups, placement)

    trees: list[Branch] = [
        [list(own) for _, own in groupby(geoms, geom.body.__getitem__)] for geoms in moving
    ]
    trees += [-1] * len(bodies) + np.flatnonzero(is_static & ~is_rigid).tolist()
    node, roots = _flattened([*trees, *np.flatnonzero(geom.type == GeomType.PLANE).tolist()])
    clusters = np.full((3, len(trees)), -1)
    clusters[0] = roots[: len(trees)]
    clusters[1:, len(moving) : len(moving) + len(bodies)] = bodies, rigid_roots
    leaf = np.zeros(len(geom), np.int32)
    leaf[node.geom[node.geom >= 0]] = np.flatnonzero(node.geom >= 0)
    inner: Array = np.flatnonzero(node.end > np.arange(len(node)) + 1)
    gate, order = _gates(model, node, leaf[a], leaf[b])
    shapes = np.sort(np.indices((len(GeomType),) * 2).reshape(2, -1), axis=0)
    return Broadphase(
        placement=placement,
        node=node,
        carried=_carried(model, node),
        inner_node=Indices(inner[::-1]),
        watched=WatchedPairs(*np.array([leaf[a], leaf[b], pairs, kind])[:, order]),
        gate=gate,
        rigid_node=rigid_node,
        cluster=Clusters(*clusters[:, : len(trees) * searches]),
        moving_cluster=Indices(np.arange(len(moving) * searches, dtype=np.int32)),
        shape_family=Indices(family_of(*shapes)),
        searched=_searched(run_family * len(geom) + runs.geom, ~whole, len(geom) * searches),
    )


def _paddings(model: Model, pairing: Pairing) -> Floats:
    """Half the widest margin of each geom's pairs, or a little more."""
    runs, partner = pairing.pair_run, pairing.partner
    margins, widest = pairing.pair_kind.margin[partner.kind], np.zeros(len(model.geom))
    np.maximum.at(widest, partner.geom, margins)
    if margins.any():
        own = [
            margins[start : start + n].max()
            for start, n in zip(runs.start, runs.count, strict=True)
        ]
        np.maximum.at(widest, runs.geom, own)
    return widest / 2 + _ROUNDING


def _moving_clusters(model: Model) -> list[list[int]]:
    """Geoms that follow each other below one child of the world."""
    body, geom = model.body, model.geom
    moves = (body.last_dof[geom.body] >= 0) & (geom.type != GeomType.PLANE)
    keys = np.cumsum(body.parent == 0)[geom.body] + np.cumsum(~moves)
    trees = [list(own) for _, own in groupby(np.flatnonzero(moves).tolist(), keys.__getitem__)]
    size = _CLUSTER_GEOMS
    return [geoms[at : at + size] for geoms in trees for at in range(0, len(geoms), size)]


def _carried(model: Model, node: BoxNodes) -> Runs:
    bodies = np.full(len(node), -1)
    bodies[node.geom >= 0] = model.geom.body[node.geom[node.geom >= 0]]
    starts: Array = np.flatnonzero(np.diff(bodies, prepend=-2))
    counts, of_leaves = np.diff(starts, append=len(node)), bodies[starts] >= 0
    return Runs(starts[of_leaves], counts[of_leaves])


def _watched(model: Model, pairing: Pairing, moving: list[list[int]], whole: Array) -> Array:
    """The pairs of the `whole` runs, and those within a cluster. Or all, if few others are left."""
    runs, cluster = pairing.pair_run, -1 - np.arange(len(model.geom))
    for number, geoms in enumerate(moving):
        cluster[geoms] = number
    reach = np.where(cluster[runs.geom] < 0, 0, _CLUSTER_GEOMS)
    counts = np.where(whole, runs.count, np.minimum(runs.count, reach))
    pairs = np.repeat(runs.first_pair - runs_of(counts).start, counts) + np.arange(counts.sum())
    a, b, _ = pairing.members(pairs)
    pairs = pairs[whole.repeat(counts) | (cluster[a] == cluster[b])]
    return pairs if pairing.pair_count - len(pairs) > FEW_PAIRS else np.arange(pairing.pair_count)


def _searched(keys: Ints, is_searched: Array, geoms: int) -> Runs:
    """For each family and geom, its runs. They follow each other."""
    start, count = np.zeros((2, len(Family) * geoms), np.int32)
    if geoms:
        rows, first, counts = np.unique(keys[is_searched], return_index=True, return_counts=True)
        start[rows], count[rows] = np.flatnonzero(is_searched)[first], counts
    return Runs(start, count)


def _gates(model: Model, node: BoxNodes, a: Ints, b: Ints) -> tuple[Gates, Array]:
    """The pairs of bodies that are worth a test, and the order of the pairs of leaves in them."""
    holder = np.arange(len(node))  # the node of a leaf's body
    for row in np.flatnonzero(node.geom < 0):
        below = node.geom[row + 1 : node.end[row]]
        if (below >= 0).all() and len(set(model.geom.body[below])) == 1:
            holder[row : node.end[row]] = row
    keys = np.minimum(holder[a], holder[b]) * len(node) + np.maximum(holder[a], holder[b])
    keys, rows, counts = np.unique(keys, return_inverse=True, return_counts=True)
    gated = counts >= _GATED_PAIRS
    gates = (np.cumsum(gated) * gated)[rows]
    runs, nodes = (
        runs_of(np.bincount(gates, minlength=1)),
        np.divmod(np.r_[0, keys[gated]], len(node) or 1),
    )
    return Gates(*nodes, runs.start, runs.count), np.argsort(gates, kind="stable")


def _flattened(trees: list[Branch]) -> tuple[BoxNodes, list[int]]:
    """The nodes and the roots. A node that would have one child is that child."""
    geoms: list[int] = []
    ends: list[int] = []

    def add(branch: Branch) -> int:
        if isinstance(branch, list) and len(branch) == 1:
            return add(branch[0])
        node = len(geoms)
        geoms.append(branch if isinstance(branch, int) else -1)
        ends.append(0)
        for child in branch if isinstance(branch, list) else ():
            add(child)
        ends[node] = len(geoms)
        return node

    roots = list(map(add, trees))
    return BoxNodes(np.array(geoms), np.array(ends)), roots


def _rigid_trees(
    model: Model, groups: list[Array], placement: Placements
) -> tuple[RigidNodes, list[int]]:
    geom = model.geom

    def halved(geoms: Ints) -> Branch:
        if len(geoms) <= _LEAF_GEOMS:
            return list(geoms.tolist())
        pos = geom.pos[geoms]
        ordered = geoms[np.argsort(pos[:, np.ptp(pos, axis=0).argmax()], kind="stable")]
        return [halved(ordered[: len(geoms) // 2]), halved(ordered[len(geoms) // 2 :])]

    nodes, roots = _flattened(list(map(halved, groups)))
    is_leaf = nodes.geom >= 0
    leaves, corners = nodes.geom[is_leaf], np.full((len(nodes), 6), -np.inf)  # high, and -low
    spread = np.abs(placement.axes[leaves]).reshape(-1, 3, 3)
    half = np.einsum("gji,gj->gi", spread, geom.bounding_box[leaves])
    half, pos = np.minimum(half, geom.bounding_radius[leaves, None]), geom.pos[leaves]
    half += placement.padding[leaves, None] + _ROUNDING * (half + np.abs(pos))
    corners[is_leaf] = np.hstack([half + pos, half - pos])
    for node in np.flatnonzero(~is_leaf):
        corners[node] = corners[node : nodes.end[node]].max(axis=0)
    return RigidNodes(nodes.geom, nodes.end, -corners[:, 3:], corners[:, :3]), roots
