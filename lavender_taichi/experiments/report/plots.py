"""Pictures of a run: quantities over time, and metrics against the values that were varied."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from lavender_taichi.core.figures import drawing, scale_across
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
_LARGEST = 1e30  # anything beyond is left out, like a value that is not finite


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


@contextmanager
def _panels(png: io.BytesIO, count: int, columns: int) -> Iterator[list[Any]]:
    """They fill each row in turn, and share one legend."""
    rows = -(-count // columns)
    with drawing(png, min(4.5 + 3 * columns, 14), 2.6 * rows) as figure:
        panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        yield panels
        marks = {
            label: mark
            for axes in panels
            for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        figure.legend(marks.values(), marks, loc="outside right upper")


def _over_time(quantities: Sequence[tuple[str, Series, Measured | None]]) -> bytes:
    quantities, colors = quantities[:_MOST_PANELS], dict[int, str]()
    with _panels(png := io.BytesIO(), len(quantities), min(len(quantities), 2)) as panels:
        for axes, (name, series, measured) in zip(panels, quantities, strict=True):
            times, count = series.times, len(series.times)
            if len(series.envs) > MOST_LINES:
                low, high = _known(series.ranges[:count]).T
                axes.fill_between(times, low, high, color=_RANGE, label="range of all")
            lines = _known(series.lines[:count]).T
            for env, line in zip(series.envs[series.shown], lines, strict=True):
                color = colors.setdefault(env, f"C{len(colors)}")
                axes.plot(times, line, "-" if count > 1 else ".", color=color, label=f"env {env}")
            if measured and measured.criterion and measured.criterion.over != "mean":
                _draw_shared_limits(axes, measured)
            unit = f" ({measured.unit})" if measured and measured.unit else ""
            axes.set(title=_text(name + unit), xlabel="time (s)")
    return png.getvalue()


def _against(metrics: Sequence[tuple[str, Measured]], varied: Sequence[Column]) -> bytes:
    with _panels(png := io.BytesIO(), len(metrics) * len(varied), len(varied)) as panels:
        for axes, ((name, measured), column) in zip(panels, product(metrics, varied), strict=True):
            x = _known(column.values)
            scale_across(axes, x)
            for label, marker, color, size, envs, y in _layers(measured):
                if len(envs):
                    axes.plot(x[envs], _known(y[envs]), marker, color=color, ms=size, label=label)
            _draw_shared_limits(axes, measured)
            axes.set(title=_text(label_of(name, measured)), xlabel=_text(column.name))
    return png.getvalue()


def _layers(measured: Measured) -> Iterator[tuple[str, str, str, float, Any, Any]]:
    """From the back: a label, a marker with its colour and size, environments and all heights."""
    good, bad = _some(measured.applies & ~measured.failed), _some(measured.failed)
    size, shown = 4.0 if measured.applies.sum() < 200 else 1.5, np.hstack([good, bad])
    own = {key: values for key, values in measured.bounds.items() if measured.shared(key) is None}
    if "near" in own:
        yield "target", "o", _TARGET, 2.5 * size, shown, own["near"]
    yield "pass", "o", _PASS, size, good, measured.values
    yield "fail", "o", _FAIL, size, bad, measured.values
    for key in sorted(own.keys() & {"min", "max"}):
        yield "limit", "_", _LIMIT, 2.5 * size, shown, own[key]


def _draw_shared_limits(axes: Any, measured: Measured) -> None:
    with np.errstate(all="ignore"):
        limits = [_known(ends[measured.applies]) for ends in measured.limits]
    for ends in limits:
        if len(ends) and (ends == ends[0]).all():
            axes.axhline(ends[0], color=_LIMIT, linestyle="--", linewidth=1, label="limit")


def _known(values: Any) -> Any:
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def _some(chosen: Any) -> Any:
    envs = np.flatnonzero(chosen)
    if len(envs) <= _MOST_POINTS:
        return envs
    return np.random.default_rng(0).choice(envs, _MOST_POINTS, replace=False)


def _text(name: str) -> str:
    text = printable(name)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:20]}...{text[-21:]}"
