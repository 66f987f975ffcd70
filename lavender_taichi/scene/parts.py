"""Handles to the links and joints of an entity."""

from dataclasses import dataclass
from typing import Any

from lavender_taichi.kernels.fields import Data, Field
from lavender_taichi.scene.selection import Array, Indices
from lavender_taichi.scene.world import World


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
        return self._get(Data.body_pos, envs_idx)

    def get_quat(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        return self._get(Data.body_quat, envs_idx)

    def get_vel(self, envs_idx: Indices = None) -> Array:
        return self._get(Data.link_velocity, envs_idx)

    def get_ang(self, envs_idx: Indices = None) -> Array:
        return self._get(Data.link_spin, envs_idx)

    def _get(self, field: Field[Any], envs_idx: Indices) -> Array:
        return self._world.get(field, envs_idx, range(self.idx, self.idx + 1))
