"""Convex hulls as polytopes with polygonal faces, each in the frame of a tight box."""

from typing import Any, NamedTuple

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.cache import cached_arrays
from lavender_taichi.core.columns import Floats, Ints

# As shares of the mesh's size: how rough a face may be, which allows for the digits that mesh
# files keep; and how far short of the top a climb along the edges of such faces may stop.
FLATNESS = 2e-5
CLIMB_ERROR = 1e-4
MAX_HULL_VERTICES = 20_000
_THINNEST = 1e-7  # of its size: anything thinner is flat
_SLIVER = 100 * FLATNESS  # of its size: the faces of anything thinner are found on a thicker copy
_FEW_POINTS = 100  # their hull is found as quickly as a file is read
_BOX_CANDIDATES = 12
_TAILS, _HEADS = [1, 2, 0], [2, 0, 1]  # of the side that faces each corner of a triangle


class HullError(ValueError):
    """The points have no usable hull. The message follows the name of their mesh."""


class Polytope(NamedTuple):
    vertices: Floats
    edges: Ints  # rows of tail, head and face, sorted; anticlockwise round a face, from outside
    normals: Floats
    centre: Floats  # the pose of its frame among the points that it was made from
    axes: Floats


class Triangles(NamedTuple):
    corners: Array  # anticlockwise, seen from outside
    neighbours: Ints  # across the side that faces each corner
    normals: Floats
    areas: Floats


def unit_cube() -> Polytope:
    """Vertex `i` is at +1 along x, y and z where bits 0, 1 and 2 of `i` are set."""
    vertices = np.array([[2.0 * (i >> axis & 1) - 1 for axis in range(3)] for i in range(8)])
    faces = [[1, 3, 7, 5], [2, 6, 7, 3], [4, 5, 7, 6], [0, 4, 6, 2], [0, 1, 5, 4], [0, 2, 3, 1]]
    edges = sorted((face[k - 1], face[k], row) for row, face in enumerate(faces) for k in range(4))
    normals = np.vstack([np.eye(3), -np.eye(3)])
    return Polytope(vertices, np.array(edges, np.int32), normals, np.zeros(3), np.eye(3))


def following_edges(tails: Ints, heads: Ints, faces: Ints) -> Any:
    """For each half-edge, the one that leaves its head on the same face."""
    starts = faces.astype(np.int64) << 32
    order = np.argsort(starts + tails)
    return order[np.searchsorted((starts + tails)[order], starts + heads)]


def hull_triangles(points: Floats) -> Triangles:
    from scipy.spatial import ConvexHull, QhullError

    flat = HullError(
        "is flat, or has under 4 vertices, so it encloses no volume: give it some thickness, or "
        "use a box or a plane"
    )
    distinct = _distinct(points)
    try:
        hull = ConvexHull(points[distinct])
    except (QhullError, ValueError):
        raise flat from None
    if hull.volume < _THINNEST * hull.area * (hull.max_bound - hull.min_bound).max():
        raise flat
    if len(hull.simplices) // 2 + 2 > MAX_HULL_VERTICES:
        raise HullError(f"has a hull of over {MAX_HULL_VERTICES:,} vertices: simplify it")
    corners, neighbours = distinct[hull.simplices], hull.neighbors
    normals, turned = hull.equations[:, :3], _wound_against_the_first(corners, neighbours)
    a, b, c = points[corners.T]
    areas = np.einsum("ij,ij->i", np.cross(b - a, c - a), normals) / 2
    turned ^= np.where(turned, -areas, areas).sum() < 0
    corners[turned], neighbours[turned] = corners[turned, ::-1], neighbours[turned, ::-1]
    return Triangles(corners, neighbours, normals, abs(areas))


def _distinct(points: Floats) -> Ints:
    """The places of the points without their repeats, of which STL has five for each."""
    order = np.argsort(np.einsum("ij,j->i", points, (1, np.e, np.pi)))
    x, y, z = np.diff(points.take(order, axis=0), axis=0, prepend=np.nan).T != 0
    return np.sort(np.minimum.reduceat(order, np.flatnonzero(x | y | z))).astype(np.int32)


def _wound_against_the_first(corners: Ints, neighbours: Ints) -> Any:
    """Found from shared sides, as a sliver's winding cannot be told from its shape."""
    count, tails, heads = len(corners), corners[:, _TAILS], corners[:, _HEADS]
    clashes = np.zeros(corners.shape, bool)
    for side in range(3):
        clashes |= (tails[neighbours, side] == tails) & (heads[neighbours, side] == heads)
    # Each triangle is a node as it is, and another turned over. Those that agree are linked.
    groups = _components(np.vstack([neighbours + count * clashes, neighbours + count * ~clashes]))
    return groups[:count] != groups[0]


