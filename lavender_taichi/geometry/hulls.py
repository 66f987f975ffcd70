"""Convex hulls as polytopes with polygonal faces, each in the frame of a tight box."""

from dataclasses import dataclass

import numpy as np

from lavender_taichi.core.columns import Floats, Ints

# As shares of the mesh's size: how rough a face may be, which allows for the digits that mesh
# files keep; and how far short of the top a climb along the edges of such faces may stop.
FLATNESS = 2e-5
CLIMB_ERROR = 1e-4
MAX_HULL_VERTICES = 20_000
_BOX_CANDIDATES = 12


class HullError(ValueError):
    """The points have no usable hull."""


@dataclass(frozen=True, eq=False)
class Polytope:
    vertices: Floats
    faces: list[list[int]]  # anticlockwise, seen from outside
    normals: Floats
    centre: Floats  # the pose of its frame among the points that it was made from
    axes: Floats


@dataclass(frozen=True, eq=False)
class Triangles:
    corners: Ints  # anticlockwise, seen from outside
    neighbours: list[list[int]]
    normals: Floats
    areas: Floats


def unit_cube() -> Polytope:
    """Vertex `i` is at +1 along x, y and z where bits 0, 1 and 2 of `i` are set."""
    vertices = np.array([[2.0 * (i >> axis & 1) - 1 for axis in range(3)] for i in range(8)])
    faces = [[1, 3, 7, 5], [2, 6, 7, 3], [4, 5, 7, 6], [0, 4, 6, 2], [0, 1, 5, 4], [0, 2, 3, 1]]
    return Polytope(vertices, faces, np.vstack([np.eye(3), -np.eye(3)]), np.zeros(3), np.eye(3))


def hull_triangles(points: Floats) -> Triangles:
    from scipy.spatial import ConvexHull, QhullError

    flat = HullError(
        "the mesh is flat, or has under 4 vertices, so it encloses no volume: give it some "
        "thickness, or use a box or a plane"
    )
    try:
        hull = ConvexHull(points)
    except (QhullError, ValueError):
        raise flat from None
    if hull.volume < 2 * FLATNESS * hull.area * np.ptp(points, axis=0).max():
        raise flat
    if len(hull.vertices) > MAX_HULL_VERTICES:
        raise HullError(
            f"a hull may have at most {MAX_HULL_VERTICES:,} vertices: simplify the mesh"
        )
    neighbours, normals = hull.neighbors.tolist(), hull.equations[:, :3]
    corners = _consistently_wound(hull.simplices.tolist(), neighbours)
    a, b, c = points[corners].transpose(1, 0, 2)
    areas = np.einsum("ij,ij->i", np.cross(b - a, c - a), normals) / 2
    return Triangles(
        corners if areas.sum() > 0 else corners[:, ::-1], neighbours, normals, abs(areas)
    )


def _consistently_wound(corners: list[list[int]], neighbours: list[list[int]]) -> Ints:
    """Spread one triangle's winding to the rest, as a sliver's cannot be told from its shape."""
    seen, pending = {0}, [0]
    while pending:
        triangle = pending.pop()
        a, b, c = corners[triangle]
        for other in neighbours[triangle]:
            if other not in seen:
                p, q, r = corners[other]
                if not {(a, b), (b, c), (c, a)}.isdisjoint(((p, q), (q, r), (r, p))):
                    corners[other].reverse()
                seen.add(other)
                pending.append(other)
    return np.array(corners, np.int32)


def convex_polytope(points: Floats) -> Polytope:
    while True:
        triangles = hull_triangles(points)
        size = float(np.ptp(points, axis=0).max())
        patches = _flat_patches(
            points, triangles, list(range(len(triangles.areas))), FLATNESS * size
        )
        corners = _true_corners(triangles, patches)
        if len(corners) == len(np.unique(triangles.corners)):
            break
        points = points[corners]
    polygons = _polygons(points, points[corners], triangles, patches, size)
    areas = np.array([triangles.areas[patch].sum() for patch, _ in polygons])
    normals = np.array([triangles.normals[patch[0]] for patch, _ in polygons])
    renumbered = {int(old): new for new, old in enumerate(corners)}
    faces = [[renumbered[vertex] for vertex in outline] for _, outline in polygons]
    vertices = points[corners]
    axes = _tight_axes(vertices, faces, normals, areas)
    local = vertices @ axes
    middle = (local.min(axis=0) + local.max(axis=0)) / 2
    return Polytope(local - middle, faces, normals @ axes, axes @ middle, axes)


