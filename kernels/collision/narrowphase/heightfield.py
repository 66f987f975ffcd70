"""A heightfield against any convex shape.

Each prism under the shape is tested alone. Its best axis is often a side or an edge that its
neighbours hide, on which a sliding body would catch. Then its top face takes that axis's place.
"""

from lavender_taichi.kernels.collision.broadphase import Candidate, candidates
from lavender_taichi.kernels.collision.narrowphase.contacts import keep_staged, stage
from lavender_taichi.kernels.collision.narrowphase.epa import find_penetration
from lavender_taichi.kernels.collision.narrowphase.features import find_feature
from lavender_taichi.kernels.collision.narrowphase.gjk import find_separation
from lavender_taichi.kernels.collision.narrowphase.manifold import patch_points, patch_suffices
from lavender_taichi.kernels.collision.narrowphase.support import Convex, Difference
from lavender_taichi.kernels.collision.narrowphase.terrain import Prism, Terrain
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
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

_MOST_POINTS = 8
_INCOMING = _MOST_POINTS + 1  # the first staging slot of one prism's points
_ALIKE = 0.005  # of the shape's radius: contacts nearer than this are one
_OUTWARD_PREFERENCE = 1e-3  # the depth that a unit of distance from the centre is worth


def collide_heightfields(m: ModelView, d: Data) -> None:
    for candidate in candidates(m, d, Family.HEIGHTFIELD):
        with each_lane(candidate.near):
            _collide_pair(m, d, candidate)


def _collide_pair(m: ModelView, d: Data, candidate: Candidate) -> None:
    """All of this is about b's centre, where coordinates are small and float32 is precise."""
    b, relative = candidate.b, candidate.b.frame.seen_from(candidate.a.frame)
    frame = Frame.of(b.frame.pos, candidate.a.frame.rotation).get()
    terrain = Terrain(m, candidate.a, relative.pos)
    shape = Convex.of(m, b, Frame.of(Vec3.zero(), relative.rotation), curved=True)
    reach = (abs(relative.rotation) @ d.geom_box[b.index]).map(lambda x: x + candidate.margin)
    size, kept = d.geom_radius[b.index], var(0)
    for row in loop(terrain.cell_at(1, -reach.y), terrain.cell_at(1, reach.y) + 1):
        for column in loop(terrain.cell_at(0, -reach.x), terrain.cell_at(0, reach.x) + 1):
            for half in loop(2):
                prism = terrain.prism(column, row, half == 1)
                top = maximum(maximum(prism.corners[0].z, prism.corners[1].z), prism.corners[2].z)
                with when(top > -reach.z):
                    count = _touch_prism(m, d, terrain, prism, shape, frame, candidate.margin, size)
                    for slot in loop(_INCOMING, _INCOMING + count):
                        _merge(d, kept, slot, frame.pos, size)
    keep_staged(m, d, candidate, kept)


def _touch_prism(
    m: ModelView,
    d: Data,
    terrain: Terrain,
    prism: Prism,
    shape: Convex,
    frame: Frame,
    margin: Value,
    size: Value,
) -> Value:
    """Stage its contacts, and return their number."""
    up, count = prism.normal, var(0)
    height = (shape.support(-up) - prism.corners[0]).dot(up) - shape.radius
    with when(height < margin):
        span = abs(prism.corners[1] - prism.corners[0]) + abs(prism.corners[2] - prism.corners[0])
        shapes = Difference(prism, shape, (size + span.largest()) * epsilon())
        found = find_separation(d, shapes, up, shape.radius + margin)
        with when(found.overlapping):
            find_penetration(d, shapes, found)
        distance = found.gap - shape.radius
        # A corner in a crease needs both faces, although it may be over one of them alone.
        with when(distance < 2.0 * margin - height):
            genuine = (distance < margin) & terrain.admits(found.on_a.get(), found.axis.get())
            axis = select(genuine, found.axis, up)
            features = prism.feature(m, d, axis), find_feature(d, shape, -axis, 1)
            normal, deepest, flare = frame.rotation @ axis, var(HUGE), select(genuine, 0.0, 1.0)
            for on_b, height in patch_points(m, d, features, axis, margin, shapes.rounding, flare):
                # Past a ridge the ground is lower than the face's plane.
                depth = select(genuine, height, maximum(height, terrain.clearance(on_b) * up.z))
                with when(depth < margin):
                    stage(d, _INCOMING + count, frame.apply(on_b), normal, depth)
                    count.set(count + 1)
                    deepest.set(minimum(depth, deepest))
            with when(genuine & ~patch_suffices(count, deepest, distance, margin, shapes.rounding)):
                stage(d, _INCOMING, frame.apply(found.on_a + axis * distance), normal, distance)
                count.set(1)
    return count.get()


def _merge(d: Data, kept: Value, slot: Value, centre: Vec3, size: Value) -> None:
    """Add a point. Of the two that are most alike, drop one if they are close or room is short."""

    def move(source: Value, target: Value) -> None:
        d.staged_pos[target], d.staged_normal[target] = (
            d.staged_pos[source],
            d.staged_normal[source],
        )
        d.staged_distance[target] = d.staged_distance[source]

    def worth(index: Value) -> Value:
        arm = d.staged_pos[index] - centre
        return arm.dot(arm) * (_OUTWARD_PREFERENCE / size) - d.staged_distance[index]

    move(slot, kept.get())
    kept.set(kept + 1)
    first, second, least = var(0), var(0), var(HUGE)
    for i in loop(kept):
        for j in loop(i):
            gap = (d.staged_pos[i] - d.staged_pos[j]) / size
            turn = d.staged_normal[i] - d.staged_normal[j]
            unlike = gap.dot(gap) + turn.dot(turn)
            with when(unlike < least):
                first.set(i)
                second.set(j)
                least.set(unlike)
    with when((kept > _MOST_POINTS) | (least < _ALIKE**2)):
        kept.set(kept - 1)
        move(kept.get(), select(worth(first) > worth(second), second, first))
