"""The file that describes a fit. See docs/fitting.md."""

import os
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import Settings, any_case
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.format import find_config

_KINDS = "link", "joint", "actuator"
_AS_LIST = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
_COMMANDS = "position", "velocity", "force"


class Wanted(Settings):
    link: str | None = None
    joint: str | None = None
    actuator: str | None = None
    parameter: str
    start: Annotated[tuple[float, ...], _AS_LIST] | None = None

    @property
    def part(self) -> tuple[str, str]:
        """Its kind and its name."""
        given = [(kind, name) for kind in _KINDS if (name := getattr(self, kind)) is not None]
        if len(given) != 1:
            raise ConfigError("expected exactly one of the keys link, joint and actuator")
        return given[0]


class Columns(Settings):
    time: str | None = None
    qpos: tuple[str, ...] | None = None
    qvel: tuple[str, ...] | None = None
    ctrl: tuple[str, ...] | None = None


class FitConfig(Settings):
    version: int
    model: str
    log: str
    fit: tuple[Wanted, ...] = Field(min_length=1, max_length=1000)
    columns: Columns = Field(default_factory=Columns)
    command: Annotated[Literal["position", "velocity", "force"], any_case(_COMMANDS)] | None = None
    interval: float | None = Field(default=None, gt=0)
    window: float = Field(default=0.5, gt=0)
    iterations: int = Field(default=40, ge=1, le=10_000)


def load_fit(
    config: str | os.PathLike[str], overrides: Sequence[str] = ()
) -> tuple[FitConfig, Document]:
    document = Document(find_config(config), overrides)
    document.check_version()
    with document.blame():
        return FitConfig(**document.values), document
