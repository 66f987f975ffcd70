"""Tells users of the meshes whose hulls cover a deep hollow."""

from collections.abc import Iterable

import numpy as np

from lavender_taichi.core.warning import warn_caller
from lavender_taichi.geometry.meshes import Mesh

_SAMPLES = 64
_SHARE = 0.15  # of the surface, that must look into a hollow
_DEEP = 0.3  # of the mesh's length
_OPEN = 0.1  # of the surface: with a larger opening, both sides are outside


def warn_of_hollows(meshes: Iterable[Mesh]) -> None:
    """Once for all of them."""
    if hollow := [mesh for mesh in dict.fromkeys(meshes) if _is_hollow(mesh)]:
        more = f" (as do {len(hollow) - 1} more)" if hollow[1:] else ""
        problem = (
            f"has a deep hollow{more}, but collides as its convex hull, which covers it. Give "
            "decompose=True to split it into convex parts, or convexify=False if it is fixed, for "
            "its own triangles. With convexify=True it keeps the hull, and this warning goes"
        )
        warn_caller(str(hollow[0].error(problem)))


def _is_hollow(mesh: Mesh) -> bool:
    """By how far it is to the hull, straight out from points that are spread over its surface."""
    hull = mesh.polytope
    corners = ((mesh.vertices - hull.centre) @ hull.axes)[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    if not areas.any():
        return False
    chosen = areas.cumsum().searchsorted((np.arange(_SAMPLES) + 0.5) / _SAMPLES * areas.sum())
    is_open = np.linalg.norm(normals.sum(axis=0)) > _OPEN * areas.sum()
    outwards = np.sign(np.einsum("ij,ij", normals, corners[:, 0]))
    tails = hull.edges[np.unique(hull.edges[:, 2], return_index=True)[1], 0]
    offsets = np.einsum("ij,ij->i", hull.vertices[tails], hull.normals)
    depths = offsets - corners[chosen].mean(axis=1) @ hull.normals.T
    slopes = normals[chosen] / areas[chosen, None] @ hull.normals.T
    gaps = [
        np.where(way * slopes > 1e-3, depths / abs(slopes).clip(1e-3), np.inf).min(axis=1)
        for way in ((1, -1) if is_open or not outwards else (outwards,))
    ]
    length = np.ptp(hull.vertices, axis=0).max()
    return bool(np.mean(np.max(gaps, axis=0) > _DEEP * length) > _SHARE)
