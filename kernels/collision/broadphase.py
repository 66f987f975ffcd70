"""Culls the model's pairs by bounding spheres, and then by the faces of bounding boxes."""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.progress import is_running
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.dynamics.kinematics import body_pose
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    loop,
    minimum,
    select,
    shared_var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Pose, Vec3, norm
from lavender_taichi.kernels.maths.spatial import Spatial

_LONGEST_TRAVEL = 0.5  # metres


@dataclass(frozen=True)
class Geom:
    index: Value
    type: Value
    frame: Frame
    size: Vec3

    def is_a(self, kind: GeomType) -> Value:
        return self.type == int(kind)


@dataclass(frozen=True)
class Candidate:
    """A pair that may touch in some lane: those where it is `near`."""

    pair: Value
    near: Value
    margin: Value
    a: Geom
    b: Geom


def find_candidates(m: ModelView, d: Data, bouncy: bool = False) -> None:
    """In a `bouncy` scene, a pair with a restitution is near if it can meet within the step."""
    for geom in m.geom.rows():
        pose = body_pose(d, m.geom.body[geom]) @ Pose(m.geom.pos[geom], m.geom.quat[geom])
        d.geom_frame[geom], d.geom_centre[geom] = Frame.of(pose.pos, pose.quat.matrix()), pose.pos
        if bouncy:
            d.geom_motion[geom] = _motion_of(m, d, geom)
    count, running, growth = shared_var(0), is_running(d), d.geom_growth[0] * d.geom_growth[0]

    def margin_of(pair: Value) -> Value:
        margin: Value = m.pair.margin[pair]
        return margin + _travel(m, d, pair) if bouncy else margin

    def keep(pair: Value, near: Value, margin: Value) -> None:
        with when(any_lane(near)):
            a, b = (d.body_absent[m.geom.body[geom]] == 0 for geom in _geoms(m, pair))
            d.candidate_pair[count] = pair
            d.candidate_margin[count] = select(near & a & b, margin, -HUGE)
            count.set(count + 1)

    first_bounded = int(Family.ROUND_ROUND)
    for family in loop(first_bounded):
        d.candidate_start[family] = count
        for pair in span(m.family.start[family], m.family.count[family]):
            margin = margin_of(pair)
            keep(pair, running & _box_reaches_plane(m, d, pair, margin), margin)
    for family in loop(first_bounded, m.family.length):
        d.candidate_start[family] = count
        for pair in span(m.family.start[family], m.family.count[family]):
            a, b = _geoms(m, pair)
            gap = d.geom_centre[b] - d.geom_centre[a]
            if bouncy:
                reach = d.geom_radius[a] + d.geom_radius[b] + margin_of(pair)
            squared = reach * reach if bouncy else m.pair_reach.squared[pair] * growth
            near = running & (gap.dot(gap) <= squared)
            with when(any_lane(near)):
                margin = margin_of(pair)
                keep(pair, near & _boxes_may_overlap(m, d, pair, margin), margin)
    d.candidate_start[m.family.length] = count
    d.found_count[0] = 0


def candidates(m: ModelView, d: Data, family: Family) -> Iterator[Candidate]:
    for slot in loop(d.candidate_start[int(family)], d.candidate_start[family + 1]):
        pair, margin = d.candidate_pair[slot], d.candidate_margin[slot]
        a, b = (
            Geom(geom, m.geom.type[geom], d.geom_frame[geom], d.geom_size[geom])
            for geom in _geoms(m, pair)
        )
        yield Candidate(pair, margin > -HUGE, margin, a, b)


def face_separations(other: Frame, size: Vec3, other_size: Vec3) -> tuple[Vec3, Vec3]:
    """The gaps between two boxes along the axes of each. `other` is seen from the first."""
    spread = abs(other.rotation)
    return (
        abs(other.pos) - size - spread @ other_size,
        abs(other.to_local_axes(other.pos)) - other_size - spread.transposed() @ size,
    )


def _geoms(m: ModelView, pair: Value) -> tuple[Value, Value]:
    return m.pair.geom_a[pair], m.pair.geom_b[pair]


def _box_reaches_plane(m: ModelView, d: Data, pair: Value, margin: Value) -> Value:
    a, b = _geoms(m, pair)
    plane, frame = d.geom_frame[a], d.geom_frame[b]
    reach = abs(frame.to_local_axes(plane.z_axis)).dot(d.geom_box[b])
    return (frame.pos - plane.pos).dot(plane.z_axis) - reach <= margin


def _boxes_may_overlap(m: ModelView, d: Data, pair: Value, margin: Value) -> Value:
    a, b = _geoms(m, pair)
    relative = d.geom_frame[b].seen_from(d.geom_frame[a])
    along_a, along_b = face_separations(relative, d.geom_box[a], d.geom_box[b])
    return (along_a.largest() <= margin) & (along_b.largest() <= margin)


def _motion_of(m: ModelView, d: Data, geom: Value) -> Spatial:
    """Its centre's velocity, after that which its spin gives its surface. A sphere's gives none."""
    body = m.geom.body[geom]
    velocity, arm = (
        d.body_velocity[body],
        d.geom_centre[geom] - d.body_pos[m.topology.tree_root[body]],
    )
    radius = select(m.geom.type[geom] == int(GeomType.SPHERE), 0.0, d.geom_radius[geom])
    return Spatial.of(velocity.angular * radius, velocity.velocity_at(arm))


def _travel(m: ModelView, d: Data, pair: Value) -> Value:
    """How far a pair with a restitution can close in a step, with room for it to speed up."""
    (a, b), h = (d.geom_motion[geom] for geom in _geoms(m, pair)), m.settings.timestep
    speed = norm(a.linear - b.linear) + norm(a.angular) + norm(b.angular)
    travel = minimum((speed + 2.0 * h * norm(d.gravity[0])) * h, _LONGEST_TRAVEL)
    return select(m.pair.restitution[pair] >= 0.0, travel, 0.0)
