"""How a mesh's triangles join: which edges and vertices can be touched, and who answers for them.

Corner `3 t + k` is corner `k` of triangle `t`, and stands too for the edge that leaves it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.compiler.meshes.bvh import joined
from lavender_taichi.core.cache import cached_arrays
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.model.scenery import LEAST_BEND, Corners, Facets, Seam

_WELD = 1e-7  # of the mesh's size: vertices that round to the same multiple of it are one
_FEW_TRIANGLES = 1000  # these are joined as quickly as a file is read
_MOST_SHEETS = 8  # of the faces round one edge, among which its flattest neighbour is sought


def find_corners(meshes: Sequence[Facets]) -> Corners:
    tables, start = [], 0
    for facets in meshes:
        triangles = np.stack([facets.a, facets.b, facets.c], axis=1)
        is_large = len(facets) >= _FEW_TRIANGLES
        wing, fan, seam, ring = (
            cached_arrays("seams", _join, triangles) if is_large else _join(triangles)
        )
        facet = np.arange(start, start + len(ring), dtype=np.int32) // 3
        tables.append(Corners(wing=wing, fan=fan, seam=seam, facet=facet, next=ring + start))
        start += len(ring)
    return joined(Corners, tables)


def _join(triangles: Floats) -> tuple[Floats, Floats, Ints, Ints]:
    points = triangles.reshape(-1, 3)
    edge, back = (np.roll(triangles, shift, axis=1).reshape(-1, 3) - points for shift in (-1, 1))
    line = _unit(edge)
    inward = back - line * _dot(back, line)[:, None]
    slope, width = _unit(inward), np.sqrt(_dot(inward, inward))
    is_thin = width <= 2e-6 * np.sqrt(np.maximum(_dot(edge, edge), _dot(back, back)))
    is_thin = is_thin.reshape(-1, 3).any(axis=1).repeat(3)
    tails = _welded(points)
    heads = np.roll(tails.reshape(-1, 3), -1, axis=1).ravel()
    edges = np.minimum(tails, heads) * len(points) + np.maximum(tails, heads)
    is_folded = (tails == heads).reshape(-1, 3).any(axis=1).repeat(3)
    own = np.arange(len(points))
    around = _rings(np.where(is_folded, -1 - own, edges))

    # Its neighbour is the flattest of the faces round the edge, or itself at a rim.
    neighbour, opening, other = own.copy(), np.zeros(len(own)), around
    widest, askers = np.zeros(len(own)), own
    for _ in range(_MOST_SHEETS):
        askers, other = askers[other != askers], other[other != askers]
        apart = 1 - np.where(is_thin[other], -1, _dot(slope[askers], slope[other]))
        wider = apart > opening[askers]
        neighbour[askers[wider]], opening[askers[wider]] = other[wider], apart[wider]
        other = around[other]
    edges = np.unique(edges, return_inverse=True)[1]
    np.maximum.at(widest, edges[~is_thin], opening[~is_thin])
    bends, is_outer = widest[edges] < 2 - LEAST_BEND**2 / 2, opening >= widest[edges] - 1e-9
    is_ridge = _firsts(edges, bends & is_outer & ~is_thin)

    # Any flat or saddle-shaped vertex has a full turn of angles round it, or more.
    angles = np.where(is_thin, 0, np.arctan2(width, _dot(back, line)))
    is_pointed = np.bincount(tails, angles)[tails] < 2 * np.pi - LEAST_BEND**2
    ends = np.concatenate([tails[is_ridge], heads[is_ridge]])
    on_ridge = np.bincount(ends, minlength=len(points))[tails] > 0
    tip = np.column_stack([np.bincount(tails, part) for part in (line + _unit(back)).T])[tails]
    is_fluted = np.bincount(tails, np.minimum(_dot(tip, edge), _dot(tip, back)) <= 0)[tails] == 0
    is_peak = _firsts(tails, (is_pointed | is_fluted) & on_ridge & ~is_thin)
    seam = Seam.RIDGE * is_ridge + Seam.PEAK * is_peak + Seam.BURIED * ~is_outer
    wing = np.where(is_thin[neighbour, None], -inward, inward[neighbour])

    # From one face to another of a vertex is at most half of the way round it.
    bend = np.where(is_thin[neighbour], np.pi, np.arccos(np.clip(opening - 1, -1, 1)))
    halfway = (np.bincount(tails, bend) + np.bincount(heads, bend))[tails] / 4
    lean = np.maximum(bend * is_ridge, halfway * is_peak).reshape(-1, 3).max(axis=1)
    return wing, np.tan(lean.clip(max=1)).repeat(3), seam.astype(np.int32), _rings(tails)


def _welded(points: Floats) -> Any:
    """The number of each point's vertex."""
    cells = np.rint(points / (_WELD * np.abs(points).max() or 1)).astype(np.int64) + 2**24
    columns = np.unique(cells[:, 0] << 26 | cells[:, 1], return_inverse=True)[1]
    return np.unique(columns << 26 | cells[:, 2], return_inverse=True)[1]


def _rings(keys: Any) -> Ints:
    """For each item the next with its key, and after the last the first."""
    order = np.argsort(keys, kind="stable")
    lasts = np.flatnonzero(np.append(np.diff(keys[order]), 1))
    following, ring = np.roll(order, -1), np.empty(len(keys), np.int32)
    following[lasts] = order[np.append(0, lasts[:-1] + 1)]
    ring[order] = following
    return ring


def _firsts(keys: Any, eligible: Any) -> Any:
    """Whether each item is the first eligible one with its key."""
    chosen, rows = np.zeros(len(keys), bool), np.flatnonzero(eligible)
    chosen[rows[np.unique(keys[rows], return_index=True)[1]]] = True
    return chosen


def _dot(a: Floats, b: Floats) -> Any:
    return np.einsum("ij,ij->i", a, b)


def _unit(vectors: Floats) -> Any:
    return vectors / np.sqrt(_dot(vectors, vectors)).clip(1e-300)[:, None]
