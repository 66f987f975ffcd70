"""The boxes by which a kernel passes over most of a hull's vertices, and one within each hull."""

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.engine.plan.constraints import runs_of
from lavender_taichi.kernels.data.plan import Cores, Runs, VertexBoxes
from lavender_taichi.model.tables import Model

_PER_BOX = 8  # a power of two, as are the runs of vertices that lie together
_CLEARANCE = 0.7  # of the centroid's least depth: that of all of a core


def plan_vertex_boxes(model: Model) -> tuple[VertexBoxes, Runs]:
    """All boxes, and each hull's run of outer ones."""
    points = model.vertex.pos
    inner, runs = _boxes(points, points, runs_of(model.hull.vertex_count))
    outer, runs = _boxes(inner.centre - inner.half, inner.centre + inner.half, runs)
    both = {name: np.concatenate([rows, vars(outer)[name]]) for name, rows in vars(inner).items()}
    return VertexBoxes(**both), Runs(start=runs.start + len(inner), count=runs.count)


def _boxes(low: Floats, high: Floats, items: Runs) -> tuple[VertexBoxes, Runs]:
    place = np.arange(len(low)) - items.start.repeat(items.count)
    start = np.flatnonzero(place % _PER_BOX == 0).astype(np.int32)
    low, high = np.minimum.reduceat(low, start), np.maximum.reduceat(high, start)
    count = np.diff(start, append=len(place))
    boxes = VertexBoxes(centre=(high + low) / 2, half=(high - low) / 2, start=start, count=count)
    return boxes, runs_of(-(-items.count // _PER_BOX))


def plan_cores(model: Model) -> Cores:
    """Each has the proportions of its hull's box, less that box's thickness on all sides."""
    vertex, edge, centres, halves = model.vertex, model.edge, [], []
    tails = np.arange(len(vertex)).repeat(vertex.edge_count)
    runs = zip(model.hull.vertex_start, model.hull.vertex_count, strict=True)
    for start, count in runs if len(model.scenery.corner) else ():
        own = np.arange(*tails.searchsorted([start, start + count]))
        faces = edge.face[own]
        fans = vertex.pos[np.stack([tails[model.face.edge[faces]], tails[own], edge.head[own]], 1)]
        centre = np.average(fans.sum(axis=1) / 4, axis=0, weights=np.linalg.det(fans))
        box, normals = np.abs(fans[:, 1]).max(axis=0), model.face.normal[faces]
        depths, half = ((fans[:, 1] - centre) * normals).sum(axis=1), box - box.min()
        room = (depths - _CLEARANCE * depths.min()) / (np.abs(normals) @ half).clip(1e-30)
        centres.append(centre)
        halves.append(half * min(room.min(), 1))
    return Cores(centre=np.array(centres), half=np.array(halves))