def _components(links: Any) -> Any:
    """The connected group of each node, given a row of the nodes that it is linked to."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count, starts = len(links), np.arange(0, links.size + 1, links.shape[1], dtype=np.int32)
    graph = csr_array((np.ones(links.size), links.ravel().astype(np.int32), starts), (count, count))
    return connected_components(graph, connection="strong")[1]


def cached_polytope(points: Floats) -> Polytope:
    if len(points) < _FEW_POINTS:
        return convex_polytope(points)
    return Polytope(*cached_arrays("hulls", convex_polytope, points))


def _stretch(points: Floats) -> Floats:
    """A symmetric matrix that thickens a sliver, whose two sides would pass for one flat face."""
    axes = np.linalg.eigh(np.cov(points.T))[1]
    extents = np.ptp(points @ axes, axis=0)
    gains = np.maximum(_SLIVER * extents.max() / extents, 1) - 1
    stretch: Floats = np.eye(3) + axes * gains @ axes.T
    return stretch


def convex_polytope(points: Floats) -> Polytope:
    triangles = hull_triangles(points)
    stretch = _stretch(points[np.flatnonzero(np.bincount(triangles.corners.ravel()))])
    if is_sliver := (stretch != np.eye(3)).any():
        points = points @ stretch
        triangles = hull_triangles(points)
    while True:
        used, corners = np.unique(triangles.corners, return_inverse=True)
        points, triangles = points[used], triangles._replace(corners=corners.reshape(-1, 3))
        size = float(np.ptp(points, axis=0).max())
        leaders = _flat_patches(points, triangles, np.zeros(len(triangles.areas)), FLATNESS * size)
        # A vertex where fewer than three faces meet is inside a face, or along an edge.
        is_corner = np.bincount(_rims(triangles, leaders)[0], minlength=len(points)) >= 3
        if is_corner.all():
            break
        points = points[is_corner]
        triangles = hull_triangles(points)
    is_poor = np.ones(len(leaders), bool)
    for tighter in (FLATNESS / 30, 1e-12, -np.inf):
        is_poor = np.isin(leaders, _poor_faces(points, triangles, leaders, is_poor, size))
        if not is_poor.any():
            break
        flatter = _flat_patches(
            points, triangles, np.where(is_poor, leaders, np.nan), tighter * size
        )
        leaders = np.where(is_poor, flatter, leaders)
    leading, faces = np.unique(leaders, return_inverse=True)
    edges, normals = np.column_stack(_rims(triangles, faces)), triangles.normals[leading]
    if is_sliver:
        points, normals = points @ np.linalg.inv(stretch), normals @ stretch
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    axes = _tight_axes(points, edges, normals, np.bincount(faces, triangles.areas))
    local = points @ axes
    middle = (local.min(axis=0) + local.max(axis=0)) / 2
    order = _neighbourly_order(local)
    edges[:, :2] = np.argsort(order)[edges[:, :2]]
    edges = edges[np.argsort(edges[:, 0] * len(points) + edges[:, 1])].astype(np.int32)
    return Polytope(local[order] - middle, edges, normals @ axes, axes @ middle, axes)


def _neighbourly_order(points: Floats) -> Any:
    """That of a k-d tree's leaves, so that each run of 8, 16, 32 and so on lies together."""
    order = np.arange(1 << (len(points) - 1).bit_length())[None]
    padded = np.vstack([points, np.full((order.size - len(points), 3), np.nan)]).T  # sorts last
    while order.shape[1] > 8:
        runs = padded[:, order]
        longest = (np.fmax.reduce(runs, axis=2) - np.fmin.reduce(runs, axis=2)).argmax(axis=0)
        ranks = np.argsort(runs[longest, np.arange(len(order))], kind="stable")
        order = np.take_along_axis(order, ranks, axis=1).reshape(2 * len(order), -1)
    return order.ravel()[: len(points)]


