"""The one table of a sweep, as JSON and as CSV."""

import csv
import io
import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from lavender_taichi.core.files import write_whole
from lavender_taichi.experiments.report.printing import inert
from lavender_taichi.sweeps.config import Point
from lavender_taichi.sweeps.folder import place_of
from lavender_taichi.sweeps.outcomes import STATISTICS, VERSION, Outcome


@dataclass(frozen=True)
class Row:
    point: Point
    outcome: Outcome
    reused: bool

    def to_json(self) -> dict[str, Any]:
        return {
            "point": self.point.number,
            "values": self.point.values,
            **asdict(self.outcome),
            "folder": place_of(self.point.job).as_posix(),
            "reused": self.reused,
        }


@dataclass(frozen=True)
class SweepResult:
    config: Path
    folder: Path
    rows: list[Row]

    @property
    def passed(self) -> bool:
        return all(row.outcome.status == "passed" for row in self.rows)

    @property
    def keys(self) -> list[str]:
        return list({key: None for row in self.rows for key in row.point.values})

    @property
    def units(self) -> dict[str, str]:
        """By the name of each metric that any point has."""
        return {name: m.unit for row in self.rows for name, m in row.outcome.metrics.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "config": str(self.config),
            "out": str(self.folder),
            "passed": self.passed,
            "points": [row.to_json() for row in self.rows],
        }

    def save(self) -> None:
        text = json.dumps(self.to_json(), indent=2, allow_nan=False) + "\n"
        write_whole(self.folder / "table.json", text.encode())
        write_whole(self.folder / "table.csv", self._csv())

    def _csv(self) -> bytes:
        keys, plain = self.keys, ("status", "backend", "n_envs", "n_passed", "folder", "message")
        numbers = [(name, statistic) for name in self.units for statistic in STATISTICS]
        lines: list[list[Any]] = [["point", *keys, *plain, *map(".".join, numbers)]]
        for row in map(Row.to_json, self.rows):
            lines.append(
                [
                    row["point"],
                    *map(row["values"].get, keys),
                    *map(row.get, plain),
                    *(row["metrics"].get(name, {}).get(statistic) for name, statistic in numbers),
                ]
            )
        text = io.StringIO()
        csv.writer(text).writerows(map(_inert, line) for line in lines)
        return text.getvalue().encode("utf-8-sig")


def as_number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def _inert(cell: Any) -> Any:
    return inert(cell) if isinstance(cell, str) and as_number(cell) is None else cell
