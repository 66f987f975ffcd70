"""The depth of two overlapping convex cores, by the expanding polytope algorithm, for one lane.

It starts from a triangle with two faces. Their offsets from the origin are signed, so the origin
need not be inside: the face that it is furthest beyond is the first to be pushed out.
"""

from lavender_taichi.kernels.collision.narrowphase.simplex import (
    Separation,
    Triangle,
    corner_at,
    put_corner,
)
from lavender_taichi.kernels.collision.narrowphase.support import Difference
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Number,
    Value,
    break_if,
    loop,
    loop_down,
    minimum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3

MOST_VERTICES = 64
MOST_FACES = 2 * MOST_VERTICES
_CONVERGED = 4.0  # roundings


def find_penetration(d: Data, shapes: Difference, found: Separation) -> None:
    """Improve `found` to the axis of least overlap, and leave the face there as the triangle."""
    vertices, faces = var(select(Triangle(d).is_proper, 3, 1)), var(0)
    _grow_to_triangle(d, shapes, vertices)
    for corners in ((0, 1, 2), (0, 2, 1)):
        _add_face(d, faces, *corners)
    last = [var(k) for k in range(3)]
    for _ in loop(MOST_VERTICES - 3):
        nearest, offset = var(0), var(HUGE)
        for face in loop(faces):
            nearest.set(select(d.polytope_offset[face] < offset, face, nearest))
            offset.set(minimum(d.polytope_offset[face], offset))
        normal = d.polytope_normal[nearest]
        corner = shapes.support(normal)
        height = corner.point.dot(normal)
        converged = height - offset <= _CONVERGED * shapes.rounding
        with when(converged | (-height >= found.gap)):
            found.gap.set(-height)
            found.axis.set(normal)
            for k, index in enumerate(last):
                index.set(d.polytope_corner[3 * nearest + k])
        break_if(converged)
        edges = _remove_visible_faces(d, faces, corner.point, shapes.rounding)
        break_if((edges < 3) | (faces + edges > MOST_FACES))
        put_corner(d, vertices, corner)
        for edge in loop(edges):
            _add_face(d, faces, d.horizon_tail[edge], d.horizon_head[edge], vertices)
        vertices.set(vertices + 1)
    for k, corner in enumerate([corner_at(d, index) for index in last]):
        put_corner(d, k, corner)


def _grow_to_triangle(d: Data, shapes: Difference, vertices: Value) -> None:
    for attempt in loop(8):
        break_if(vertices == 3)
        start = d.polytope_point[0]
        along = select(vertices == 2, d.polytope_point[1] - start, Vec3(0.6, 0.48, 0.64)).unit()
        first = along.perpendicular().unit()
        direction = select((attempt & 2) == 0, first, along.cross(first))
        direction = select((attempt & 1) == 0, direction, -direction)
        corner = shapes.support(direction)
        with when(
            ((corner.point - start).dot(direction) > 64.0 * shapes.rounding) | (attempt >= 6)
        ):
            put_corner(d, vertices, corner)
            vertices.set(vertices + 1)


def _add_face(d: Data, faces: Value, *corners: Number) -> None:
    a, b, c = (d.polytope_point[corner] for corner in corners)
    area = (b - a).cross(c - a)
    normal = d.polytope_normal[faces] = area.unit()
    d.polytope_offset[faces] = select(area.dot(area) > TINY, normal.dot(a), HUGE)
    for k, corner in enumerate(corners):
        d.polytope_corner[3 * faces + k] = corner
    faces.set(faces + 1)


def _remove_visible_faces(d: Data, faces: Value, point: Vec3, rounding: Value) -> Value:
    """Returns the number of edges round the hole that is left."""
    edges = var(0)
    for face in loop_down(0, faces.get()):
        with when(point.dot(d.polytope_normal[face]) - d.polytope_offset[face] > rounding):
            for k in loop(3):
                head = d.polytope_corner[3 * face + select(k == 2, 0, k + 1)]
                _toggle_edge(d, edges, d.polytope_corner[3 * face + k], head)
            faces.set(faces - 1)
            d.polytope_normal[face] = d.polytope_normal[faces]
            d.polytope_offset[face] = d.polytope_offset[faces]
            for k in loop(3):
                d.polytope_corner[3 * face + k] = d.polytope_corner[3 * faces + k]
    return edges.get()


def _toggle_edge(d: Data, edges: Value, tail: Value, head: Value) -> None:
    """An edge between two removed faces comes twice, once each way, and is no part of the rim."""
    twin = var(-1)
    for edge in loop(edges):
        twin.set(
            select((d.horizon_tail[edge] == head) & (d.horizon_head[edge] == tail), edge, twin)
        )
    with when(twin >= 0):
        edges.set(edges - 1)
        d.horizon_tail[twin], d.horizon_head[twin] = d.horizon_tail[edges], d.horizon_head[edges]
    with when((twin < 0) & (edges < MOST_FACES)):
        d.horizon_tail[edges], d.horizon_head[edges] = tail, head
        edges.set(edges + 1)
