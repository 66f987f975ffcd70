"""Grids of heights in metres, for `morphs.Terrain`: patches of standard kinds, and meshes.

Each kind of patch is a function of a `Patch`. The first axis of a grid runs along x.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lavender_taichi.core.columns import Floats

_PLATFORM = 1.0  # metres of level ground in the middle of a patch
_SLACK = 1e-9  # keeps an edge that falls on a line of the grid from rounding either way
_PIT = -10.0  # between stepping stones


@dataclass(frozen=True)
class Patch:
    x: Floats
    y: Floats
    random: np.random.Generator

    @property
    def size(self) -> tuple[float, float]:
        return float(self.x[-1, 0]), float(self.y[0, -1])

    @property
    def insets(self) -> tuple[Floats, Floats]:
        """From the nearer edge, along x and along y."""
        return np.minimum(self.x, self.size[0] - self.x), np.minimum(self.y, self.size[1] - self.y)

    @property
    def off_centre(self) -> Floats:
        return np.maximum(abs(self.x - self.size[0] / 2), abs(self.y - self.size[1] / 2))

    def with_platform(self, heights: Floats, width: float) -> Floats:
        return np.where(self.off_centre < width / 2, 0.0, heights)


def tiled(
    kinds: Sequence[Sequence[Callable[[Patch], Floats]]],
    size: Sequence[float],
    spacing: float,
    seed: int | None = 0,
) -> Floats:
    """Rows of patches of one `size`. The higher of two neighbours has their common edge."""
    rows, columns = (round(extent / spacing) for extent in size)
    x, y = np.mgrid[: rows + 1, : columns + 1] * spacing
    heights = np.full((len(kinds) * rows + 1, len(kinds[0]) * columns + 1), -np.inf)
    for i, j in np.ndindex(len(kinds), len(kinds[0])):
        part = heights[i * rows :, j * columns :][: rows + 1, : columns + 1]
        np.maximum(part, kinds[i][j](Patch(x, y, np.random.default_rng(seed))), out=part)
    return heights


def flat(patch: Patch) -> Floats:
    return np.zeros_like(patch.x)


def sloped(patch: Patch, slope: float = -0.5) -> Floats:
    return slope * patch.x


def pyramid_sloped(patch: Patch, slope: float = -0.1) -> Floats:
    top = [(extent - _PLATFORM) / extent for extent in patch.size]
    u, v = (2 * inset / extent for inset, extent in zip(patch.insets, patch.size, strict=True))
    return np.asarray(slope * patch.size[0] / 2 * np.minimum(u * v, top[0] * top[1]))


def stairs(patch: Patch, step_width: float = 0.75, step_height: float = -0.1) -> Floats:
    return np.asarray(step_height * (patch.x // step_width + 1))


def pyramid_stairs(patch: Patch, step_width: float = 0.75, step_height: float = -0.1) -> Floats:
    most = np.ceil((min(patch.size) - _PLATFORM) / 2 / step_width)
    return np.asarray(step_height * np.minimum(np.minimum(*patch.insets) // step_width, most))


def wave(patch: Patch, num_waves: float = 2.0, amplitude: float = 0.1) -> Floats:
    rate = 2 * np.pi * num_waves / patch.size[1]
    return np.asarray(amplitude / 2 * (np.sin(rate * patch.x) + np.cos(rate * patch.y)))


def random_uniform(
    patch: Patch,
    min_height: float = -0.1,
    max_height: float = 0.1,
    step: float = 0.1,
    downsampled_scale: float = 0.5,
) -> Floats:
    """Random multiples of `step` on a coarser grid, joined by slopes."""
    from scipy.ndimage import map_coordinates

    places = np.array([patch.x, patch.y]) / downsampled_scale
    levels = np.arange(min_height, max_height + step / 2, step)
    coarse = patch.random.choice(levels, tuple(places[:, -1, -1].astype(int) + 2))
    return np.asarray(map_coordinates(coarse, places, order=1))


def discrete_obstacles(
    patch: Patch,
    max_height: float = 0.05,
    min_size: float = 1.0,
    max_size: float = 5.0,
    num_rects: int = 20,
) -> Floats:
    heights, points = flat(patch), np.stack([patch.x, patch.y], axis=-1)
    for _ in range(num_rects):
        extents = np.minimum(patch.random.uniform(min_size, max_size, 2), patch.size)
        low = patch.random.uniform(0, patch.size - extents)
        inside = ((points >= low) & (points < low + extents)).all(axis=-1)
        heights[inside] = max_height * patch.random.choice([-1, -0.5, 0.5, 1])
    return patch.with_platform(heights, _PLATFORM)


def stepping_stones(
    patch: Patch,
    stone_size: float = 1.0,
    stone_distance: float = 0.25,
    max_height: float = 0.2,
    platform_size: float = 0.0,
) -> Floats:
    """Rows of square stones along x, each row shifted at random."""
    pitch = stone_size + stone_distance
    row, across = np.divmod(patch.y, pitch)
    shifts = patch.random.uniform(0, pitch, int(row.max()) + 1)
    stone, along = np.divmod(patch.x + shifts[row.astype(int)], pitch)
    tops = patch.random.uniform(-max_height, max_height, (int(stone.max()) + 1, len(shifts)))
    is_stone = np.maximum(along, across) < stone_size
    heights = np.where(is_stone, tops[stone.astype(int), row.astype(int)], _PIT)
    return patch.with_platform(heights, platform_size)


def gaps(patch: Patch, width: float, pitch: float = 1.5, depth: float = 1.0) -> Floats:
    """Square trenches round the middle. A `width` under the grid's spacing has one row of it."""
    beyond = patch.off_centre - _PLATFORM + _SLACK
    is_gap = (beyond > 0) & (beyond % pitch < width) & (np.minimum(*patch.insets) > 0.3)
    return np.where(is_gap, -depth, 0.0)


