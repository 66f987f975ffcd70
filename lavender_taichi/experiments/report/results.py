"""What an experiment measured in each environment, and the verdicts."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import Backend, Status
from lavender_taichi.experiments.report.series import Series
from lavender_taichi.experiments.schema.criteria import Mask, Measured
from lavender_taichi.experiments.schema.variation import Column

RunStatus = Literal["running", "finished", "interrupted", "error"]


def faults_in(status: int) -> list[str]:
    return [str(flag.name).lower() for flag in Status if flag & status]


def listed(values: Floats) -> list[float | None]:
    """JSON has no NaN or infinity."""
    plain: list[float | None] = np.where(np.isfinite(values), values, None).tolist()  # type: ignore[call-overload]
    return plain


@dataclass(frozen=True, eq=False)
class StageResult:
    name: str
    metrics: dict[str, Measured]
    status: Ints  # each environment's flags
    series: dict[str, Series] = field(default_factory=dict)

    @property
    def judged(self) -> dict[str, Measured]:
        return {name: each for name, each in self.metrics.items() if each.criterion}

    @cached_property
    def failed(self) -> Mask:
        failures = [self.status != 0, *(each.failed for each in self.judged.values())]
        return np.asarray(np.any(failures, axis=0))

    @property
    def passed(self) -> bool:
        return not self.failed.any()

    def worst(self, count: int) -> Ints:
        """The environments that are furthest outside their limits, or nearest to them."""
        excess = [np.where(self.status != 0, np.inf, -np.inf)]
        excess += [each.excess for each in self.judged.values()]
        return np.lexsort((-np.max(excess, axis=0), ~self.failed))[:count].astype(np.int32)

    def to_json(self) -> dict[str, Any]:
        columns = [
            (name, listed(each.values), each.applies.tolist(), each.failed.tolist())
            for name, each in self.metrics.items()
        ]
        faults = {status: faults_in(status) for status in np.unique(self.status).tolist()}
        verdicts = zip(self.failed.tolist(), self.status.tolist(), strict=True)
        return {
            "name": self.name,
            "passed": self.passed,
            "criteria": {name: _criterion_to_json(each) for name, each in self.judged.items()},
            "envs": [
                {
                    "env": env,
                    "passed": not failed,
                    "metrics": {name: values[env] for name, values, has, _ in columns if has[env]},
                    "failed_criteria": [name for name, _, _, fails in columns if fails[env]],
                    "faults": faults[status],
                }
                for env, (failed, status) in enumerate(verdicts)
            ],
        }


def _criterion_to_json(measured: Measured) -> dict[str, Any]:
    assert measured.criterion
    of, over = measured.criterion.of, measured.criterion.over
    found: dict[str, Any] = {"of": of.text} if of else {}
    found |= {"over": over} if over != "final" else {}
    for key, values in measured.bounds.items():
        shared = measured.shared(key)
        found[key] = (
            listed(np.where(measured.applies, values, np.nan)) if shared is None else shared
        )
    return found


@dataclass(frozen=True, eq=False)
class Result:
    """Of the stages that ran to their end."""

    config: Path
    backend: Backend
    n_envs: int
    stages: list[StageResult]
    profile: dict[str, Any] | None = None
    seed: int = 0
    varied: list[Column] = field(default_factory=list)
    series: dict[str, Series] = field(default_factory=dict)  # those of `plot`
    status: RunStatus = "finished"
    folder: Path | None = None
    video: Path | None = None

    @property
    def failed(self) -> Mask:
        failures = [np.zeros(self.n_envs, bool), *(stage.failed for stage in self.stages)]
        return np.asarray(np.any(failures, axis=0))

    @property
    def passed(self) -> bool:
        return self.status == "finished" and not self.failed.any()

    def to_json(self) -> dict[str, Any]:
        extras = {"profile": self.profile, "out": self.folder and str(self.folder)}
        return {
            "config": str(self.config),
            "backend": self.backend.value,
            "n_envs": self.n_envs,
            "seed": self.seed,
            "status": self.status,
            "passed": self.passed,
            "varied": {column.name: listed(column.values) for column in self.varied},
            "stages": [stage.to_json() for stage in self.stages],
        } | {key: value for key, value in extras.items() if value}