def _flat_patches(points: Floats, triangles: Triangles, groups: Floats, tolerance: float) -> Any:
    """For each triangle, the largest of its group whose plane it lies in: its patch's leader.

    A triangle whose group is NaN is left alone.
    """
    corners, neighbours, normals, areas = triangles
    order = np.argsort(-areas, kind="stable")
    ranks = np.argsort(order)
    beyond = corners.sum(axis=1)[neighbours] - corners[:, _TAILS] - corners[:, _HEADS]
    floors = np.einsum("ij,ij->i", points[corners[:, 0]], normals) - tolerance
    is_open = groups[neighbours] == groups[:, None]
    is_level = np.einsum("ikj,ij->ik", points[beyond], normals) >= floors[:, None]
    # Most triangles have no smaller one in their plane, and need no walk.
    seeds = order[(is_open & is_level & (ranks[neighbours] > ranks[:, None])).any(axis=1)[order]]
    across = np.where(is_open, neighbours, np.arange(len(areas))[:, None]).ravel().tolist()
    far, (xs, ys, zs), rank = beyond.ravel().tolist(), points.T.tolist(), ranks.tolist()
    leaders = list(range(len(areas)))
    planes = zip(seeds.tolist(), *normals[seeds].T.tolist(), floors[seeds].tolist(), strict=True)
    for seed, x, y, z, floor in planes:
        patch = [seed] if leaders[seed] == seed else []
        for triangle in patch:  # which grows as it is walked
            for side in range(3 * triangle, 3 * triangle + 3):
                other, tip = across[side], far[side]
                is_free = leaders[other] == other and rank[other] > rank[seed]
                if is_free and x * xs[tip] + y * ys[tip] + z * zs[tip] >= floor:
                    leaders[other] = seed
                    patch.append(other)
    return np.array(leaders)


def _rims(triangles: Triangles, faces: Any) -> tuple[Any, Any, Any]:
    """The tails, heads and faces of the half-edges between different faces."""
    corners, on_rim = triangles.corners, faces[triangles.neighbours] != faces[:, None]
    return corners[:, _TAILS][on_rim], corners[:, _HEADS][on_rim], faces[on_rim.nonzero()[0]]


def _poor_faces(
    points: Floats, triangles: Triangles, leaders: Any, doubted: Any, size: float
) -> Any:
    """The doubted faces that are not one convex loop, or have a corner whose plane cuts the hull.

    A climb can stall at such a corner, for want of the diagonals that merging removed.
    """
    rims, is_merged = _rims(triangles, leaders), np.bincount(leaders, doubted) > 1
    tails, heads, faces = (column[is_merged[rims[2]]] for column in rims)
    if not len(faces):
        return faces
    following, sides = following_edges(tails, heads, faces), points[heads] - points[tails]
    turns, normals = np.cross(sides, sides[following]), triangles.normals[faces]
    loops = _components(following[:, None])
    is_poor = np.einsum("ij,ij->i", turns, normals) <= 0
    is_poor |= np.bincount(loops)[loops] < np.bincount(faces)[faces]
    turns /= np.linalg.norm(turns, axis=1, keepdims=True).clip(1e-300)
    # The hull is under the face's own plane, so a corner that tilts little from it is safe.
    tilted = ~is_poor & (np.linalg.norm(turns - normals, axis=1) > (CLIMB_ERROR - FLATNESS) / 2)
    columns = np.ascontiguousarray(points.T)
    for some in np.array_split(np.flatnonzero(tilted), 1 + tilted.sum() * len(points) // 2**16):
        overhang = (turns[some] @ columns).max(axis=1) - (turns[some] * points[heads[some]]).sum(1)
        is_poor[some] = overhang > CLIMB_ERROR * size
    return faces[is_poor]


def _tight_axes(vertices: Floats, edges: Ints, normals: Floats, areas: Array) -> Floats:
    """The smallest box among those on the given axes, the principal axes and the largest faces."""
    principal = np.linalg.eigh(np.cov(vertices.T))[1]
    tails, heads, faces = edges.T
    sides, chosen = vertices[heads] - vertices[tails], []
    for face in np.argsort(-areas, kind="stable")[:_BOX_CANDIDATES]:
        own = np.flatnonzero(faces == face)
        chosen += own[np.argsort(-np.linalg.norm(sides[own], axis=1))[:3]].tolist()
    z = normals[faces[chosen]]
    y = np.cross(z, sides[chosen])
    y /= np.linalg.norm(y, axis=1, keepdims=True)
    given = [np.eye(3), principal.T * np.sign(np.linalg.det(principal))]
    candidates = np.concatenate([given, np.stack([np.cross(y, z), y, z], axis=1)])
    volumes = np.ptp(candidates @ np.ascontiguousarray(vertices.T), axis=2).prod(axis=1)
    # Rounding must not turn a mesh that is already square to its axes.
    return np.array(candidates[np.argmax(volumes <= volumes.min() * (1 + 1e-9))].T)
