"""What came of one point, and the file in its folder that says so."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import write_whole
from lavender_taichi.experiments.report.results import Result, listed
from lavender_taichi.experiments.schema.criteria import Measured

VERSION = 1
OUTCOME_NAME = "point.json"
STATISTICS = ("worst", "mean", "min", "max")


@dataclass(frozen=True)
class Metric:
    """Over the environments that have a value. None is a number that is not finite."""

    unit: str
    n_failed: int
    worst: float | None  # the furthest outside its limits, or the nearest to them
    mean: float | None
    min: float | None
    max: float | None

    @staticmethod
    def of(measured: Measured) -> "Metric":
        """Each environment may have its own `near`, so only the distance from it compares."""
        has = measured.applies
        with np.errstate(all="ignore"):
            values = measured.values[has].astype(float)
            if "near" in measured.bounds:
                values = np.abs(values - measured.bounds["near"][has])
            worst = np.lexsort((measured.excess[has], measured.failed[has]))[-1]
            numbers = listed(np.array([values[worst], values.mean(), values.min(), values.max()]))
        return Metric(measured.unit, int(measured.failed.sum()), *numbers)


@dataclass(frozen=True)
class Outcome:
    """`error` is what `lavender run` would have refused; `crashed` is any other early end."""

    status: Literal["passed", "failed", "error", "crashed", "pending"]
    message: str = ""
    backend: str | None = None
    n_envs: int | None = None
    n_passed: int | None = None
    metrics: dict[str, Metric] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return self.status in ("passed", "failed")

    @staticmethod
    def of(result: Result) -> "Outcome":
        metrics = {
            f"stages.{index}.{name}{'.deviation' * ('near' in each.bounds)}": Metric.of(each)
            for index, stage in enumerate(result.stages)
            for name, each in stage.judged.items()
            if each.applies.any()
        }
        n_passed = result.n_envs - int(result.failed.sum())
        status: Literal["passed", "failed"] = "passed" if result.passed else "failed"
        return Outcome(status, "", result.backend.value, result.n_envs, n_passed, metrics)

    def save(self, folder: Path) -> None:
        text = json.dumps({"version": VERSION, **asdict(self)}) + "\n"
        write_whole(folder / OUTCOME_NAME, text.encode())

    @staticmethod
    def load(folder: Path) -> "Outcome | None":
        """None if it is missing or damaged, so that the point runs again."""
        try:
            values = dict(json.loads((folder / OUTCOME_NAME).read_bytes()))
            if values.pop("version") > VERSION:
                raise ConfigError(f"{folder} is from a newer release; upgrade lavender_taichi")
            metrics = {name: Metric(**each) for name, each in dict(values.pop("metrics")).items()}
            return Outcome(**values, metrics=metrics)
        except (OSError, ValueError, TypeError, KeyError):
            return None
