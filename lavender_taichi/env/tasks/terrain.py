"""Generated ground: square patches in a row along x, each rougher than the one before."""

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.env.task import Array

LEVELS = 5
_CELL = 0.125
# At the highest level: the hills' standard deviation and breadth, a ledge's and a bump's height.
_HILLS, _HILL_BREADTH, _LEDGE, _BUMP = 0.14, 0.8, 0.06, 0.015


class Terrain:
    """Hills, cut into ledges and strewn with bumps. It is centred on the origin."""

    def __init__(self, patch: float, size: float, roughness: float, seed: int) -> None:
        """`patch` is a level's least width in metres. `size` scales the features."""
        from scipy.ndimage import gaussian_filter

        self._cell = _CELL * size
        cells = int(np.ceil(patch / self._cell))
        self._patch, shape = cells * self._cell, (cells + 1, LEVELS * cells + 1)
        self.extent = LEVELS * self._patch, self._patch
        rng = np.random.default_rng(seed)
        hills = gaussian_filter(rng.normal(size=shape), _HILL_BREADTH / _CELL)
        ledges = _LEDGE * np.round(hills * (_HILLS / hills.std() / _LEDGE))
        level = np.arange(shape[1]) / cells - 0.5
        scale = size * roughness * (level.clip(0, LEVELS - 1) + 1) / LEVELS
        self.heights = (scale * (ledges + rng.uniform(-_BUMP, _BUMP, shape))).astype(np.float32)

    def centres(self, levels: Array) -> Floats:
        return np.column_stack([(levels - (LEVELS - 1) / 2) * self._patch, np.zeros(len(levels))])

    def height_at(self, x: Array, y: Array) -> Array:
        """On the triangles that the engine makes of the grid. Past its edge, that of the edge."""
        rows, columns = self.heights.shape
        u, v = (
            np.fmin(np.fmax(along * (1 / self._cell) + (count - 1) / 2, 0), count - 1.001)
            for along, count in ((x, columns), (y, rows))
        )
        column, row = np.floor(u), np.floor(v)
        corner, grid = row.astype(np.intp) * columns + column.astype(np.intp), self.heights.ravel()
        u, v = u - column, v - row
        near, far = grid.take(corner), grid.take(corner + (columns + 1))
        side = grid.take(corner + np.where(u > v, 1, columns))
        return np.asarray(near + (side - near) * np.maximum(u, v) + (far - side) * np.minimum(u, v))
