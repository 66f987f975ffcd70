"""How the nearest points of two convex cores move as b does. The search has no derivative.

A core's point is carried along with it. As the axis tilts against the core, the point also rolls
by its radii of curvature K. Along a flat direction it slides instead, and the axis stays square to
that. The two points stay in line with the axis, which settles the tilt and the slides.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.narrowphase.simplex import Separation
from lavender_taichi.kernels.collision.narrowphase.support import Convex, Difference
from lavender_taichi.kernels.language import TINY, Value, frozen, loop, maximum, select, var, when
from lavender_taichi.kernels.maths.algebra import Vec3, norm

_FLAT = 1e-3, 1e-2  # radians, between polytopes and where there is a curve: the search's error
_SHORT_OF_THE_END = 0.9999
_ASKEW = 0.02  # the sine under which two flat directions are one


@dataclass(frozen=True)
class _Flat:
    """Variables."""

    direction: Vec3
    exists: Value
    of_a: Value


def carried(shapes: Difference, found: Separation) -> Separation:
    """The same numbers, with their derivatives. All is in a's frame."""
    n, gap, on_a, frame = frozen(found.axis), frozen(found.gap), frozen(found.on_a), shapes.b.frame
    shift = _change(frame.apply(frozen(frame.to_local(on_a + n * gap))))
    turn = _change(frame.rotation @ frozen(frame.to_local_axes(n)))
    flat = select(shapes.is_curved, _FLAT[1], _FLAT[0])
    first, second = _flattest(shapes, n, flat, (on_a, on_a + n * gap))
    u = frozen(select(first.exists, first.direction.across(n), n.perpendicular()).unit())
    v = n.cross(u)
    (a_u, a_v), (b_u, b_v) = (_rolling(shape, n, flat, u, v) for shape in (shapes.a, shapes.b))

    # (K_a + K_b + gap) tilt + slides = drive, along u and v.
    uu, uv, vv = (a_u + b_u).dot(u) + gap, (a_u + b_u).dot(v), (a_v + b_v).dot(v) + gap
    drive_u, drive_v = shift.dot(u) + b_u.dot(turn), shift.dot(v) + b_v.dot(turn)
    other = frozen(second.direction)
    tilt_u = select(
        first.exists,
        select(first.of_a, 0.0, turn.dot(u)),
        (vv * drive_u - uv * drive_v) / (uu * vv - uv * uv),
    )
    tilt_v = select(
        second.exists,
        (select(second.of_a, 0.0, turn.dot(other)) - other.dot(u) * tilt_u) / other.dot(v),
        (drive_v - uv * tilt_u) / vv,
    )
    slide = other * select(second.exists, (drive_v - uv * tilt_u - vv * tilt_v) / other.dot(v), 0.0)
    along = drive_u - uu * tilt_u - uv * tilt_v - slide.dot(u)
    moved = a_u * tilt_u + a_v * tilt_v + u * select(first.exists & first.of_a, along, 0.0)
    moved += select(second.of_a, slide, Vec3.zero())
    is_sound = abs(tilt_u) + abs(tilt_v) < 1.0  # they are 0, or else 0 / 0
    return Separation(
        select(is_sound, n + u * tilt_u + v * tilt_v, n),
        gap + shift.dot(n),
        select(is_sound, on_a + moved, on_a),
    )


def _change(vector: Vec3) -> Vec3:
    """Zero, with the vector's derivative."""
    vector = vector.get()
    return vector - frozen(vector)


def _rolling(shape: Convex, axis: Vec3, flat: Value, *tilts: Vec3) -> list[Vec3]:
    """K times each. With the semi-axes S, a curved core's furthest point is S^2 n / |S n|."""
    if not shape.curved:
        return [Vec3.zero() for _ in tilts]
    is_ball, local = shape.type == int(GeomType.ELLIPSOID), shape.frame.to_local_axes(axis)
    semi = Vec3(shape.scale.x, shape.scale.y, select(is_ball, shape.scale.z, 0.0))
    reach = maximum(norm(semi.times(local)), TINY)
    squares = semi.times(semi)
    point, rolls = (
        squares.times(local) / reach,
        shape.is_curved & (is_ball | (reach > flat * semi.x)),
    )
    images = (
        shape.frame.rotation @ (squares.times(tilt) - point * point.dot(tilt)) / reach
        for tilt in map(shape.frame.to_local_axes, tilts)
    )
    return [frozen(select(rolls, image, Vec3.zero())) for image in images]


def _flattest(
    shapes: Difference, axis: Vec3, flat: Value, points: tuple[Vec3, Vec3]
) -> list[_Flat]:
    """Two directions of edges that lie across the axis, if there are so many."""
    found = [_Flat(var(Vec3.zero()), var(False), var(False)) for _ in range(2)]
    for turn in loop(2):
        least, earlier = var(flat), found[0].direction.get()
        for shape, point in zip((shapes.a, shapes.b), points, strict=True):
            for edge in _edges(shape, axis, flat, point):
                direction = (shape.frame.rotation @ edge).unit()
                is_new = (turn == 0) | (norm(direction.cross(earlier)) > _ASKEW)
                with when(is_new & (abs(direction.dot(axis)) < least)):
                    least.set(abs(direction.dot(axis)))
                    for k, each in enumerate(found):
                        with when(turn == k):
                            each.direction.set(direction)
                            each.exists.set(True)
                            each.of_a.set(shape is shapes.a)
    return found


def _edges(shape: Convex, axis: Vec3, flat: Value, point: Vec3) -> Iterator[Vec3]:
    """In its frame: those at a hull's furthest vertex, or the lines on a capsule or a cylinder."""
    m, vertex = shape.m, shape.vertex.get()
    is_cylinder, is_hull = shape.type == int(GeomType.CYLINDER), shape.hull >= 0
    on_cap = is_cylinder & (norm(shape.frame.z_axis.cross(axis)) <= flat)
    has_side = is_cylinder | (shape.type == int(GeomType.CAPSULE))
    on_side = has_side & (abs(shape.frame.to_local(point).z) < _SHORT_OF_THE_END * shape.scale.z)
    lines = select(on_cap, 3, select(on_side, 1, 0))
    for k in loop(select(is_hull, m.vertex.edge_count[vertex], lines)):
        head = m.edge.head[m.vertex.edge_start[vertex] + select(is_hull, k, 0)]
        edge = (m.vertex.pos[head] - m.vertex.pos[vertex]).times(shape.scale)
        yield select(is_hull, edge, Vec3.axis(2 - k))
