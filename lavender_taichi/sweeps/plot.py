"""The one plot of a sweep: a panel for each criterion, against the first key that is a number."""

from typing import Any

import numpy as np

from lavender_taichi.core.figures import drawing, scale_across
from lavender_taichi.core.files import replacing
from lavender_taichi.experiments.report.printing import printable
from lavender_taichi.sweeps.table import Row, SweepResult, as_number

_MOST_METRICS, _COLUMNS, _MOST_LABELS, _LONGEST_LABEL = 11, 3, 10, 48


def save_plot(result: SweepResult) -> None:
    metrics = list(result.units.items())[-_MOST_METRICS:]
    columns = min(_COLUMNS, len(metrics) + 1)
    n_rows = len(metrics) // columns + 1
    across, places, names = _axis(result)
    lines: dict[str, list[Row]] = {}
    for row in sorted(result.rows, key=lambda row: places[row.point.number]):
        others = [f"{k}={v}" for k, v in row.point.values.items() if across and k != across]
        lines.setdefault(", ".join(others), []).append(row)
    size = max(6.4, 4.2 * columns), 3 * n_rows + 1
    with replacing(result.folder / "plot.png") as file, drawing(file, *size) as figure:
        for index, (metric, unit) in enumerate([("", ""), *metrics]):
            axes = figure.add_subplot(n_rows, columns, index + 1)
            drawn = []
            for rows in lines.values():
                x = np.array([places[row.point.number] for row in rows])
                y, failed = np.array([_height(row, metric) for row in rows], float).T
                drawn += axes.plot(x, y, "o" if names or not across else "o-", markersize=4)
                axes.plot(x[failed > 0], y[failed > 0], "x", color="red", markersize=10)
            axes.set_title(_short(metric) or "environments that passed")
            axes.set_ylabel(f"worst{f' ({unit})' if unit else ''}" if metric else "%")
            axes.set_xlabel(_short(across) or "point")
            if not metric:
                axes.set_ylim(-5, 105)
            _scale(axes, places, names)
        if 1 < len(lines) <= _MOST_LABELS:
            labels = [_short(label, 2 * _LONGEST_LABEL) for label in lines]
            figure.legend(drawn, labels, loc="outside lower center")


def _axis(result: SweepResult) -> tuple[str, list[float], list[str]]:
    """The key to plot against, each point's place along it, and the places' names if any."""
    shared = [key for key in result.keys if all(key in row.point.values for row in result.rows)]
    written = {key: [row.point.values[key] for row in result.rows] for key in shared}
    written = {key: texts for key, texts in written.items() if len(set(texts)) > 1}
    for key, texts in written.items():
        numbers = [number for number in map(as_number, texts) if number is not None]
        if len(numbers) == len(texts):
            return key, numbers, []
    for key, texts in written.items():
        names = list(dict.fromkeys(texts))
        return key, list(map(names.index, texts)), names
    return "", list(range(len(result.rows))), []


def _height(row: Row, metric: str) -> tuple[float | None, bool]:
    outcome = row.outcome
    if not metric and outcome.n_envs:
        return 100 * (outcome.n_passed or 0) / outcome.n_envs, outcome.status != "passed"
    found = outcome.metrics.get(metric)
    return (found.worst, found.n_failed > 0) if found else (None, False)


def _scale(axes: Any, places: list[float], names: list[str]) -> None:
    if 0 < len(names) <= 2 * _MOST_LABELS:
        axes.set_xticks(range(len(names)), [_short(n, 24) for n in names], rotation=20, ha="right")
    elif not names:
        scale_across(axes, places)
        if len(ticks := sorted(set(places))) <= _MOST_LABELS:
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])


def _short(text: str, longest: int = _LONGEST_LABEL) -> str:
    text = printable(text)
    return text if len(text) <= longest else f"...{text[3 - longest :]}"