def _flat_patches(
    points: Floats, triangles: Triangles, members: list[int], tolerance: float
) -> list[list[int]]:
    """Group the triangles that lie in the plane of a larger one, which leads its group."""
    corners, free, patches = triangles.corners, set(members), []
    for seed in sorted(members, key=lambda triangle: -triangles.areas[triangle]):
        if seed not in free:
            continue
        free.remove(seed)
        normal, patch = triangles.normals[seed], [seed]
        floor = points[corners[seed, 0]] @ normal - tolerance
        for triangle in patch:  # which grows as it is walked
            for other in triangles.neighbours[triangle]:
                if other in free and min((points[corners[other]] @ normal).tolist()) >= floor:
                    free.remove(other)
                    patch.append(other)
        patches.append(patch)
    return patches


def _true_corners(triangles: Triangles, patches: list[list[int]]) -> Ints:
    """The vertices where three or more faces meet; any other is inside a face or along an edge."""
    corners = triangles.corners.tolist()
    touched = [vertex for patch in patches for vertex in {v for t in patch for v in corners[t]}]
    return np.flatnonzero(np.bincount(touched) >= 3).astype(np.int32)


def _polygons(
    points: Floats, vertices: Floats, triangles: Triangles, patches: list[list[int]], size: float
) -> list[tuple[list[int], list[int]]]:
    """Each patch with its outline. One that would make a poor face is split into flatter ones."""
    polygons = []
    for tighter in (FLATNESS / 30, 1e-12, -np.inf):
        rejected = []
        for patch in patches:
            outline, normal = _outline(triangles, patch), triangles.normals[patch[0]]
            if len(patch) == 1 or _is_sound(points[outline], normal, vertices, size):
                polygons.append((patch, outline))
            else:
                rejected += _flat_patches(points, triangles, patch, tighter * size)
        patches = rejected
    return polygons + [(patch, _outline(triangles, patch)) for patch in patches]


def _is_sound(outline: Floats, normal: Floats, vertices: Floats, size: float) -> bool:
    """Whether a face is convex, and the plane of each of its corners has the hull beneath it.

    Where one has not, a climb can stall there for want of the diagonals that merging removed.
    """
    turns = np.cross(outline - np.roll(outline, 1, axis=0), np.roll(outline, -1, axis=0) - outline)
    if not len(outline) or (turns @ normal <= 0).any():
        return False
    overhang = (turns @ vertices.T).max(axis=1) - (turns * outline).sum(axis=1)
    return bool((overhang <= CLIMB_ERROR * size * np.linalg.norm(turns, axis=1)).all())


def _outline(triangles: Triangles, patch: list[int]) -> list[int]:
    """The vertices round a patch, or none if its rim is not a single loop."""
    corners: list[list[int]] = triangles.corners[patch].tolist()
    if len(corners) == 1:
        return corners[0]
    edges = {edge for a, b, c in corners for edge in ((a, b), (b, c), (c, a))}
    rim = [(tail, head) for tail, head in edges if (head, tail) not in edges]
    following = dict(rim)
    outline = [min(following)]
    while len(outline) < len(rim):
        outline.append(following[outline[-1]])
    return outline if len(set(outline)) == len(rim) else []


def _tight_axes(vertices: Floats, faces: list[list[int]], normals: Floats, areas: Floats) -> Floats:
    """The smallest box among those on the given axes, the principal axes and the largest faces."""
    principal = np.linalg.eigh(np.cov(vertices.T))[1]
    candidates = [np.eye(3), principal * np.sign(np.linalg.det(principal))]
    for face in np.argsort(-areas)[:_BOX_CANDIDATES]:
        outline, z = vertices[faces[face]], normals[face]
        across = np.cross(z, np.roll(outline, -1, axis=0) - outline)
        lengths = np.linalg.norm(across, axis=1)
        for side in np.argsort(-lengths)[:3]:
            y = across[side] / lengths[side]
            candidates.append(np.column_stack([np.cross(y, z), y, z]))
    volumes = np.ptp(vertices @ np.array(candidates), axis=1).prod(axis=1)
    # Rounding must not turn a mesh that is already square to its axes.
    return np.array(candidates[int(np.argmax(volumes <= volumes.min() * (1 + 1e-9)))])
