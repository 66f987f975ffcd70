"""The tables of colliding geoms and of their hulls."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.compiler.hulls import Polytope, unit_cube
from lavender_taichi.compiler.meshes import MeshCache
from lavender_taichi.compiler.pairs import Collider
from lavender_taichi.compiler.rows import table
from lavender_taichi.enums import GeomType
from lavender_taichi.model import Edges, Faces, Geoms, Hulls, Vertices
from lavender_taichi.scene_spec import ORIGIN, Shape, vector
from lavender_taichi.transforms import compose, matrix_to_quat, normalized

HullTables = tuple[Hulls, Vertices, Edges, Faces]


def compile_geoms(colliders: Sequence[Collider], meshes: MeshCache) -> tuple[Geoms, HullTables]:
    hull_rows = {unit_cube(): 0}
    rows = []
    for collider in colliders:
        geom, entity = collider.spec, collider.entity.spec
        pos, quat = np.array(geom.pos), normalized(geom.quat)
        if collider.body == 0:
            pos, quat = compose(entity.pos, entity.quat, pos, quat)
        hull, size, box, radius = -1, ORIGIN, ORIGIN, 0.0
        if geom.mesh:
            polytope = meshes.of(geom).polytope
            hull = hull_rows.setdefault(polytope, len(hull_rows))
            pos, quat = compose(pos, quat, polytope.centre, matrix_to_quat(polytope.axes))
            size = box = vector(np.abs(polytope.vertices).max(axis=0))
            radius = float(np.linalg.norm(polytope.vertices, axis=1).max())
        elif geom.shape == Shape.BOX:
            hull, size, box, radius = 0, geom.size, geom.size, math.hypot(*geom.size)
        elif geom.shape != Shape.PLANE:
            width, half_length = geom.size[0], geom.size[1] * (geom.shape == Shape.CAPSULE)
            radius = width + half_length
            size, box = (width, half_length, 0.0), (width, width, radius)
        rows.append(
            {
                "name": geom.name,
                "type": GeomType[geom.shape.name],
                "body": collider.body,
                "pos": pos,
                "quat": quat,
                "size": size,
                "hull": hull,
                "heightfield": -1,
                "bounding_box": box,
                "bounding_radius": radius,
            }
        )
    return table(Geoms, rows), hull_tables(list(hull_rows))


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
