"""The hooks that describe a task, and the helpers that they can call."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lavender_taichi.core.arrays import column_stack
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.env.memory import Memory
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.runtime import CodeSceneEnv
from lavender_taichi.scene import Scene

Array = NDArray[Any]
Parts = Mapping[str, ArrayLike] | Sequence[ArrayLike]


class Named(list[Any]):
    """Parts with names, for a task whose subclasses may extend its observation as a list."""

    def __init__(self, /, **parts: Any) -> None:
        super().__init__(parts.values())
        self._given = parts

    @property
    def names(self) -> tuple[str | None, ...]:
        """Of the parts as they are now. One that took another's place has that one's name."""
        unused, names = dict(self._given), list[str | None]()
        for part in self:
            names.append(name := next((key for key in unused if unused[key] is part), None))
            unused.pop(name or "", None)
        if len(self) != len(self._given):
            return tuple(names)
        pairs = zip(names, self._given, strict=True)
        return tuple(name or (former if former in unused else None) for name, former in pairs)

    def and_also(self, /, **more: Any) -> "Named":
        joined = Named(**self._given, **more)
        joined[: len(self._given)] = self
        return joined


class Task:
    """Every array has a row for each environment, also where there is only one."""

    control_dt = 1 / 60
    max_substep: float | None = None  # None is the scene's own
    horizon = 600  # steps, after which an episode is truncated
    ends_on_success = False  # otherwise `success` counts at an episode's last step
    action_size: int | None = None  # None is one for each of `sim.action_names`
    clip_actions = True  # to -1 and 1
    takes_tensors = False  # whether the hooks also run on tensors. Each class says so for its own
    keyframe: str | None = None  # at which episodes start
    view: tuple[Sequence[float], Sequence[float]] = ((2.0, -2.0, 1.5), (0.0, 0.0, 0.3))  # from, to
    followed: str | None = None  # the link that the view moves with, over the ground

    sim: CodeSceneEnv
    num_envs: int
    xp: Any  # the functions of the array API standard, for NumPy or for PyTorch
    steps: Array  # taken in each episode so far
    action: Array  # the latest; zeros after a reset
    previous_action: Array
    goal: Array  # where a task has one. If it is a point in the world, a viewer can move it
    command: Array  # likewise: a viewer has a slider for each of its parts
    command_names: Sequence[str] = ()
    command_range: tuple[Any, Any] = ((), ())  # the lowest and the highest
    _memory: Memory
    _is_traceable = False  # whether its step may be compiled: see `env/compiled`

    def build_scene(self) -> Scene:
        """The scene of one environment, not yet built."""
        raise ConfigError(f"{type(self).__name__} needs a build_scene method, or a scene= argument")

    def setup(self) -> None:
        """Called once, after the scene is built: the place to `remember` arrays."""

    def start(self, envs: Envs, random: Random) -> None:
        """Draw the start and the goal of new episodes in `envs`, which have just been reset."""

    def act(self, action: Array) -> None:
        """Turn actions, `(num_envs, action_size)`, into commands."""
        self.sim.command(action)

    def measure(self) -> None:
        """Read what the hooks below share. It runs after steps, resets and restores alike."""

    def update(self) -> None:
        """Change what the task remembers. It runs once in each step, after `measure`."""

    def observe(self) -> Parts:
        """Its parts, by name or as a list. Each is `(num_envs, ...)`; all are joined flat."""
        raise ConfigError(f"{type(self).__name__} needs an observe method")

    def observe_privileged(self) -> Parts:
        """What a critic may know besides. It is given as `info["privileged"]`."""
        return ()

    def reward_terms(self) -> Mapping[str, ArrayLike]:
        """By name, each `(num_envs,)` or one number. The reward is their sum."""
        return {}

    def success(self) -> ArrayLike:
        """A flag for each row. It ends the episode only with `ends_on_success`."""
        return False

    def failure(self) -> ArrayLike:
        """A flag for each row. It ends an episode, which then is no success."""
        return False

    def mirror(self) -> Mapping[str, tuple[ArrayLike | None, ArrayLike]]:
        """For `"action"` and observed parts, the `order` and `signs` that swap left and right.

        The image is `signs * part[:, order]`, and None keeps the order. Other parts do not change.
        """
        return {}

    def policy_metadata(self) -> Mapping[str, Any]:
        """What else a user of its policy must know. It goes into the ONNX file, as JSON."""
        return {}

    def set_goal(self, point: Array) -> None:
        """Move every environment's goal to a point in the world, as a viewer does."""
        self.goal[:] = self.constant(point)

    def remember(
        self, name: str, *shape: int, dtype: DTypeLike = np.float32, lasting: bool = False
    ) -> Array:
        """An array of zeros that snapshots hold. Change it in place.

        A reset zeroes its rows; if it is `lasting`, only a reset with a seed does.
        """
        return self._memory.add(name, shape, dtype, lasting)

    def constant(self, values: Any, dtype: DTypeLike | None = None) -> Any:
        """Numbers that do not change, as an array that can be used with the others."""
        return self._memory.constant(np.asanyarray(values, dtype))

    def column_stack(self, parts: Sequence[Any]) -> Any:
        """Arrays with a row for each environment, and plain numbers, side by side."""
        return column_stack(parts)

    def which(self, flags: Array) -> Envs:
        """The rows whose flag is set, in the form of `start`'s `envs`. It never waits for a GPU."""
        envs: Envs = self._memory.which(flags)
        return envs

    def random(self, envs: Envs | None = None) -> Random:
        """Draws for some environments, or for all. Call it only from `start` and `update`."""
        return Random(self._memory.streams, slice(None) if envs is None else envs)