# Kinds whose edges are near a height of 0, by a difficulty at which 1 is hard for a robot with legs
# of 0.7 m. They are named for the way from the middle outwards.
GRADED: dict[str, Callable[[Patch, float], Floats]] = {
    "flat": lambda patch, hard: flat(patch),
    "rough": lambda patch, hard: hard * random_uniform(patch, -0.04, 0.04, 0.005, 0.3),
    "slope_up": lambda patch, hard: pyramid_sloped(patch, -0.3 * hard),
    "slope_down": lambda patch, hard: pyramid_sloped(patch, 0.3 * hard),
    "stairs_up": lambda patch, hard: pyramid_stairs(patch, 0.3 - _SLACK, -0.15 * hard),
    "stairs_down": lambda patch, hard: pyramid_stairs(patch, 0.3 - _SLACK, 0.15 * hard),
    "boxes": lambda patch, hard: discrete_obstacles(patch, 0.08 * hard, 0.5, 2.0, 40),
    "gaps": lambda patch, hard: gaps(patch, 0.4 * hard),
}


def graded(kind: str, difficulty: float, random: np.random.Generator, patch: Patch) -> Floats:
    return GRADED[kind](replace(patch, random=random), difficulty)


def heights_of_triangles(triangles: Floats, xs: Floats, ys: Floats) -> Floats:
    """The top of a surface over rising `xs` and `ys`, and its lowest height beside it."""
    heights = np.full((len(xs), len(ys)), triangles[..., 2].min())
    slack = 1e-9 * np.ptp(triangles)
    for corners in triangles:
        edges = corners[1:] - corners[0]
        if abs(np.linalg.det(edges[:, :2])) <= slack**2:  # it stands on edge
            continue
        low, high = corners.min(axis=0) - slack, corners.max(axis=0) + slack
        i, j = (slice(*np.searchsorted(v, [low[k], high[k]])) for k, v in enumerate((xs, ys)))
        points = np.stack(np.meshgrid(xs[i], ys[j], indexing="ij"), axis=-1)
        shares = (points - corners[0, :2]) @ np.linalg.inv(edges[:, :2])
        inside = (shares.min(axis=-1) >= -1e-9) & (shares.sum(axis=-1) <= 1 + 1e-9)
        top = np.where(inside, corners[0, 2] + shares @ edges[:, 2], -np.inf)
        heights[i, j] = np.maximum(heights[i, j], top)
    return heights
