"""Tasks by id. They are kept in Gymnasium's registry, so `gymnasium.make` finds them too."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import SyncVectorEnv, VectorEnv

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.env.task_ids import BUNDLED_TASKS

if TYPE_CHECKING:
    from lavender_taichi.env.base import LavenderEnv

_BATCH_OF = "batch of "

_ids: list[str] = []


def register(id: str, entry_point: "type[LavenderEnv] | str", **options: Any) -> None:  # noqa: A002
    """`entry_point` is a class, or "module:Class". `options` are the defaults of its arguments."""
    if not (isinstance(entry_point, type) or (isinstance(entry_point, str) and ":" in entry_point)):
        raise ConfigError(f"a task is a class or 'module:Class', got {entry_point!r}")
    if id in gymnasium.registry:
        raise ConfigError(f"{id!r} is registered already; give this task another name or version")
    try:
        gymnasium.register(
            id,
            entry_point,  # type: ignore[arg-type]
            vector_entry_point=_batch_entry_point(entry_point),
            order_enforce=False,
            disable_env_checker=True,
            kwargs=options,
        )
    except (gymnasium.error.Error, TypeError) as error:
        raise ConfigError(f"{id!r} cannot be registered: {error}") from None
    _ids.append(id)


def list_envs() -> list[str]:
    """The ids of the bundled tasks, and of those that `register` added."""
    return [name for name in _ids if name in gymnasium.registry]


def spec(id: str) -> EnvSpec:  # noqa: A002
    """A task's entry in Gymnasium's registry, with its horizon as `max_episode_steps`."""
    found = entry_of(id)
    kind = _class_of(found.entry_point)
    horizon = found.kwargs.get("horizon") or kind.horizon
    return replace(found, max_episode_steps=horizon) if kind.is_batched() else found


def entry_of(id: str) -> EnvSpec:  # noqa: A002
    """An id without a version means the latest.

    It has no `max_episode_steps`, for which Gymnasium would wrap the task and overrule `horizon=`.
    """
    known = sorted(map(gymnasium.spec, list_envs()), key=lambda each: each.version or 0)
    if matching := [each for each in known if id in (each.id, each.id.rpartition("-v")[0])]:
        return matching[-1]
    from lavender_taichi.core.validation import describe, suggest

    raise ConfigError(f"there is no task {describe(id)}; {suggest(id, list_envs())}")


def make(id: str, **options: Any) -> "LavenderEnv":  # noqa: A002
    """One environment, with no wrapper. `options` go to the task's class."""
    if "num_envs" in options:
        raise ConfigError("make gives one environment; for num_envs, call make_vec")
    return gymnasium.make(entry_of(id).id, **options)  # type: ignore[return-value]


def make_vec(id: str, num_envs: int = 1, **options: Any) -> VectorEnv[Any, Any, Any]:  # noqa: A002
    """A vector on one batched scene. `options` are the task's, and `autoreset_mode`.

    That is "same_step" by default, or "next_step", "disabled" or Gymnasium's `AutoresetMode`.
    """
    return gymnasium.make_vec(entry_of(id).id, num_envs, **options)


def _batch_entry_point(entry_point: Any) -> Any:
    """A text where the task's is one, as a spec that holds a function cannot be saved as JSON."""
    if isinstance(entry_point, str):
        return f"{__name__}:{_BATCH_OF}{entry_point.replace(':', ' ')}"
    return partial(_batch, entry_point)


def __getattr__(name: str) -> Any:
    if not name.startswith(_BATCH_OF):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return partial(_batch, name.removeprefix(_BATCH_OF).replace(" ", ":"))


def _class_of(entry_point: Any) -> Any:
    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


def _batch(
    entry_point: Any, num_envs: int = 1, autoreset_mode: Any = "same_step", **options: Any
) -> VectorEnv[Any, Any, Any]:
    """A task that overrides `reset` or `step` is about one world, so each row gets a scene."""
    from lavender_taichi.env.vector import BatchedEnv, mode_of

    kind, mode = _class_of(entry_point), mode_of(autoreset_mode)
    limit = options.pop("max_episode_steps", None)  # a spec's is the class's, and yields to another
    if limit is not None and not (limit == kind.horizon and "horizon" in options):
        options["horizon"] = limit
    if kind.is_batched():
        return BatchedEnv(kind(num_envs=num_envs, **options), mode)
    rows = [partial(kind, **options)] * num_envs
    return SyncVectorEnv(rows, autoreset_mode=mode)


for _name, _module in BUNDLED_TASKS.items():
    register(f"{_name}-v0", f"lavender_taichi.env.tasks.{_module}:{_name}")
