"""Turns commands, by name or as one array, into writes. All are checked before any is made."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import at_least
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.scene import Actuator, Joint, Scene
from lavender_taichi.scene.internals import dofs_of, entry_of, internals
from lavender_taichi.scene.selection import Selection

Write = Callable[[], None]

MODES = {"position": Command.POSITION, "velocity": Command.VELOCITY, "effort": Command.FORCE}
_IMPEDANCE = ("velocity", "effort", "kp", "kd")  # in the order of `kernels.fields.Impedance`
_IS_ACTUATOR = "is an actuator, which takes a plain number and no mode"


class Commands:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._world = scene, internals(scene).world
        model = self._world.model
        self._actuators: dict[str, Actuator] = internals(scene).named("actuator")
        self._joints: dict[str, Joint] = internals(scene).named("joint")
        scalar = {
            name: int(model.joint.dof_start[joint.idx])
            for name, joint in self._joints.items()
            if model.joint.type[joint.idx] >= JointType.SLIDE
        }
        held = {name: dof for name, dof in scalar.items() if model.dof.held[dof]}
        by_row = {actuator.idx: name for name, actuator in self._actuators.items()}
        self.joint_names = tuple(scalar)
        self.action_names = (
            *(by_row.get(row, "") for row in range(len(model.resting_ctrl))),
            *held,
        )
        self._scalar_dofs, self._held_dofs = (
            np.array(list(dofs.values()), np.int32) for dofs in (scalar, held)
        )

    def check(self, commands: Any, mode: str | None, selection: Selection) -> list[Write]:
        if mode is not None and not (isinstance(mode, str) and mode in MODES):
            raise ConfigError(f"the mode {describe(mode)} is not known; {suggest(mode, MODES)}")
        if commands is None:
            return []
        if isinstance(commands, Mapping):
            return [self._by_name(key, given, mode, selection) for key, given in commands.items()]
        if mode is not None:
            values = selection.pass_on(
                f"the {mode} of joint_names", commands, len(self.joint_names)
            )
            return [partial(self._world.command, MODES[mode], values, selection, self._scalar_dofs)]
        values = selection.pass_on("the array of action_names", commands, len(self.action_names))
        count, held = len(self._world.model.resting_ctrl), self._held_dofs
        return [
            partial(self._world.set_ctrl, values[..., :count], selection),
            partial(self._world.command, Command.POSITION, values[..., count:], selection, held),
        ]

    def _by_name(self, key: Any, given: Any, mode: str | None, selection: Selection) -> Write:
        """A name that both have means the actuator, unless a mode is stated."""
        part = self.find(key, of_joint=mode is not None or isinstance(given, Mapping))
        if isinstance(part, Actuator):
            ctrl = selection.column(f"the control of {part.name!r}", given)
            return partial(self._world.set_ctrl, ctrl, selection, np.array([part.idx], np.int32))
        parts = dict(given) if isinstance(given, Mapping) else {mode or "position": given}
        for wrong in [name for name in parts if name not in (*MODES, *_IMPEDANCE)][:1]:
            advice = suggest(wrong, (*MODES, *_IMPEDANCE))
            raise ConfigError(f"the command for {part.name!r} has the key {wrong!r}; {advice}")
        if not parts.keys() & MODES.keys():
            raise ConfigError(f"the command for {part.name!r} needs a position, velocity or effort")
        dofs = np.array(dofs_of(part), np.int32)
        values = {name: _numbers(part, name, parts[name], selection) for name in parts}
        if len(values) == 1:
            ((name, targets),) = values.items()
            self._require_gain(part, name, dofs)
            return partial(self._world.command, MODES[name], targets, selection, dofs)
        nothing = np.zeros(len(dofs))
        if "position" not in values:
            if "velocity" in values and "kd" not in values:
                self._require_gain(part, "velocity", dofs)
            values |= {"position": nothing, "kp": nothing}
        elif "kp" not in values:
            self._require_gain(part, "position", dofs)
        law = [values.get(name) for name in _IMPEDANCE]
        return partial(self._world.command_impedance, values["position"], law, selection, dofs)

    def find(self, key: Any, of_joint: bool) -> Actuator | Joint:
        """What a key of a mapping of commands means."""
        if of_joint and isinstance(key, Actuator):
            raise ConfigError(f"{key.name!r} {_IS_ACTUATOR}")
        if isinstance(key, Actuator | Joint):
            key, of_joint = entry_of(key).reference, isinstance(key, Joint)
        finders: list[Callable[[str], Actuator | Joint]] = [self._scene.get_joint]
        if not of_joint:
            finders.insert(0, self._scene.get_actuator)
        names: dict[str, Actuator | Joint] = {
            **self._joints,
            **({} if of_joint else self._actuators),
        }
        if key in names:
            return names[key]
        for find in finders if isinstance(key, str) else ():
            try:
                return find(key)
            except ModelError:
                continue
        if key in self._actuators:
            raise ConfigError(f"{key!r} {_IS_ACTUATOR}")
        advice = suggest(key, names) if names else "the scene has none"
        raise ModelError(f"there is no joint or actuator named {describe(key)}; {advice}")

    def _require_gain(self, joint: Joint, mode: str, dofs: Ints) -> None:
        if mode == "effort":
            return
        model, simulation = self._world.model, self._world.simulation
        built, field = (model.dof.kp, Data.kp) if mode == "position" else (model.dof.kv, Data.kv)
        if not (built[dofs].any() or simulation.read(field, None, dofs).any()):
            raise ModelError(
                f"the joint {joint.name!r} has no gain with which to follow a {mode}: give it "
                'pd=PD(kp, kd, max_torque), or command its actuator, or {"effort": ...}'
            )


def _numbers(joint: Joint, name: str, given: Any, selection: Selection) -> Floats:
    label, least = f"the {name} of {joint.name!r}", 0 if name in ("kp", "kd") else -HUGE
    return at_least(least, label, selection.numbers(label, given, len(dofs_of(joint))))
