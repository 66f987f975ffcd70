"""A heightfield against a box, a mesh, a cylinder or an ellipsoid.

Each prism under the shape is tested alone. Its best axis is often a side or an edge that its
neighbours hide, on which a sliding body would catch. Then its top face takes that axis's place.
"""

from lavender_taichi.kernels.collision.broadphase import candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import stage
from lavender_taichi.kernels.collision.narrowphase.distinct import INCOMING, DistinctPoints
from lavender_taichi.kernels.collision.narrowphase.features import find_feature
from lavender_taichi.kernels.collision.narrowphase.gjk import Start, find_separation
from lavender_taichi.kernels.collision.narrowphase.manifold import patch_points, patch_suffices
from lavender_taichi.kernels.collision.narrowphase.prisms import Prism, admits, clearance, prism_of
from lavender_taichi.kernels.collision.narrowphase.support import Convex, Difference
from lavender_taichi.kernels.collision.narrowphase.terrain import Bounds, Terrain
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    as_value,
    each_lane,
    epsilon,
    loop,
    maximum,
    minimum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3

_CREASE = 0.02  # of the shape's radius: a prism this near may hold one of its corners


def collide_heightfields(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.HEIGHTFIELD):
        b, terrain, points = candidate.b, Terrain(m, d, candidate), DistinctPoints(d, candidate)
        size, margin = d.geom_radius[b.index], candidate.margin
        bounds = Bounds(
            terrain.rotation.columns, d.geom_box[b.index].parts, margin + _CREASE * size
        )
        for column, row, wanted in terrain.cells_near(bounds, sides=False):
            with each_lane(wanted):
                shape = Convex.of(m, b, Frame.of(Vec3.zero(), terrain.rotation), curved=True)
                for half in loop(2):
                    prism = prism_of(terrain, column, row, half == 1)
                    count = _touch_prism(m, d, terrain, prism, shape, margin, size)
                    for slot in loop(INCOMING, INCOMING + count):
                        points.add(slot)
        points.keep(m)


def _touch_prism(
    m: ModelView,
    d: Data,
    terrain: Terrain,
    prism: Prism,
    shape: Convex,
    margin: Value,
    size: Value,
) -> Value:
    """Stage its contacts, and return their number."""
    up, count, frame = prism.normal, var(0), terrain.frame
    height = (shape.support(-up) - prism.corners[0]).dot(up) - shape.radius
    with when(height < margin):
        span = abs(prism.corners[1] - prism.corners[0]) + abs(prism.corners[2] - prism.corners[0])
        rounding, least = (size + span.largest()) * epsilon(), minimum(size, span.largest())
        shapes = Difference(prism, shape, rounding, least, shape.is_curved)
        start = Start(up, has_triangle=as_value(False), trusted_depth=as_value(0.0))
        found = find_separation(d, shapes, start, shape.radius + margin)
        distance = found.gap - shape.radius
        # A corner in a crease needs both faces, although it may be over one of them alone.
        with when(distance < 2.0 * margin - height):
            genuine = (distance < margin) & admits(terrain, found.on_a.get(), found.axis.get())
            axis = select(genuine, found.axis, up)
            features = prism.feature(m, d, axis), find_feature(d, shape, -axis, 1)
            normal, deepest, flare = frame.rotation @ axis, var(HUGE), select(genuine, 0.0, 1.0)
            for on_b, height in patch_points(m, d, features, axis, margin, shapes.rounding, flare):
                # Past a ridge the ground is lower than the face's plane.
                depth = select(genuine, height, maximum(height, clearance(terrain, on_b) * up.z))
                with when(depth < margin):
                    stage(d, INCOMING + count, frame.apply(on_b), normal, depth)
                    count.set(count + 1)
                    deepest.set(minimum(depth, deepest))
            with when(genuine & ~patch_suffices(count, deepest, distance, margin, shapes.rounding)):
                stage(d, INCOMING, frame.apply(found.on_a + axis * distance), normal, distance)
                count.set(1)
    return count.get()
