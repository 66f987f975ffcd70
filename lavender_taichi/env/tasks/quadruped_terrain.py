"""A quadruped that trots at a commanded velocity, over hills and ledges."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from lavender_taichi.core.arrays import column_stack, namespace
from lavender_taichi.core.columns import Floats
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.quadruped import QuadrupedCommand
from lavender_taichi.env.tasks.quadruped_options import QuadrupedOptions
from lavender_taichi.env.tasks.terrain import Curriculum, HeightGrid
from lavender_taichi.scene import Scene

LEVELS = 5
_CELL = 0.125
# At the highest level: the hills' standard deviation and breadth, a ledge's and a bump's height.
_HILLS, _HILL_BREADTH, _LEDGE, _BUMP = 0.14, 0.8, 0.06, 0.015
_SCATTER = 1.5  # metres from the middle of its patch, within which an episode starts
_FOOTPRINT = np.array([(x, y) for x in (-0.22, 0, 0.22) for y in (-0.22, 0, 0.22)]).T


class Hills(HeightGrid):
    """Hills, cut into ledges and strewn with bumps. It is centred on the origin."""

    def __init__(self, patch: float, size: float, roughness: float, seed: int) -> None:
        """`patch` is a level's least width in metres. `size` scales the features."""
        from scipy.ndimage import gaussian_filter

        cell = _CELL * size
        cells = int(np.ceil(patch / cell))
        self._patch, shape = cells * cell, (cells + 1, LEVELS * cells + 1)
        self.extent = LEVELS * self._patch, self._patch
        rng = np.random.default_rng(seed)
        hills = gaussian_filter(rng.normal(size=shape), _HILL_BREADTH / _CELL)
        ledges = _LEDGE * np.round(hills * (_HILLS / hills.std() / _LEDGE))
        level = np.arange(shape[1]) / cells - 0.5
        scale = size * roughness * (level.clip(0, LEVELS - 1) + 1) / LEVELS
        super().__init__(scale * (ledges + rng.uniform(-_BUMP, _BUMP, shape)), cell)

    def centres(self, levels: Array) -> Any:
        xp = namespace(levels)
        return column_stack([(xp.astype(levels, xp.float64) - (LEVELS - 1) / 2) * self._patch, 0.0])


class TerrainOptions(QuadrupedOptions):
    level: Annotated[int, Field(ge=0, lt=LEVELS)] | None = None
    roughness: Annotated[float, Field(ge=0, le=4)] = 1.0
    terrain_seed: Annotated[int, Field(ge=0)] = 0


class QuadrupedTerrain(QuadrupedCommand):
    """It succeeds by the rule of `QuadrupedCommand`, on one of five levels of terrain.

    A reset with a seed draws any level. After that an environment moves up a level with each
    success and down with each other end, and from beyond the top to any level again.
    """

    takes_tensors = True
    max_substep = 1 / 120  # contacts with a heightfield take most of the time
    fastest = (0.8, 0.4, 0.8)
    option_kind = TerrainOptions
    options: TerrainOptions

    def add_ground(self, scene: Scene) -> None:
        trip = np.hypot(*self.command_range[1][:2]) * QuadrupedCommand.horizon / 60
        options, size = self.options, self.size
        self.terrain = Hills(2 * (trip + _SCATTER), size, options.roughness, options.terrain_seed)
        scene.heightfield(
            "terrain", self.terrain.heights, self.terrain.extent, color=(0.56, 0.62, 0.5),
            contact_group="ground",
        )  # fmt: skip
        nose = scene.site("fan mount", self.body.base, position=(self.body.nose, 0, 0))
        scene.rangefinder(
            "fan", nose, fan=(7, 2.4), direction=(1, 0, -1.2), max_distance=1.5 * size
        )

    def ground_under(self, x: Array, y: Array) -> Array:
        return self.terrain.height_at(x, y)

    def setup(self) -> None:
        super().setup()
        self._fan = self.sim.scene.get_sensor("fan")
        self._curriculum = Curriculum(self, LEVELS, self.options.level)
        self.level = self._curriculum.level

    def draw_place(self, envs: Envs, random: Random) -> Floats:
        xp = self.xp
        self._curriculum.start(envs, random)
        place = self.terrain.centres(self.level[envs]) + random.uniform(-_SCATTER, _SCATTER, 2)
        around = place.T[:, :, None] + self.constant(self.size * _FOOTPRINT[:, None])
        return self.column_stack([place, xp.max(self.terrain.height_at(*around), axis=1)])

    def measure(self) -> None:
        self.ranges = self._fan.read()["distance"] / self.size  # first, as it places the links too
        super().measure()

    def update(self) -> None:
        super().update()
        self._curriculum.update()

    def observe(self) -> Named:
        return super().observe().and_also(height_scan=self.ranges)

    def observe_privileged(self) -> list[Array]:
        return [*super().observe_privileged(), self.level]
