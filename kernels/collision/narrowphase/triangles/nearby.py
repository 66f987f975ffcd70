"""Lists the triangles that a shape may touch.

Each lane walks the mesh's hierarchy alone, for a shape that is swollen by a skin, and keeps that
list until the shape leaves the skin. What is on the list is judged anew at each substep, so no
contact depends on when it was made.
"""

from collections.abc import Iterator
from dataclasses import replace

from lavender_taichi.kernels.collision.broadphase import Candidate
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    Value,
    any_lane,
    break_if,
    each_lane,
    largest_lane,
    loop,
    maximum,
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
_SLIVER = 1e-6  # the sine of an angle under which a triangle has no normal


def rows_near(
    m: ModelView,
    d: Data,
    pair: Candidate,
    origin: Vec3,
    bounds: Bounds,
    radii: tuple[Value, Value],
) -> Iterator[tuple[Value, Value]]:
    """Each lane's next facet, with the lanes that still have one. The mesh is geom a.

    The `radii` are one beyond which nothing touches, and that with a skin.
    """
    geom, root, (needed, skinned) = pair.b.index, m.geom.root[pair.a.index], radii
    arms = (axis * half for axis, half in zip(bounds.axes, bounds.halves, strict=True))
    pose = list(enumerate([origin, *arms]))
    moved = total(norm(d.listed_pose[4 * geom + k] - part) for k, part in pose)
    is_own = d.listed_root[geom] == root + 1
    stale = pair.near & ~(is_own & (moved + needed <= d.listed_radius[geom]))
    radius = select(is_own, skinned, needed)  # a skin is no use to a list that was not kept
    cursor, waiting = var(select(stale, root, -1)), var(pair.near)
    with when(stale):
        d.listed_root[geom], d.listed_radius[geom] = root + 1, radius
        for k, part in pose:
            d.listed_pose[4 * geom + k] = part
    with repeat():
        with when(cursor >= 0):
            _walk(m, d, geom, origin, replace(bounds, radius=1.01 * radius), cursor)
            d.listed_root[geom] = select(cursor >= 0, 0, d.listed_root[geom])
        count = var(0)
        with each_lane(waiting & (d.listed_count[geom] > 0)):
            centre, own, kept = origin.get(), bounds.get(), var(0)
            for slot in span(geom * FACET_SLOTS, d.listed_count[geom]):
                d.facet_row[kept] = row = d.listed_facet[slot]
                kept.set(kept + select(_may_touch(m, row, centre, own), 1, 0))
            count.set(kept)
        for slot in loop(largest_lane(count)):
            yield d.facet_row[slot], slot < count
        waiting.set(cursor >= 0)
        break_if(~any_lane(waiting))


def _walk(m: ModelView, d: Data, geom: Value, origin: Vec3, bounds: Bounds, cursor: Value) -> None:
    """Until the list is full, or the `cursor` is -1."""
    reach = Vec3(*(bounds.reach(Vec3.axis(k)) for k in range(3)))
    with each_lane(cursor >= 0):
        origin, bounds, reach = origin.get(), bounds.get(), reach.get()
        onward, count = var(cursor), var(0)
        with repeat():
            node = onward.get()
            break_if((node < 0) | (count > FACET_SLOTS - LEAF_TRIANGLES))
            onward.set(m.bvh_exit.node[node * OCTANTS])
            low, high = m.bvh_node.low[node] - origin, m.bvh_node.high[node] - origin
            with when((low.map(maximum, -high) - reach).largest() <= 0.0):
                first, size = m.bvh_node.first[node], m.bvh_node.triangle_count[node]
                with when(size == 0):
                    onward.set(first)
                with when(size > 0), when(~_clears_box(bounds, low, high)):
                    for row in span(first, size):
                        d.listed_facet[geom * FACET_SLOTS + count] = row
                        count.set(count + select(_may_touch(m, row, origin, bounds), 1, 0))
        cursor.set(onward)
        d.listed_count[geom] = count


def _clears_box(bounds: Bounds, low: Vec3, high: Vec3) -> Value:
    middle, half = (high + low) * 0.5, (high - low) * 0.5
    gap = bounds.gap_from(middle).map(lambda g, h: sign(g) * maximum(abs(g) - h, 0.0), half)
    return middle.dot(gap) + half.dot(abs(gap)) + bounds.reach(gap) < 0.0


def _may_touch(m: ModelView, row: Value, origin: Vec3, bounds: Bounds) -> Value:
    a, b, c = (corner - origin for corner in corners_of(m, row))
    u, v = b - a, c - a
    area = u.cross(v)
    has_area = area.dot(area) > _SLIVER**2 * u.dot(u) * v.dot(v)
    return has_area & (abs(a.dot(area)) <= bounds.reach(area)) & ~bounds.is_apart([a, b, c])
