"""All that a worker needs to run one point, and a name that changes when any of it does."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.enums import Backend
from lavender_taichi.core.version import __version__
from lavender_taichi.experiments.planning.plan import Plan
from lavender_taichi.experiments.schema.config import load_experiment


@dataclass(frozen=True)
class Job:
    text: str  # the resolved experiment
    name: str
    needs_gpu: bool


def prepare(config: Path, overrides: Sequence[str]) -> Job:
    """This finds all bad input that can be found without a kernel or a backend."""
    experiment = load_experiment(config, overrides)
    plan = Plan(experiment)
    text, digest = experiment.document.resolved_text(), hashlib.sha256()
    # The model and the knots stand for all files that were read, down to includes and meshes.
    knots = [stage.knots for stage in plan.stages]
    for piece in _pieces([__version__, text, plan.require_buildable(), knots]):
        digest.update(piece)
    return Job(text, digest.hexdigest()[:16], experiment.scene.backend not in (None, Backend.cpu))


def _pieces(value: Any) -> Iterator[bytes]:
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Mapping):
        value = list(value.items())
    if isinstance(value, np.ndarray):
        yield repr(value.shape).encode() + value.tobytes()
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}]".encode()
        for item in value:
            yield from _pieces(item)
    else:
        yield ascii(value).encode()
