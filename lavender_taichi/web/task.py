"""A step of a policy in its task, recorded from their Python for `js/pilot.js`."""

import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe
from lavender_taichi.env.base import LavenderEnv, episodes_of
from lavender_taichi.env.episodes import LARGEST
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals
from lavender_taichi.web.program import Trace, UnrecordableError, record
from lavender_taichi.web.recorded import Recorded, kind_of, registers
from lavender_taichi.web.stand_ins import (
    RecordingBatch,
    RecordingRandom,
    common_row,
    recording_arrays,
)

_STREAM, _HISTORY = "random stream", "observations"  # among what each task remembers
_RECURRENT = "·policy"
_HOOKS = ("act", "measure", "update", "observe", "failure", "success", "set_goal")


def task_of(scene: Scene, policy: Any, most_envs: int) -> tuple[dict[str, Any], set[str]]:
    """Also the kernels that the task's reads launch."""
    task = _checked(scene, policy, most_envs)
    remembered, actor = dict(task._memory._arrays), policy._actor  # noqa: SLF001
    del remembered[_STREAM]
    remembered[_RECURRENT] = np.zeros((task.num_envs, actor.memory_size))
    memory = np.hstack([own.reshape(len(own), -1) for own in remembered.values()], dtype=float)
    kernels: set[str] = set()
    with recording_arrays(task, remembered) as twins:
        step = _Step(task, actor, twins, kernels)
        try:
            program = record(step)
        except Exception as error:  # noqa: BLE001 - the task's code may fail in any way
            raise ConfigError(_refusal(task, error)) from None
    spans = zip(task.command_names, *task.command_range, strict=True)
    return {
        "program": program,
        "memory": list(memory),
        "places": step.places,
        "commands": [{"name": name, "span": [low, high]} for name, low, high in spans],
        "followed": scene.get_link(task.followed).idx if task.followed else None,
    }, kernels


def _checked(scene: Scene, policy: Any, most_envs: int) -> LavenderEnv:
    task = internals(scene).world.task
    if not hasattr(policy, "_actor"):
        raise ConfigError(f"policy must be from load_policy, got {describe(policy)}")
    if not isinstance(task, LavenderEnv):
        raise ConfigError("a policy needs its task's scene: export policy.make_vec().sim.scene")
    sizes = task.observation_space.shape, task.action_space.shape
    own = (policy.observation_size,), (policy.action_size,)
    reasons = {
        "it overrides reset or step, and only hooks can be recorded": not task.is_batched(),
        "it observes pixels, and a page has no cameras": sizes[0] is None,
        "it runs on tensors; call lt.init without arrays='torch'": (
            internals(scene).world.simulation.runtime.torch
        ),
        "recording it needs NumPy 2.1 or later": np.lib.NumpyVersion(np.__version__) < "2.1.0",
        f"it has more than {most_envs} environments": task.num_envs > most_envs,
        f"its observation and action have the shapes {sizes}, and the policy's {own}": sizes != own,
        "it has no episode yet; call reset() first": not episodes_of(task).started,
    }
    for reason in filter(reasons.get, reasons):
        raise ConfigError(f"{type(task).__name__} cannot be exported: {reason}")
    return task


def _refusal(task: LavenderEnv, error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    error = error.__cause__ if isinstance(error.__cause__, UnrecordableError) else error
    hook = next((frame for frame in frames if frame.name in _HOOKS), None)
    where = f"{hook.name}, at {Path(hook.filename).name}:{hook.lineno}," if hook else "it"
    if isinstance(error, UnrecordableError):
        return f"{type(task).__name__} cannot be exported: {where} {error}"
    return (
        f"{type(task).__name__} cannot be exported: {where} needs more than NumPy's arithmetic on "
        f"the state ({type(error).__name__}: {error})"
    )


class _Step:
    """The page's inputs are a flag and the command, and then a flag and the goal."""

    def __init__(
        self,
        task: LavenderEnv,
        actor: Any,
        twins: Mapping[str, Any],
        kernels: set[str],
    ) -> None:
        self._task, self._actor, self._twins, self._kernels = task, actor, twins, kernels
        self._has_goal = np.shape(getattr(task, "goal", ())) == (task.num_envs, 3)
        self.places: dict[str, list[int]] = {}  # in an environment's memory

    def __call__(self, trace: Trace) -> None:
        task, count = self._task, self._task.num_envs
        self._load(trace)
        vars(task)["random"] = lambda envs=None: RecordingRandom(
            trace, count if envs is None else len(envs)
        )
        simulation = internals(task.sim.scene).world.simulation
        batch = RecordingBatch(trace, count, self._kernels)
        with simulation.diverted(batch, simulation.runtime, count):
            ended = self._step(trace, partial(simulation.run, ()))
        cells = [cell for twin in self._twins.values() for cell in common_row(trace, twin)]
        for place, register in enumerate(cells):
            if register != place:
                trace.do("store", place, register)
        flags = np.broadcast_to(np.asarray(ended), (count,))[:, None]
        trace.do("end", *common_row(trace, flags))

    def _load(self, trace: Trace) -> None:
        """First of all, so that each number's register is its place in the memory."""
        for twin in self._twins.values():
            row = [trace.do("load") for _ in range(twin.size // len(twin))]
            twin[:] = registers(trace, np.reshape(row, twin.shape[1:]), kind_of(twin.stands_for))
        task, loaded = self._task, trace.size
        self.places = {
            "observation": common_row(trace, self._twins[_HISTORY]),
            "action": common_row(trace, task.action),
            "command": common_row(trace, task.command) if task.command_names else [],
            "goal": common_row(trace, task.goal) if self._has_goal else [],
        }
        if trace.size > loaded:
            raise UnrecordableError("has a command or a goal that is not from remember()")

    def _step(self, trace: Trace, outdate: Callable[[], None]) -> Any:
        """`Episodes.step` without rewards. Returns whether the episode has ended."""
        task, history, commands = self._task, self._twins[_HISTORY], len(self._task.command_names)
        inputs = registers(trace, [trace.do("input", k) for k in range(commands + 5)])
        is_commanded, is_led = inputs[0], inputs[commands + 1]
        task.measure()
        task.previous_action[:] = task.action
        memory, space = self._twins[_RECURRENT], task.action_space
        action, memory[:] = self._actor.step(history.reshape(task.num_envs, -1), None, memory)
        task.action[:] = action.clip(space.low, space.high)  # type: ignore[attr-defined]
        task.act(task.action.copy())
        trace.do("step")
        outdate()
        task.steps += 1
        if self._has_goal and is_led:
            task.set_goal(inputs[-3:])
        task.measure()
        task.update()
        if commands:
            task.command[:] = np.where(is_commanded, inputs[1 : commands + 1], task.command)
        history[:, 1:] = history[:, :-1].copy()
        history[:, 0] = _joined(task.observe()).clip(-LARGEST, LARGEST)
        is_over = (task.steps >= task.horizon) & np.logical_not(commands or is_led)
        is_won = task.ends_on_success and task.success()
        return np.logical_or(np.logical_or(is_over, is_won), task.failure())


def _joined(parts: Any) -> Any:
    parts = parts.values() if isinstance(parts, Mapping) else parts
    arrays = map(np.asarray, [parts] if isinstance(parts, np.ndarray) else parts)
    return np.hstack([part.reshape(len(part), -1) for part in arrays], dtype=object).view(Recorded)
