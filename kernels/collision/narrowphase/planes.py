"""A plane against any convex shape."""

from collections.abc import Iterator

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.broadphase import Candidate, Geom, candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.collision.narrowphase.quadrilateral import widest_corners
from lavender_taichi.kernels.collision.narrowphase.spread import spread_points
from lavender_taichi.kernels.collision.narrowphase.support import rim_direction
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    Number,
    Value,
    any_lane,
    each_value,
    epsilon,
    largest_lane,
    loop,
    minimum,
    select,
    shared_var,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3


def collide_planes_with_primitives(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.PLANE_PRIMITIVE):
        b, normal = candidate.b, candidate.a.frame.z_axis
        is_box, is_capsule = b.is_a(GeomType.BOX), b.is_a(GeomType.CAPSULE)
        count = select(is_box, 4, select(is_capsule, 2, 1))
        for slot in loop(count):
            first, second = (select((slot & bit) == 0, 1.0, -1.0) for bit in (1, 2))
            with when(is_box):  # of each two opposite corners, the lower
                corner = b.frame.rotation @ b.size.times(Vec3(first, second, 1))
                _stage_point(d, candidate, slot, corner * -sign(corner.dot(normal)))
            with when(~is_box):
                end = b.frame.z_axis * (b.size.y * first)
                _stage_point(d, candidate, slot, end - normal * b.size.x)
        # A friction pyramid is lined up with a capsule, as in MuJoCo.
        keep_staged(m, d, candidate, count, select(is_capsule, b.frame.z_axis, Vec3.zero()))


def collide_planes_with_curved_shapes(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.PLANE_CURVED):
        b = candidate.b
        down, is_cylinder = (
            b.frame.to_local_axes(-candidate.a.frame.z_axis),
            b.is_a(GeomType.CYLINDER),
        )
        with when(~is_cylinder):
            _stage_point(
                d, candidate, 0, b.frame.rotation @ b.size.times(b.size.times(down).unit())
            )
        with when(is_cylinder):  # the lowest point of each rim, and a triangle on the lower one
            spoke, end = rim_direction(down) * b.size.x, Vec3(0, 0, sign(down.z) * b.size.y)
            aside = Vec3.axis(2).cross(spoke) * (3**0.5 / 2)
            for slot in loop(4):
                side = select((slot & 1) == 0, 1.0, -1.0)
                point = select(slot < 2, spoke + end * side, end - spoke * 0.5 + aside * side)
                _stage_point(d, candidate, slot, b.frame.rotation @ point)
        keep_staged(m, d, candidate, select(is_cylinder, 4, 1))


def collide_planes_with_meshes(m: ModelView, d: Data, full: bool) -> None:
    for candidate in candidates(m, d, Family.PLANE_MESH):
        _touch_plane(m, d, candidate, full)


def _touch_plane(m: ModelView, d: Data, candidate: Candidate, full: bool) -> None:
    """A full manifold spans all low vertices. MuJoCo's is of one face at the lowest."""
    plane, mesh = candidate.a.frame, candidate.b
    up, height = mesh.frame.to_local_axes(plane.z_axis), plane.to_local(mesh.frame.pos).z
    level = candidate.margin - height  # -HUGE where the pair is not near

    def vertex(index: Value) -> tuple[Vec3, Value]:
        point = m.vertex.pos[d.low_vertex[index]]
        return point, point.dot(up)

    count = _list_low_vertices(m, d, mesh, up, level)
    points: Iterator[Vec3]
    if full:
        points = (point for point, _ in spread_points(count, vertex, up, level))
    else:
        points = _corners_of_lowest_face(m, d, count, up, level)
    for point in points:
        _stage_point(d, candidate, 0, mesh.frame.rotation @ point)
        keep_staged(m, d, candidate, 1)


def _corners_of_lowest_face(
    m: ModelView, d: Data, count: Value, up: Vec3, level: Value
) -> Iterator[Vec3]:
    """Up to four of the flattest face at the lowest vertex, if they are under the hull's centre."""
    lowest, least, flattest, slope, found = var(-1), var(level), var(-1), var(HUGE), var(0)
    for index in loop(count):
        height = m.vertex.pos[d.low_vertex[index]].dot(up)
        lowest.set(select(height < least, d.low_vertex[index], lowest))
        least.set(minimum(height, least))
    for vertex in each_value(lowest, lowest >= 0):
        for edge in span(m.vertex.edge_start[vertex], m.vertex.edge_count[vertex]):
            here = m.face.normal[m.edge.face[edge]].dot(up)
            flattest.set(select(here < slope, m.edge.face[edge], flattest))
            slope.set(minimum(here, slope))

    def head(edge: Value) -> Vec3:
        return m.vertex.pos[m.edge.head[edge]]

    for face in each_value(flattest, flattest >= 0):
        corners, side, first = m.face.edge_count[face], shared_var(m.face.edge[face]), var(0)
        found.set(minimum(corners, 4))
        least.set(HUGE)
        for corner in loop(corners):  # the hull's lowest vertex may be inside the face
            d.staged_pos[minimum(corner, 3)] = head(side)
            first.set(select(head(side).dot(up) < least, side, first))
            least.set(minimum(head(side).dot(up), least))
            side.set(m.edge.next[side])
        with when(corners > 4):
            for start in each_value(first, first >= 0):
                kept = widest_corners(corners, start, lambda edge: m.edge.next[edge], head)
                for slot, edge in enumerate(kept):
                    d.staged_pos[slot] = head(edge)
    for turn in loop(largest_lane(found)):
        with when((turn < found) & (d.staged_pos[turn].dot(up) < minimum(level, 0.0))):
            yield d.staged_pos[turn]


def _list_low_vertices(m: ModelView, d: Data, mesh: Geom, up: Vec3, level: Value) -> Value:
    """Those under the level in some lane, with room for rounding so that none misses its own."""
    level = level + 32.0 * epsilon() * d.geom_radius[mesh.index]
    hull, box, count, slope = m.geom.hull[mesh.index], m.vertex_box, shared_var(0), abs(up)

    def contents_of_low(boxes: Iterator[Value]) -> Iterator[Value]:
        for row in boxes:
            with when(any_lane(box.centre[row].dot(up) - box.half[row].dot(slope) < level)):
                yield from span(box.start[row], box.count[row])

    outer = span(m.hull_boxes.start[hull], m.hull_boxes.count[hull])
    for vertex in contents_of_low(contents_of_low(outer)):
        d.low_vertex[count] = vertex
        count.set(count + select(any_lane(m.vertex.pos[vertex].dot(up) < level), 1, 0))
    return count.get()


def _stage_point(d: Data, candidate: Candidate, slot: Number, offset: Vec3) -> None:
    """`offset` leads from the centre of geom b to its surface."""
    plane, centre = candidate.a.frame, candidate.b.frame.pos
    distance = (centre - plane.pos + offset).dot(plane.z_axis)
    stage(d, slot, centre + offset, plane.z_axis, distance)
