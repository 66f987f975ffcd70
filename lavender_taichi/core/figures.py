"""What all plots share. matplotlib is slow to import, so only drawing does that."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STYLE = {
    "text.parse_math": False,  # users' names stay text
    "font.size": 9,
    "axes.titlesize": "medium",
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "legend.frameon": False,
}
_LEAST_LOG_RATIO = 4


@contextmanager
def drawing(file: BinaryIO, width: float, height: float) -> Iterator["Figure"]:
    """A figure of so many inches, which is saved as a PNG at the end of the block."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # such as a letter that the font lacks
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(file, format="png")


def scale_across(axes: "Axes", values: ArrayLike) -> None:
    """Make x logarithmic if that spreads the values more evenly."""
    from matplotlib.ticker import LogLocator

    known = np.unique(values)
    known = known[np.isfinite(known)]
    if len(known) < 3 or not 0 < known[0] <= known[-1] / _LEAST_LOG_RATIO:
        return
    even, logs = np.linspace(0, 1, len(known)), np.log(known)
    linear, log = (np.abs((x - x[0]) / (x[-1] - x[0]) - even).sum() for x in (known, logs))
    if log < linear:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(logs) < 5 else (1,)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
