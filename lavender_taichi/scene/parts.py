"""Handles to the links and joints of an entity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.model import Ints
from lavender_taichi.scene import measures
from lavender_taichi.scene.selection import Array, Indices
from lavender_taichi.scene.world import World

Measure = Callable[[Simulation, Ints | None, Ints], Array]


@dataclass(frozen=True)
class Joint:
    """Its indices count from its entity's first dof and first coordinate."""

    name: str
    _dofs: range
    _coordinates: range

    @property
    def dofs_idx_local(self) -> list[int]:
        return list(self._dofs)

    @property
    def qs_idx_local(self) -> list[int]:
        return list(self._coordinates)

    def __repr__(self) -> str:
        return f"<Joint {self.name!r}>"


class Link:
    """A rigid body. `idx` counts through the scene, where 0 is the world; `idx_local` its entity.

    Everything is in world coordinates, and is that of the link's origin.
    """

    def __init__(self, world: World, name: str, idx: int, idx_local: int) -> None:
        self._world, self.name, self.idx, self.idx_local = world, name, idx, idx_local

    def __repr__(self) -> str:
        return f"<Link {self.name!r}>"

    def get_pos(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        """`relative` is accepted for Genesis's sake: no environment has an offset to remove."""
        return self._get(measures.body_pos, envs_idx)

    def get_quat(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        return self._get(measures.body_quat, envs_idx)

    def get_vel(self, envs_idx: Indices = None) -> Array:
        return self._get(measures.body_vel, envs_idx)

    def get_ang(self, envs_idx: Indices = None) -> Array:
        return self._get(measures.body_ang, envs_idx)

    def _get(self, measure: Measure, envs_idx: Indices) -> Array:
        selection = self._world.select(envs_idx)
        values = measure(self._world.simulation, selection.envs, np.array([self.idx]))
        return selection.give(values[:, 0])
