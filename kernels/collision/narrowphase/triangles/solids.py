"""Triangles against a box, a hull, a cylinder or an ellipsoid.

What lies within the shape leaves it along the line from the nearest point of its *core*, a box well
inside it. So a face has the corners whose such lines pass through it, and a ridge has the rest.
"""

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Bounds
from lavender_taichi.kernels.collision.narrowphase.terrain.shape import FLAT, Shape
from lavender_taichi.kernels.collision.narrowphase.terrain.solids import CREASE
from lavender_taichi.kernels.collision.narrowphase.triangles.encounter import Encounter, encounters
from lavender_taichi.kernels.collision.narrowphase.triangles.facet import Facet, Ridge
from lavender_taichi.kernels.collision.narrowphase.triangles.shares import Share, Whole
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    clamp,
    maximum,
    minimum,
    select,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Mat3, Vec3, norm

_SINKING = 0.5  # of its half thickness: a corner is taken to be no deeper in a face than this
_STEEP = 0.5  # the sine of a slope that hides the end of a ridge under it
_SHARED = 0.25  # of a corner's depth: how far a face's share reaches into that of its ridges


def collide_triangles(m: ModelView, d: Data, shared: bool = False) -> None:
    share = Share(d) if shared else Whole()
    for encounter in encounters(m, d, rounds=False, share=share):
        solid, slot = _Solid(m, d, encounter), encounter.candidate.slot
        has_peaks = var(shared)  # one share cannot tell
        for facet in encounter.facets(solid.bounds, solid.centre):
            near = solid.touch_face(facet) & ~encounter.sunk
            for ridge in facet.ridges(near):
                solid.cross_edge(facet, ridge)
            if not shared:
                for _, hub, wanted in facet.peaks(near & ~has_peaks):
                    has_peaks.set(has_peaks | (wanted & ~solid.bounds.is_apart([hub])))
        d.candidate_peaks[slot] = select(has_peaks & ~encounter.sunk, 1, 0)


def collide_triangles_corners(m: ModelView, d: Data) -> None:
    """A stage of its own: with the faces and edges, a GPU would run out of registers."""
    for encounter in encounters(m, d, rounds=False, share=Whole()):
        has_peaks = d.candidate_peaks[encounter.candidate.slot] != 0
        with when(any_lane(has_peaks)):
            solid = _Solid(m, d, encounter)
            for facet in encounter.facets_with_peaks(solid.bounds, solid.centre, has_peaks):
                for k, hub, wanted in facet.peaks(facet.wanted):
                    solid.touch_vertex(facet, k, hub, wanted)


class _Solid:
    def __init__(self, m: ModelView, d: Data, encounter: Encounter) -> None:
        self._encounter, candidate, rotation = encounter, encounter.candidate, encounter.rotation
        geom = candidate.b
        radius, box = d.geom_radius[geom.index], d.geom_box[geom.index]
        reach = candidate.margin + CREASE * radius
        self.bounds = Bounds(rotation.columns, box.parts, reach)
        flat = clamp(candidate.margin / radius, FLAT, 1.0)  # at speed, all corners may arrive
        self._shape = Shape(m, d, candidate, rotation, flat)
        hull, is_hull = maximum(m.geom.hull[geom.index], 0), geom.is_a(GeomType.MESH)
        across = select(geom.is_a(GeomType.BOX), 1.0, 0.5)
        shares = Vec3(across, across, select(self._shape.is_smooth, 0.5, 1.0))
        core = box.map(lambda half: half - encounter.thickness).times(shares)
        self._core = select(is_hull, m.hull_core.half[hull], core)
        self._sinking = _SINKING * encounter.thickness
        self.centre = rotation @ m.hull_core.centre[hull]

    def touch_face(self, facet: Facet) -> Value:
        """Returns whether it is near the face's plane, as it must be to touch an edge or a peak."""
        encounter, eye = self._encounter, self._encounter.eye.get()
        least = facet.crease_insets(eye, self.bounds.radius, self._sinking)
        corners = self._shape.points_under(facet.corners[0], facet.normal, facet.wanted)
        lowest = var(HUGE)
        for point, height, under in corners:
            lowest.set(minimum(lowest, height))
            with when(any_lane(under)):
                inner = self._core_near(point)
                crossing = facet.crossing(select(facet.height(inner) > 0.0, inner, eye), point)
                shared = clamp(-_SHARED * height, 0.0, self.bounds.radius)
                shared = select(height > -_SHARED * self._sinking, shared, 0.0)
                place = select(height < 0.0, crossing, point)
                touches = under & facet.nearly_covers(place, least, shared)
                encounter.add(touches, point, facet.normal, height)
        return facet.wanted & (lowest < self.bounds.radius)

    def cross_edge(self, facet: Facet, ridge: Ridge) -> None:
        wanted, corners, tail, edge, (own, other) = ridge
        is_backwards = edge.dot(own.cross(other)) < 0.0
        tail, edge = select(is_backwards, tail + edge, tail), select(is_backwards, -edge, edge)
        line, length, inner = edge.unit(), norm(edge), self.centre
        for _ in range(2):
            along = clamp((inner - tail).dot(line), 0.0, length)
            origin = tail + line * along
            inner = self._core_near(origin)
        up, arc = (inner - origin).across(line), (line.cross(other), own.cross(line))
        faces_it = maximum(maximum(arc[0].dot(up), arc[1].dot(up)), -(own + other).dot(up)) > 0.0
        near = wanted & faces_it & ~self.bounds.clears([tail, tail + edge], inner - origin)
        with when(any_lane(near)):
            overlap = facet.overlap(self.bounds.radius + self._encounter.thickness)
            extent = -along - overlap, length - along + overlap
            for touches, point, normal in self._shape.points_on_ridge(
                origin, line, line, extent, arc, up.unit(), near, nearest=True
            ):
                # What has sunk a little into the top of a wall must not catch on its back.
                way, place = (inner - origin).dot(line), along + point.dot(line)
                to_end = select(way > 0.0, length - place, place)
                at_end = touches & (to_end < minimum(abs(way), self._sinking))
                corner = select((way > 0.0) ^ is_backwards, corners[1], corners[0])
                hidden = at_end & ~facet.is_summit(corner, normal, _STEEP, at_end)
                self._encounter.add(touches & ~hidden, origin + point, normal, point.dot(normal))

    def touch_vertex(self, facet: Facet, k: Value, hub: Vec3, wanted: Value) -> None:
        near, shape = wanted & ~self.bounds.is_apart([hub]), self._shape
        with when(any_lane(near)):
            up = (self._core_near(hub) - hub).unit()
            x = up.perpendicular().unit()
            axes = Mat3.from_columns(x, up.cross(x), up)
            found, near = shape.turned(axes.transposed()).over_point(axes.transposed() @ hub, near)
            normal, height = shape.nearest_to(hub, axes @ found.normal, found.height.get(), near)
            touches = facet.is_summit(k, normal, shape.leaning, near)
            self._encounter.add(touches, hub + normal * height, normal, height)

    def _core_near(self, point: Vec3) -> Vec3:
        rotation, core = self._encounter.rotation, self._core
        local = rotation.transposed() @ (point - self.centre)
        return self.centre + rotation @ local.map(minimum, core).map(maximum, -core)
