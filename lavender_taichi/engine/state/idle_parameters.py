"""Warns of a parameter that was set where it cannot act.

A dof is driven either by its actuators or by direct commands, and each has parameters of its own.
Setting them ahead of the first command is usual, so they are judged only when a step is taken.
"""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.engine.backends.batch import Envs
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.model.tables import Model

# For each field: the calls that set it, and what to do where the other route drives.
_OF_COMMANDS: dict[Field[Any], tuple[str, str]] = {
    Data.kp: ("set_dofs_kp or a joint's set_kp", "call the actuator's set_kp"),
    Data.kv: ("set_dofs_kv or a joint's set_kv", "call the actuator's set_kv"),
    Data.force_range: ("set_dofs_force_range", "call the actuator's set_strength"),
}
_OF_ACTUATORS: dict[Field[Any], tuple[str, str]] = {
    Data.actuator_gains: ("an actuator's set_kp or set_kv", "call set_dofs_kp or set_dofs_kv"),
    Data.actuator_strength: ("set_strength", "call set_dofs_kp and set_dofs_force_range"),
    Data.actuator_delay: ("set_delay", "send the commands later"),
}


class IdleParameters:
    """It reads the commands only after a write of a new kind, so a loop never waits for a GPU."""

    def __init__(self, model: Model, n_envs: int) -> None:
        self._model, self._n_envs = model, n_envs
        self._unwarned = _OF_COMMANDS | _OF_ACTUATORS if len(model.actuator) else {}
        self._set: dict[Field[Any], Array] = {}  # flags, by environment and row
        self._routes: set[Hashable] = set()  # the ways of driving since those last grew
        self._has_controls = self.is_due = False

    def note(self, field: Field[Any], values: Any, envs: Envs, rows: Any) -> None:
        """Of a write to some rows of a field."""
        if field is Data.ctrl or field is Data.command:
            self._has_controls |= field is Data.ctrl
            if self._set:
                dofs = None if rows is None else np.asarray(rows).tobytes()
                route = field is Data.ctrl or (np.ravel(values)[0], dofs)
                self.is_due |= route not in self._routes
                self._routes.add(route)
        elif field in self._unwarned:
            count = len(self._model.dof if field in _OF_COMMANDS else self._model.actuator)
            if field not in self._set:
                self._set[field] = np.zeros((self._n_envs, count), bool)
            rows = np.arange(count) if rows is None else rows
            cells = (envs[:, None] if isinstance(envs, np.ndarray) else slice(None)), rows
            if not self._set[field][cells].all():
                self._set[field][cells], self._routes, self.is_due = True, set(), True

    def check(self, read: Callable[[Field[Any]], Array]) -> None:
        self.is_due, actuator, dof = False, self._model.actuator, self._model.dof
        is_actuators = read(Data.command) == Command.ACTUATORS
        drives = np.zeros((len(actuator), len(dof)), bool)
        for row, (start, count) in enumerate(
            zip(actuator.term_start, actuator.term_count, strict=True)
        ):
            drives[row, self._model.term.dof[start : start + count]] = True
        for field, where in list(self._set.items()):
            if field in _OF_COMMANDS:
                rows = where.any(axis=0) & drives.any(axis=0)
                idle = rows & ~(where & ~is_actuators).any(axis=0)
                # To set all of an arm's gains and command only some of its dofs is usual too.
                idle &= self._has_controls or (idle == rows).all()
                names = [self._model.joint.name[joint] for joint in dof.joint[idle]]
                cause, other = "an actuator drives it, as under set_ctrl", "control_dofs_position"
            else:
                acts = (where & (is_actuators @ drives.T)).any(axis=0)
                idle = where.any(axis=0) & drives.any(axis=1) & ~acts
                names = [actuator.name[row] for row in np.flatnonzero(idle)]
                cause, other = "control_dofs_* or a joint's command has taken its dofs", "set_ctrl"
            if names:
                del self._set[field]
                call, advice = self._unwarned.pop(field)
                warn_caller(
                    f"{call} has no effect on {names[0]!r} while {cause}; {advice}, or drive it "
                    f"with {other}"
                )
