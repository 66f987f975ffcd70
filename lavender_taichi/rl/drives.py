"""Which joint each action drives, and how. `act` is any code, so this is found by trying it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lavender_taichi.core.enums import JointType
from lavender_taichi.env.task import Array
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import dofs_of, internals

_OPEN = np.array([-np.inf, np.inf])
_TOLERANCE = 1e-4  # of an action
_MOST_ROWS = 64


class _Drive(NamedTuple):
    """It turns an input into a joint's target, which is `shift + factor * input`."""

    name: str
    joint: str
    mode: str
    shift: float
    factor: float
    kp: float
    kd: float
    input_range: Array
    torque_range: Array


def drives_of(envs: BatchedEnv) -> dict[str, Any]:
    """Lists with an entry for each action; or none, unless each sets one target and no more."""
    scene, size = envs.sim.scene, envs.task.action.shape[1]
    trial = np.random.default_rng(0).permutation(np.linspace(-0.9, -0.1, size))
    envs.reset(seed=0)
    inputs, going = [], np.ones(envs.num_envs, bool)
    for action in (0, 1, trial):
        _, _, terminated, truncated, _ = envs.step(np.zeros((envs.num_envs, size)) + action)
        going &= ~np.array((terminated | truncated).tolist())
        inputs.append(np.hstack([_read(scene, Data.ctrl), _read(scene, Data.command_target)]))
    if not (size and going.any()):
        return {}
    at_zero, at_one, tried = (each[going][:_MOST_ROWS] for each in inputs)
    offsets, scales = at_zero[0], at_one[0] - at_zero[0]
    errors = np.abs(tried - offsets - scales * trial[:, None, None]).max(axis=1)
    follows = errors < _TOLERANCE * np.abs(scales)  # by action and input
    known = dict(_of_actuators(scene)) | dict(_of_commands(scene, int(going.argmax())))
    places = follows.nonzero()[1].tolist()
    if (follows.sum(axis=1) != 1).any() or not known.keys() >= set(places):
        return {}
    drive: Any = _Drive._make(map(np.array, zip(*(known[x] for x in places), strict=True)))
    shift, factor = np.array([drive.shift, drive.factor])
    found = {
        "action_names": drive.name,
        "joint_names": drive.joint,
        "control_modes": drive.mode,
        "default_pose": shift + factor * offsets[places],
        "action_scale": factor * scales[places],
        "target_range": np.sort(shift[:, None] + factor[:, None] * drive.input_range),
        "kp": drive.kp,
        "kd": drive.kd,
        "torque_range": drive.torque_range,
    }
    if max(places) < _read(scene, Data.ctrl).shape[1]:
        found |= {"ctrl_offset": offsets[places], "ctrl_scale": scales[places]}
    return found


def _of_actuators(scene: Scene) -> Iterator[tuple[int, _Drive]]:
    """By their place among the controls. Those with a memory or a law of their own are left out."""
    model = internals(scene).world.model
    table = model.actuator
    built = np.column_stack([table.gain[:, 0], table.bias[:, 1:]])
    gains = _shared(scene, Data.actuator_gains, built)
    for name, actuator in internals(scene).named("actuator").items():
        row, joint = actuator.idx, actuator.joint_name
        if not joint or model.joint.type[scene.get_joint(joint).idx] < JointType.SLIDE:
            continue
        gear, (gain, on_length, on_speed) = (
            model.term.coefficient[table.term_start[row]],
            gains[row],
        )
        if (
            table.affine[row]
            and table.activation[row] < 0
            and gain
            and not any(table.gain[row, 1:])
        ):
            kp, kd = 0 - gear**2 * on_length, 0 - gear**2 * on_speed
            mode, unit = ("position", kp) if kp else ("velocity", kd) if kd else ("effort", 1)
            dof = dofs_of(scene.get_joint(joint))[0]
            torques = np.sort(gear * table.force_range[row]).clip(*model.dof.actuation_range[dof])
            law = gear * table.bias[row, 0] / unit, gear * gain / unit, kp, kd
            yield row, _Drive(name, joint, mode, *law, table.ctrl_range[row], torques)


def _of_commands(scene: Scene, env: int) -> Iterator[tuple[int, _Drive]]:
    """The joints that have a position as their command, by their place after the controls."""
    model, first = internals(scene).world.model, _read(scene, Data.ctrl).shape[1]
    kp, kd = _shared(scene, Data.kp, model.dof.kp), _shared(scene, Data.kv, model.dof.kv)
    torques = _shared(scene, Data.force_range, model.dof.force_range)
    commands = _read(scene, Data.command)[env]
    for name, joint in internals(scene).named("joint").items():
        dof, *more = dofs_of(joint)
        if not more and commands[dof] == Command.POSITION:
            law = 0, 1, kp[dof], kd[dof]
            yield first + dof, _Drive(name, name, "position", *law, _OPEN, torques[dof])


def _shared(scene: Scene, field: Field[Any], built: Array) -> Array:
    """What the task has set everywhere, but not what it has drawn for each environment."""
    rows = _read(scene, field).reshape(scene.n_envs, *built.shape)
    is_set = (rows == rows[0]).all(axis=0) & ~np.isclose(rows[0], built.clip(-HUGE, HUGE))
    return np.where(is_set, rows[0], built)


def _read(scene: Scene, field: Field[Any]) -> Array:
    return np.asarray(internals(scene).world.simulation.read(field), np.float64)
