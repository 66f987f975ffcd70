"""Where a ray, given in a mesh's frame, meets one of its triangles."""

from collections.abc import Iterator

from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    break_if,
    each_lane,
    epsilon,
    largest_lane,
    maximum,
    minimum,
    repeat,
    select,
    shared_var,
    sign,
    total,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3
from lavender_taichi.kernels.rays.geometry import Hit, Ray, box_chord, inverse_slope
from lavender_taichi.model.scenery import OCTANTS


def hit_mesh(m: ModelView, ray: Ray, size: Vec3, root: Value) -> Hit:
    """From either side. The lanes that pass through its box walk its hierarchy one by one."""
    chord = box_chord(ray.origin, ray.direction, size)
    distance, facet, start = var(HUGE), var(-1), maximum(chord.enter, 0.0)
    with when(start <= minimum(chord.leave, ray.reach)):
        skipped = 0.999 * start  # starting just short of the box keeps a distant ray's digits
        _walk(m, Ray(ray.at(skipped), ray.direction, ray.reach - skipped), root, distance, facet)
        distance.set(distance + skipped)

    def normal() -> Vec3:
        result = var(Vec3.zero())
        with each_lane(facet >= 0):
            a, b, c = corners_of(m, facet.get())
            result.set((b - a).cross(c - a))
        return result.get().unit()

    return Hit(distance.get(), normal)


def nearer_facets(
    m: ModelView, ray: Ray, size: Vec3, root: Value, two_sided: Value
) -> Iterator[tuple[Value, Value, Vec3]]:
    """For rays that lie side by side, as those of pixels do, and so walk the hierarchy together.

    Each facet runs for the lanes that meet it nearer than any before, with that distance and the
    weights of its corners, which are negative from behind.
    """
    chord = box_chord(ray.origin, ray.direction, size)
    start = maximum(chord.enter, 0.0)
    passes = start <= minimum(chord.leave, ray.reach)
    with when(passes):
        skipped = 0.999 * start
        origin, nearest = ray.at(skipped), var(ray.reach - skipped)
        inverse, view, octants = _sights(ray.direction)
        octant, onward = largest_lane(select(passes, octants, 0)), shared_var(root)
        with repeat():
            node = onward.get()
            break_if(node < 0)
            onward.set(m.bvh_exit.node[node * OCTANTS + octant])
            with when(_enters(m, node, origin, inverse, nearest.get())):
                for row in _descend(m, node, octant, onward):
                    a, b, c = corners_of(m, row)
                    in_front = (b - a).cross(c - a).dot(ray.direction) < 0.0
                    with when(in_front | two_sided):
                        inside, depth, weights = _pierce(*(view @ (p - origin) for p in (a, b, c)))
                        with when(inside & (depth >= 0.0) & (depth < nearest)):
                            nearest.set(depth)
                            yield row, depth + skipped, select(in_front, weights, -weights)


def _sights(direction: Vec3) -> tuple[Vec3, Mat3, Value]:
    """Its inverse slopes, the axes in which it is z, and its octant."""
    inverse, across = direction.map(inverse_slope), direction.perpendicular()
    view = Mat3.from_columns(across, direction.cross(across), direction).transposed()
    x, y, z = (select(part < 0.0, 1 << axis, 0) for axis, part in enumerate(inverse))
    return inverse, view, x | y | z


def _descend(m: ModelView, node: Value, octant: Value, onward: Value) -> Iterator[Value]:
    """Go on to the nearer child of a node that was entered, or through a leaf's facets."""
    first, count = m.bvh_node.first[node], m.bvh_node.triangle_count[node]
    with when(count == 0):
        onward.set(first + select((m.bvh_node.axis_bit[node] & octant) != 0, 1, 0))
    return span(first, count)


def _walk(m: ModelView, ray: Ray, root: Value, distance: Value, facet: Value) -> None:
    inverse, view, octants = _sights(ray.direction)
    with each_lane(ray.reach >= 0.0):
        origin, inverse, view, octant = ray.origin.get(), inverse.get(), view.get(), octants.get()
        onward, nearest = var(root), var(ray.reach)
        with repeat():
            node = onward.get()
            break_if(node < 0)
            onward.set(m.bvh_exit.node[node * OCTANTS + octant])
            with when(_enters(m, node, origin, inverse, nearest.get())):
                for row in _descend(m, node, octant, onward):
                    inside, depth, _ = _pierce(*(view @ (p - origin) for p in corners_of(m, row)))
                    with when(inside), when((depth >= 0.0) & (depth <= nearest)):
                        nearest.set(depth)
                        distance.set(depth)
                        facet.set(row)


def _enters(m: ModelView, node: Value, origin: Vec3, inverse: Vec3, reach: Value) -> Value:
    low, high = ((side[node] - origin).times(inverse) for side in (m.bvh_node.low, m.bvh_node.high))
    x, y, z = low.map(maximum, high)
    enter: Value = maximum(low.map(minimum, high).largest(), 0.0)
    return enter <= minimum(minimum(x, y), minimum(z, reach))


def corners_of(m: ModelView, facet: Value) -> tuple[Vec3, Vec3, Vec3]:
    return m.facet.a[facet], m.facet.b[facet], m.facet.c[facet]


def _pierce(a: Vec3, b: Vec3, c: Vec3) -> tuple[Value, Value, Vec3]:
    """Whether the z axis goes through a triangle, where, and with what weights, not yet scaled.

    Fused multiply-adds round a shared corner differently in each triangle. So each is widened by
    that much, lest a ray slip between two, and one that is seen as thinner than that is left out.
    """
    weights = Vec3(*(p.x * q.y - p.y * q.x for p, q in ((b, c), (c, a), (a, b))))
    area, width = total(weights), total(abs(p[k] - a[k]) for p in (b, c) for k in range(2))
    slack = 2.0 * epsilon() * (abs(a.z) + width) * width
    inside = ((weights * -sign(area)).largest() <= slack) & (abs(area) > slack)
    return inside, abs(weights).dot(Vec3(a.z, b.z, c.z)) / total(abs(weights)), abs(weights)
