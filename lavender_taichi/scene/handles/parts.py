"""Handles to the parts of a scene. Their indices follow as later parts change the numbering."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.builder.catalog import Entry
from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.core.transforms import quat_multiply
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.description.description import Description
from lavender_taichi.scene.description.numbering import Outline
from lavender_taichi.scene.handles.actuator_control import ActuatorControl
from lavender_taichi.scene.handles.camera import Camera
from lavender_taichi.scene.handles.joint_state import JointState
from lavender_taichi.scene.handles.link_physics import LinkPhysics
from lavender_taichi.scene.handles.sensor_reading import SensorReading
from lavender_taichi.scene.selection import Array, Indices


class Handle:
    def __init__(self, world: World, description: Description, entry: Entry) -> None:
        self._world, self._description, self._entry = world, description, entry
        self.name = entry.name

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    @property
    def _entity_number(self) -> int:
        return self._description.numbering.number(self._description.blueprint.host(self._entry))

    @property
    def _outline(self) -> Outline:
        return self._description.numbering.outline(self._description.blueprint.host(self._entry))


class Numbered(Handle):
    @property
    def idx(self) -> int:
        """Its place among all of the scene's parts of its kind."""
        return self._description.numbering.row(self._entry)


class Joint(Numbered, JointState):
    """Its local indices count from its entity's first dof and first coordinate."""

    @property
    def dofs_idx_local(self) -> list[int]:
        return self._run(self._outline.dof_starts)

    @property
    def qs_idx_local(self) -> list[int]:
        return self._run(self._outline.coordinate_starts)

    def _run(self, starts: list[int]) -> list[int]:
        place = self._description.numbering.place(self._entry)
        return list(range(starts[place], starts[place + 1]))


class Link(Numbered, LinkPhysics):
    """A rigid body. `idx` counts through the scene, where 0 is the world; `idx_local` its entity.

    Everything is in world coordinates, and is that of the link's origin.
    """

    @property
    def idx_local(self) -> int:
        return self._description.numbering.place(self._entry)

    def get_pos(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        """`relative` is accepted for Genesis's sake: no environment has an offset to remove."""
        return self._get(Data.body_pos, envs_idx)

    def get_quat(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        return self._get(Data.body_quat, envs_idx)

    def get_vel(self, envs_idx: Indices = None) -> Array:
        return self._get(Data.link_velocity, envs_idx)

    def get_ang(self, envs_idx: Indices = None) -> Array:
        return self._get(Data.link_spin, envs_idx)

    def set_color(self, color: ArrayLike | None, envs_idx: Indices = None) -> None:
        """Red, green and blue from 0 to 1, for all of its shapes. None gives back their own."""
        selection = self._world.select(envs_idx)
        values = np.full(3, np.nan) if color is None else selection.take("color", color, 3)
        if ((values < 0) | (values > 1)).any():
            raise ShapeError("color must be red, green and blue from 0 to 1; nothing was changed")
        self._world.studio.paint(self.idx, values, selection.indices)

    def _get(self, field: Field[Any], envs_idx: Indices) -> Array:
        row = self.idx
        return self._world.get(field, envs_idx, range(row, row + 1))


class Site(Numbered):
    """A frame on a link, or on the world. Its pose is in world coordinates."""

    def get_pos(self, envs_idx: Indices = None) -> Array:
        selection = self._world.select(envs_idx)
        origin = self._of_link(Data.body_pos, selection.envs)
        return selection.give(origin + self._arm(selection.envs))

    def get_vel(self, envs_idx: Indices = None) -> Array:
        selection = self._world.select(envs_idx)
        velocity, spin = (
            self._of_link(each, selection.envs) for each in (Data.link_velocity, Data.link_spin)
        )
        return selection.give(velocity + np.cross(spin, self._arm(selection.envs)))

    def get_ang(self, envs_idx: Indices = None) -> Array:
        selection = self._world.select(envs_idx)
        return selection.give(self._of_link(Data.link_spin, selection.envs))

    def get_quat(self, envs_idx: Indices = None) -> Array:
        selection, own = self._world.select(envs_idx), self._world.model.site.quat[self.idx]
        quat = self._of_link(Data.body_quat, selection.envs)
        products = np.array([quat_multiply(unit, own) for unit in np.eye(4)])
        # Not a matrix product, whose rounding can depend on the number of rows.
        return selection.give((quat[:, :, None] * products).sum(axis=1).astype(quat.dtype))

    def _arm(self, envs: Array | None) -> Array:
        offset, quat = self._world.model.site.pos[self.idx], self._of_link(Data.body_quat, envs)
        twice = 2 * np.cross(quat[:, 1:], offset)
        return np.asarray(offset + quat[:, :1] * twice + np.cross(quat[:, 1:], twice), quat.dtype)

    def _of_link(self, field: Field[Any], envs: Array | None) -> Array:
        body = int(self._world.model.site.body[self.idx])
        return self._world.simulation.read(field, envs, range(body, body + 1))


class Tendon(Numbered):
    """A length that depends on joints, for an actuator to drive."""


class Actuator(Numbered, ActuatorControl):
    """`idx` is its place in the scene's `ctrl`."""


class Sensor(Handle, SensorReading):
    """One of the builder's, or of an MJCF file."""


_CLASSES: dict[Kind, Callable[[World, Description, Entry], Handle | Camera]] = {
    "link": Link,
    "joint": Joint,
    "site": Site,
    "tendon": Tendon,
    "actuator": Actuator,
    "sensor": Sensor,
    "camera": Camera._named,
}


class Handles:
    """A scene has one handle for each part, however it is asked for."""

    def __init__(self, world: World, description: Description) -> None:
        self.world, self.description = world, description
        self._made: dict[Entry, Handle | Camera] = {}

    def of(self, entry: Entry) -> Any:
        if entry not in self._made:
            self._made[entry] = _CLASSES[entry.kind](self.world, self.description, entry)
        return self._made[entry]
