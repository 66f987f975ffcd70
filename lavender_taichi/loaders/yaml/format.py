"""What holds for every YAML file: how it is found, its version, and where its names are."""

import os
from pathlib import Path
from typing import Any

from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.paths import CONFIGS_DIR, expanded, with_home
from lavender_taichi.core.validation import describe, suggest

FORMAT_VERSION = 1
# The key of `scene` for each kind of part, in the order in which they are declared.
SECTIONS: dict[Kind, str] = {
    "link": "bodies",
    "joint": "joints",
    "weld": "joints",
    "site": "sites",
    "tendon": "tendons",
    "actuator": "actuators",
    "sensor": "sensors",
    "camera": "cameras",
}


def bundled_configs() -> dict[str, Path]:
    files = sorted(CONFIGS_DIR.rglob("*.yaml"))
    return {file.relative_to(CONFIGS_DIR).with_suffix("").as_posix(): file for file in files}


def find_config(config: str | os.PathLike[str], folder: Path | None = None) -> Path:
    """A path that exists, from `folder` or else the current one, or a bundled file of that name."""
    given = Path(with_home(config))
    path = expanded(config, folder) if folder else given
    bundled, name = bundled_configs(), given.as_posix().removesuffix(".yaml")
    exists = os.path.exists(path)  # noqa: PTH110 - pathlib's raises for an over-long name
    if name in bundled and (not exists or path.is_dir()):
        return bundled[name]
    if not exists:
        raise ConfigError(
            f"{str(path)!r} is neither a file nor a bundled experiment; {suggest(name, bundled)}"
        )
    return path


def check_version(version: Any) -> None:
    """Comes before all else, since a newer file is full of keys that look like mistakes."""
    number = version.removesuffix(".0") if isinstance(version, str) else ""
    if number == str(FORMAT_VERSION):
        return
    if number.isdecimal() and float(number) > FORMAT_VERSION:
        raise ConfigError(
            f"this file is in format {number}, and this release reads up to format "
            f"{FORMAT_VERSION}; upgrade lavender_taichi to run it"
        )
    raise ConfigError(f"expected `version: {FORMAT_VERSION}`, got {describe(version)}")
