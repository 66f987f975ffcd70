"""All varied values and metrics as one table, with a row for each environment."""

import csv
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.experiments.report.printing import inert
from lavender_taichi.experiments.report.results import Result


def write_metrics(result: Result, file: TextIO) -> None:
    header, columns = zip(*_columns(result), strict=True)
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(inert, header))
    writer.writerows(zip(*(column.tolist() for column in columns), strict=True))


def _columns(result: Result) -> Iterator[tuple[str, Any]]:
    yield "env", np.arange(result.n_envs)
    is_over = np.full(result.n_envs, result.status == "finished")
    yield "passed", _blank(np.where(result.failed, 0, 1), is_over)
    varied = {column.name: column.values for column in result.varied}
    yield from ((name, _blank(values, ~np.isnan(values))) for name, values in varied.items())
    for index, stage in enumerate(result.stages):
        yield f"stages[{index}].passed", np.where(stage.failed, 0, 1)
        if stage.status.any():
            yield f"stages[{index}].status", stage.status
        for name, each in stage.metrics.items():
            yield f"stages[{index}].metrics.{name}", _blank(each.values, each.applies)
            for key, values in each.bounds.items():
                label = f"stages[{index}].criteria.{name}.{key}"
                if each.shared(key) is None and label not in varied:
                    yield label, _blank(values, each.applies)


def _blank(values: Floats, has_value: Any) -> Any:
    cells = values.astype(object)
    cells[~has_value] = ""
    return cells
