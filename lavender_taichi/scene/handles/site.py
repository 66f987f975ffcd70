"""The handle to a site."""

from typing import Any

from lavender_taichi.core.arrays import Array, Indices, namespace
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.transforms import cross, quat_multiply, quats_rotate
from lavender_taichi.engine.backends.batch import Envs
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.handles.handle import Numbered


@synchronized
class Site(Numbered):
    """A frame on a link, or on the world. Its motion is in world coordinates."""

    def get_pos(self, envs_idx: Indices = None) -> Array:
        """(3,) in metres."""
        selection = self._world.choose(envs_idx)
        origin = self._of_link(Data.body_pos, selection.envs)
        return selection.give(origin + self._arm(selection.envs))

    def get_vel(self, envs_idx: Indices = None) -> Array:
        """(3,) its velocity, in m/s."""
        selection = self._world.choose(envs_idx)
        velocity, spin = (
            self._of_link(each, selection.envs) for each in (Data.link_velocity, Data.link_spin)
        )
        return selection.give(velocity + cross(spin, self._arm(selection.envs)))

    def get_ang(self, envs_idx: Indices = None) -> Array:
        """(3,) its angular velocity, in rad/s."""
        selection = self._world.choose(envs_idx)
        return selection.give(self._of_link(Data.link_spin, selection.envs))

    def get_quat(self, envs_idx: Indices = None) -> Array:
        """(4,) its orientation, as wxyz."""
        selection, own = self._world.choose(envs_idx), self._world.model.site.quat[self.idx]
        quat = self._of_link(Data.body_quat, selection.envs)
        return selection.give(namespace(quat).astype(quat_multiply(quat, own), quat.dtype))

    def _arm(self, envs: Envs) -> Any:
        offset, quat = self._world.model.site.pos[self.idx], self._of_link(Data.body_quat, envs)
        return namespace(quat).astype(quats_rotate(quat, offset), quat.dtype)

    def _of_link(self, field: Field[Any], envs: Envs) -> Any:
        body = int(self._world.model.site.body[self.idx])
        return self._world.simulation.fetch(field, envs, range(body, body + 1))
