"""The handle to an actuator: its control and its parameters."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import ModelError, ShapeError
from lavender_taichi.core.locking import synchronized
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.handles.handle import Numbered

_ON_INPUT, _ON_LENGTH, _ON_SPEED = range(3)  # the parts of `actuator_gains`


@synchronized
class Actuator(Numbered):
    """Each value is one number in each environment. `idx` is its place in the scene's `ctrl`.

    A reset keeps its gains, strength and delay. They do not act on dofs that a command has taken.
    """

    def get_ctrl(self, envs_idx: Indices = None) -> Array:
        """Its control as it was last set, before any clipping or delay."""
        return self._get(Data.ctrl, envs_idx)

    def set_ctrl(self, ctrl: ArrayLike, envs_idx: Indices = None) -> None:
        """Drive it. It gets back any of its dofs that a command took."""
        selection = self._world.select(envs_idx)
        self._world.set_ctrl(selection.column("ctrl", ctrl), selection, self._row)

    def get_force(self, envs_idx: Indices = None) -> Array:
        """Of the last substep. It is 0 while commands have taken all of its joints."""
        return self._get(Data.actuator_force, envs_idx)

    def get_strength(self, envs_idx: Indices = None) -> Array:
        """The factor on its force and on the limits of that."""
        return self._get(Data.actuator_strength, envs_idx)

    def set_strength(self, strength: ArrayLike, envs_idx: Indices = None) -> None:
        """A factor on its force and on the limits of that. It starts at 1."""
        selection = self._world.select(envs_idx)
        values = selection.column("strength", strength, 0)
        self._world.simulation.write(Data.actuator_strength, values, selection.envs, self._row)

    def get_delay(self, envs_idx: Indices = None) -> Array:
        """The seconds by which its control arrives late."""
        return self._get(Data.actuator_delay, envs_idx) * self._world.model.physics.timestep

    def set_delay(self, delay: ArrayLike, envs_idx: Indices = None) -> None:
        """Seconds, rounded to substeps: up to the scene's longest delay, or its `max_delay`."""
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        h, most = simulation.model.physics.timestep, simulation.plan.settings.longest_delay[0]
        substeps = np.rint(selection.column("delay", delay, 0) / h)
        if (substeps > most).any():
            raise ShapeError(
                f"a delay of {substeps.max() * h:g} s for {self.name!r} is beyond the "
                f"{most * h:g} s of controls that this scene keeps; raise RigidOptions(max_delay=)"
            )
        simulation.write(Data.actuator_delay, substeps, selection.envs, self._row)

    def get_kp(self, envs_idx: Indices = None) -> Array:
        """Its force for each unit of error in position. It is 0 for a plain motor."""
        return 0.0 - self._get(Data.actuator_gains, envs_idx, _ON_LENGTH)

    def get_kv(self, envs_idx: Indices = None) -> Array:
        """Its force against each unit of velocity."""
        return 0.0 - self._get(Data.actuator_gains, envs_idx, _ON_SPEED)

    def set_kp(self, kp: ArrayLike, envs_idx: Indices = None) -> None:
        """Of a position servo. The control still means the same target."""
        self._set_gain("kp", kp, _ON_LENGTH, envs_idx)

    def set_kv(self, kv: ArrayLike, envs_idx: Indices = None) -> None:
        """Of a position or velocity servo. The control still means the same target."""
        self._set_gain("kv", kv, _ON_SPEED, envs_idx)

    @property
    def _row(self) -> Ints:
        return np.array([self.idx], np.int32)

    def _get(self, field: Field[Any], envs_idx: Indices, part: int = 0) -> Array:
        return self._world.get(field, envs_idx, self._row)[..., part]

    def _set_gain(self, name: str, given: ArrayLike, part: int, envs_idx: Indices) -> None:
        """The gain that follows the target takes the control's with it, so the target stays."""
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        gain, bias = (
            law[self.idx]
            for law in (simulation.model.actuator.gain, simulation.model.actuator.bias)
        )
        following = _ON_LENGTH if bias[_ON_LENGTH] else _ON_SPEED
        if not bias[following] or part < following:
            raise ModelError(f"the actuator {self.name!r} is not a servo that has a {name}")
        gains = simulation.read(Data.actuator_gains, selection.envs, self._row)
        gains[:, part] = -selection.column(name, given, 0)[:, 0]
        if part == following:
            gains[:, _ON_INPUT] = gains[:, part] * (gain[0] / bias[part])
        simulation.write(Data.actuator_gains, gains, selection.envs, self._row)
