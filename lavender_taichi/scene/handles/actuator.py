"""The handle to an actuator: its control and its parameters."""

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Array, Indices, like, namespace
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.locking import synchronized
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.abilities import GAINS, Key
from lavender_taichi.scene.handles.accessors import of_part
from lavender_taichi.scene.handles.handle import Numbered

_ON_INPUT, _ON_LENGTH, _ON_SPEED = range(3)  # the parts of `actuator_gains`


@synchronized
class Actuator(Numbered):
    """Each value is one number in each environment. `idx` is its place in the scene's `ctrl`.

    A reset keeps its gains, strength and delay. They do not act on dofs that a command has taken.
    """

    @property
    def joint_name(self) -> str | None:
        """Of the joint that it drives, for `get_joint`. None if it acts on a tendon or a site."""
        description, blueprint = self._description, self._description.blueprint
        entity = description.spec.entities[self._entity_number]
        own = entity.actuators[description.numbering.place(self._entry)]
        joints = blueprint.catalog.visible("joint") if own.transmission.startswith("joint") else ()
        found = (x for x in joints if x.key == own.target and blueprint.host(x) == self._host)
        return next(map(blueprint.shortest_name, found), None)

    def get_ctrl(self, envs_idx: Indices = None) -> Array:
        """Its control as it was last set, before any clipping or delay."""
        return self._get(Data.ctrl, envs_idx)

    def set_ctrl(self, ctrl: ArrayLike, envs_idx: Indices = None) -> None:
        """Drive it. It gets back any of its dofs that a command took."""
        selection, values = self._checked(Key("ctrl"), ctrl, envs_idx)
        self._world.set_ctrl(values, selection, np.array(self._rows, np.int32))

    def get_force(self, envs_idx: Indices = None) -> Array:
        """Of the last substep. It is 0 while commands have taken all of its joints."""
        return self._get(Data.actuator_force, envs_idx)

    get_strength, set_strength = of_part(Data.actuator_strength)

    def get_delay(self, envs_idx: Indices = None) -> Array:
        """The seconds by which its control arrives late."""
        return self._get(Data.actuator_delay, envs_idx) * self._world.model.physics.timestep

    def set_delay(self, delay: ArrayLike, envs_idx: Indices = None) -> None:
        """Seconds, rounded to substeps: up to the scene's longest delay, or its `max_delay`."""
        selection, seconds = self._checked(Data.actuator_delay.key, delay, envs_idx)
        substeps = namespace(seconds).round(seconds / self._world.model.physics.timestep)
        self._world.set_parameter(Data.actuator_delay, substeps, selection, self._rows)

    def get_kp(self, envs_idx: Indices = None) -> Array:
        """Its force for each unit of error in position. It is 0 for a plain motor."""
        return 0.0 - self._get(Data.actuator_gains, envs_idx)[..., _ON_LENGTH]

    def get_kv(self, envs_idx: Indices = None) -> Array:
        """Its force against each unit of velocity."""
        return 0.0 - self._get(Data.actuator_gains, envs_idx)[..., _ON_SPEED]

    def set_kp(self, kp: ArrayLike, envs_idx: Indices = None) -> None:
        """Of a position servo. The control still means the same target."""
        self._set_gain("kp", kp, envs_idx)

    def set_kv(self, kv: ArrayLike, envs_idx: Indices = None) -> None:
        """Of a position or velocity servo. The control still means the same target."""
        self._set_gain("kv", kv, envs_idx)

    def _set_gain(self, name: str, given: ArrayLike, envs_idx: Indices) -> None:
        selection, values = self._checked(GAINS[name], given, envs_idx)
        gains = self._world.simulation.fetch(Data.actuator_gains, selection.envs, self._rows)
        for part, slope in enumerate(self._gains_for_unit(name).tolist()):
            if slope:
                gains[:, part] = like(gains, values)[:, 0] * slope
        self._world.set_parameter(Data.actuator_gains, gains, selection, self._rows)

    def _gains_for_unit(self, name: str) -> Floats:
        """The gain that follows the target takes the control's with it, so the target stays."""
        actuator, part = self._world.model.actuator, _ON_LENGTH if name == "kp" else _ON_SPEED
        gain, bias, slopes = actuator.gain[self.idx], actuator.bias[self.idx], np.zeros(3)
        slopes[part] = -1
        if bias[part] and part == (_ON_LENGTH if bias[_ON_LENGTH] else _ON_SPEED):
            slopes[_ON_INPUT] = -gain[0] / bias[part]
        return slopes
