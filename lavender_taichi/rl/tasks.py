"""Finding a task by the name that a user gives, building it, and seeding it."""

import importlib.util
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.paths import expanded
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.env import registry
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.task_ids import BUNDLED_TASKS
from lavender_taichi.env.vector import BatchedEnv

MOST_SEED = 2**31 - 1
MOST_ROWS = 2**32

_adopted: dict[str, type[LavenderEnv]] = {}


def first_row_seed(seed: int, *, training: bool) -> int:
    """Row `i` gets this plus `i`, so each seed of training and of evaluation has its own range."""
    return (training * (MOST_SEED + 1) + seed) * MOST_ROWS


def task_name(given: str, folder: Path) -> str:
    """A name that means the same in any folder. It runs no code."""
    source, colon, name = given.rpartition(":")
    if colon:
        return f"{expanded(source, folder).resolve()}:{name}" if source.endswith(".py") else given
    if (name := name.removesuffix("-v0")) not in BUNDLED_TASKS:
        raise ConfigError(
            f"there is no bundled task {describe(given)}; {suggest(given, BUNDLED_TASKS)}\n"
            "Name a task of your own as module:Class or file.py:Class"
        )
    return name


def adopted(task: Any) -> tuple[str, dict[str, Any]]:
    """A name and options for what Python gave, which may also be a class or a registered id."""
    options = {}
    if isinstance(task, str) and task.removesuffix("-v0") not in BUNDLED_TASKS:
        with suppress(ConfigError):  # it may be a file or a class's name
            entry = registry.entry_of(task)
            task, options = entry.entry_point, entry.kwargs
            task = task_class(task) if isinstance(task, str) else task
    if isinstance(task, type) and issubclass(task, LavenderEnv):
        _adopted[name := f"{task.__module__}:{task.__name__}"] = task
        return name, options
    if not isinstance(task, str | os.PathLike):
        raise ConfigError(
            f"a task is an id, a file or a subclass of LavenderEnv, got {describe(task)}"
        )
    return os.fspath(task), options


def is_trusted(name: str) -> bool:
    """Whether building it runs no code but ours, or that which this process was given."""
    return name in BUNDLED_TASKS or name in _adopted


def build_task(name: str, num_envs: int, options: Mapping[str, Any]) -> BatchedEnv:
    kind = task_class(name)
    if not kind.is_batched():
        raise ConfigError(
            f"{kind.__name__} overrides reset or step, so it cannot run as one batch; write it "
            "with the hooks of LavenderEnv, or give it to a trainer for Gymnasium"
        )
    with misfit_options_reported(kind):
        return BatchedEnv(kind(num_envs=num_envs, **options))


@contextmanager
def misfit_options_reported(kind: type[LavenderEnv]) -> Iterator[None]:
    """A `TypeError` from a task's hooks keeps its traceback."""
    try:
        yield
    except TypeError as error:
        said = str(error).partition(" was raised from")[0]  # which Gymnasium adds
        called = "|".join(re.escape(f"{base.__name__}.__init__") for base in kind.__mro__)
        if not re.search(rf"\b({called}|{re.escape(kind.__name__)})\(\) .*argument", said):
            raise
        if said.endswith("unexpected keyword argument 'num_envs'"):
            said += "; take **options, and pass them to super().__init__"
        raise ConfigError(f"the options do not fit {kind.__name__}: {said}") from None


def task_class(name: str) -> type[LavenderEnv]:
    if name in _adopted:
        return _adopted[name]
    if name in BUNDLED_TASKS:
        name = str(registry.spec(name).entry_point)
    source, _, wanted = name.rpartition(":")
    module = _run_file(Path(source)) if source.endswith(".py") else _import(source)
    classes = {
        key: value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, LavenderEnv) and value is not LavenderEnv
    }
    if wanted not in classes:
        advice = suggest(wanted, classes) if classes else "it has no subclass of LavenderEnv"
        raise ConfigError(f"{source} has no task {wanted!r}; {advice}")
    return classes[wanted]


def _import(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise ConfigError(f"{name!r} is neither a module's name nor a .py file")
    if name.partition(".")[0] != "lavender_taichi":
        _search_too(Path.cwd())
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ConfigError(f"cannot import {name}: {error}") from None


def _run_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_lavender_task_{path.stem}", path)
    if not (is_file(path) and spec and spec.loader):
        raise ConfigError(f"there is no file {str(path)!r}")
    _search_too(path.parent)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _search_too(folder: Path) -> None:
    """Last, so that a file there cannot stand in for an installed package."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
