"""Culls the model's pairs by bounding spheres, and then by the faces of bounding boxes."""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.enums import GeomType
from lavender_taichi.kernels.algebra import Frame, Pose, Vec3
from lavender_taichi.kernels.fields import Data
from lavender_taichi.kernels.kinematics import body_pose
from lavender_taichi.kernels.language import Value, any_lane, loop, select, shared_var, when
from lavender_taichi.kernels.plan import Family
from lavender_taichi.kernels.tables import ModelView, span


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


def find_candidates(m: ModelView, d: Data) -> None:
    for geom in m.geom.rows():
        pose = body_pose(d, m.geom.body[geom]) @ Pose(m.geom.pos[geom], m.geom.quat[geom])
        d.geom_frame[geom], d.geom_centre[geom] = Frame.of(pose.pos, pose.quat.matrix()), pose.pos
    count, in_use = shared_var(0), d.in_use[0] != 0

    def keep(pair: Value, near: Value) -> None:
        with when(any_lane(near)):
            d.candidate_pair[count], d.candidate_near[count] = pair, select(near, 1, 0)
            count.set(count + 1)

    first_bounded = int(Family.ROUND_ROUND)
    for family in loop(first_bounded):
        d.candidate_start[family] = count
        for pair in span(m.family.start[family], m.family.count[family]):
            keep(pair, in_use & _box_reaches_plane(m, d, pair))
    for family in loop(first_bounded, m.family.length):
        d.candidate_start[family] = count
        for pair in span(m.family.start[family], m.family.count[family]):
            near = in_use & _spheres_overlap(m, d, pair)
            with when(any_lane(near)):
                keep(pair, near & _boxes_may_overlap(m, d, pair))
    d.candidate_start[m.family.length] = count
    d.found_count[0] = 0


def candidates(m: ModelView, d: Data, family: Family) -> Iterator[Candidate]:
    for slot in loop(d.candidate_start[int(family)], d.candidate_start[family + 1]):
        pair = d.candidate_pair[slot]
        a, b = (
            Geom(geom, m.geom.type[geom], d.geom_frame[geom], m.geom.size[geom])
            for geom in (m.pair.geom_a[pair], m.pair.geom_b[pair])
        )
        yield Candidate(pair, d.candidate_near[slot] != 0, m.pair.margin[pair], a, b)


def face_separations(other: Frame, size: Vec3, other_size: Vec3) -> tuple[Vec3, Vec3]:
    """The gaps between two boxes along the axes of each. `other` is seen from the first."""
    spread = abs(other.rotation)
    return (
        abs(other.pos) - size - spread @ other_size,
        abs(other.to_local_axes(other.pos)) - other_size - spread.transposed() @ size,
    )


def _box_reaches_plane(m: ModelView, d: Data, pair: Value) -> Value:
    geom = m.pair.geom_b[pair]
    plane, frame = d.geom_frame[m.pair.geom_a[pair]], d.geom_frame[geom]
    reach = abs(frame.to_local_axes(plane.z_axis)).dot(m.geom.bounding_box[geom])
    return (frame.pos - plane.pos).dot(plane.z_axis) - reach <= m.pair.margin[pair]


def _spheres_overlap(m: ModelView, d: Data, pair: Value) -> Value:
    a, b = m.pair.geom_a[pair], m.pair.geom_b[pair]
    gap = d.geom_centre[b] - d.geom_centre[a]
    return gap.dot(gap) <= m.pair_reach.squared[pair]


def _boxes_may_overlap(m: ModelView, d: Data, pair: Value) -> Value:
    a, b = m.pair.geom_a[pair], m.pair.geom_b[pair]
    relative = d.geom_frame[b].seen_from(d.geom_frame[a])
    along_a, along_b = face_separations(relative, m.geom.bounding_box[a], m.geom.bounding_box[b])
    return (along_a.largest() <= m.pair.margin[pair]) & (along_b.largest() <= m.pair.margin[pair])
