"""The faces from which MuJoCo takes a hull's contact patches. They are only nearly flat."""

from typing import Any

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.geometry.hulls import Polytope, following_edges

_ANGLE = 0.01  # radians
_POLE = 1 - 1e-7  # the cosine beyond which a normal has no azimuth


def with_merged_faces(polytope: Polytope) -> Polytope:
    """Join neighbours whose normals round to the same two angles in the mesh's own axes.

    The edges inside a joined face stay, since a climb to the furthest vertex needs them.
    """
    tails, heads, faces = polytope.edges.T
    x, y, z = polytope.axes @ polytope.normals.T
    azimuth = np.where(abs(z) > _POLE, 0, np.arctan2(y + 1e-12, x))  # no side of ±π by rounding
    cells = np.round(azimuth / _ANGLE) + 1j * np.round(np.arccos(z.clip(-1, 1)) / _ANGLE)
    beyond = faces_beyond(tails, heads, faces)
    alike = cells[faces] == cells[beyond]
    if not alike.any():
        return polytope
    leaders = _least_linked(len(cells), faces[alike], beyond[alike])
    torn = _torn_faces(*(column[~alike] for column in (tails, heads, leaders[faces])))
    leaders = np.where(np.isin(leaders, torn), np.arange(len(cells)), leaders)
    kept, joined = np.unique(leaders, return_inverse=True)
    areas = np.zeros((len(cells), 3))
    np.add.at(areas, faces, np.cross(polytope.vertices[tails], polytope.vertices[heads]))
    normals = np.zeros((len(kept), 3))
    np.add.at(
        normals, joined, polytope.normals * np.linalg.norm(areas, axis=1)[:, None].clip(1e-30)
    )
    return polytope._replace(
        edges=np.column_stack([tails, heads, joined[faces]]).astype(np.int32),
        normals=normals / np.linalg.norm(normals, axis=1, keepdims=True),
    )


def faces_beyond(tails: Ints, heads: Ints, faces: Ints) -> Any:
    """On the right of each half-edge, given in their sorted order."""
    return faces[np.lexsort((tails, heads))]


def _torn_faces(tails: Ints, heads: Ints, faces: Ints) -> Any:
    """Those whose outline is not one loop that passes each corner once."""
    sides, following = np.arange(len(faces)), following_edges(tails, heads, faces)
    is_pinched = np.bincount(following, minlength=len(sides)) != 1
    loops = np.bincount(faces, _least_linked(len(sides), sides, following) == sides)
    return faces[is_pinched | (loops[faces] > 1)]


def _least_linked(count: int, nodes: Any, others: Any) -> Any:
    """For each node, the least that links lead to. Every link must be part of a cycle."""
    least, before = np.arange(count), np.full(count, -1)
    while not np.array_equal(least, before):
        before = least.copy()
        np.minimum.at(least, before[nodes], before[others])
        least = least[least]
    return least
