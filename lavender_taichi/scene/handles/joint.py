"""The handle to a joint: its state and its parameters."""

from typing import Any

from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.locking import synchronized
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.scene.description.numbering import Outline
from lavender_taichi.scene.handles.handle import Numbered
from lavender_taichi.scene.selection import Selection, at_least
from lavender_taichi.spec.parts import DOF_COUNTS


@synchronized
class Joint(Numbered):
    """A hinge or a slide has one number in each environment, and a ball or a free joint a vector.

    Units are radians and N m where it turns, and metres and newtons where it slides.
    """

    @property
    def dofs_idx_local(self) -> list[int]:
        """The places of its dofs among its entity's."""
        return self._run(self._outline.dof_starts)

    @property
    def qs_idx_local(self) -> list[int]:
        """The places of its coordinates among its entity's."""
        return self._run(self._outline.coordinate_starts)

    def get_position(self, envs_idx: Indices = None) -> Array:
        """Its coordinates, of which a ball's or a free joint's end in a wxyz quaternion."""
        return self._get(Data.qpos, self._coordinates, envs_idx)

    def get_velocity(self, envs_idx: Indices = None) -> Array:
        """The velocities of its dofs."""
        return self._get(Data.qvel, self._dofs, envs_idx)

    def get_effort(self, envs_idx: Indices = None) -> Array:
        """What commands and actuators applied in the last substep."""
        return self._get(Data.control_force, self._dofs, envs_idx)

    def set_position(self, position: ArrayLike, envs_idx: Indices = None) -> None:
        """As `get_position`. Velocities and commands stay as they are."""
        selection, rows = self._world.select(envs_idx), self._coordinates
        self._world.set_qpos(_take("position", position, rows, selection), selection, rows)

    def set_velocity(self, velocity: ArrayLike, envs_idx: Indices = None) -> None:
        """As `get_velocity`."""
        self._set(Data.qvel, "velocity", velocity, envs_idx, least=-HUGE)

    def set_damping(self, damping: ArrayLike, envs_idx: Indices = None) -> None:
        """The passive force for each unit of velocity. A reset keeps it."""
        self._set(Data.damping, "damping", damping, envs_idx)

    def set_armature(self, armature: ArrayLike, envs_idx: Indices = None) -> None:
        """The inertia that is added to each of its dofs, in kg or kg m². A reset keeps it."""
        self._set(Data.armature, "armature", armature, envs_idx)
        self._world.simulation.reweigh(self._world.select(envs_idx).envs)

    def set_kp(self, kp: ArrayLike, envs_idx: Indices = None) -> None:
        """The position gain of commands to it. Under `set_ctrl`, see `Actuator.set_kp`."""
        self._set(Data.kp, "kp", kp, envs_idx)

    def set_kv(self, kv: ArrayLike, envs_idx: Indices = None) -> None:
        """The velocity gain of commands to it. Under `set_ctrl`, see `Actuator.set_kv`."""
        self._set(Data.kv, "kv", kv, envs_idx)

    @property
    def _dofs(self) -> range:
        joint, row = self._world.model.joint, self.idx
        return range(joint.dof_start[row], joint.dof_start[row] + DOF_COUNTS[joint.type[row]])

    @property
    def _coordinates(self) -> range:
        joint, row = self._world.model.joint, self.idx
        count = len(self._dofs) + (joint.type[row] <= JointType.BALL)
        return range(joint.qpos_start[row], joint.qpos_start[row] + count)

    @property
    def _outline(self) -> Outline:
        return self._description.numbering.outline(self._host)

    def _run(self, starts: list[int]) -> list[int]:
        place = self._description.numbering.place(self._entry)
        return list(range(starts[place], starts[place + 1]))

    def _get(self, field: Field[Any], rows: range, envs_idx: Indices) -> Array:
        values = self._world.get(field, envs_idx, rows)
        return values[..., 0] if len(rows) == 1 else values

    def _set(
        self, field: Field[Any], name: str, given: ArrayLike, envs_idx: Indices, least: float = 0
    ) -> None:
        selection, dofs = self._world.select(envs_idx), self._dofs
        values = at_least(least, name, _take(name, given, dofs, selection))
        self._world.simulation.write(field, values, selection.envs, dofs)


def _take(name: str, given: ArrayLike, rows: range, selection: Selection) -> Array:
    if len(rows) == 1:
        return selection.column(name, given)
    return selection.take(name, given, len(rows))
