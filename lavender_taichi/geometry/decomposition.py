"""Splits concave meshes into convex parts that collide in their place."""

from dataclasses import replace

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.extras import install_command
from lavender_taichi.geometry.coacd_parts import coacd_parts
from lavender_taichi.geometry.hulls import HullError, hull_triangles
from lavender_taichi.geometry.meshes import Mesh, MeshCache
from lavender_taichi.spec.parts import EntitySpec, GeomSpec, MeshSpec, vector

PART_GROUP = 3  # the group that MJCF models use for shapes that are not drawn
CONVEX_SHARE = 0.99  # of its hull, that a closed surface fills if it counts as convex


def convexified(entity: EntitySpec, convexify: bool | None) -> EntitySpec:
    """With the user's wish on each mesh. One that can move cannot have its triangles."""
    bodies, moves = [], [False]
    for index, body in enumerate(entity.bodies):
        if index:
            moves.append(moves[body.parent] or bool(body.joints))
        wish = convexify or None if moves[index] else convexify
        geoms = (replace(geom, convexify=wish) if geom.mesh else geom for geom in body.geoms)
        bodies.append(replace(body, geoms=tuple(geoms)))
    return replace(entity, bodies=tuple(bodies))


def decomposed(entity: EntitySpec, tolerance: float | None = None) -> EntitySpec:
    """Each concave mesh stays, to be seen and weighed as before; its parts weigh nothing.

    One that may collide as its triangles does so, unless it consists of convex pieces.
    """
    meshes, part_names = MeshCache(), dict[str, list[str]]()
    paired = {name for pair in entity.pairs for name in (pair.geom_a, pair.geom_b)}
    wanted = {
        geom: meshes.of(geom)
        for body in entity.bodies
        for geom in body.geoms
        if geom.shape == GeomType.MESH and (geom.contype or geom.conaffinity or geom.name in paired)
    }
    pieces = {mesh: _convex_pieces(mesh) for mesh in dict.fromkeys(wanted.values())}
    concave = [mesh for geom, mesh in wanted.items() if not (pieces[mesh] or geom.wants_triangles)]
    split = _split(list(dict.fromkeys(concave)), tolerance)

    def with_parts(geom: GeomSpec) -> list[GeomSpec]:
        if geom not in wanted or (geom.wants_triangles and len(pieces[wanted[geom]]) < 2):
            return [geom]
        corners = pieces[wanted[geom]] or split[wanted[geom]]
        geom = replace(geom, convexify=True)
        if len(corners) < 2:
            return [geom]
        unseen = replace(geom, mass=0.0, group=PART_GROUP, fluid_coefficients=None)
        unseen = replace(unseen, rgba=(0.0,) * 4, material=None)
        source = geom.mesh.source if geom.mesh else ""
        parts = [
            replace(
                unseen,
                name=geom.name and f"{geom.name}/part{number}",
                mesh=MeshSpec(source=source, vertices=vector(points)),
            )
            for number, points in enumerate(corners)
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


def decomposed_solid(entity: EntitySpec, tolerance: float | None) -> EntitySpec:
    """`decomposed` for a lone mesh, which until then is weighed as its hull.

    It now weighs what its surface encloses or, if that is open or inside out, what its parts do.
    """
    world, body = decomposed(entity, tolerance).bodies
    whole, *parts = body.geoms
    if whole.mesh and parts:
        if _enclosed_volume(*_welded(MeshCache().of(whole))) > 0:
            whole = replace(whole, mesh=replace(whole.mesh, inertia="exact"))
        else:
            whole, parts = replace(whole, mass=0.0), [replace(part, mass=None) for part in parts]
    return replace(entity, bodies=(world, replace(body, geoms=(whole, *parts))))


def _convex_pieces(mesh: Mesh) -> list[Floats]:
    """The corners of each, if the file was decomposed already. A cloud of points is one."""
    if not len(mesh.faces):
        return [mesh.vertices]
    vertices, faces = _welded(mesh)
    for shells in (_shells(len(vertices), faces), _closed_runs(len(vertices), faces)):
        if all(_is_convex(vertices, shell) for shell in shells):
            return [vertices[np.unique(shell)] for shell in shells]
    return []


def _split(meshes: list[Mesh], tolerance: float | None) -> dict[Mesh, list[Floats]]:
    """The corners of each part. A terminal shows a bar meanwhile."""
    if not meshes:
        return {}
    from rich import console, progress

    terminal, parts = console.Console(stderr=True), {}
    columns = progress.SpinnerColumn("line"), progress.TimeElapsedColumn(), progress.BarColumn(20)
    text = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(
        *columns, text, console=terminal, transient=True, disable=not terminal.is_interactive
    ) as bar:
        task = bar.add_task("", total=len(meshes) if len(meshes) > 1 else None)
        for done, mesh in enumerate(meshes):
            name = f"Splitting {mesh.spec.name or 'a mesh'} into convex parts"
            bar.update(task, completed=done, description=name, refresh=True)
            mesh.hull  # noqa: B018 - it raises for a mesh that has no volume to split
            try:
                parts[mesh] = list(filter(_hull_volume, coacd_parts(*_welded(mesh), tolerance)))
            except ImportError:
                raise mesh.error(
                    f"is concave, and splitting it needs CoACD: {install_command('decompose')}"
                ) from None
    return parts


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


def _closed_runs(vertex_count: int, faces: Ints) -> list[Ints]:
    """Pieces that share corners still follow each other in their file. Where one ends, each of its
    edges has been gone along both ways, so that any numbers given to them cancel."""
    x, y = np.random.default_rng(0).integers(2**63, size=(2, vertex_count), dtype=np.uint64)
    heads = np.roll(faces, 1, axis=1)
    sums = (x[faces] * y[heads] - x[heads] * y[faces]).sum(axis=1).cumsum()
    return np.split(faces, np.flatnonzero(sums[:-1] == 0) + 1)


def _is_convex(vertices: Floats, faces: Ints) -> bool:
    own = abs(_enclosed_volume(vertices, faces))
    return own > 0 and 0 < CONVEX_SHARE * _hull_volume(vertices[np.unique(faces)]) <= own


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
