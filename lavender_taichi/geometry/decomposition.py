"""Splits concave meshes into convex parts that collide in their place."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.extras import install_command
from lavender_taichi.geometry.coacd_parts import MAX_PARTS, coacd_parts
from lavender_taichi.geometry.hulls import HullError, hull_triangles
from lavender_taichi.geometry.meshes import Mesh, MeshCache
from lavender_taichi.spec.parts import EntitySpec, GeomSpec, MeshSpec, vector

PART_GROUP = 3  # the group that MJCF models use for shapes that are not drawn
CONVEX_SHARE = 0.99  # of its hull, that a closed surface fills if it counts as convex


def decomposed(entity: EntitySpec) -> EntitySpec:
    """Each concave mesh stays, to be seen and weighed as before; its parts weigh nothing."""
    meshes, split = MeshCache(), dict[MeshSpec, list[MeshSpec]]()
    paired = {name for pair in entity.pairs for name in (pair.geom_a, pair.geom_b)}
    part_names: dict[str, list[str]] = {}

    def with_parts(geom: GeomSpec) -> list[GeomSpec]:
        collides = geom.contype or geom.conaffinity or geom.name in paired
        if geom.shape != GeomType.MESH or not geom.mesh or not collides:
            return [geom]
        if geom.mesh not in split:
            split[geom.mesh] = [
                MeshSpec(source=geom.mesh.source, vertices=vector(points))
                for points in _convex_parts(meshes.of(geom))
            ]
        if len(split[geom.mesh]) < 2:
            return [geom]
        unseen = replace(geom, mass=0.0, group=PART_GROUP, fluid_coefficients=None)
        unseen = replace(unseen, rgba=(0.0,) * 4, material=None)
        parts = [
            replace(unseen, name=geom.name and f"{geom.name}/part{number}", mesh=mesh)
            for number, mesh in enumerate(split[geom.mesh])
        ]
        part_names[geom.name] = [part.name for part in parts]
        return [replace(geom, contype=0, conaffinity=0), *parts]

    bodies = tuple(
        replace(body, geoms=tuple(part for geom in body.geoms for part in with_parts(geom)))
        for body in entity.bodies
    )
    pairs = tuple(
        replace(pair, name="", geom_a=a, geom_b=b)
        for pair in entity.pairs
        for a in part_names.get(pair.geom_a, [pair.geom_a])
        for b in part_names.get(pair.geom_b, [pair.geom_b])
    )
    return replace(entity, bodies=bodies, pairs=pairs)


def decomposed_solid(entity: EntitySpec) -> EntitySpec:
    """`decomposed` for a lone mesh, which until then is weighed as its hull.

    It now weighs what its surface encloses or, if that is open or inside out, what its parts do.
    """
    world, body = decomposed(entity).bodies
    whole, *parts = body.geoms
    if whole.mesh and parts:
        if _enclosed_volume(*_welded(MeshCache().of(whole))) > 0:
            whole = replace(whole, mesh=replace(whole.mesh, inertia="exact"))
        else:
            whole, parts = replace(whole, mass=0.0), [replace(part, mass=None) for part in parts]
    return replace(entity, bodies=(world, replace(body, geoms=(whole, *parts))))


def _convex_parts(mesh: Mesh) -> list[Floats]:
    """The corners of each part, or no parts for a cloud of points."""
    mesh.hull  # noqa: B018 - it raises for a mesh that has no volume to split
    if not len(mesh.faces):
        return []
    vertices, faces = _welded(mesh)
    # A file that was decomposed already is best taken as it is.
    shells = _shells(len(vertices), faces)
    if len(shells) <= MAX_PARTS and all(_is_convex(vertices, shell) for shell in shells):
        return [vertices[np.unique(shell)] for shell in shells]
    try:
        return [points for points in coacd_parts(vertices, faces) if _hull_volume(points)]
    except ImportError:
        raise mesh.error(
            f"is concave, and splitting it needs CoACD: {install_command('decompose')}"
        ) from None


def _welded(mesh: Mesh) -> tuple[Floats, Ints]:
    """STL repeats a vertex for each of its triangles, which hides that they are joined."""
    vertices, renumbered = np.unique(mesh.vertices, axis=0, return_inverse=True)
    faces = renumbered.ravel()[mesh.faces].astype(np.int32)
    return vertices, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]


def _shells(vertex_count: int, faces: Ints) -> list[Ints]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    graph = coo_array((np.ones(faces.size), edges), shape=(vertex_count, vertex_count))
    labels = connected_components(graph, directed=False)[1][faces[:, 0]]
    order = np.argsort(labels, kind="stable")
    return np.split(faces[order], np.flatnonzero(np.diff(labels[order])) + 1)


def _is_convex(vertices: Floats, faces: Ints) -> bool:
    hull = _hull_volume(vertices[np.unique(faces)])
    return hull > 0 and abs(_enclosed_volume(vertices, faces)) >= CONVEX_SHARE * hull


def _enclosed_volume(vertices: Floats, faces: Ints) -> float:
    """Negative for a surface that is inside out, and 0 for one that is open."""
    tails, heads = faces.astype(np.int64), np.roll(faces, 1, axis=1).astype(np.int64)
    there, back = tails * len(vertices) + heads, heads * len(vertices) + tails
    if not faces.size or not np.array_equal(np.sort(there, axis=None), np.sort(back, axis=None)):
        return 0.0
    return float(np.linalg.det(vertices[faces] - vertices[faces[0, 0]]).sum() / 6)


def _hull_volume(points: Floats) -> float:
    try:
        return _enclosed_volume(points, hull_triangles(points).corners)
    except HullError:
        return 0.0
