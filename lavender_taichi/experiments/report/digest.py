"""A stage's results as small tables of text, for the terminal and for the report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lavender_taichi.core.enums import Status
from lavender_taichi.experiments.report.printing import printable
from lavender_taichi.experiments.report.results import Result, StageResult
from lavender_taichi.experiments.schema.criteria import Measured
from lavender_taichi.experiments.schema.variation import Column

MOST_ROWS = 32  # a larger batch shows counts, and its worst rows
WORST_ROWS = 8


class Cell(NamedTuple):
    text: str
    failed: bool = False


@dataclass
class Table:
    header: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    footer: list[str] = field(default_factory=list)
    caption: str = ""


def label_of(name: str, measured: Measured) -> str:
    over = measured.criterion.over if measured.criterion else "final"
    notes = ", ".join(filter(None, [over * (over != "final"), measured.unit]))
    return f"{name} ({notes})" if notes else name


def verdict_of(result: Result) -> str:
    if result.status != "finished":
        return f"{result.status}: {len(result.stages)} stages had ended"
    count = result.n_envs - int(result.failed.sum())
    word = "pass" if result.passed else "FAIL"
    return f"{word}: {count} of {result.n_envs} environments passed on {result.backend.value}"


def tables_of(stage: StageResult, varied: Sequence[Column], room: int) -> list[Table]:
    """`room` is how many columns of numbers fit. Varied values get what the metrics leave."""
    metrics, n_envs = stage.judged or stage.metrics, len(stage.status)
    if not metrics:
        return []
    if n_envs <= MOST_ROWS:
        return [_rows(stage, metrics, varied, room, range(n_envs))]
    if not stage.judged:
        return [_counts(metrics)]
    worst = _rows(stage, metrics, varied, room, stage.worst(WORST_ROWS).tolist())
    worst.caption = f"the worst {WORST_ROWS} of {n_envs:,} environments"
    return [_counts(metrics), worst]


def notes_of(stage: StageResult) -> list[str]:
    """On what failed, and on what could not."""
    notes = ["* not within its limit"] * any(each.failed.any() for each in stage.judged.values())
    for name in [name for name, each in stage.judged.items() if not each.applies.any()]:
        notes.append(f"{printable(name)} judged nothing: its environments are not in this run")
    for flag in Status:
        if len(envs := np.flatnonzero(stage.status & flag)):
            first = ", ".join(map(str, envs[:WORST_ROWS]))
            more = f" and {len(envs) - WORST_ROWS:,} more" if len(envs) > WORST_ROWS else ""
            plural = "s" * (len(envs) > 1)
            notes.append(f"environment{plural} {first}{more}: {str(flag.name).lower()}")
    return notes


def _counts(metrics: dict[str, Measured]) -> Table:
    judged = any(each.criterion for each in metrics.values())
    table = Table(["metric", *["limit", "failed", "of"] * judged, "least", "mean", "most"])
    for name, each in metrics.items():
        values, failed = each.values[each.applies & np.isfinite(each.values)], each.failed.sum()
        row = [Cell(printable(label_of(name, each)))]
        if judged:
            row += [Cell(_limit(each)), Cell(f"{failed:,}", failed > 0)]
            row += [Cell(f"{each.applies.sum():,}")]
        picks = (np.min, np.mean, np.max)
        table.rows.append(
            row + [Cell(f"{pick(values):.2e}" if len(values) else "-") for pick in picks]
        )
    return table


def _limit(measured: Measured) -> str:
    signs = {"min": ">= ", "max": "<= " * (len(measured.bounds) > 1), "tolerance": "+- "}
    shared = {key: measured.shared(key) for key in measured.bounds}
    if shared and set(shared.values()) == {None}:
        return "varies"
    return "\n".join(
        signs.get(key, "") + ("varies" if value is None else f"{value:.2e}")
        for key, value in shared.items()
    )


def _rows(
    stage: StageResult,
    metrics: dict[str, Measured],
    varied: Sequence[Column],
    room: int,
    envs: Sequence[int],
) -> Table:
    def numbers(values: np.ndarray, digits: str) -> list[Cell]:
        return [Cell("-" if np.isnan(values[env]) else f"{values[env]:{digits}}") for env in envs]

    columns: list[tuple[str, list[Cell], str]] = []  # with a header and a footer
    for name, each in metrics.items():
        failed, values = each.failed, each.values
        cells = [
            Cell(f"{'*' * bool(failed[env])}{values[env]:.2e}", failed[env])
            if each.applies[env]
            else Cell("-")
            for env in envs
        ]
        columns.append((label_of(name, each), cells, _limit(each)))
        for key in [key for key in each.bounds if each.shared(key) is None]:
            columns.append(
                (key, numbers(np.where(each.applies, each.bounds[key], np.nan), ".2e"), "")
            )
    shown = [column for column in varied if not column.is_listed][: max(room - len(columns), 0)]
    columns[:0] = [(_short(each.name), numbers(each.values, ".4g"), "") for each in shown]
    verdicts = [Cell("FAIL", True) if stage.failed[env] else Cell("pass") for env in envs]
    columns = [
        ("env", [Cell(str(env)) for env in envs], "limit"),
        *columns,
        ("result", verdicts, ""),
    ]
    header, cells_by_column, footer = zip(*columns, strict=True)
    rows = [list(row) for row in zip(*cells_by_column, strict=True)]
    return Table(list(header), rows, list(footer) if any(footer[1:]) else [])


def _short(name: str) -> str:
    """The end of a key's path."""
    return ".".join(name.split(".")[-2:])
