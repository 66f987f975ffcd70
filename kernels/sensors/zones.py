"""The shape of a site. Points and directions are in its frame."""

from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    HUGE,
    TINY,
    Value,
    as_value,
    clamp,
    maximum,
    minimum,
    sign,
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
