"""The settings of a training run. docs/training.md describes each one."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat
from pydantic_core import to_jsonable_python

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.paths import CONFIGS_DIR, expanded
from lavender_taichi.core.shape_keys import Share
from lavender_taichi.core.validation import KeyPath, Settings, describe, invalid
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.format import FORMAT_VERSION
from lavender_taichi.rl.tasks import MOST_SEED, adopted, task_name

_Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=8192)], ...], Field(max_length=16)]

_FOLDER = CONFIGS_DIR / "train"
_MOST_SAMPLES = 2**26  # in one rollout
_WHOLE = re.compile(r"[+-]?\d{1,30}")
_REAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?")


def _no_switch(given: Any) -> Any:
    if given is True:  # which would pass for a width of 1
        raise invalid(message="it is the width of the memory, so give a number such as 64")
    return given


class TrainingConfig(Settings):
    version: int = FORMAT_VERSION
    task: str
    options: dict[str, Any] = Field(default_factory=dict)
    seed: int = Field(0, ge=0, le=MOST_SEED)

    total_steps: int = Field(10_000_000, ge=1, le=10**15)
    stop_at_success: Share | None = None
    stop_after_seconds: PositiveFloat | None = None
    checkpoint_seconds: float = Field(30, ge=0)

    num_envs: int = Field(1024, ge=1, le=2**24)
    rollout_steps: int = Field(24, ge=1)
    epochs: int = Field(4, ge=1, le=1000)
    minibatches: int = Field(6, ge=1)

    discount: Share = 0.99
    gae_lambda: Share = 0.95
    clip: PositiveFloat = 0.2
    entropy_weight: float = Field(0.0, ge=0)
    mirror_weight: float = Field(0.0, ge=0)
    learning_rate: PositiveFloat = 1e-3
    schedule: Literal["adaptive", "linear"] = "adaptive"
    target_kl: PositiveFloat = 0.02
    max_grad_norm: PositiveFloat = 1.0

    actor: _Widths = (128, 128)
    critic: _Widths = (128, 128)
    encoder: Annotated[_Widths, Field(min_length=1)] = (16, 32, 32)
    recurrent: Annotated[int, BeforeValidator(_no_switch)] = Field(0, ge=0, le=8192)
    activation: Literal["elu", "relu", "tanh"] = "elu"
    bfloat16: bool = False
    initial_std: PositiveFloat = 0.5


def load_config(task: str, overrides: Sequence[str] = ()) -> TrainingConfig:
    """`task` is a YAML file, a bundled task, `module:Class` or `file.py:Class`."""
    if task.lower().endswith((".yaml", ".yml")):
        path = expanded(task, Path.cwd())
        if not is_file(path) and Path(task).parent == Path("configs/train"):
            path = _FOLDER / path.name  # an installed package has them, wherever it is run
        if not is_file(path):
            raise ConfigError(f"there is no file {task!r}")
        named = {}
    else:
        named = {"task": task_name(task, Path.cwd())}
        own = _FOLDER / f"{named['task']}.yaml"
        path = own if ":" not in task and is_file(own) else _FOLDER / "default.yaml"
    document = Document(path, overrides)
    document.check_version()
    with document.blame():
        config = TrainingConfig(**named | document.values)
        _check_sizes(config)
    with document.blame("task"):
        name = task_name(config.task, document.folder_for("task"))
    options = _typed(config.options, ("options",), document)
    return config.model_copy(update={"task": name, "options": options})


def config_from(task: Any, settings: Mapping[str, Any]) -> TrainingConfig:
    """Of `train`'s arguments. Options are laid over those of the task's file and its id."""
    task, options = adopted(task)
    own = load_config(task).model_dump()
    try:
        given, options = to_jsonable_python([settings, options], fallback=lambda x: x.tolist())
    except (AttributeError, ValueError):
        raise ConfigError(
            "a run stores its settings, so they must be numbers, texts, paths, lists and dicts, "
            f"got {describe({**options, **settings})}"
        ) from None
    config = TrainingConfig(**own | {"options": {}} | given)
    _check_sizes(config)
    return config.model_copy(update={"options": own["options"] | options | config.options})


def is_training(document: Document) -> bool:
    """Whether it has a setting that only a training has, and no part of an experiment."""
    keys, own = document.values.keys(), TrainingConfig.model_fields.keys() - {"version", "seed"}
    has_own = document.path.parent == _FOLDER or not keys.isdisjoint(own)
    return has_own and keys.isdisjoint({"scene", "stages", "sweep"})


def load_options(overrides: Sequence[str]) -> dict[str, Any]:
    """The task's options that assignments such as `options.horizon=100` give."""
    document = Document(_FOLDER / "default.yaml")
    for assignment in overrides:
        if not assignment.startswith("options."):
            raise ConfigError(f"--set {assignment}: only options.NAME=VALUE can be set here")
        document.override(assignment)
    return dict(_typed(document.values.get("options", {}), ("options",), document))


def _check_sizes(config: TrainingConfig) -> None:
    samples = config.num_envs * config.rollout_steps
    if not 2 * config.minibatches <= samples <= _MOST_SAMPLES:
        raise invalid(
            "num_envs",
            message=f"num_envs times rollout_steps is {samples:,}, but must be from twice "
            f"the {config.minibatches:,} minibatches to {_MOST_SAMPLES:,}",
        )


def _typed(value: Any, path: KeyPath, document: Document) -> Any:
    """A task's options have no schema, so each is taken for what it looks like."""
    if isinstance(value, dict):
        return {key: _typed(each, (*path, key), document) for key, each in value.items()}
    if isinstance(value, list):
        return [_typed(each, (*path, index), document) for index, each in enumerate(value)]
    if value is None:
        return None
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if _REAL.fullmatch(value):
        return int(value) if _WHOLE.fullmatch(value) else float(value)
    file = expanded(value, document.folder_for(*path))
    return str(file.absolute()) if file.suffix and is_file(file) else value
