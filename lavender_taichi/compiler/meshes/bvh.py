"""Bounding volume hierarchies of triangles, which a ray walks front to back without a stack.

Each is a complete binary tree in which node `n` has the children `2n + 1` and `2n + 2`. A node is
halved along the axis that leaves the least area, and all nodes of one depth are halved at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from lavender_taichi.compiler.rows import T
from lavender_taichi.core.cache import cached_arrays
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.geometry.meshes import Mesh
from lavender_taichi.model.scenery import LEAF_TRIANGLES, OCTANTS, Exits, Facets, Nodes

_FEW_TRIANGLES = 1000  # these are sorted as quickly as a file is read
_PADDING = 4e-6  # of the mesh's size, so that rounding loses no hit on the side of a box


@dataclass(frozen=True, eq=False)
class Hierarchy:
    centre: Floats  # of the mesh's box. The tables are measured from there
    nodes: Nodes
    exits: Exits
    facets: Facets
    order: Ints  # of the given triangles, among the facets


class Forest(dict[Mesh, tuple[int, Hierarchy]]):
    """Each mesh's hierarchy, after its first node. It is built when it is first asked for."""

    def __missing__(self, mesh: Mesh) -> tuple[int, Hierarchy]:
        root = sum(len(each.nodes) for _, each in self.values())
        return self.setdefault(mesh, (root, build_hierarchy(mesh.triangles)))


def build_hierarchy(triangles: Floats) -> Hierarchy:
    """`triangles` has the shape `(count, 3, 3)`."""
    centre = (triangles.min(axis=(0, 1)) + triangles.max(axis=(0, 1))) / 2
    depth = ((len(triangles) - 1) // LEAF_TRIANGLES).bit_length()
    if len(triangles) < _FEW_TRIANGLES:
        order, axes = _sort(triangles, depth)
    else:
        order, axes = cached_arrays("bvh", _sort, triangles, depth)
    corners = triangles[order] - centre
    facets = Facets(*corners.swapaxes(0, 1))
    return Hierarchy(centre, _nodes(corners, axes, depth), _exits(axes, depth), facets, order)


def join_hierarchies(hierarchies: Sequence[Hierarchy]) -> tuple[Nodes, Exits, Facets]:
    nodes, exits, first_node, first_facet = [], [], 0, 0
    for each in hierarchies:
        shift = np.where(each.nodes.triangle_count > 0, first_facet, first_node)
        nodes.append(replace(each.nodes, first=each.nodes.first + shift))
        exits.append(Exits(np.where(each.exits.node < 0, -1, each.exits.node + first_node)))
        first_node, first_facet = first_node + len(each.nodes), first_facet + len(each.facets)
    facets = [each.facets for each in hierarchies]
    return joined(Nodes, nodes), joined(Exits, exits), joined(Facets, facets)


def joined(kind: type[T], tables: Sequence[T]) -> T:
    columns = ([getattr(table, column.name) for table in tables] for column in fields(kind))
    return kind(*(np.concatenate(parts or [[]]) for parts in columns))


def _bounds(count: int, depth: int) -> Any:
    """Where the triangles of each node at a depth begin, and where those of the last end."""
    return np.arange(2**depth + 1, dtype=np.int64) * count >> depth


def _sort(triangles: Floats, depth: int) -> list[Ints]:
    """The order of the triangles in the leaves, and the axis along which each node is halved."""
    count, low, high = len(triangles), triangles.min(axis=1), triangles.max(axis=1)
    ranks = np.argsort(np.argsort((low + high).T, kind="stable"))
    extremes = np.hstack([high, -low])
    order, axes = np.arange(count), [np.empty(0, np.int64)]
    for level in range(depth):
        owner = np.repeat(np.arange(2**level), np.diff(_bounds(count, level)))
        orders = order[np.argsort(owner * count + ranks[:, order])]
        halves, areas = _bounds(count, level + 1)[:-1], []
        for candidate in orders:
            boxes = np.maximum.reduceat(extremes.take(candidate, axis=0), halves)
            x, y, z = (boxes[:, :3] + boxes[:, 3:]).T
            areas.append((x * y + y * z + z * x).reshape(-1, 2).sum(axis=1))
        axes.append(np.argmin(areas, axis=0))
        order = orders[axes[-1][owner], np.arange(count)]
    return [order.astype(np.int32), np.concatenate(axes).astype(np.int32)]


def _nodes(corners: Floats, axes: Ints, depth: int) -> Nodes:
    bounds, padding = _bounds(len(corners), depth), _PADDING * np.abs(corners).max()
    extremes = np.hstack([corners.max(axis=1), -corners.min(axis=1)]) + padding
    levels = [np.maximum.reduceat(extremes, bounds[:-1])]
    for _ in range(depth):
        levels.append(np.maximum(levels[-1][::2], levels[-1][1::2]))
    boxes = np.concatenate(levels[::-1])
    return Nodes(
        low=-boxes[:, 3:],
        high=boxes[:, :3],
        first=np.concatenate([2 * np.arange(len(axes)) + 1, bounds[:-1]]),
        triangle_count=np.pad(np.diff(bounds), (len(axes), 0)),
        axis_bit=np.pad(1 << axes, (0, 2**depth)),
    )


def _exits(axes: Ints, depth: int) -> Exits:
    """The nearer child leads on to the further, and that to where their parent does."""
    exits = np.full((2 * len(axes) + 1, OCTANTS), -1, np.int32)
    for level in range(depth):
        parents = np.arange(2**level - 1, 2 ** (level + 1) - 1)
        lower, upper = 2 * parents + 1, 2 * parents + 2
        descends = np.arange(OCTANTS) >> axes[parents, None] & 1
        exits[lower] = np.where(descends, exits[parents], upper[:, None])
        exits[upper] = np.where(descends, lower[:, None], exits[parents])
    return Exits(exits)
