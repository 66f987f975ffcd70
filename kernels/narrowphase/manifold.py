"""Widens one contact between convex shapes to a patch, where a face meets a face or an edge."""

from collections.abc import Iterator

from lavender_taichi.kernels.algebra import Vec3
from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.language import Value, loop, select, var, when
from lavender_taichi.kernels.narrowphase.spread import spread_points
from lavender_taichi.kernels.narrowphase.support import Convex, Difference
from lavender_taichi.kernels.tables import ModelView

# A face or an edge lies flat if it is within about 5 degrees of the plane of contact.
_FACE_COSINE = 0.996
_EDGE_SINE = 0.0888
_OVERHANG = 64.0  # roundings by which the clipping face is widened, so equal faces keep corners


def patch_points(
    m: ModelView, d: Data, shapes: Difference, normal: Vec3, margin: Value
) -> Iterator[tuple[Vec3, Value]]:
    """Up to four points of b's surface, with their distances; none if nothing lies flat."""
    shapes.support(normal)
    face_a, cosine_a = _facing(m, shapes.a, normal)
    face_b, cosine_b = _facing(m, shapes.b, -normal)
    by_b = cosine_b > cosine_a + 1e-6
    reference = Convex.either(by_b, shapes.b, shapes.a)
    incident = Convex.either(by_b, shapes.a, shapes.b)
    face, cosine = select(by_b, face_b, face_a), select(by_b, cosine_b, cosine_a)
    with when(cosine > _FACE_COSINE):
        outward = select(by_b, -normal, normal)
        polygon = _Polygon(m, d)
        incident_face = select(by_b, face_a, face_b)
        flat = select(by_b, cosine_a, cosine_b) > _FACE_COSINE
        with when(flat):
            for _, head in _sides(m, incident, incident_face):
                polygon.add(head)
        with when(~flat):
            _add_flat_edge(m, incident, outward, polygon)
        polygon.turn_over()

        face_normal = reference.frame.rotation @ m.face.normal[face]
        for tail, head in _sides(m, reference, face):
            side = (head - tail).cross(face_normal).unit()
            polygon.clip(side, side.dot(tail) + _OVERHANG * shapes.rounding)
        level = face_normal.dot(reference.corner(reference.vertex))

        def point_at(index: Value) -> tuple[Vec3, Value]:
            point = polygon.point(index)
            height = (face_normal.dot(point) - level) / cosine
            on_b = point - outward * select(by_b, height, incident.radius)
            return on_b, height - incident.radius

        yield from spread_points(polygon.count.get(), point_at, normal, margin)


class _Polygon:
    """Sutherland and Hodgman's clipping, between the two halves of `polygon_point`."""

    def __init__(self, m: ModelView, d: Data) -> None:
        self._points, self._capacity = d.polygon_point, m.settings.polygon_capacity
        self.count, self._start, self._added = var(0), var(0), var(0)

    def point(self, index: Value) -> Vec3:
        return self._points[self._start + index]

    def add(self, point: Vec3) -> None:
        """Add a corner to the polygon that `turn_over` will put in this one's place."""
        with when(self._added < self._capacity):
            self._points[self._capacity - self._start + self._added] = point
            self._added.set(self._added + 1)

    def turn_over(self) -> None:
        self._start.set(self._capacity - self._start)
        self.count.set(self._added)
        self._added.set(0)

    def clip(self, normal: Vec3, offset: Value) -> None:
        for index in loop(self.count):
            tail, head = self.point(select(index == 0, self.count, index) - 1), self.point(index)
            before, after = normal.dot(tail) - offset, normal.dot(head) - offset
            with when(((before > 0.0) & (after < 0.0)) | ((before < 0.0) & (after > 0.0))):
                self.add(tail + (head - tail) * (before / (before - after)))
            with when(after <= 0.0):
                self.add(head)
        self.turn_over()


def _facing(m: ModelView, shape: Convex, direction: Vec3) -> tuple[Value, Value]:
    """Of the faces at the support vertex, the one that best faces a direction, and its cosine."""
    best, cosine, local = var(0), var(-1.0), shape.frame.to_local_axes(direction)
    with when(shape.hull >= 0):
        for edge in shape.edges():
            face = m.edge.face[edge]
            here = local.dot(m.face.normal[face])
            best.set(select(here > cosine, face, best))
            cosine.set(select(here > cosine, here, cosine))
    return best.get(), cosine.get()


def _sides(m: ModelView, shape: Convex, face: Value) -> Iterator[tuple[Vec3, Vec3]]:
    edge = var(m.face.edge[face])
    for _ in loop(m.face.edge_count[face]):
        following = m.edge.next[edge]
        yield shape.corner(m.edge.head[edge]), shape.corner(m.edge.head[following])
        edge.set(following)


def _add_flat_edge(m: ModelView, shape: Convex, normal: Vec3, polygon: _Polygon) -> None:
    """A capsule's axis, or a hull's flattest edge at its support vertex if that lies flat."""
    with when(shape.hull < 0):
        for end in (shape.scale, -shape.scale):
            polygon.add(shape.frame.apply(end))
    with when(shape.hull >= 0):
        tail, head, sine = shape.corner(shape.vertex), var(Vec3.zero()), var(_EDGE_SINE)
        for edge in shape.edges():
            end = shape.corner(m.edge.head[edge])
            here = abs((end - tail).unit().dot(normal))
            head.set(select(here < sine, end, head))
            sine.set(select(here < sine, here, sine))
        with when(sine < _EDGE_SINE):
            polygon.add(tail)
            polygon.add(head.get())
