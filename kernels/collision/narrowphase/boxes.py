"""Box against box: the best of 15 separating axes, then one crossing of edges or a clipped face."""

from lavender_taichi.kernels.collision.broadphase import Candidate, candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Number,
    Value,
    any_lane,
    as_value,
    clamp,
    loop,
    maximum,
    minimum,
    select,
    sign,
    sqrt,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Mat3, Vec3
from lavender_taichi.kernels.maths.boxes import face_separations

STAGED_POINTS = 12  # two on each edge of one face, and the corners of the other; 8 at most remain
_PARALLEL = 1e-6  # the squared sine under which two edges give no axis
# An axis across two edges gives way to a face's, and so to a full patch, at these cosines: the
# first if it is hardly better, as in MuJoCo, and the second always, or stiff stacks would rock.
_NEAR_A_FACE, _ON_A_FACE = 0.99, 0.99995
_HARDLY = 0.05
_OVERHANG = 1.001  # widens the clipping face, so that equal boxes in line meet at four corners
_IN_LINE = 0.005  # radians
_PREFERENCE = 1e-6  # metres by which a later axis must win, so that ties do not flicker


def collide_boxes(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.BOX_BOX):
        a, b = candidate.a, candidate.b
        relative = b.frame.seen_from(a.frame)
        along_a, along_b = face_separations(relative, a.size, b.size)
        face_of_b = along_b.largest() > along_a.largest() + _PREFERENCE
        face_gap = maximum(along_a.largest(), along_b.largest())
        face = select(face_of_b, along_b, along_a).largest_axis()
        edge_gap, normal, edge_a, edge_b = _best_edge_axis(relative, a.size, b.size)
        touching = candidate.near & (maximum(face_gap, edge_gap) < candidate.margin)
        with when(any_lane(touching)):
            for slot in loop(STAGED_POINTS):
                d.staged_distance[slot] = HUGE
            alignment = abs(normal.dot(select(face_of_b, relative.rotation @ face, face)))
            edge_wins = edge_gap > face_gap + _PREFERENCE
            close_call = edge_gap - face_gap < _HARDLY * abs(face_gap)
            near_face = alignment > select(close_call, _NEAR_A_FACE, _ON_A_FACE)
            with when(touching & (near_face | ~edge_wins)):
                _clip_faces(d, candidate, face_of_b, face)
            deepest = var(HUGE)
            for slot in loop(STAGED_POINTS):
                deepest.set(minimum(d.staged_distance[slot], deepest))
            with when(touching & edge_wins & (deepest >= candidate.margin)):
                on_b = _edge_crossing(relative, a.size, b.size, normal, edge_a, edge_b)
                stage(d, 0, a.frame.apply(on_b), a.frame.rotation @ normal, edge_gap)
            keep_staged(m, d, candidate, STAGED_POINTS)


def _best_edge_axis(other: Frame, size: Vec3, other_size: Vec3) -> tuple[Value, Vec3, Vec3, Vec3]:
    """The widest gap across an edge of each box, its direction, and each edge in its own frame."""
    gap, normal = var(-HUGE), var(Vec3.zero())
    best_edge, best_other_edge = var(Vec3.zero()), var(Vec3.zero())
    for j in loop(3):
        other_edge = Vec3.axis(j)
        direction = other.rotation @ other_edge
        for edge in map(Vec3.axis, range(3)):
            axis = edge.cross(direction)
            squared = axis.dot(axis)
            reach = abs(axis).dot(size) + abs(other.to_local_axes(axis)).dot(other_size)
            scale = 1.0 / sqrt(maximum(squared, _PARALLEL))
            along = axis.dot(other.pos)
            with when((squared > _PARALLEL) & ((abs(along) - reach) * scale > gap)):
                gap.set((abs(along) - reach) * scale)
                normal.set(axis * (scale * sign(along)))
                best_edge.set(edge)
                best_other_edge.set(other_edge)
    return gap.get(), normal.get(), best_edge.get(), best_other_edge.get()


