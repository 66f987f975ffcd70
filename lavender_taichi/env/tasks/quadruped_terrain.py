"""A quadruped that trots at a commanded velocity, over hills and ledges."""

from typing import Annotated

import numpy as np
from pydantic import Field

from lavender_taichi.core.columns import Floats
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.quadruped import QuadrupedCommand
from lavender_taichi.env.tasks.quadruped_options import QuadrupedOptions
from lavender_taichi.env.tasks.terrain import LEVELS, Terrain
from lavender_taichi.scene import Scene

_SCATTER = 1.5  # metres from the middle of its patch, within which an episode starts
_FOOTPRINT = np.array([(x, y) for x in (-0.22, 0, 0.22) for y in (-0.22, 0, 0.22)]).T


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
        self.terrain = Terrain(2 * (trip + _SCATTER), size, options.roughness, options.terrain_seed)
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
        self.level = self.remember("level", dtype=np.int32, lasting=True)
        self._move = self.remember("change of level", dtype=np.int32, lasting=True)

    def draw_place(self, envs: Envs, random: Random) -> Floats:
        xp = self.xp
        earned = xp.clip(self.level[envs] + self._move[envs], 0, None)
        is_earned = (self._move[envs] != 0) & (earned < LEVELS)
        level = xp.where(is_earned, earned, random.integers(LEVELS))
        self.level[envs] = level if self.options.level is None else self.options.level
        self._move[envs] = 0
        place = self.terrain.centres(self.level[envs]) + random.uniform(-_SCATTER, _SCATTER, 2)
        around = place.T[:, :, None] + self.constant(self.size * _FOOTPRINT[:, None])
        return self.column_stack([place, xp.max(self.terrain.height_at(*around), axis=1)])

    def measure(self) -> None:
        super().measure()
        self.ranges = self._fan.read()["distance"] / self.size

    def update(self) -> None:
        super().update()
        self._move[:] = self.xp.where(self.success() & ~self.failure(), 1, -1)

    def observe(self) -> Named:
        return super().observe().and_also(height_scan=self.ranges)

    def observe_privileged(self) -> list[Array]:
        return [*super().observe_privileged(), self.level]
