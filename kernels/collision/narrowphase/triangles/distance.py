"""For a collision query: how far a convex shape is from the nearest triangle of a mesh."""

from dataclasses import dataclass

from lavender_taichi.kernels.collision.broadphase import Candidate, Geom, candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.collision.narrowphase.gjk import Start, find_separation
from lavender_taichi.kernels.collision.narrowphase.support import Convex, Difference
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import WITH_TRIANGLES
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    Value,
    as_value,
    break_if,
    each_lane,
    epsilon,
    maximum,
    minimum,
    repeat,
    select,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3
from lavender_taichi.kernels.rays.meshes import corners_of
from lavender_taichi.model.scenery import OCTANTS


@dataclass(frozen=True)
class _Triangle(Convex):
    corners: tuple[Vec3, Vec3, Vec3]

    @property
    def mark(self) -> Value:
        return self.vertex.get()

    def support(self, direction: Vec3) -> Vec3:
        a, b, c = (corner.dot(direction) for corner in self.corners)
        self.vertex.set(select(c > maximum(a, b), 2, select(b > a, 1, 0)))
        first, second, third = self.corners
        return select(self.vertex == 2, third, select(self.vertex == 1, second, first))


def measure_triangles(m: ModelView, d: Data) -> None:
    """An overlap is that of the deepest triangle. Only the distance is reported."""
    for pair in candidates(m, d, *WITH_TRIANGLES, triangles=True):
        with each_lane(pair.near):
            stage(d, 0, Vec3.zero(), Vec3.zero(), _least_distance(m, d, pair))
            keep_staged(m, d, pair, 1)


def _least_distance(m: ModelView, d: Data, pair: Candidate) -> Value:
    """Points are in the mesh's axes, and about the shape's origin."""
    mesh_leads = m.geom.root[pair.a.index] >= 0
    mesh, geom = (
        Geom.of(m, d, select(mesh_leads, one.index, other.index))
        for one, other in ((pair.a, pair.b), (pair.b, pair.a))
    )
    relative, box = geom.frame.seen_from(mesh.frame), d.geom_box[geom.index]
    shape = Convex.of(m, geom, Frame.of(Vec3.zero(), relative.rotation), curved=True)
    half, size = abs(relative.rotation) @ box, d.geom_radius[geom.index]
    least, onward = var(pair.margin), var(m.geom.root[mesh.index])

    def is_near(low: Vec3, high: Vec3) -> Value:
        return (low.map(maximum, -high) - half).largest() <= maximum(least, 0.0)

    with repeat():
        node = onward.get()
        break_if(node < 0)
        onward.set(m.bvh_exit.node[node * OCTANTS])
        first, count = m.bvh_node.first[node], m.bvh_node.triangle_count[node]
        with when(
            is_near(m.bvh_node.low[node] - relative.pos, m.bvh_node.high[node] - relative.pos)
        ):
            onward.set(select(count == 0, first, onward))
            for row in span(first, count):
                a, b, c = (corner - relative.pos for corner in corners_of(m, row))
                normal = (b - a).cross(c - a).unit()
                low, high = (a.map(pick, b).map(pick, c) for pick in (minimum, maximum))
                height = abs(a.dot(normal)) - abs(relative.to_local_axes(normal)).dot(box)
                with when(is_near(low, high) & (height <= maximum(least, 0.0))):
                    triangle = _Triangle(**vars(Convex.of(m, mesh)), corners=(a, b, c))
                    rounding = (size + (high - low).largest()) * epsilon()
                    start = Start(normal * -sign(a.dot(normal)), as_value(False), as_value(0.0))
                    reach = shape.radius + maximum(least, 0.0)
                    found = find_separation(
                        d, Difference(triangle, shape, rounding, size), start, reach
                    )
                    least.set(minimum(least, found.gap - shape.radius))
    return least.get()
