"""Where geoms are, the boxes around them, and cheap proofs that two are apart.

A geom lies within its radius of its centre, and within its rounding of its core, which is a box.
"""

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.look_ahead import further_margin, keep_motion
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.progress import is_running
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    break_if,
    clamp,
    maximum,
    minimum,
    repeat,
    select,
    shared_var,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Mat3, Vec3
from lavender_taichi.kernels.maths.boxes import Box, face_separations

_ENDLESS = 1e-10 * HUGE  # the extent of a plane, which an empty box must still not meet
_PARALLEL = 1e-3  # the sine under which the nearest points of two axes are found only roughly


def fit_boxes(m: ModelView, d: Data, ahead: bool) -> None:
    for run in m.carried.rows():
        start = m.carried.start[run]
        body = m.geom.body[m.node.geom[start]]
        frame, presence = body_frame(d, body), presence_of(d, body)
        for node in span(start, m.carried.count[run]):
            geom, placed = m.node.geom[node], var(Box.zero().grown(-HUGE))
            with when(any_lane(_is_chosen(m, d, geom))):
                placed.set(place_geom(m, d, geom, frame, presence, ahead))
            d.node_box[node] = placed
    for row in m.inner_node.rows():
        node = m.inner_node.index[row]
        box, child = var(d.node_box[node + 1]), shared_var(m.node.end[node + 1])
        with repeat():
            break_if(child == m.node.end[node])
            box.set(box.joined(d.node_box[child]))
            child.set(m.node.end[child])
        d.node_box[node] = box


def body_frame(d: Data, body: Value) -> Frame:
    return Frame.of(d.body_pos[body], d.body_quat[body].matrix())


def frame_of_geom(m: ModelView, geom: Value, carrier: Frame) -> Frame:
    axes = Mat3(*m.placement.axes[geom])
    return Frame.of(carrier.apply(m.geom.pos[geom]), carrier.rotation.after(axes))


def presence_of(d: Data, body: Value) -> Value:
    """0, or where the body takes no part a padding that makes its boxes empty."""
    return select(is_running(d) & (d.body_absent[body] == 0), 0.0, -HUGE)


def place_geom(
    m: ModelView, d: Data, geom: Value, carrier: Frame, presence: Value, ahead: bool
) -> Box:
    """Returns its box, with room for any margin."""
    shape = m.geom.type[geom]
    d.geom_frame[geom] = frame_of_geom(m, geom, carrier)
    presence = select(_is_chosen(m, d, geom), presence, -HUGE)
    padding, box = presence + m.placement.padding[geom], var(Box.zero())
    if ahead:
        padding += keep_motion(m, d, geom)
    with when(_is_round(shape)):
        frame, (radius, half_length, _) = d.geom_frame[geom], d.geom_size[geom]
        reach = radius + padding
        box.set(Box.about(frame.pos, abs(frame.z_axis) * half_length + Vec3(reach, reach, reach)))
    with when(shape == int(GeomType.PLANE)):
        frame = d.geom_frame[geom]
        x, y, z = frame.z_axis
        top = select((x == 0.0) & (y == 0.0) & (z > 0.0), frame.pos.z, _ENDLESS)
        box.set(Box(*[-_ENDLESS] * 3, _ENDLESS, _ENDLESS, top).grown(padding))
    with when(~_is_round(shape) & (shape != int(GeomType.PLANE))):
        frame, radius = d.geom_frame[geom], d.geom_radius[geom]
        half = abs(frame.rotation) @ d.geom_box[geom]
        box.set(Box.about(frame.pos, half.map(lambda x: minimum(x, radius) + padding)))
    return box.get()


def margin_of(m: ModelView, d: Data, a: Value, b: Value, kind: Value, ahead: bool) -> Value:
    margin: Value = m.pair_kind.margin[kind]
    return margin + further_margin(m, d, a, b, kind) if ahead else margin


def may_touch(m: ModelView, d: Data, a: Value, b: Value, margin: Value, box_gap: Value) -> Value:
    """Each test gives a number that is positive only if they are further apart than the margin."""
    type_a, type_b, excess = m.geom.type[a], m.geom.type[b], var(box_gap)
    with when(type_a == int(GeomType.PLANE)):
        excess.set(maximum(excess, _beyond_plane(m, d, a, b, margin)))
    with when(_has_axis(type_a) & _has_axis(type_b)):
        excess.set(maximum(excess, _beyond_axes(d, a, b, margin)))
    with when((type_a != int(GeomType.PLANE)) & ~(_is_round(type_a) & _is_round(type_b))):
        excess.set(maximum(excess, _beyond_spheres(d, a, b, margin)))
        with when(any_lane(excess <= 0.0)):
            excess.set(maximum(excess, _beyond_faces(m, d, a, b, margin)))
    return excess <= 0.0


def _is_chosen(m: ModelView, d: Data, geom: Value) -> Value:
    return d.body_variant[m.geom.body[geom]] == m.geom.variant[geom]


def _is_round(shape: Value) -> Value:
    return (shape == int(GeomType.SPHERE)) | (shape == int(GeomType.CAPSULE))


def _has_axis(shape: Value) -> Value:
    return _is_round(shape) | (shape == int(GeomType.CYLINDER))


def _core(m: ModelView, d: Data, geom: Value) -> tuple[Vec3, Value]:
    """Its half extents, and the rounding."""
    box = d.geom_box[geom]
    rounding = box.x * select(_is_round(m.geom.type[geom]), 1.0, 0.0)
    return box.map(lambda half: half - rounding), rounding


def _beyond_plane(m: ModelView, d: Data, a: Value, b: Value, margin: Value) -> Value:
    plane, frame, (core, rounding) = d.geom_frame[a], d.geom_frame[b], _core(m, d, b)
    reach = abs(frame.to_local_axes(plane.z_axis)).dot(core) + rounding
    return (frame.pos - plane.pos).dot(plane.z_axis) - reach - margin


def _beyond_axes(d: Data, a: Value, b: Value, margin: Value) -> Value:
    """Of the capsules around them."""
    (radius_a, half_a, _), (radius_b, half_b, _) = d.geom_size[a], d.geom_size[b]
    one, other = d.geom_frame[a], d.geom_frame[b]
    u, v, offset = one.z_axis, other.z_axis, other.pos - one.pos
    cosine, along_u, along_v = u.dot(v), offset.dot(u), offset.dot(v)
    crossing = (along_u - cosine * along_v) / maximum(1.0 - cosine * cosine, _PARALLEL**2)
    t = clamp(clamp(crossing, -half_a, half_a) * cosine - along_v, -half_b, half_b)
    gap = offset + v * t - u * clamp(t * cosine + along_u, -half_a, half_a)
    reach = radius_a + radius_b + margin + (half_a + half_b) * (4 * _PARALLEL)
    return gap.dot(gap) - reach * reach


def _beyond_spheres(d: Data, a: Value, b: Value, margin: Value) -> Value:
    offset = d.geom_frame[b].pos - d.geom_frame[a].pos
    reach = d.geom_radius[a] + d.geom_radius[b] + margin
    return offset.dot(offset) - reach * reach


def _beyond_faces(m: ModelView, d: Data, a: Value, b: Value, margin: Value) -> Value:
    relative = d.geom_frame[b].seen_from(d.geom_frame[a])
    (core_a, rounding_a), (core_b, rounding_b) = _core(m, d, a), _core(m, d, b)
    along_a, along_b = face_separations(relative, core_a, core_b)
    return maximum(along_a.largest(), along_b.largest()) - rounding_a - rounding_b - margin
