"""The handle to a site."""

from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.transforms import quat_multiply, quats_rotate
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.handles.handle import Numbered


@synchronized
class Site(Numbered):
    """A frame on a link, or on the world. Its motion is in world coordinates."""

    def get_pos(self, envs_idx: Indices = None) -> Array:
        """(3,) in metres."""
        selection = self._world.select(envs_idx)
        origin = self._of_link(Data.body_pos, selection.envs)
        return selection.give(origin + self._arm(selection.envs))

    def get_vel(self, envs_idx: Indices = None) -> Array:
        """(3,) its velocity, in m/s."""
        selection = self._world.select(envs_idx)
        velocity, spin = (
            self._of_link(each, selection.envs) for each in (Data.link_velocity, Data.link_spin)
        )
        return selection.give(velocity + np.cross(spin, self._arm(selection.envs)))

    def get_ang(self, envs_idx: Indices = None) -> Array:
        """(3,) its angular velocity, in rad/s."""
        selection = self._world.select(envs_idx)
        return selection.give(self._of_link(Data.link_spin, selection.envs))

    def get_quat(self, envs_idx: Indices = None) -> Array:
        """(4,) its orientation, as wxyz."""
        selection, own = self._world.select(envs_idx), self._world.model.site.quat[self.idx]
        quat = self._of_link(Data.body_quat, selection.envs)
        return selection.give(quat_multiply(quat, own).astype(quat.dtype))

    def _arm(self, envs: Array | None) -> Array:
        offset, quat = self._world.model.site.pos[self.idx], self._of_link(Data.body_quat, envs)
        return quats_rotate(quat, offset).astype(quat.dtype)

    def _of_link(self, field: Field[Any], envs: Array | None) -> Array:
        body = int(self._world.model.site.body[self.idx])
        return self._world.simulation.read(field, envs, range(body, body + 1))
