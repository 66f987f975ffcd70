"""The boxes by which a kernel passes over most of a hull's vertices."""

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.engine.plan.constraints import runs_of
from lavender_taichi.kernels.data.plan import Runs, VertexBoxes
from lavender_taichi.model.tables import Model

_PER_BOX = 8  # a power of two, as are the runs of vertices that lie together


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
