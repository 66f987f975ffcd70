"""Each actuator as a <general>, and one more for each dof that a command drives."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.compiler.bodies.tree import Entity
from lavender_taichi.core.columns import Floats
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.loaders.mjcf.shortcuts import GENERAL
from lavender_taichi.loaders.mjcf_writer.draft import Draft, add, limits
from lavender_taichi.model import abilities
from lavender_taichi.spec.devices import MotorSpec, MuscleSpec, OrientationSpec, PidSpec
from lavender_taichi.spec.parts import UNLIMITED, ActuatorSpec

IDLE_GROUP = 5  # of the actuators that keep their control, and do nothing

_TARGETS = {"jointinparent": "joint", "cranksite": "site"}


def write_actuators(draft: Draft) -> list[float]:
    """Returns the controls of those that were added for commands."""
    model, table = draft.model, draft.model.actuator
    gains = draft.value(Data.actuator_gains, np.c_[table.gain[:, 0], table.bias[:, 1:]])
    strengths = draft.value(Data.actuator_strength, np.ones(len(table)))
    delays = draft.value(Data.actuator_delay, abilities.delays(model))
    commands = draft.value(Data.command, model.dof.held * Command.POSITION)
    for row, (entity, spec) in enumerate(draft.tree.actuators):
        is_further_axis = isinstance(spec.device, OrientationSpec) and spec.device.axis > 0
        if spec.transmission == "none" or is_further_axis:
            continue  # a further input of an earlier one
        name, strength = draft.name("actuator", entity, spec.name), strengths[row]
        if spec.device and strength != 1:
            draft.lose("actuators whose strength is left at 1", name)
            strength = 1
        if spec.max_speed:
            draft.lose("actuators whose force does not fall with their speed", name)
        gain = strength * np.array([gains[row, 0], *table.gain[row, 1:]])
        bias = strength * np.array([table.bias[row, 0], *gains[row, 1:]])
        is_limited = np.isfinite(spec.force_range)
        taken = commands[model.term.dof[table.term_start[row] :][: table.term_count[row]]] > 0
        if taken.any() and not taken.all():
            draft.lose("actuators that still act on dofs which commands have taken", name)
        keys = _transmission(draft, entity, spec) | {
            "gear": table.gear[row],
            "ctrlrange": limits(spec.ctrl_range),
            "forcerange": limits(np.multiply(spec.force_range, np.where(is_limited, strength, 1))),
            "group": IDLE_GROUP if not spec.enabled or (len(taken) and taken.all()) else 0,
        }
        if delays[row] != abilities.delays(model)[row] or (delays[row] and not spec.samples):
            seconds = delays[row] * model.physics.timestep
            keys |= {"delay": seconds, "nsample": delays[row] + 1} if seconds else {}
        elif spec.samples:
            interp = ("zoh", "linear", "cubic")[spec.interpolation]
            keys |= {"delay": spec.delay, "nsample": spec.samples, "interp": interp}
        further = [each for _, each in draft.tree.actuators[row : row + 3]]
        keys |= _affine(spec, gain, bias) | _device(spec, bias, further)
        add(draft.section("actuator"), "general", GENERAL, name=name, **keys)
    return _write_commands(draft, commands)


def _transmission(draft: Draft, entity: Entity, spec: ActuatorSpec) -> dict[str, Any]:
    kind, reference = spec.transmission, draft.name("site", entity, spec.reference_site)
    return {
        kind: draft.name(_TARGETS.get(kind, kind), entity, spec.target),
        "slidersite" if kind == "cranksite" else "refsite": reference,
        "cranklength": spec.rod_length,
    }


def _affine(spec: ActuatorSpec, gain: Floats, bias: Floats) -> dict[str, Any]:
    return {
        "gaintype": "affine" if gain[1:].any() else "fixed",
        "gainprm": gain,
        "biastype": "affine" if bias.any() else "none",
        "biasprm": bias if bias.any() else None,
        "dyntype": spec.dynamics,
        "dynprm": spec.time_constant if spec.dynamics.startswith("filter") else None,
        "actrange": limits(spec.activation_range),
        "actearly": spec.acts_early,
    }


def _device(spec: ActuatorSpec, bias: Floats, inputs: Sequence[ActuatorSpec]) -> dict[str, Any]:
    """The reverse of `loaders/mjcf/devices.py`."""
    keys: dict[str, Any] = {}
    match device := spec.device:
        case MuscleSpec():
            for part, curve in (("gain", device.active), ("bias", device.passive)):
                if curve:
                    keys |= {f"{part}type": "muscle", f"{part}prm": curve}
                    keys["lengthrange"] = device.length_range
            keys |= {"dynprm": device.times} if spec.dynamics == "muscle" else {}
        case MotorSpec():
            keys = dict.fromkeys(("gaintype", "biastype", "dyntype"), "dcmotor") | {
                "input": " ".join(device.inputs) or "none",
                "actearly": True,
                "actdim": spec.activation_count,
                "gainprm": _zero_if_open(
                    *(device.resistance, device.constant, device.temperature_coefficient, 0),
                    *(-bias[1], device.ki, -bias[2], device.voltage_limit),
                ),
                "biasprm": (*device.cogging, *device.stribeck),
                "dynprm": _zero_if_open(
                    *(device.current_time, device.current_rate_limit, device.thermal_resistance),
                    *(device.heat_capacity, device.ambient, device.bristle_stiffness),
                    *(device.bristle_damping, device.slew_rate, device.integral_limit),
                ),
            }
        case PidSpec():
            ranges = dict(zip(device.inputs, (each.ctrl_range for each in inputs), strict=False))
            keys = {"gaintype": "pid", "biastype": "affine", "gainprm": device.ki} | {
                "input": " ".join(device.inputs),
                "dyntype": "pid" if spec.activation_count else "none",
                "actdim": spec.activation_count,
                "dynprm": _zero_if_open(device.integral_limit, device.slew_rate),
                "ctrlrange": limits(ranges.get("pos", UNLIMITED)),
                **{f"{name}range": limits(ranges.get(name, UNLIMITED)) for name in ("vel", "ff")},
            }
        case OrientationSpec():
            most = spec.force_range[1]
            keys = {"gaintype": "so3", "biastype": "so3", "gear": None} | {
                "input": "quat" if device.takes_quaternion else "expmap",
                "forcerange": (0, most) if most < math.inf else None,
            }
    return keys


def _zero_if_open(*numbers: float) -> list[float]:
    return [0 if number == math.inf else number for number in numbers]


def _write_commands(draft: Draft, commands: Floats) -> list[float]:
    model, dof, targets = draft.model, draft.model.dof, []
    step = model.physics.timestep
    at_rest = model.coordinate.qpos0[model.joint.qpos_start[dof.joint]]
    goals = draft.value(Data.command_target, at_rest)
    kps, kvs = draft.value(Data.kp, dof.kp), draft.value(Data.kv, dof.kv)
    ranges = draft.value(Data.force_range, dof.force_range.clip(-HUGE, HUGE))
    ranges[np.abs(ranges) > HUGE / 2] *= np.inf
    for entity in draft.tree.entities:
        for row in (row for row in entity.dofs if commands[row]):
            joint, kp, kv = draft.tree.joints[dof.joint[row]], kps[row], kvs[row]
            name = draft.name("joint", entity, joint.spec.name)
            law = {
                Command.POSITION: (kp, 0, -kp, -kv),
                Command.VELOCITY: (kv, 0, 0, -kv),
                Command.FORCE: (1, 0, 0, 0),
            }.get(Command(int(commands[row])))
            if not (law and name and joint.is_scalar):
                draft.lose("joints whose command is left out", name)
                continue
            if np.isfinite(ranges[row]).any() and -law[3] * step * dof.invweight[row] > 2:
                draft.lose("joints whose gains make MuJoCo chatter at their force limit", name)
            add(
                draft.section("actuator"),
                "general",
                GENERAL,
                name=draft.new_name("actuator", name),
                joint=name,
                gainprm=law[0],
                biastype="affine",
                biasprm=law[1:],
                forcerange=limits(ranges[row]),
            )
            targets.append(float(goals[row]))
    return targets
