"""Lists the triangles that a shape may touch.

Each lane walks the mesh's hierarchy alone, for a shape that is swollen by a skin, and keeps that
list until the shape leaves the skin. What is on the list is judged anew at each substep, so no
contact depends on when it was made.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from lavender_taichi.kernels.collision.broadphase import Candidate
from lavender_taichi.kernels.collision.narrowphase.terrain.fan import LEANING
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    Value,
    any_lane,
    as_value,
    break_if,
    each_lane,
    largest_lane,
    loop,
    maximum,
    minimum,
    repeat,
    select,
    sign,
    total,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3, norm
from lavender_taichi.kernels.rays.meshes import corners_of
from lavender_taichi.model.scenery import LEAF_TRIANGLES, OCTANTS

FACET_SLOTS = 40  # so many are listed at a time
LIFT = 0.25  # of its half thickness: how far before the surface the eye of a sunken shape is
_SKIN, _SKIN_STEPS = 0.15, 4.0  # of its half thickness, and of its travel in a substep
_SPREAD = 3.0  # of its reach: a corner touches a face from so far, across and along a crease
_SLIVER = 1e-6  # the sine of an angle under which a triangle has no normal


class _Query(NamedTuple):
    origin: Vec3
    bounds: Bounds
    shift: Value  # how far its axis may move from here
    play: Value  # the same, and then on to its last eye

    def get(self) -> "_Query":
        return _Query(self.origin.get(), self.bounds.get(), self.shift.get(), self.play.get())


def rows_near(
    m: ModelView,
    d: Data,
    pair: Candidate,
    origin: Vec3,
    bounds: Bounds,
    travel: Value,
    thickness: Value,
) -> Iterator[tuple[Value, Value]]:
    """Each lane's next facet, with the lanes that still have one. The mesh is geom a."""
    geom, root = pair.b.index, m.geom.root[pair.a.index]
    needed = bounds.radius * (1.0 if _is_round(bounds) else _SPREAD)
    arms = (axis * half for axis, half in zip(bounds.axes, bounds.halves, strict=True))
    pose = list(enumerate([origin, *arms]))
    moved = total(norm(d.listed_pose[4 * geom + k] - part) for k, part in pose)
    is_own = d.listed_root[geom] == root + 1
    needs = Vec3(needed, 0, travel)
    holds = (needs - d.listed_skin[geom]).largest() + moved <= 0.0
    stale, skin = pair.near & ~(is_own & holds), _SKIN * thickness + _SKIN_STEPS * travel
    skin = select(is_own, minimum(skin, thickness), 0.0)  # it is no use to a list that is not kept
    skin = skin * select(d.listed_count[geom] == 0, 2.0, 1.0)
    lift = LIFT * thickness
    cursor, waiting = var(select(stale, root, -1)), var(pair.near)
    with when(stale):
        d.listed_root[geom] = root + 1
        d.listed_skin[geom] = needs + Vec3(skin, skin, skin)
        for k, part in pose:
            d.listed_pose[4 * geom + k] = part
    with repeat():
        with when(cursor >= 0):
            shift = 1.05 * skin + 0.01 * thickness  # and more than rounding can lose
            loose = replace(bounds, radius=needed + shift)
            _walk(m, d, geom, _Query(origin, loose, shift, travel + lift + shift), cursor)
            d.listed_root[geom] = select(cursor >= 0, 0, d.listed_root[geom])
        count = var(0)
        with each_lane(waiting & (d.listed_count[geom] > 0)):
            query, kept = _Query(origin, bounds, as_value(0.0), travel + lift).get(), var(0)
            for slot in span(geom * FACET_SLOTS, d.listed_count[geom]):
                d.facet_row[kept] = row = d.listed_facet[slot]
                kept.set(kept + select(_may_touch(m, row, query), 1, 0))
            count.set(kept)
        for slot in loop(largest_lane(count)):
            yield d.facet_row[slot], slot < count
        waiting.set(cursor >= 0)
        break_if(~any_lane(waiting))


def _walk(m: ModelView, d: Data, geom: Value, query: _Query, cursor: Value) -> None:
    """Until the list is full, or the `cursor` is -1."""
    reach = Vec3(*(query.bounds.reach(Vec3.axis(k)) for k in range(3)))
    with each_lane(cursor >= 0):
        query, reach = query.get(), reach.get()
        origin, bounds = query.origin, query.bounds
        onward, count = var(cursor), var(0)
        with repeat():
            node = onward.get()
            break_if((node < 0) | (count > FACET_SLOTS - LEAF_TRIANGLES))
            onward.set(m.bvh_exit.node[node * OCTANTS])
            low, high = m.bvh_node.low[node] - origin, m.bvh_node.high[node] - origin
            with when((low.map(maximum, -high) - reach).largest() <= 0.0):
                first, size = m.bvh_node.first[node], m.bvh_node.triangle_count[node]
                is_clear = var(0)
                with when((size > 0) | ((high - low).largest() < 2.0 * reach.largest())):
                    is_clear.set(select(_clears_box(bounds, low, high), 1, 0))
                with when(is_clear == 0):
                    onward.set(select(size == 0, first, onward))
                    for row in span(first, size):
                        d.listed_facet[geom * FACET_SLOTS + count] = row
                        count.set(count + select(_may_touch(m, row, query), 1, 0))
        cursor.set(onward)
        d.listed_count[geom] = count


def _clears_box(bounds: Bounds, low: Vec3, high: Vec3) -> Value:
    middle, half = (high + low) * 0.5, (high - low) * 0.5
    gap = bounds.gap_from(middle).map(lambda g, h: sign(g) * maximum(abs(g) - h, 0.0), half)
    return middle.dot(gap) + half.dot(abs(gap)) + bounds.reach(gap) < 0.0


def _is_round(bounds: Bounds) -> bool:
    return len(bounds.axes) == 1


def _may_touch(m: ModelView, row: Value, query: _Query) -> Value:
    corners = a, b, c = [corner - query.origin for corner in corners_of(m, row)]
    u, v = b - a, c - a
    area, near = u.cross(v), var(0)
    has_area = area.dot(area) > _SLIVER**2 * u.dot(u) * v.dot(v)
    with when(has_area & (abs(a.dot(area)) <= query.bounds.reach(area))):
        if _is_round(query.bounds):
            _face_round(query, corners, area / norm(area), m.corner.fan[3 * row], near)
        else:
            near.set(select(query.bounds.is_apart(corners), 0, 1))
    return near != 0


def _face_round(query: _Query, corners: list[Vec3], normal: Vec3, fan: Value, near: Value) -> None:
    """A smooth surface touches a round shape only near where its normal points at the axis."""
    _, bounds, shift, play = query
    half = bounds.halves[0]
    lean = fan + select(half > 0.0, LEANING, 0.1 * LEANING)
    arm = bounds.axes[0] * half
    height, rise = -corners[0].dot(normal), arm.dot(normal)
    is_level = (abs(rise) < lean * half + shift) | (abs(height) + abs(rise) <= bounds.radius)
    anywhere = (is_level & (half > 0.0)) | (abs(height) - abs(rise) <= play) | (fan >= 1.0)
    with when(anywhere):
        near.set(select(bounds.is_apart(corners), 0, 1))
    with when(~anywhere):  # only the nearer end can touch
        end, slack = arm * (-sign(height) * sign(rise)), shift + lean * bounds.radius
        near.set(1)
        for k in range(3):
            inward = normal.cross(corners[k - 2] - corners[k])
            inset = (end - corners[k]).dot(inward)
            near.set(select(inset * abs(inset) < -slack * slack * inward.dot(inward), 0, near))
