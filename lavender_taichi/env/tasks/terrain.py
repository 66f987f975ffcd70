"""Generated ground: square patches in a row along x, each rougher than the one before."""

from typing import Any

import numpy as np

from lavender_taichi.core.arrays import column_stack, like, namespace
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
        self._grids: dict[type, Any] = {}  # the heights, as an array or as a tensor
        cells = int(np.ceil(patch / self._cell))
        self._patch, shape = cells * self._cell, (cells + 1, LEVELS * cells + 1)
        self.extent = LEVELS * self._patch, self._patch
        rng = np.random.default_rng(seed)
        hills = gaussian_filter(rng.normal(size=shape), _HILL_BREADTH / _CELL)
        ledges = _LEDGE * np.round(hills * (_HILLS / hills.std() / _LEDGE))
        level = np.arange(shape[1]) / cells - 0.5
        scale = size * roughness * (level.clip(0, LEVELS - 1) + 1) / LEVELS
        self.heights = (scale * (ledges + rng.uniform(-_BUMP, _BUMP, shape))).astype(np.float32)

    def centres(self, levels: Array) -> Any:
        xp = namespace(levels)
        return column_stack([(xp.astype(levels, xp.float64) - (LEVELS - 1) / 2) * self._patch, 0.0])

    def height_at(self, x: Array, y: Array) -> Any:
        """On the triangles that the engine makes of the grid. Past its edge, that of the edge."""
        xp, (rows, columns) = namespace(x), self.heights.shape
        if type(x) not in self._grids:
            self._grids[type(x)] = like(x, self.heights.ravel())
        u, v = (
            xp.clip(along * (1 / self._cell) + (count - 1) / 2, 0, count - 1.001)
            for along, count in ((x, columns), (y, rows))
        )
        u, v = (xp.where(xp.isnan(each), 0, each) for each in (u, v))
        column, row = xp.floor(u), xp.floor(v)
        corner = xp.astype(row, xp.int64) * columns + xp.astype(column, xp.int64)
        u, v, grid = u - column, v - row, self._grids[type(x)]
        near, far = grid.take(corner), grid.take(corner + (columns + 1))
        side = grid.take(corner + xp.where(u > v, 1, columns))
        return near + (side - near) * xp.maximum(u, v) + (far - side) * xp.minimum(u, v)
