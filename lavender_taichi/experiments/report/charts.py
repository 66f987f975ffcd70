"""Panels of lines and points as a PNG. matplotlib would take longer than many whole runs."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lavender_taichi.core.columns import Floats

_HEIGHT, _LEGEND_WIDTH = 275, 140  # in pixels, as are all lengths here
_LEFT, _RIGHT, _TOP, _BOTTOM = 90, 20, 40, 55  # a panel's margins
_FINER = 2  # marks are drawn larger and then shrunk, which smooths them
_LARGEST = 1e30  # anything beyond is left out, like a value that is not finite
_MOST_TICKS = 5


@dataclass(frozen=True, eq=False)
class Mark:
    """A `band` has a low and a high `y` for each `x`. A `level` has one `y` and no `x`."""

    kind: Literal["line", "band", "level", "dots", "dashes"]
    label: str
    color: str
    x: Floats
    y: Floats
    radius: float = 3


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    marks: list[Mark] = field(default_factory=list)


class Axis:
    """It spans the values and a margin, with ticks at round numbers."""

    def __init__(self, values: Sequence[Floats]) -> None:
        known = np.hstack([np.zeros(0), *map(np.ravel, values)])
        known = known[np.abs(known) < _LARGEST]
        low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
        size = max(abs(low), abs(high))
        is_flat = high - low <= max(1e-7 * size, 1 / _LARGEST)
        margin = 0.05 * ((size if size > 1 / _LARGEST else 1) if is_flat else high - low)
        self.low, self.high = low - margin, high + margin

    def share(self, values: Floats) -> Floats:
        known = np.where(np.abs(values) < _LARGEST, values, np.nan).astype(float)
        return np.asarray((known - self.low) / (self.high - self.low))

    def ticks(self) -> dict[str, float]:
        """The share of each, by its label."""
        span = self.high - self.low
        power = 10.0 ** math.floor(math.log10(span / _MOST_TICKS))
        step = next(k * power for k in (1, 2, 5, 10, 20) if k * power * _MOST_TICKS >= span)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {f"{k * step:.9g}": (k * step - self.low) / span for k in counts}


def chart(panels: Sequence[Panel], columns: int, width: int) -> bytes:
    """The panels fill each row in turn, and share one legend."""
    from PIL import Image, ImageDraw

    size = width * columns + _LEGEND_WIDTH, _HEIGHT * -(-len(panels) // columns)
    picture = Image.new("RGB", size, "white")
    pen = ImageDraw.Draw(picture)
    pen.font = _font()
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        _draw_panel(picture, pen, panel, column * width + _LEFT, row * _HEIGHT + _TOP, width)
    legend = {mark.label: mark for panel in panels for mark in panel.marks}
    for row, mark in enumerate(legend.values()):
        x, y = size[0] - _LEGEND_WIDTH, _TOP + 20 * row
        if mark.kind == "dots":
            pen.ellipse((x + 6, y - 4, x + 14, y + 4), mark.color)
        else:
            pen.line((x, y, x + 20, y), mark.color, 10 if mark.kind == "band" else 2)
        pen.text((x + 28, y), mark.label, "black", anchor="lm")
    buffer = io.BytesIO()
    picture.save(buffer, "png", compress_level=1)
    return buffer.getvalue()


@cache
def _font() -> Any:
    """matplotlib's, which has many scripts. Finding it imports nothing."""
    from PIL import ImageFont

    package = find_spec("matplotlib")
    home = Path(package.origin if package and package.origin else "").parent
    try:
        return ImageFont.truetype(home / "mpl-data/fonts/ttf/DejaVuSans.ttf", 13)
    except OSError:  # a distribution may keep it elsewhere
        return ImageFont.load_default()


def _draw_panel(picture: Any, pen: Any, panel: Panel, left: int, top: int, width: int) -> None:
    from PIL import Image

    wide, high = width - _LEFT - _RIGHT, _HEIGHT - _TOP - _BOTTOM
    across, up = Axis([mark.x for mark in panel.marks]), Axis([mark.y for mark in panel.marks])
    area = Image.new("RGB", (wide * _FINER, high * _FINER), "white")
    for mark in panel.marks:
        x, y = across.share(mark.x) * area.width, (1 - up.share(mark.y)) * area.height
        (_draw_points if mark.kind in ("dots", "dashes") else _draw_lines)(area, mark, x, y)
    picture.paste(area.reduce(_FINER), (left, top))
    bottom = top + high
    pen.line((left, top, left, bottom, left + wide, bottom), "black")
    for label, share in across.ticks().items():
        at = left + round(share * wide)
        pen.line((at, bottom, at, bottom + 4), "black")
        pen.text((at, bottom + 7), label, "black", anchor="ma")
    for label, share in up.ticks().items():
        at = bottom - round(share * high)
        pen.line((left - 4, at, left, at), "black")
        pen.text((left - 7, at), label, "black", anchor="rm")
    pen.text((left, top - 10), panel.title, "black", anchor="ld")
    pen.text((left + wide // 2, bottom + 28), panel.x_label, "black", anchor="ma")


def _draw_points(area: Any, mark: Mark, x: Floats, y: Floats) -> None:
    from PIL import Image

    reach = round(mark.radius * _FINER)
    down, right = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    inside = np.hypot(down, right) <= reach if mark.kind == "dots" else np.abs(down) < _FINER
    known = np.isfinite(x + y)
    mask = np.zeros((area.height + 2 * reach, area.width + 2 * reach), bool)
    centres = np.unique((y[known].astype(int) + reach) * mask.shape[1] + x[known].astype(int))
    mask.ravel()[centres[:, None] + (down * mask.shape[1] + right + reach)[inside]] = True
    area.paste(mark.color, mask=Image.fromarray(mask[reach:-reach, reach:-reach]))


def _draw_lines(area: Any, mark: Mark, x: Floats, y: Floats) -> None:
    from PIL import ImageDraw

    pen = ImageDraw.Draw(area)
    if mark.kind == "level":
        for start in range(0, area.width, 10 * _FINER) if np.isfinite(y[0]) else ():
            pen.line((start, y[0], start + 6 * _FINER, y[0]), mark.color, _FINER)
        return
    points = np.column_stack([x, y])
    known = np.isfinite(points).all(axis=1)
    # A value that is not finite leaves a gap.
    for start, end in np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2):
        run = points[start:end] if end - start > 1 else points[[start, start]]
        if mark.kind == "band":
            pen.polygon(np.vstack([run[:, :2], run[::-1, ::2]]).ravel().tolist(), mark.color)
        else:
            pen.line(run.ravel().tolist(), mark.color, 3)
