"""A sweep's points, from the `sweep` key of a file and from flags."""

import itertools
import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from lavender_taichi.core.errors import ConfigError, LavenderError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.paths import expanded
from lavender_taichi.core.validation import KeyPath, Problem, Settings, describe
from lavender_taichi.experiments.schema.config import ExperimentConfig
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.format import find_config
from lavender_taichi.loaders.yaml.tree import Reader
from lavender_taichi.sweeps.jobs import Job, prepare

MAX_POINTS = 10_000


class SweepConfig(Settings):
    grid: dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]] = Field(default_factory=dict)
    points: tuple[dict[str, Any], ...] = ()


class SweepFile(ExperimentConfig):
    """All that an editor may find in a file: an experiment, perhaps with a sweep."""

    sweep: SweepConfig | None = None


@dataclass(frozen=True)
class Setting:
    key: str
    value: Any
    source: KeyPath | str  # its place in the file, or the flag that gave it


@dataclass(frozen=True)
class Point:
    number: int
    values: dict[str, str]  # as they were written, by key
    job: Job

    def __str__(self) -> str:
        return _title(self.number, self.values)


@dataclass(frozen=True)
class Sweep:
    path: Path
    points: list[Point]


def load_sweep(
    config: str | os.PathLike[str],
    overrides: Sequence[str] = (),
    grid: Sequence[str] = (),
    points: Sequence[str] = (),
) -> Sweep:
    """Every point is checked. `grid` holds `KEY=[A, B]`, and `points` holds `{KEY: A}`."""
    document = Document(find_config(config), overrides)
    with document.blame("sweep"):
        given = document.values.get("sweep") or {}
        if not isinstance(given, dict):
            raise ConfigError(f"expected the key grid or points, got {describe(given)}")
        written = SweepConfig(**given)
    axes = {
        key: [Setting(key, value, ("sweep", "grid", key, k)) for k, value in enumerate(values)]
        for key, values in written.grid.items()
    } | _axes_of(grid)
    listed = [_point_of(flag) for flag in points] or [
        [Setting(key, value, ("sweep", "points", k, key)) for key, value in point.items()]
        for k, point in enumerate(written.points)
    ]
    with document.blame("sweep"):
        _check_together(axes, listed)
    common = [*overrides, *(["sweep=null"] if "sweep" in document.values else [])]
    crossed = list(itertools.product(*axes.values()))
    settings = [[*own, *shared] for own in listed or [[]] for shared in crossed]
    return Sweep(document.path, [_checked(document, common, *each) for each in enumerate(settings)])


def _parsed(text: str, flag: str) -> Any:
    return Reader().parse(text, lambda _: flag, Path.cwd()).plain()


def _axes_of(flags: Sequence[str]) -> dict[str, list[Setting]]:
    axes: dict[str, list[Setting]] = {}
    for given in flags:
        key, _, text = map(str.strip, given.partition("="))
        values = _parsed(text, flag := f"--grid {given}")
        if not (isinstance(values, list) and values):
            raise ConfigError(f"{flag}: expected KEY=[A, B], such as 'seed=[1, 2]'")
        if key in axes:
            raise ConfigError(f"{flag}: {key!r} was already given; put its values in one list")
        axes[key] = [Setting(key, value, flag) for value in values]
    return axes


def _point_of(given: str) -> list[Setting]:
    values = _parsed(given, flag := f"--point {given}")
    if not isinstance(values, dict):
        raise ConfigError(f"{flag}: expected keys with values, such as '{{seed: 1}}'")
    return [Setting(key, value, flag) for key, value in values.items()]


def _check_together(axes: dict[str, list[Setting]], listed: list[list[Setting]]) -> None:
    if not axes and not listed:
        raise ConfigError("there is nothing to sweep; give a grid or points, or --grid KEY=[A, B]")
    for key in axes.keys() & {setting.key for point in listed for setting in point}:
        raise ConfigError(f"{key!r} is in both the grid and a point; keep one")
    if max(len(listed), 1) * math.prod(map(len, axes.values())) > MAX_POINTS:
        raise ConfigError(
            f"there are more than {MAX_POINTS:,} points; values that can differ between the "
            "environments of one batch belong under `vary`"
        )


def _checked(document: Document, common: list[str], number: int, own: list[Setting]) -> Point:
    values = {setting.key: _shown(setting.value) for setting in own}
    assigned = {_assignment(document, setting): setting.source for setting in own}
    try:
        return Point(number, values, prepare(document.path, [*common, *assigned]))
    except LavenderError as error:
        message = str(error)
    for assignment, source in assigned.items():
        if not isinstance(source, str):
            source = str(document.error([Problem(source, "")])).removesuffix(": ")  # noqa: PLW2901
        message = message.replace(f"--set {assignment}:", f"{source}:")
    raise ConfigError(f"{message}\nin {_title(number, values)}; no point was run")


def _assignment(document: Document, setting: Setting) -> str:
    value = setting.value
    if not isinstance(setting.source, str):
        value = _beside(document.folder_for(*setting.source), setting.key, value)
    return f"{setting.key}={json.dumps(value, ensure_ascii=False)}"


def _beside(folder: Path, key: str, value: Any) -> Any:
    """An override's paths start from the shell's folder, but a file's start from its own."""
    if isinstance(value, dict):
        return {inner: _beside(folder, inner, each) for inner, each in value.items()}
    if isinstance(value, list):
        return [_beside(folder, key, each) for each in value]
    if isinstance(value, str):
        path = expanded(value, folder)
        if (path.suffix[1:2].isalpha() and is_file(path)) or key.lower().endswith("package_root"):
            return str(path)
    return value


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_shown(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return "null" if value is None else str(value)


def _title(number: int, values: dict[str, str]) -> str:
    return f"point {number} ({', '.join(map('='.join, values.items())) or 'unchanged'})"
