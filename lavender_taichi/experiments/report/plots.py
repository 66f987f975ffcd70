"""Pictures of a run: quantities over time, and metrics against the values that were varied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np

from lavender_taichi.experiments.report.charts import Mark, Panel, chart
from lavender_taichi.experiments.report.digest import label_of
from lavender_taichi.experiments.report.printing import printable
from lavender_taichi.experiments.report.results import Result
from lavender_taichi.experiments.report.series import MOST_LINES, Series
from lavender_taichi.experiments.schema.criteria import Measured
from lavender_taichi.experiments.schema.variation import Column

MOST_PLOTS = 40
_MOST_PANELS = 8  # rows of a picture
_MOST_VARIED = 4  # columns of one
_MOST_POINTS = 5000  # that pass, and as many that fail
_LONGEST_LABEL = 44
_PASS, _FAIL, _LIMIT, _TARGET, _RANGE = "#2a6fbb", "#d1342f", "#444444", "#cccccc", "#dddddd"
_LINES = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#17becf")


@dataclass(frozen=True)
class Plot:
    file: str  # which holds nothing that a user wrote
    stage: int | None
    caption: str
    png: bytes


def plots_of(result: Result) -> list[Plot]:
    return list(islice(_plots(result), MOST_PLOTS))


def _plots(result: Result) -> Iterator[Plot]:
    if panels := [(name, series, None) for name, series in result.series.items() if series.times]:
        yield Plot("run-time.png", None, "The whole run", _over_time(panels))
    varied = sorted(result.varied, key=lambda column: column.is_listed)
    varied = [each for each in varied if np.fmin.reduce(each.values) < np.fmax.reduce(each.values)]
    for index, stage in enumerate(result.stages):
        if own := [(name, series, stage.metrics[name]) for name, series in stage.series.items()]:
            yield Plot(f"stage-{index:02}-time.png", index, "Over time", _over_time(own))
        if varied and stage.judged:
            png = _against(list(stage.judged.items())[:_MOST_PANELS], varied[:_MOST_VARIED])
            yield Plot(f"stage-{index:02}-varied.png", index, "Against the varied values", png)


def _over_time(quantities: Sequence[tuple[str, Series, Measured | None]]) -> bytes:
    panels = []
    for name, series, measured in quantities[:_MOST_PANELS]:
        times, count, marks = np.array(series.times), len(series.times), []
        if len(series.envs) > MOST_LINES:
            marks.append(
                Mark("band", "range of all", _RANGE, times, np.array(series.ranges[:count]))
            )
        lines = zip(series.envs[series.shown], np.array(series.lines[:count]).T, strict=True)
        for (env, line), color in zip(lines, cycle(_LINES)):
            marks.append(Mark("line", f"env {env}", color, times, line))
        if measured and measured.criterion and measured.criterion.over != "mean":
            marks += _shared_limits(measured)
        unit = f" ({measured.unit})" if measured and measured.unit else ""
        panels.append(Panel(_text(name + unit), "time (s)", marks))
    return chart(panels, min(len(panels), 2), 500 if len(panels) > 1 else 720)


def _against(metrics: Sequence[tuple[str, Measured]], varied: Sequence[Column]) -> bytes:
    panels = []
    for name, measured in metrics:
        failed, values, bounds = measured.failed, measured.values, measured.bounds
        good, bad = _some(measured.applies & ~failed), _some(failed)
        size, shown = 3.0 if measured.applies.sum() < 200 else 1.5, np.hstack([good, bad])
        layers: list[tuple[Any, ...]] = [
            ("dots", "pass", _PASS, good, values, size),
            ("dots", "fail", _FAIL, bad, values, size),
        ]
        if "near" in bounds and measured.shared("near") is None:
            layers.insert(0, ("dots", "target", _TARGET, shown, bounds["near"], 2.5 * size))
        for key in ("min", "max"):
            if key in bounds and measured.shared(key) is None:
                layers.append(("dashes", "limit", _LIMIT, shown, bounds[key], 2 * size))
        for column in varied:
            marks = [
                Mark(kind, label, color, column.values[envs], y[envs], radius)
                for kind, label, color, envs, y, radius in layers
                if len(envs)
            ]
            title = _text(label_of(name, measured)) if column is varied[0] else ""
            panels.append(Panel(title, _text(column.name), marks + _shared_limits(measured)))
    return chart(panels, len(varied), 500 if len(varied) < 3 else 340)


def _shared_limits(measured: Measured) -> list[Mark]:
    with np.errstate(all="ignore"):
        limits = [ends[measured.applies] for ends in measured.limits]
    shared = [ends[:1] for ends in limits if len(ends) and (ends == ends[0]).all()]
    return [Mark("level", "limit", _LIMIT, np.zeros(0), y) for y in shared if np.isfinite(y[0])]


def _some(chosen: Any) -> Any:
    envs = np.flatnonzero(chosen)
    if len(envs) <= _MOST_POINTS:
        return envs
    return np.random.default_rng(0).choice(envs, _MOST_POINTS, replace=False)


def _text(name: str) -> str:
    text = printable(name)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:20]}...{text[-21:]}"
