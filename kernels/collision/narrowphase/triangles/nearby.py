"""Lists the triangles that a shape may touch.

Each lane walks the mesh's hierarchy alone, for a shape that is swollen by a skin, and keeps that
list until the shape leaves the skin. A triangle on the list is measured again whenever the shape
has gone as far as their last gap, so no contact depends on when the list was made.
"""

from collections.abc import Iterator
from dataclasses import replace

from lavender_taichi.kernels.collision.broadphase import Candidate
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds
from lavender_taichi.kernels.collision.narrowphase.triangles.gaps import Query, gap_to, is_round
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    Array,
    Number,
    Value,
    any_lane,
    break_if,
    each_lane,
    largest_lane,
    loop,
    loop_down,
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
from lavender_taichi.model.scenery import LEAF_TRIANGLES, Seam

FACET_SLOTS = 64  # so many are listed at a time
_LEVELS = 3  # of the hierarchy, which a walk descends at once
NODE_SLOTS = 2**_LEVELS * (30 // _LEVELS)
_POSE_PARTS = 5  # the radius, shift and travel that are allowed; the origin; and three half axes
LIST_PARTS = 2 * _POSE_PARTS
LIFT = 0.25  # of its half thickness: how far before the surface the eye of a sunken shape is
_SKIN, _SKIN_STEPS = 0.15, 4.0  # of its half thickness, and of its travel in a substep
_SPREAD = 3.0  # of its reach: a corner touches a face from so far, across and along a crease
_AMPLE, _ROUNDING = 1.05, 0.01  # of a way, and of its half thickness: more than rounding can lose


def query_of(origin: Vec3, bounds: Bounds, travel: Value, thickness: Value) -> Query:
    spread = bounds.radius * (0.0 if is_round(bounds) else _SPREAD - 1.0)
    return Query(origin, bounds, travel + LIFT * thickness, spread + _ROUNDING * thickness)


def follow_shape(
    m: ModelView, d: Data, pair: Candidate, query: Query, travel: Value, thickness: Value
) -> None:
    """Shorten the gaps on its list by how far it has gone, or give the list up. It is geom b."""
    own, bounds = m.geom_list.index[pair.b.index], query.bounds
    arms = (axis * half for axis, half in zip(bounds.axes, bounds.halves, strict=True))
    pose = list(enumerate([query.origin, *arms], 1))
    needs = Vec3(bounds.radius + query.skin, 0, travel)
    listed, sifted = (d.listed_pose.after(own * LIST_PARTS + start) for start in (0, _POSE_PARTS))

    def beyond(noted: Array[Vec3]) -> Value:
        return total(norm(noted[k] - part) for k, part in pose) + (needs - noted[0]).largest()

    def note(noted: Array[Vec3], skin: Number) -> None:
        noted[0] = needs + Vec3(skin, skin, skin)
        for k, part in pose:
            noted[k] = part

    is_kept = d.listed_root[own] == m.geom.root[pair.a.index] + 1
    holds = is_kept & (beyond(listed) <= 0.0)
    with when(pair.near & holds):
        gone = _AMPLE * beyond(sifted)
        for slot in span(own * FACET_SLOTS, largest_lane(d.listed_count[own])):
            d.listed_gap[slot] -= gone
    with when(pair.near & ~holds):
        skin = _skin(d.listed_count[own], listed[0].y, travel, thickness)
        note(listed, select(is_kept, skin, 0.0))  # it is no use to a list that is not kept
        d.listed_root[own] = 0
    with when(pair.near):
        note(sifted, 0.0)


def rows_near(
    m: ModelView, d: Data, pair: Candidate, query: Query, peaks: bool = False
) -> Iterator[tuple[Value, Value]]:
    """After `follow_shape`: each lane's next facet, ascending, with the lanes that still have one.

    Those with `peaks` alone may be asked for after all of them.
    """
    own = m.geom_list.index[pair.b.index]
    stale = pair.near & (d.listed_root[own] == 0)
    with when(stale):
        d.listed_root[own], d.waiting_node[0] = m.geom.root[pair.a.index] + 1, 0
    stacked, waiting = var(select(stale, 1, 0)), var(pair.near)
    with repeat():
        with when(stacked > 0):
            skin = query.skin + _AMPLE * d.listed_pose[own * LIST_PARTS].y
            _walk(m, d, pair, query._replace(skin=skin), stacked)
            d.listed_root[own] = select(stacked > 0, 0, d.listed_root[own])
        if peaks:
            count = _with_peaks(m, d, own, waiting.get())
        else:
            count = _sift(m, d, own, query, waiting.get())
        for slot in loop(largest_lane(count)):
            yield d.facet_row[slot], slot < count
        waiting.set(stacked > 0)
        break_if(~any_lane(waiting))


def _skin(last_count: Value, last: Value, travel: Value, thickness: Value) -> Value:
    """Thicker if the last list was empty, and slow to grow back after one that was too long."""
    skin = minimum(_SKIN * thickness + _SKIN_STEPS * travel, thickness)
    most = _SKIN * thickness + 2.0 * last
    return select(last_count == 0, 2.0 * skin, minimum(skin, most))


def _sift(m: ModelView, d: Data, own: Value, query: Query, wanted: Value) -> Value:
    """Put those of its list that it may touch now into `facet_row`, and count them."""
    due, count = var(0), var(0)
    with each_lane(wanted & (d.listed_count[own] > 0)):
        found, skin = var(0), query.skin.get()
        for slot in span(own * FACET_SLOTS, d.listed_count[own]):
            d.due_slot[found] = slot
            found.set(found + select(d.listed_gap[slot] <= skin, 1, 0))
        due.set(found)
    for turn in loop(largest_lane(due)):
        with each_lane(turn < due):
            row = d.listed_facet[d.due_slot[turn]]
            d.facet_corner[0], d.facet_corner[1], d.facet_corner[2] = corners_of(m, row)
            d.facet_row[count] = row
            if is_round(query.bounds):
                d.facet_fan[0] = m.corner.fan[3 * row]
        with when(turn < due):
            gap = gap_to(query, [d.facet_corner[k] for k in range(3)], d.facet_fan[0])
            count.set(count + select(gap <= 0.0, 1, 0))
            with each_lane(turn < due):
                d.listed_gap[d.due_slot[turn]] = gap
    return count


def _with_peaks(m: ModelView, d: Data, own: Value, wanted: Value) -> Value:
    """As `_sift`, from gaps that are up to date."""
    count = var(0)
    with each_lane(wanted):
        for slot in span(own * FACET_SLOTS, d.listed_count[own]):
            with when(d.listed_gap[slot] <= 0.0):
                d.facet_row[count] = row = d.listed_facet[slot]
                a, b, c = (m.corner.seam[3 * row + k] for k in range(3))
                count.set(count + select(((a | b | c) & int(Seam.PEAK)) != 0, 1, 0))
    return count


def _walk(m: ModelView, d: Data, pair: Candidate, query: Query, stacked: Value) -> None:
    """Until the list is full, or no node is `stacked`. Nodes are counted from the root."""
    own = m.geom_list.index[pair.b.index]
    root, size = m.geom.root[pair.a.index], m.geom.node_count[pair.a.index]
    loose = replace(query.bounds, radius=query.bounds.radius + query.skin)
    reach = Vec3(*(loose.reach(Vec3.axis(k)) for k in range(3)))
    with each_lane(stacked > 0):
        query, loose, reach = query.get(), loose.get(), reach.get()
        height, count = var(stacked), var(0)

        def box(node: Value) -> tuple[Vec3, Vec3]:
            nodes = m.bvh_node
            return nodes.low[root + node] - query.origin, nodes.high[root + node] - query.origin

        with repeat():
            break_if((height == 0) | (count > FACET_SLOTS - LEAF_TRIANGLES))
            height.set(height - 1)
            node, is_clear = d.waiting_node[height], var(0)
            (low, high), is_leaf = box(node), 2 * node + 1 >= size
            with when(is_leaf | ((high - low).largest() < 4.0 * reach.largest())):
                is_clear.set(select(_clears_box(loose, low, high), 1, 0))
            with when((is_clear == 0) & ~is_leaf):
                for heir in loop_down(*_heirs(node, size)):
                    low, high = box(heir)
                    d.waiting_node[height] = heir
                    meets = (low.map(maximum, -high) - reach).largest() <= 0.0
                    height.set(height + select(meets, 1, 0))
            with when((is_clear == 0) & is_leaf):
                leaf = root + node
                for row in span(m.bvh_node.first[leaf], m.bvh_node.triangle_count[leaf]):
                    slot = own * FACET_SLOTS + count
                    gap = gap_to(query, corners_of(m, row), m.corner.fan[3 * row])
                    d.listed_facet[slot], d.listed_gap[slot] = row, gap
                    count.set(count + select(gap <= query.skin, 1, 0))
        stacked.set(height)
        d.listed_count[own] = count


def _heirs(node: Value, size: Value) -> tuple[Value, Value]:
    """The run of its descendants some levels down, which lie side by side in memory."""
    start, stop = node, node + 1
    for _ in range(_LEVELS):
        start, stop = (select(2 * start + 1 < size, 2 * end + 1, end) for end in (start, stop))
    return start, stop


def _clears_box(bounds: Bounds, low: Vec3, high: Vec3) -> Value:
    middle, half = (high + low) * 0.5, (high - low) * 0.5
    gap = bounds.gap_from(middle).map(lambda g, h: sign(g) * maximum(abs(g) - h, 0.0), half)
    return middle.dot(gap) + half.dot(abs(gap)) + bounds.reach(gap) < 0.0
