"""The shape of a site. Points and directions are in its frame."""

from collections.abc import Iterator

from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Value,
    as_value,
    clamp,
    maximum,
    minimum,
    select,
    sign,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3

_LEAST_SLOPE = 1e-12


class Zone:
    def __init__(self, m: ModelView, mount: Value) -> None:
        self.box: Vec3 = m.mount.box[mount]
        self._curvature: Vec3 = m.mount.curvature[mount]
        self._core: Value = m.mount.core[mount]

    def holds(self, point: Vec3) -> Value:
        return ((abs(point) - self.box).largest() <= 0.0) & self._is_near_core(point)

    def meets(self, origin: Vec3, direction: Vec3) -> Value:
        """Whether a ray starts in it or hits it."""
        entry, leaving = as_value(0.0), as_value(HUGE)
        for start, slope, half in zip(origin, direction, self.box, strict=True):
            ahead, pace = -start * sign(slope), maximum(abs(slope), _LEAST_SLOPE)
            entry = maximum(entry, (ahead - half) / pace)
            leaving = minimum(leaving, (ahead + half) / pace)

        def passes(centre: Vec3, weights: Vec3) -> Value:
            way = direction.times(weights)
            nearest = (centre - origin).times(weights).dot(way) / maximum(way.dot(way), TINY)
            return self._is_near_core(origin + direction * clamp(nearest, entry, leaving))

        # It comes nearest to the core at one of its ends, or else beside it.
        end, bends = Vec3(0, 0, self._core), self._curvature
        beside = passes(end, Vec3(bends.x, bends.y, 0))
        return (entry <= leaving) & (passes(end, bends) | passes(-end, bends) | beside)

    def _is_near_core(self, point: Vec3) -> Value:
        on_core = Vec3(0, 0, clamp(point.z, -self._core, self._core))
        offset = (point - on_core).times(self._curvature)
        return offset.dot(offset) <= 1.0


class HullZone(Zone):
    """A zone that may be a mesh's hull, which then fills its box."""

    def __init__(self, m: ModelView, mount: Value) -> None:
        super().__init__(m, mount)
        self._m, self._hull = m, m.mount.hull[mount]

    def holds(self, point: Vec3) -> Value:
        within = var(super().holds(point))
        for normal, height in self._planes():
            within.set(within & (normal.dot(point) <= height))
        return within.get()

    def meets(self, origin: Vec3, direction: Vec3) -> Value:
        entry, leaving = var(0.0), var(HUGE)
        for normal, height in self._planes():
            slope = normal.dot(direction)
            crossing = (
                (height - normal.dot(origin)) * sign(slope) / maximum(abs(slope), _LEAST_SLOPE)
            )
            entry.set(select(slope < 0.0, maximum(entry, crossing), entry))
            leaving.set(select(slope < 0.0, leaving, minimum(leaving, crossing)))
        return super().meets(origin, direction) & (entry <= leaving)

    def _planes(self) -> Iterator[tuple[Vec3, Value]]:
        m, hull = self._m, maximum(self._hull, 0)
        count = select(self._hull < 0, 0, m.hull.vertex_count[hull])
        for vertex in span(m.hull.vertex_start[hull], count):
            for edge in span(m.vertex.edge_start[vertex], m.vertex.edge_count[vertex]):
                with when(m.face.edge[m.edge.face[edge]] == edge):
                    normal = m.face.normal[m.edge.face[edge]]
                    yield normal, normal.dot(m.vertex.pos[vertex])
