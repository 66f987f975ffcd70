"""The tables of colliding geoms, and of their hulls and heights."""

import math
from collections.abc import Sequence

import numpy as np

from lavender_taichi.compiler.contacts.partners import Collider
from lavender_taichi.compiler.meshes.bvh import Forest
from lavender_taichi.compiler.rows import table
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.transforms import compose, matrix_to_quat, quat_to_matrix
from lavender_taichi.geometry.hollows import warn_of_hollows
from lavender_taichi.geometry.hulls import Polytope, following_edges, unit_cube
from lavender_taichi.geometry.merged_faces import faces_beyond, with_merged_faces
from lavender_taichi.geometry.meshes import Mesh, MeshCache
from lavender_taichi.model.tables import (
    Belts,
    Edges,
    Faces,
    Geoms,
    Heightfields,
    Heights,
    Hulls,
    Vertices,
)
from lavender_taichi.spec.parts import IDENTITY, ORIGIN, GeomSpec, HeightfieldSpec, Vector, vector

HullTables = tuple[Hulls, Vertices, Edges, Faces]
_RECOVERY = 0.05  # metres beyond a mesh's triangles, from where what has gone through comes back


class HullRows(dict[Mesh, int]):
    """Numbers the meshes whose hulls are asked for, after the cube."""

    def __missing__(self, mesh: Mesh) -> int:
        return self.setdefault(mesh, 1 + len(self))


def compile_geoms(
    colliders: Sequence[Collider],
    meshes: MeshCache,
    hull_rows: HullRows,
    forest: Forest,
    full_manifolds: bool,
) -> tuple[Geoms, HullTables, tuple[Heightfields, Heights]]:
    heightfield_rows: dict[HeightfieldSpec, int] = {}
    rows = []
    for collider in colliders:
        geom = collider.spec
        pos, quat = collider.entity.placed(collider.body, geom.pos, geom.quat)
        hull, root, heightfield, node_count = -1, -1, -1, 0
        if collider.as_triangles:
            root, hierarchy = forest[meshes.of(geom)]
            pos, quat = compose(pos, quat, hierarchy.centre, IDENTITY)
            size, node_count = vector(hierarchy.nodes.high[0]), len(hierarchy.nodes)
            box = vector(np.add(size, _RECOVERY))
            radius = math.hypot(*box)
        elif geom.mesh:
            polytope = meshes.of(geom).polytope
            hull = hull_rows[meshes.of(geom)]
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
                "root": root,
                "node_count": node_count,
                "heightfield": heightfield,
                "bounding_box": box,
                "bounding_radius": radius,
                "variant": geom.variant,
            }
        )
    unasked = (each.spec for each in colliders if not (each.as_triangles or each.spec.convexify))
    warn_of_hollows(meshes.of(geom) for geom in unasked if geom.mesh)
    polytopes = (mesh.polytope for mesh in hull_rows)
    hulls = hull_tables(
        [unit_cube(), *(polytopes if full_manifolds else map(with_merged_faces, polytopes))]
    )
    return table(Geoms, rows), hulls, _height_tables(list(heightfield_rows))


def compile_belts(colliders: Sequence[Collider]) -> Belts:
    motions, moves = [], any(any(each.spec.surface_velocity) for each in colliders)
    for each in colliders if moves else ():
        pos, quat = each.entity.placed(each.body, each.spec.pos, each.spec.quat)
        linear, angular = np.reshape(each.spec.surface_velocity, (2, 3)) @ quat_to_matrix(quat).T
        motions.append([*angular, *(linear - np.cross(angular, pos))])
    return Belts(np.array(motions))


def _primitive_extents(geom: GeomSpec) -> tuple[Vector, Vector, float]:
    """Its size with 0 for the unused numbers, its bounding box and its bounding radius."""
    if geom.shape == GeomType.PLANE:
        return ORIGIN, ORIGIN, 0.0
    shape = PRIMITIVES[geom.shape]
    size = geom.size[: shape.count] + ORIGIN[shape.count :]
    return size, shape.extents(*size), float(shape.reach(*size))


def _height_tables(fields: Sequence[HeightfieldSpec]) -> tuple[Heightfields, Heights]:
    rows, start = [], 0
    for field in fields:
        row_count = len(field.heights) // field.column_count
        rows.append({"start": start, "row_count": row_count, "column_count": field.column_count})
        start += len(field.heights)
    heights = np.concatenate([(), *(field.heights for field in fields)])
    return table(Heightfields, rows), Heights(z=heights)


def hull_tables(polytopes: Sequence[Polytope]) -> HullTables:
    sizes = np.array([(len(each.vertices),) * 2 + (len(each.normals),) for each in polytopes])
    starts = np.cumsum(sizes, axis=0) - sizes
    tails, heads, faces = np.concatenate(
        [each.edges + start for each, start in zip(polytopes, starts, strict=True)]
    ).T
    leaving, following = np.bincount(tails).astype(np.int32), np.arange(len(tails))
    rim = np.flatnonzero(faces != faces_beyond(tails, heads, faces))
    following[rim] = rim[following_edges(tails[rim], heads[rim], faces[rim])]
    return (
        Hulls(vertex_start=starts[:, 0], vertex_count=sizes[:, 0]),
        Vertices(
            pos=np.concatenate([each.vertices for each in polytopes]),
            edge_start=np.cumsum(leaving) - leaving,
            edge_count=leaving,
        ),
        Edges(head=heads, face=faces, next=following.astype(np.int32)),
        Faces(
            normal=np.concatenate([each.normals for each in polytopes]),
            edge=rim[np.unique(faces[rim], return_index=True)[1]].astype(np.int32),
            edge_count=np.bincount(faces[rim]).astype(np.int32),
        ),
    )
