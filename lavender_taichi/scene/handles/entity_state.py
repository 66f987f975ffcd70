"""An entity's positions and velocities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.handles.entity_parts import EntityParts
from lavender_taichi.scene.handles.parts import Link
from lavender_taichi.scene.selection import Array, Indices, Selection, unit_quats


class EntityState(EntityParts):
    """Setting a position clips nothing, and stops the entity unless `zero_velocity` is false."""

    def get_qpos(self, qs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.qpos, envs_idx, self._coordinates(qs_idx_local))

    def set_qpos(
        self,
        qpos: ArrayLike,
        qs_idx_local: Indices = None,
        envs_idx: Indices = None,
        *,
        zero_velocity: bool = True,
    ) -> None:
        selection, rows = self._world.select(envs_idx), self._coordinates(qs_idx_local)
        if qs_idx_local is None:
            values = selection.pass_on("qpos", qpos, len(rows))
        else:
            values = self._read_qpos(selection)
            values[:, rows - self._rows.coordinates.start] = selection.take("qpos", qpos, len(rows))
        self._write_qpos(values, selection, zero_velocity)

    def get_dofs_position(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """The three turning dofs of a ball or free joint give a rotation vector."""
        selection, local = self._world.select(envs_idx), self._local_dofs(dofs_idx_local)
        if (coordinates := self._plain_coordinates(local)) is not None:
            return self._world.get(Data.qpos, envs_idx, coordinates)
        return selection.give(self._dof_positions(self._read_qpos(selection))[:, local])

    def set_dofs_position(
        self,
        position: ArrayLike,
        dofs_idx_local: Indices = None,
        envs_idx: Indices = None,
        *,
        zero_velocity: bool = True,
    ) -> None:
        selection, local = self._world.select(envs_idx), self._local_dofs(dofs_idx_local)
        if (coordinates := self._plain_coordinates(local)) is not None:
            values = selection.pass_on("position", position, len(local))
            self._world.simulation.write(Data.qpos, values, selection.envs, coordinates)
            self._moved(selection, zero_velocity)
            return
        values, qpos = selection.take("position", position, len(local)), self._read_qpos(selection)
        positions = self._dof_positions(qpos)
        positions[:, local] = values
        for joint in self.joints:
            dofs, columns = joint.dofs_idx_local, joint.qs_idx_local
            linear = len(dofs) - 3 * (len(dofs) > 1)
            qpos[:, columns[:linear]] = positions[:, dofs[:linear]]
            if np.isin(dofs[linear:], local).any():
                qpos[:, columns[linear:]] = _quats_of(positions[:, dofs[linear:]])
        self._write_qpos(qpos, selection, zero_velocity)

    def get_dofs_velocity(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """A free joint's linear velocity is in world axes, and its angular one in the link's."""
        return self._world.get(Data.qvel, envs_idx, self._dofs(dofs_idx_local))

    def set_dofs_velocity(
        self, velocity: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        selection, dofs = self._world.select(envs_idx), self._dofs(dofs_idx_local)
        values = selection.pass_on("velocity", velocity, len(dofs))
        self._world.simulation.write(Data.qvel, values, selection.envs, dofs)

    def get_pos(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        """The position of the first link."""
        return self._base().get_pos(envs_idx)

    def get_quat(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        return self._base().get_quat(envs_idx)

    def get_vel(self, envs_idx: Indices = None) -> Array:
        return self._base().get_vel(envs_idx)

    def get_ang(self, envs_idx: Indices = None) -> Array:
        return self._base().get_ang(envs_idx)

    def set_pos(
        self, pos: ArrayLike, envs_idx: Indices = None, *, zero_velocity: bool = True
    ) -> None:
        """Move the first link. Without a free joint this moves its mount, which a reset keeps."""
        selection = self._world.select(envs_idx)
        self._place(Data.base_pos, selection.pass_on("pos", pos, 3), selection, zero_velocity)

    def set_quat(
        self, quat: ArrayLike, envs_idx: Indices = None, *, zero_velocity: bool = True
    ) -> None:
        selection = self._world.select(envs_idx)
        quats = unit_quats("quat", selection.pass_on("quat", quat, 4))
        self._place(Data.base_quat, quats, selection, zero_velocity)

    def _base(self) -> Link:
        if not self.links:
            raise ModelError(f"{self.name!r} has no links, so it has no pose of its own")
        return self.links[0]

    def _place(self, mount: Field[Any], values: Floats, selection: Selection, stop: bool) -> None:
        self._world.place(self._base().idx, mount, values, selection)
        if stop:
            self._stop(selection)

    def _moved(self, selection: Selection, stop: bool) -> None:
        self._world.simulation.clear_warm_starts(selection.envs)
        if stop:
            self._stop(selection)

    def _plain_coordinates(self, local_dofs: Ints) -> Ints | None:
        """The coordinates of some dofs, if they all belong to hinges and slides."""
        model = self._world.model
        joints = model.dof.joint[local_dofs + self._rows.dofs.start]
        plain = (model.joint.type[joints] >= JointType.SLIDE).all()
        return model.joint.qpos_start[joints] if plain else None

    def _coordinates(self, qs_idx_local: Indices) -> Ints:
        return self._pick("qs_idx_local", qs_idx_local, self._rows.coordinates, "coordinates")

    def _local_dofs(self, dofs_idx_local: Indices) -> Ints:
        return self._dofs(dofs_idx_local) - self._rows.dofs.start

    def _read_qpos(self, selection: Selection) -> Array:
        return self._world.simulation.read(Data.qpos, selection.envs, self._rows.coordinates)

    def _write_qpos(self, qpos: Floats, selection: Selection, stop: bool) -> None:
        self._world.set_qpos(qpos, selection, self._rows.coordinates)
        if stop:
            self._stop(selection)

    def _stop(self, selection: Selection) -> None:
        dofs = self._rows.dofs
        self._world.simulation.write(Data.qvel, np.zeros(len(dofs)), selection.envs, dofs)

    def _dof_positions(self, qpos: Array) -> Array:
        positions = np.empty((len(qpos), self.n_dofs), qpos.dtype)
        for joint in self.joints:
            dofs, coordinates = joint.dofs_idx_local, joint.qs_idx_local
            linear = len(dofs) - 3 * (len(dofs) > 1)
            positions[:, dofs[:linear]] = qpos[:, coordinates[:linear]]
            if len(dofs) > 1:
                positions[:, dofs[linear:]] = _rotation_vectors(qpos[:, coordinates[linear:]])
        return positions


def _rotation_vectors(quats: Array) -> Array:
    from scipy.spatial.transform import Rotation

    if not len(quats):
        return quats[:, 1:]
    return np.asarray(Rotation.from_quat(np.roll(quats, -1, axis=1)).as_rotvec())


def _quats_of(rotation_vectors: Array) -> Array:
    from scipy.spatial.transform import Rotation

    if not len(rotation_vectors):
        return np.empty((0, 4))
    return np.roll(Rotation.from_rotvec(rotation_vectors).as_quat(), 1, axis=1)
