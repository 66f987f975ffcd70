"""Tendons that wrap round spheres and cylinders, or are led through them.

A straight segment has been measured already, and this adds the detour. In the plane of the wrap,
the tendon leaves each of its two sites along a line that meets the circle at one angle of
incidence: a right angle if it goes round, and less if it is held inside and bends at one point.
Along a cylinder's axis it climbs evenly.
"""

import math
from collections.abc import Iterator

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.attachments import Attachment
from lavender_taichi.kernels.forces.transmission import Transmission
from lavender_taichi.kernels.language import (
    TINY,
    Value,
    Vector,
    any_lane,
    break_if,
    epsilon,
    first_quadrant_angle,
    loop,
    maximum,
    select,
    sign,
    sin_cos,
    sqrt,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Pose, Vec3, norm
from lavender_taichi.kernels.maths.spatial import Spatial

_NEWTON_STEPS = 20


def wrap_tendons(m: ModelView, d: Data) -> None:
    for index in m.tendon.rows():
        with when(m.tendon.wrap_count[index] > 0):
            tendon = Transmission(m, d, index)
            length = var(tendon.length)
            for wrap in span(m.tendon.wrap_start[index], m.tendon.wrap_count[index]):
                frames, weight = _frames(m, d, wrap), m.segment.weight[m.wrap.segment[wrap]]
                detour = _detour(m, d, wrap, *frames)
                with when(detour != 0.0):
                    length.set(length + detour * weight)
                    pulls = _pulls(d, wrap, *frames)
                    for term, dof in tendon.terms():
                        for frame, pull in pulls:
                            with when(frame.is_moved_by(dof)):
                                d.term_moment[term] += pull.dot(frame.jacobian(dof)) * weight
            tendon.settle(length.get())


def each_pull(m: ModelView, d: Data, tendon: Value) -> Iterator[tuple[Attachment, Spatial]]:
    """What a unit force that lengthens a tendon puts on frames, beyond what a straight one does."""
    for wrap in span(m.tendon.wrap_start[tendon], m.tendon.wrap_count[tendon]):
        for frame, pull in _pulls(d, wrap, *_frames(m, d, wrap)):
            yield frame, pull * m.segment.weight[m.wrap.segment[wrap]]


def _frames(m: ModelView, d: Data, wrap: Value) -> tuple[Attachment, Attachment, Attachment]:
    segment = m.wrap.segment[wrap]
    a, b = (Attachment.site(m, d, end[segment]) for end in (m.segment.site_a, m.segment.site_b))
    return a, b, Attachment.on(m, d, m.wrap.body[wrap], Pose(m.wrap.pos[wrap], m.wrap.quat[wrap]))


def _pulls(
    d: Data, wrap: Value, a: Attachment, b: Attachment, geom: Attachment
) -> list[tuple[Attachment, Spatial]]:
    """The geom balances the forces on the two sites."""
    on_a, on_b = d.wrap_pull[2 * wrap], d.wrap_pull[2 * wrap + 1]
    torque = (a.pose.pos - geom.pose.pos).cross(on_a) + (b.pose.pos - geom.pose.pos).cross(on_b)
    return [
        (a, Spatial.of(Vec3.zero(), on_a)),
        (b, Spatial.of(Vec3.zero(), on_b)),
        (geom, -Spatial.of(torque, on_a + on_b)),
    ]


def _detour(
    m: ModelView, d: Data, wrap: Value, first: Attachment, second: Attachment, geom: Attachment
) -> Value:
    """The added length. Its gradients at the two sites are left in `wrap_pull`."""
    radius, centre, side = m.wrap.radius[wrap], geom.pose.pos, m.wrap.side[wrap]
    a, b = first.pose.pos - centre, second.pose.pos - centre
    straight = second.pose.pos - first.pose.pos
    axis = var(geom.pose.quat.rotate(Vec3.axis(2)))
    with when(m.wrap.is_sphere[wrap] != 0):
        axis.set(_normal(a, b))
    axis = axis.get()
    a, b = a.across(axis), b.across(axis)
    winding, is_inside = var(_angle(a, b, axis)), var(False)
    with when(side >= 0):
        guide = Attachment.site(m, d, side).pose.pos - centre
        is_inside.set(norm(guide) < radius)
        guide = guide.across(axis)
        winding.set(select(is_inside, winding, _angle(a, guide, axis) + _angle(guide, b, axis)))
    distances, turn = Vector(norm(a), norm(b)), abs(winding)
    arc = turn - math.pi + _slants(distances, radius)
    is_clear = (distances[0] > radius) & (distances[1] > radius)
    detour = var(0.0)
    d.wrap_pull[2 * wrap] = d.wrap_pull[2 * wrap + 1] = Vec3.zero()
    with when(is_clear & ((arc > 0.0) ^ is_inside)):
        incidence = _incidence(distances, radius, turn, is_inside.get())
        sine, cosine = sin_cos(incidence)
        lever = radius * sine
        legs = _legs(distances, lever)
        arc = turn - 2.0 * incidence + _slants(distances, lever)
        around, climb = legs[0] + legs[1] - 2.0 * radius * cosine + lever * arc, straight.dot(axis)
        length = norm(Vector(around, climb))
        for k, (end, way) in enumerate(((a, -1.0), (b, 1.0))):
            level = (end * legs[k] + axis.cross(end) * (way * sign(winding) * lever)) / end.dot(end)
            gradient = (level * around + axis * (way * climb)) / maximum(length, TINY)
            d.wrap_pull[2 * wrap + k] = gradient - straight.unit() * way
        # Where it has only just touched, the length has not grown yet, but the tendon has bent.
        detour.set(maximum(length - norm(straight), TINY))
    return detour.get()


def _normal(a: Vec3, b: Vec3) -> Vec3:
    """Of the plane through a sphere's centre and two points, or MuJoCo's choice among many."""
    normal = a.unit().cross(b.unit())
    spare = a.cross(Vec3(1, 1, 1) - abs(a).largest_axis())
    return select(norm(normal) > 4 * epsilon(), normal.across(a.unit()), spare).unit()


def _angle(start: Vec3, end: Vec3, axis: Vec3) -> Value:
    """Between two vectors across the axis, from -pi to pi."""
    sine, cosine = start.cross(end).dot(axis), start.dot(end)
    acute = first_quadrant_angle(abs(sine), abs(cosine))
    return select(cosine < 0.0, math.pi - acute, acute) * sign(sine)


def _legs(distances: Vector, lever: Value) -> Vector:
    """From each site to where its line comes nearest the centre, which it misses by `lever`."""
    return distances.map(lambda far: sqrt(maximum((far - lever) * (far + lever), TINY)))


def _slants(distances: Vector, lever: Value) -> Value:
    """The sum of the angles between those lines and the ones to the centre."""
    first, second = (first_quadrant_angle(lever, leg) for leg in _legs(distances, lever))
    return first + second


def _incidence(distances: Vector, radius: Value, turn: Value, is_inside: Value) -> Value:
    """Inside, the two lines meet on the circle. Their overlap is convex in this angle."""
    incidence, seeking = var(math.pi / 2), var(is_inside)
    for _ in loop(_NEWTON_STEPS):
        break_if(~any_lane(seeking))
        sine, cosine = sin_cos(incidence.get())
        overlap = 2.0 * incidence - _slants(distances, radius * sine) - turn
        first, second = _legs(distances, radius * sine)
        slope = 2.0 - radius * cosine * (1.0 / first + 1.0 / second)
        seeking.set(seeking & (overlap > 4 * epsilon()) & (slope > 0.0))
        incidence.set(select(seeking, maximum(incidence - overlap / slope, 0.0), incidence))
    return incidence.get()
