"""What a fit leaves in its folder: the values as JSON, and a plot. See docs/fitting.md."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.figures import drawing
from lavender_taichi.core.files import is_file, replacing, write_whole
from lavender_taichi.core.folders import OutputFolder, writing
from lavender_taichi.fitting.fit import Fit

VERSION = 1
FOLDER = OutputFolder("fit", lambda folder: is_file(folder / "fit.json"), "add --overwrite")
_MOST_PANELS, _COLUMNS = 24, 3


def to_json(fit: Fit) -> dict[str, Any]:
    def numbers(values: Floats) -> Any:
        listed = [value if math.isfinite(value) else None for value in values.tolist()]
        return listed if len(listed) > 1 else listed[0]

    found = fit.estimate
    return {
        "format": "lavender_taichi fit",
        "version": VERSION,
        "converged": found.converged,
        "iterations": found.iterations,
        "parameters": [
            {
                wanted.part[0]: wanted.part[1],
                "parameter": wanted.parameter,
                "start": numbers(fit.starts[places]),
                "value": numbers(found.values[places]),
                "deviation": numbers(found.deviations[places]),
            }
            for wanted, places in fit.wanted
        ],
        "errors": [
            {"channel": name, "rms": rms}
            for name, rms in zip(fit.channels, found.noise.tolist(), strict=True)
        ],
    }


def save(fit: Fit, folder: Path) -> None:
    with writing(folder, "a fit"):
        write_whole(folder / "fit.json", json.dumps(to_json(fit), indent=2).encode() + b"\n")
        _plot(fit, folder / "fit.png")


def _plot(fit: Fit, path: Path) -> None:
    channels = fit.channels[:_MOST_PANELS]
    rows, fitted = -(-len(channels) // _COLUMNS), fit.measured - fit.estimate.errors
    times = np.pad(fit.times, ((0, 0), (0, 1)), constant_values=np.nan).ravel()  # parts the windows
    with replacing(path) as file, drawing(file, 4.2 * _COLUMNS, 2.2 * rows + 0.5) as figure:
        for k, name in enumerate(channels):
            axes = figure.add_subplot(rows, _COLUMNS, k + 1)
            lines = axes.plot(fit.times.ravel(), fit.measured[..., k].ravel(), ".", markersize=3)
            lines += axes.plot(times, np.pad(fitted[..., k], ((0, 0), (0, 1))).ravel(), linewidth=1)
            axes.set_title(f"{name[-40:]}: error {fit.estimate.noise[k]:.2g}")
        figure.supxlabel("seconds")
        figure.legend(lines, ["log", "fitted model"], loc="outside upper center", ncols=2)
