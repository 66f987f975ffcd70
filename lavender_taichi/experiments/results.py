"""What an experiment measured in each environment, and the verdicts."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lavender_taichi.enums import Backend, Status


@dataclass(frozen=True)
class EnvResult:
    env: int
    metrics: dict[str, float]  # only those that have a value in this environment
    status: Status
    limits: dict[str, float]

    @property
    def failed_criteria(self) -> list[str]:
        # Written so that NaN fails.
        return [
            name
            for name, value in self.metrics.items()
            if name in self.limits and not (math.isfinite(value) and value <= self.limits[name])
        ]

    @property
    def faults(self) -> list[str]:
        return [str(flag.name).lower() for flag in Status if flag & self.status]

    @property
    def passed(self) -> bool:
        return not self.status and not self.failed_criteria

    def to_json(self) -> dict[str, Any]:
        return {
            "env": self.env,
            "passed": self.passed,
            # JSON has no NaN or infinity.
            "metrics": {k: v if math.isfinite(v) else None for k, v in self.metrics.items()},
            "failed_criteria": self.failed_criteria,
            "faults": self.faults,
        }


@dataclass(frozen=True)
class StageResult:
    name: str
    limits: dict[str, float]
    envs: list[EnvResult]

    @property
    def passed(self) -> bool:
        return all(env.passed for env in self.envs)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "passed": self.passed,
            "criteria": {name: {"max": limit} for name, limit in self.limits.items()},
            "envs": [env.to_json() for env in self.envs],
        }


@dataclass(frozen=True)
class Result:
    config: Path
    backend: Backend
    n_envs: int
    stages: list[StageResult]
    profile: dict[str, Any] | None = None

    @property
    def failed_envs(self) -> list[int]:
        return sorted({env.env for stage in self.stages for env in stage.envs if not env.passed})

    @property
    def passed(self) -> bool:
        return not self.failed_envs

    def to_json(self) -> dict[str, Any]:
        return {
            "config": str(self.config),
            "backend": self.backend.value,
            "n_envs": self.n_envs,
            "passed": self.passed,
            "stages": [stage.to_json() for stage in self.stages],
        } | ({"profile": self.profile} if self.profile else {})
