"""Groups the rays that share a frame, so that a surface far from all of them is tested once."""

from itertools import groupby
from typing import Any

import numpy as np

from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.compiler.rows import table
from lavender_taichi.model.scenery import FARTHEST, Bundles, Rays
from lavender_taichi.model.sensors import Mounts


def bundle_rays(tree: Tree, rays: Rays, mounts: Mounts) -> Bundles:
    frames = np.column_stack([rays.site, rays.mount, rays.level, rays.up * rays.level[:, None]])
    runs = groupby(range(len(rays)), frames.tolist().__getitem__)
    return table(Bundles, [_bundle(tree, rays, mounts, list(rows)) for _, rows in runs])


def _bundle(tree: Tree, rays: Rays, mounts: Mounts, rows: list[int]) -> dict[str, Any]:
    """Along their principal axes, the box of a flat fan is flat, and that of one ray is a line."""
    origins, directions = rays.origin[rows], rays.direction[rows]
    axes = np.linalg.eigh(np.cov(np.vstack([origins, origins + directions]).T))[1]
    ends = origins + directions * np.minimum(rays.reach[rows], FARTHEST)[:, None]
    points = np.vstack([origins, ends]) @ axes
    site = rays.site[rows[0]]
    body = tree.sites[site].body if site >= 0 else mounts.body[rays.mount[rows[0]]]
    return {
        "start": rows[0],
        "count": len(rows),
        "unseen_body": -1 if rays.level[rows[0]] and body == 0 else body,  # the ground may be there
        "axes": axes.ravel(),
        "low": points.min(axis=0),
        "high": points.max(axis=0),
    }
