"""The tables of colliding geoms, and of their hulls and heights."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.compiler.contacts.pairs import Collider
from lavender_taichi.compiler.rows import table
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.transforms import compose, matrix_to_quat
from lavender_taichi.geometry.hulls import Polytope, unit_cube
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import half_extents
from lavender_taichi.model.tables import Edges, Faces, Geoms, Heightfields, Heights, Hulls, Vertices
from lavender_taichi.spec.parts import ORIGIN, GeomSpec, HeightfieldSpec, Vector, vector

HullTables = tuple[Hulls, Vertices, Edges, Faces]


def compile_geoms(
    colliders: Sequence[Collider], meshes: MeshCache
) -> tuple[Geoms, HullTables, tuple[Heightfields, Heights]]:
    hull_rows = {unit_cube(): 0}
    heightfield_rows: dict[HeightfieldSpec, int] = {}
    rows = []
    for collider in colliders:
        geom = collider.spec
        pos, quat = collider.entity.placed(collider.body, geom.pos, geom.quat)
        hull, heightfield = -1, -1
        if geom.mesh:
            polytope = meshes.of(geom).polytope
            hull = hull_rows.setdefault(polytope, len(hull_rows))
            pos, quat = compose(pos, quat, polytope.centre, matrix_to_quat(polytope.axes))
            size = box = vector(np.abs(polytope.vertices).max(axis=0))
            radius = float(np.linalg.norm(polytope.vertices, axis=1).max())
        elif geom.heightfield:
            heightfield = heightfield_rows.setdefault(geom.heightfield, len(heightfield_rows))
            size, box = geom.size, (*geom.size[:2], max(geom.size[2], *geom.heightfield.heights))
            radius = math.hypot(*box)
        else:
            hull = 0 if geom.shape == GeomType.BOX else -1
            size, box, radius = _primitive_extents(geom)
        rows.append(
            {
                "name": geom.name,
                "type": geom.shape,
                "body": collider.body,
                "pos": pos,
                "quat": quat,
                "size": size,
                "hull": hull,
                "heightfield": heightfield,
                "bounding_box": box,
                "bounding_radius": radius,
            }
        )
    return table(Geoms, rows), hull_tables(list(hull_rows)), _height_tables(list(heightfield_rows))


def _primitive_extents(geom: GeomSpec) -> tuple[Vector, Vector, float]:
    """Its size with 0 for the unused numbers, its bounding box and its bounding radius."""
    if geom.shape == GeomType.PLANE:
        return ORIGIN, ORIGIN, 0.0
    box, (radius, half_length, _) = half_extents(geom.shape, geom.size), geom.size
    if geom.shape == GeomType.BOX:
        return box, box, math.hypot(*box)
    if geom.shape == GeomType.CYLINDER:
        return (radius, half_length, 0.0), box, math.hypot(radius, half_length)
    if geom.shape == GeomType.ELLIPSOID:
        return box, box, max(box)
    return (radius, half_length if geom.shape == GeomType.CAPSULE else 0.0, 0.0), box, max(box)


def _height_tables(fields: Sequence[HeightfieldSpec]) -> tuple[Heightfields, Heights]:
    rows, start = [], 0
    for field in fields:
        row_count = len(field.heights) // field.column_count
        rows.append({"start": start, "row_count": row_count, "column_count": field.column_count})
        start += len(field.heights)
    heights = np.concatenate([(), *(field.heights for field in fields)])
    return table(Heightfields, rows), Heights(z=heights)


def hull_tables(polytopes: Sequence[Polytope]) -> HullTables:
    hulls: list[dict[str, Any]] = []
    vertices: list[dict[str, Any]] = []
    edges: list[dict[str, Any]] = []
    faces: list[dict[str, Any]] = []
    for polytope in polytopes:
        first_vertex, first_edge, first_face = len(vertices), len(edges), len(faces)
        hulls.append({"vertex_start": first_vertex, "vertex_count": len(polytope.vertices)})
        # Sorting by tail groups the half-edges by the vertex that they leave.
        half_edges = sorted(
            (tail, head, face)
            for face, outline in enumerate(polytope.faces)
            for tail, head in zip(outline, outline[1:] + outline[:1], strict=True)
        )
        leaving = {(tail, face): row for row, (tail, _, face) in enumerate(half_edges, first_edge)}
        edges += [
            {"head": first_vertex + head, "face": first_face + face, "next": leaving[head, face]}
            for _, head, face in half_edges
        ]
        counts = np.bincount([tail for tail, _, _ in half_edges])
        starts = first_edge + np.cumsum(counts) - counts
        vertices += [
            {"pos": pos, "edge_start": start, "edge_count": count}
            for pos, start, count in zip(polytope.vertices, starts, counts, strict=True)
        ]
        faces += [
            {"normal": normal, "edge": leaving[outline[0], face], "edge_count": len(outline)}
            for face, (outline, normal) in enumerate(
                zip(polytope.faces, polytope.normals, strict=True)
            )
        ]
    return table(Hulls, hulls), table(Vertices, vertices), table(Edges, edges), table(Faces, faces)
