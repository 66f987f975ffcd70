"""The part of a convex core that lies flat against a plane: a face, an edge, or else a point."""

from dataclasses import dataclass
from math import cos, pi, sin

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.narrowphase.support import Convex, rim_direction
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import Number, Value, loop, minimum, select, sign, var, when
from lavender_taichi.kernels.maths.algebra import Vec3

# A face or an edge lies flat if it is within about 5 degrees of the plane.
FACE_COSINE = 0.996
EDGE_SINE = 0.0888
CAP_CORNERS = 16  # of the polygon that stands for the end of a cylinder


class Polygon:
    """Corners in one of the three parts of `polygon_point`, anticlockwise from outside."""

    def __init__(self, m: ModelView, d: Data, part: Number, count: Number = 0) -> None:
        self._points, self._capacity = d.polygon_point, m.settings.polygon_capacity
        self.part, self.count = var(part), var(count)

    def __getitem__(self, index: Number) -> Vec3:
        return self._points[self.part * self._capacity + index]

    def side(self, index: Value) -> tuple[Vec3, Vec3]:
        return self[select(index == 0, self.count, index) - 1], self[index]

    def add(self, point: Vec3) -> None:
        with when(self.count < self._capacity):
            self._points[self.part * self._capacity + self.count] = point
            self.count.set(self.count + 1)


@dataclass(frozen=True)
class Feature:
    """Variables, but for the radius by which its shape is swollen."""

    outline: Polygon
    normal: Vec3  # of a face
    cosine: Value  # between that and the plane's; -1 unless it is a face
    radius: Value


def find_feature(
    d: Data, shape: Convex, direction: Vec3, part: int, opposite: Feature | None = None
) -> Feature:
    """What faces the unit direction that the shape's vertex was last found for.

    If the `opposite` feature is a face, one of a hull must lie flat against that too.
    """
    feature = Feature(Polygon(shape.m, d, part), var(Vec3.zero()), var(-1.0), shape.radius)
    furthest = shape.surface(shape.vertex.get(), direction)
    local = shape.frame.to_local_axes(direction)
    other_end, has_edge = var(furthest), var(False)
    with when(shape.hull >= 0):
        _add_hull_face(shape, local, feature)
        if opposite is not None:
            askew = -opposite.normal.dot(feature.normal) < FACE_COSINE
            with when((opposite.cosine > 0.0) & askew):
                feature.outline.count.set(0)
                feature.cosine.set(-1.0)
        with when(feature.outline.count == 0):
            least, flattest = var(EDGE_SINE**2), var(-1)
            for edge in shape.edges():
                head = shape.m.edge.head[edge]
                along = (shape.m.vertex.pos[head] - shape.m.vertex.pos[shape.vertex]).times(
                    shape.scale
                )
                squared_sine = along.dot(local) * along.dot(local) / along.dot(along)
                flattest.set(select(squared_sine < least, head, flattest))
                least.set(minimum(squared_sine, least))
            with when(flattest >= 0):
                other_end.set(shape.corner(flattest.get()))
                has_edge.set(True)
    is_cylinder = shape.type == int(GeomType.CYLINDER)
    with when((shape.type == int(GeomType.CAPSULE)) | is_cylinder):
        other_end.set(furthest - shape.frame.z_axis * (2.0 * sign(local.z) * shape.scale.z))
        has_edge.set(abs(local.z) < EDGE_SINE)
    if shape.curved:
        with when(is_cylinder & (abs(local.z) > FACE_COSINE)):
            _add_cap(shape, local, feature)
    for k in loop(select(feature.outline.count > 0, 0, select(has_edge, 2, 1))):
        feature.outline.add(select(k == 0, furthest, other_end))
    return feature


def _add_hull_face(shape: Convex, direction: Vec3, feature: Feature) -> None:
    """Of the faces at the support vertex, the one that best faces the direction, if it is flat."""
    m, best, cosine = shape.m, var(-1), var(FACE_COSINE)
    for edge in shape.edges():
        here = direction.dot(m.face.normal[m.edge.face[edge]])
        best.set(select(here > cosine, m.edge.face[edge], best))
        cosine.set(select(here > cosine, here, cosine))
    with when(best >= 0):
        feature.normal.set(shape.frame.rotation @ m.face.normal[best])
        feature.cosine.set(cosine)
        edge = var(m.face.edge[best])
        for _ in loop(m.face.edge_count[best]):
            feature.outline.add(shape.corner(m.edge.head[edge]))
            edge.set(m.edge.next[edge])


def _add_cap(shape: Convex, direction: Vec3, feature: Feature) -> None:
    """Its first corner is the furthest along the direction."""
    end, angle = sign(direction.z), 2 * pi / CAP_CORNERS
    feature.normal.set(shape.frame.z_axis * end)
    feature.cosine.set(abs(direction.z))
    spoke = var(rim_direction(direction))
    for _ in loop(CAP_CORNERS):
        feature.outline.add(shape.place(Vec3(spoke.x, spoke.y, end)))
        spoke.set(spoke * cos(angle) + Vec3(0, 0, end).cross(spoke.get()) * sin(angle))
