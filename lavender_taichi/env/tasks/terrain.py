"""Generated ground with levels of difficulty, and the curriculum that climbs them."""

from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from lavender_taichi import morphs
from lavender_taichi.core.arrays import column_stack, like, namespace
from lavender_taichi.core.validation import ONE_OR_MANY, Settings, invalid, suggest
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Task
from lavender_taichi.geometry.terrains import GRADED, graded, tiled


class HeightGrid:
    """Square cells, centred on the origin. Rows follow each other along +y, and run along +x."""

    def __init__(self, heights: Array, cell: float) -> None:
        self.heights, self._cell = heights.astype(np.float32, order="C"), cell
        self._grids: dict[type, Any] = {}  # the heights, as an array or as a tensor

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

        def take(cells: Array) -> Any:
            return xp.take(grid, cells.reshape(-1)).reshape(cells.shape)

        near, far = take(corner), take(corner + (columns + 1))
        side = take(corner + xp.where(u > v, 1, columns))
        return near + (side - near) * xp.maximum(u, v) + (far - side) * xp.minimum(u, v)


class Terrain(Settings):
    """Square patches round the origin: a level for each step along x, a kind for each along y.

    Each patch is `patch` metres wide, with a place to stand in its middle. The last level has the
    `difficulty`, and the others even shares of it. Level ground of width `border` surrounds them.
    Heights are `cell` metres apart. `scale` multiplies all lengths.
    """

    kinds: Annotated[tuple[str, ...], Field(min_length=1), ONE_OR_MANY] = tuple(GRADED)[1:]
    levels: Annotated[int, Field(ge=1)] = 5
    difficulty: Annotated[float, Field(ge=0, le=3)] = 1.0
    patch: Annotated[float, Field(ge=2, le=1000)] = 8.0
    border: Annotated[float, Field(ge=0, le=1000)] = 6.0
    cell: Annotated[float, Field(ge=0.01, le=0.3)] = 0.1
    scale: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    seed: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _check(self) -> "Terrain":
        for kind in (kind for kind in self.kinds if kind not in GRADED):
            raise invalid("kinds", message=f"there is no kind {kind!r}; {suggest(kind, GRADED)}")
        rim = 2 * round(self.border / self.cell) + 1
        count = (self.levels * self._cells + rim) * (len(self.kinds) * self._cells + rim)
        if count > morphs.MAX_TERRAIN_POINTS:
            raise invalid(
                message=f"it would have {count:,} heights, and may have "
                f"{morphs.MAX_TERRAIN_POINTS:,}: give fewer or smaller patches, or a larger cell"
            )
        return self

    def morph(self, **keys: Any) -> morphs.Terrain:
        """For `scene.add_entity`. `keys` are further ones of `morphs.Terrain`."""
        heights, cell = self._grid.heights.T, self.cell * self.scale
        x, y = (1 - np.array(heights.shape)) * cell / 2
        return morphs.Terrain(
            height_field=heights, horizontal_scale=cell, vertical_scale=1, pos=(x, y, 0), **keys
        )

    def height_at(self, x: Array, y: Array) -> Array:
        """Of the ground under points, which are arrays or tensors of one shape."""
        return self._grid.height_at(x, y)

    def centres(self, levels: Array, kinds: Array) -> Array:
        """(n, 2) the middles of patches. `kinds` are places in the terrain's own."""
        xp, width = namespace(levels), self._cells * self.cell * self.scale
        places = (levels, self.levels), (kinds, len(self.kinds))
        return column_stack([(xp.astype(x, xp.float64) - (n - 1) / 2) * width for x, n in places])

    @property
    def _cells(self) -> int:
        return round(self.patch / self.cell)

    @cached_property
    def _grid(self) -> HeightGrid:
        random = np.random.default_rng(self.seed)
        shares = np.arange(1, self.levels + 1) * (self.difficulty / self.levels)
        rows = [[partial(graded, kind, share, random) for kind in self.kinds] for share in shares]
        heights = tiled(rows, (self.patch, self.patch), self.cell)
        heights = np.pad(heights, round(self.border / self.cell))
        return HeightGrid(self.scale * heights.T, self.scale * self.cell)


class Curriculum:
    """A level for each environment. It rises with a success, and falls with any other end.

    A reset with a seed draws any level, and so does a success on the last.
    """

    def __init__(self, task: Task, count: int, fixed: int | None) -> None:
        self._task, self._count, self._fixed = task, count, fixed
        self.level = task.remember("level", dtype=np.int32, lasting=True)
        self._move = task.remember("change of level", dtype=np.int32, lasting=True)

    def start(self, envs: Envs, random: Random) -> None:
        xp = self._task.xp
        earned = xp.clip(self.level[envs] + self._move[envs], 0, None)
        is_earned = (self._move[envs] != 0) & (earned < self._count)
        level = xp.where(is_earned, earned, random.integers(self._count))
        self.level[envs] = level if self._fixed is None else self._fixed
        self._move[envs] = 0

    def update(self) -> None:
        task: Any = self._task
        self._move[:] = task.xp.where(task.success() & ~task.failure(), 1, -1)
