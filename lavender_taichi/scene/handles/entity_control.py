"""Commands to an entity's dofs, and their gains and limits."""

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.errors import ShapeError
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.scene.handles.entity_parts import EntityParts
from lavender_taichi.scene.selection import Array, Indices, at_least


class EntityControl(EntityParts):
    """A command is in joint units. It takes its dofs from the file's actuators until `set_ctrl`."""

    def control_dofs_position(
        self, position: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        """force = kp (target - position) - kv velocity, within the force range."""
        self._command(Command.POSITION, position, dofs_idx_local, envs_idx)

    def control_dofs_velocity(
        self, velocity: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        """force = kv (target - velocity), within the force range."""
        self._command(Command.VELOCITY, velocity, dofs_idx_local, envs_idx)

    def control_dofs_force(
        self, force: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        self._command(Command.FORCE, force, dofs_idx_local, envs_idx)

    def control_dofs_impedance(
        self,
        position: ArrayLike,
        dofs_idx_local: Indices = None,
        envs_idx: Indices = None,
        *,
        velocity: ArrayLike | None = None,
        force: ArrayLike | None = None,
        kp: ArrayLike | None = None,
        kv: ArrayLike | None = None,
    ) -> None:
        """force + kp (position - q) + kv (velocity - dq/dt), within the force range.

        The gains are those of this command alone, and by default the dofs' own.
        """
        selection, dofs = self._world.select(envs_idx), self._dofs(dofs_idx_local)
        parts = {"velocity": velocity, "force": force, "kp": kp, "kv": kv}
        law = [
            None
            if given is None
            else at_least(
                0 if name in ("kp", "kv") else -HUGE, name, selection.take(name, given, len(dofs))
            )
            for name, given in parts.items()
        ]
        target = selection.take("position", position, len(dofs))
        self._world.command_impedance(target, law, selection, dofs)

    def get_dofs_control_force(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> Array:
        """What commands and actuators applied in the last substep."""
        return self._world.get(Data.control_force, envs_idx, self._dofs(dofs_idx_local))

    def get_dofs_kp(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.kp, envs_idx, self._dofs(dofs_idx_local))

    def get_dofs_kv(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.kv, envs_idx, self._dofs(dofs_idx_local))

    def set_dofs_kp(
        self, kp: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        self._world.set_amount(Data.kp, kp, envs_idx, self._dofs(dofs_idx_local))

    def set_dofs_kv(
        self, kv: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        self._world.set_amount(Data.kv, kv, envs_idx, self._dofs(dofs_idx_local))

    def get_dofs_damping(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.damping, envs_idx, self._dofs(dofs_idx_local))

    def get_dofs_armature(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.armature, envs_idx, self._dofs(dofs_idx_local))

    def set_dofs_damping(
        self, damping: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        self._world.set_amount(Data.damping, damping, envs_idx, self._dofs(dofs_idx_local))

    def set_dofs_armature(
        self, armature: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        dofs = self._dofs(dofs_idx_local)
        selection = self._world.set_amount(Data.armature, armature, envs_idx, dofs)
        self._world.simulation.reweigh(selection.envs)

    def get_dofs_force_range(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> tuple[Array, Array]:
        """The lower and the upper limits, infinite where there are none."""
        limits = self._world.get(Data.force_range, envs_idx, self._dofs(dofs_idx_local))
        limits[abs(limits) >= HUGE] *= np.inf
        return limits[..., 0::2], limits[..., 1::2]

    def set_dofs_force_range(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        dofs_idx_local: Indices = None,
        envs_idx: Indices = None,
    ) -> None:
        selection, dofs = self._world.select(envs_idx), self._dofs(dofs_idx_local)
        low = selection.rows(selection.take("lower", lower, len(dofs), unbounded=True))
        high = selection.rows(selection.take("upper", upper, len(dofs), unbounded=True))
        if (wrong := (low > high) | (low >= HUGE) | (high <= -HUGE)).any():
            raise ShapeError(
                f"no force lies between a lower limit of {low[wrong][0]:g} and an upper one of "
                f"{high[wrong][0]:g}; give the lower limits first"
            )
        limits = np.stack([low, high], axis=-1).reshape(selection.count, 2 * len(dofs))
        self._world.simulation.write(Data.force_range, limits, selection.envs, dofs)

    def get_dofs_limit(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> tuple[Array, Array]:
        """The lower and the upper limits of position, infinite where there are none."""
        selection, model = self._world.select(envs_idx), self._world.model
        low, high = model.joint.range[model.dof.joint[self._dofs(dofs_idx_local)]].T
        return selection.give(selection.rows(low).copy()), selection.give(
            selection.rows(high).copy()
        )

    def _command(
        self, command: Command, target: ArrayLike, dofs_idx_local: Indices, envs_idx: Indices
    ) -> None:
        selection, dofs = self._world.select(envs_idx), self._dofs(dofs_idx_local)
        values = selection.pass_on(command.name.lower(), target, len(dofs))
        self._world.command(command, values, selection, dofs)
