"""A vertex of the grid with its six neighbours, which tell where the surface bends."""

from collections.abc import Iterator

from lavender_taichi.kernels.collision.narrowphase.terrain.grid import Terrain
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import Number, Value, loop, maximum, minimum
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.model.scenery import LEAST_BEND

LEANING = 0.03  # radians by which a straight shape may tilt, and still lie on both rims of a face
_RING = (0, -1), (1, 0), (1, 1), (0, 1), (-1, 0), (-1, -1)  # anticlockwise
_SEAM = 2e-4  # radians by which the regions of faces and edges overlap, so that none has a gap


class Fan:
    """The vertex is its hub, and owns the three edges and two faces that lead into its cell."""

    def __init__(
        self, d: Data, terrain: Terrain, cell: tuple[Value, Value, Value], reach: Value
    ) -> None:
        column, row, self.wanted = cell
        terrain.gather(column, row, [*_RING, (0, 0)], self.wanted)
        self.hub = terrain.vertex(column, row, d.terrain_height[len(_RING)])
        self._heights = d.terrain_height
        self.spokes, self._pitch = d.terrain_spoke, minimum(*terrain.pitch)
        self.seam = _SEAM * (1.0 + reach / self._pitch)  # as a share of a cell
        for k, (u, v) in enumerate(_RING):
            neighbour = terrain.vertex(column + float(u), row + float(v), d.terrain_height[k])
            self.spokes[k] = neighbour - self.hub

    def faces(self) -> Iterator[tuple[Vec3, Vec3]]:
        for k in loop(1, 3):
            yield self.spokes[k], self.spokes[k + 1]

    def is_on_top(self, k: Number) -> Value:
        """Whether a spoke is of the grid itself, and not of a side."""
        return minimum(self._heights[k], self._heights[len(_RING)]) >= 0.0

    def is_on_edge(self, share: Value) -> Value:
        return abs(share - 0.5) < 0.5 + self.seam

    def falls_away(self, normal: Vec3, first: Number, second: Number, leaning: Number) -> Value:
        """Whether two spokes on opposite sides lead under the plane of a normal, and bend."""
        a, b = (self.spokes[k].dot(normal) for k in (first, second))
        return (maximum(a, b) <= leaning * self._pitch) & self._bends(a + b)

    def is_summit(self, normal: Vec3, leaning: Number) -> Value:
        x, y, z = (self.falls_away(normal, k, k + 3, leaning) for k in range(3))
        return x & y & z & (normal.z > -LEANING)

    def is_ridge(self, k: Value) -> Value:
        edge, left, right = (self.spokes[k + step] for step in (0, 1, -1))
        return self._bends(right.cross(edge).unit().dot(left))

    def is_peak(self) -> Value:
        """Whether it is a summit along some normal, or nearly so."""
        x, y, z = (self._bends(self.spokes[k].z + self.spokes[k + 3].z) for k in range(3))
        return x & y & z

    def _bends(self, rise: Value) -> Value:
        return rise < -LEAST_BEND * self._pitch
