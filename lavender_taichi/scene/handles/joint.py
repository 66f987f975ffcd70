"""The handle to a joint: its state and its parameters."""

from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.locking import synchronized
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.abilities import Key
from lavender_taichi.scene.description.numbering import Outline
from lavender_taichi.scene.handles.accessors import of_part
from lavender_taichi.scene.handles.handle import Numbered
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
        return self._get(Data.qpos, envs_idx, self._coordinates)

    def get_velocity(self, envs_idx: Indices = None) -> Array:
        """The velocities of its dofs."""
        return self._get(Data.qvel, envs_idx)

    def get_effort(self, envs_idx: Indices = None) -> Array:
        """What commands and actuators applied in the last substep."""
        return self._get(Data.control_force, envs_idx)

    def set_position(self, position: ArrayLike, envs_idx: Indices = None) -> None:
        """As `get_position`. Velocities and commands stay as they are."""
        selection, rows = self._world.choose(envs_idx), self._coordinates
        self._world.set_qpos(selection.numbers("position", position, len(rows)), selection, rows)

    def set_velocity(self, velocity: ArrayLike, envs_idx: Indices = None) -> None:
        """As `get_velocity`."""
        selection, values = self._checked(Key("velocity"), velocity, envs_idx)
        self._world.simulation.write(Data.qvel, values, selection.envs, self._rows)

    get_damping, set_damping = of_part(Data.damping)
    get_armature, set_armature = of_part(Data.armature)
    get_stiffness, set_stiffness = of_part(Data.stiffness)
    get_friction_loss, set_friction_loss = of_part(Data.friction_loss)
    get_kp, set_kp = of_part(Data.kp)
    get_kv, set_kv = of_part(Data.kv)

    @property
    def _rows(self) -> range:
        joint, row = self._world.model.joint, self.idx
        return range(joint.dof_start[row], joint.dof_start[row] + DOF_COUNTS[joint.type[row]])

    @property
    def _coordinates(self) -> range:
        joint, row = self._world.model.joint, self.idx
        count = len(self._rows) + (joint.type[row] <= JointType.BALL)
        return range(joint.qpos_start[row], joint.qpos_start[row] + count)

    @property
    def _outline(self) -> Outline:
        return self._description.numbering.outline(self._host)

    def _run(self, starts: list[int]) -> list[int]:
        place = self._description.numbering.place(self._entry)
        return list(range(starts[place], starts[place + 1]))