def _edge_crossing(
    other: Frame, size: Vec3, other_size: Vec3, normal: Vec3, edge: Vec3, other_edge: Vec3
) -> Vec3:
    """The point of the other box's edge that is nearest to the first box's."""
    corner = size.times(normal.signs())
    middle = other.apply(other_size.times(other.to_local_axes(-normal).signs()).across(other_edge))
    direction, half = other.rotation @ other_edge, other_size.dot(other_edge)
    across = direction.cross(edge)
    s = (corner - middle).cross(edge).dot(across) / maximum(across.dot(across), TINY)
    return middle + direction * clamp(s, -half, half)


def _clip_faces(d: Data, candidate: Candidate, face_of_b: Value, face: Vec3) -> None:
    """The corners of the overlap of the reference face and the face that is turned towards it."""
    a, b = candidate.a, candidate.b
    reference, size = select(face_of_b, b.frame, a.frame), select(face_of_b, b.size, a.size)
    other, other_size = select(face_of_b, a.frame, b.frame), select(face_of_b, a.size, b.size)

    # A frame in the middle of the reference face, with z outwards.
    outward = face * sign(reference.to_local(other.pos).dot(face))
    sides = Mat3.from_columns(face.cycled(), face.cycled().cycled(), outward)
    frame = Frame.of(reference.apply(outward.times(size)), reference.rotation.after(sides))
    width, depth, _ = (sides.transposed() @ size) * _OVERHANG

    other = other.seen_from(frame)
    down = other.to_local_axes(Vec3(0, 0, -1))
    facing = abs(down).largest_axis()
    centre = other.apply(facing.times(down.signs()).times(other_size))
    u = var(_lined_up(other.rotation @ facing.cycled().times(other_size)))
    v = var(_lined_up(other.rotation @ facing.cycled().cycled().times(other_size)))
    normal = frame.z_axis * select(face_of_b, -1.0, 1.0)

    def put(slot: Number, point: Vec3, wanted: Value) -> None:
        with when(wanted & (point.z < candidate.margin)):
            on_b = frame.apply(Vec3(point.x, point.y, select(face_of_b, 0.0, point.z)))
            stage(d, slot, on_b, normal, point.z)

    for k in loop(4):
        start, edge = centre + u + v, u * -2.0
        enter, leave = _clip_edge(start, edge, width, depth)
        put(k, start + edge * enter, enter < leave)
        put(k + 4, start + edge * leave, (enter < leave) & (leave < 1.0))

        x, y = (select((k & bit) == 0, extent, -extent) for bit, extent in ((1, width), (2, depth)))
        offset, area = Vec3(x, y, 0) - centre, u.cross(v).z
        s, t = offset.cross(v).z / area, u.cross(offset).z / area
        put(k + 8, centre + u * s + v * t, (abs(s) < 1.0) & (abs(t) < 1.0))

        turned = -u
        u.set(v)
        v.set(turned)


def _lined_up(edge: Vec3) -> Vec3:
    """Edges that nearly line up would cross at points that come and go, and so shake a stack."""
    x, y, z = edge
    return Vec3(
        select(abs(x) < _IN_LINE * abs(y), 0.0, x), select(abs(y) < _IN_LINE * abs(x), 0.0, y), z
    )


def _clip_edge(start: Vec3, edge: Vec3, width: Value, depth: Value) -> tuple[Value, Value]:
    """Liang and Barsky: the part of start + [0, 1] * edge that is over the rectangle."""
    enter, leave = as_value(0.0), as_value(1.0)
    for origin, step, extent in ((start.x, edge.x, width), (start.y, edge.y, depth)):
        inverse = sign(step) / maximum(abs(step), 1e-15)
        middle, reach = -origin * inverse, extent * abs(inverse)
        enter, leave = maximum(enter, middle - reach), minimum(leave, middle + reach)
    return enter, leave
