"""How a policy meets its task: what a checkpoint and an ONNX file say besides the weights."""

import json
import math
from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe
from lavender_taichi.env.task import Named, Task
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl.drives import drives_of

Interface = dict[str, Any]


def interface_of(envs: BatchedEnv) -> Interface:
    """It steps the environments, so reset them afterwards."""
    task, drives = envs.task, drives_of(envs)
    parts, image = observation_parts(task), image_shape(envs)
    frame = [column for name, width in parts.items() for column in _columns(name, width)]
    history = state_size(envs) // len(frame)
    actions = _columns("action", task.action.shape[1])
    if task.action_size is None:
        actions = [own or plain for own, plain in zip(task.sim.action_names, actions, strict=True)]
    owner = f"{type(task).__name__}.policy_metadata()"
    found: Interface = {
        "control_dt": task.control_dt,
        "observation_names": frame,
        "observation_parts": parts,
        "history": history,
        "action_names": actions,
        "clip_actions": bool(task.clip_actions),
        **({"pixels": image} if image else {}),
        **drives,
        **task.policy_metadata(),
    }
    for key, count in (("observation_names", len(frame)), ("action_names", len(actions))):
        if len(found[key]) != count:
            raise ConfigError(f"{owner} needs {count} {key}, got {describe(found[key])}")
    ages = ["", *(f"@-{age}" for age in range(1, history))]
    found["observation_names"] = [f"{x}{age}" for age in ages for x in found["observation_names"]]
    try:
        text = json.dumps(found, default=_listed)
    except TypeError as error:
        raise ConfigError(f"{owner} is not JSON: {error}") from None
    return dict(json.loads(text, parse_constant=lambda _: None))  # JSON has no infinity


def state_size(envs: BatchedEnv) -> int:
    space: Any = envs.single_observation_space
    return int((space["state"] if isinstance(space, Mapping) else space).shape[0])


def image_shape(envs: BatchedEnv) -> tuple[int, ...] | None:
    space: Any = envs.single_observation_space
    return space["pixels"].shape if isinstance(space, Mapping) else None


def observation_parts(task: Task) -> dict[str, int]:
    """The width of each. One that has no name is called as the attribute that holds it."""
    parts: Any = task.observe()
    given: list[str | None] = list(parts.names) if isinstance(parts, Named) else []
    if isinstance(parts, Mapping):
        given, parts = list(map(str, parts)), parts.values()
    parts = [parts] if hasattr(parts, "shape") else list(parts)
    attributes = {id(value): name.lstrip("_") for name, value in vars(task).items()}
    widths: dict[str, int] = {}
    for own, part in zip_longest(given, parts):
        name = own or attributes.get(id(part))
        if not own and name in (None, *given, *widths):
            name = f"part_{len(widths)}"
        widths[str(name)] = math.prod(np.shape(part)[1:])
    return widths


def _columns(name: str, width: int) -> list[str]:
    return [name] if width == 1 else [f"{name}[{column}]" for column in range(width)]


def _listed(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"it holds a {type(value).__name__}")
    return value.tolist()
