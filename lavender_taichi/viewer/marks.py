"""Points and lines that stay where they were drawn, in every environment, until they are erased."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.spec.parts import Vector
from lavender_taichi.viewer.canvas import Picture, as_bytes
from lavender_taichi.viewer.frame import Frame
from lavender_taichi.viewer.overlays import Dots, Lines

Style = tuple[Vector, float | None]  # a colour, and the radius of dots or None for lines


@dataclass(frozen=True, eq=False)
class Mark:
    style: Style
    points: Floats


class Marks:
    """A layer. Marks of one style share a node, so drawing anew at each step adds none."""

    def __init__(self) -> None:
        self.shown: set[Mark] = set()
        self._pens: dict[Style, Dots | Lines] = {}

    def __call__(self, frame: Frame) -> Picture:
        groups, picture = defaultdict(list), Picture()
        for mark in self.shown:
            groups[mark.style].append(mark.points)
        for style, parts in groups.items():
            points = np.concatenate(parts) + frame.offsets[:, None]
            picture |= self._pen(style).at(points if style[1] else points.reshape(-1, 2, 3))
        return picture

    def _pen(self, style: Style) -> Dots | Lines:
        if style not in self._pens:
            colour, radius = style
            self._pens[style] = (
                Dots("marks", radius, colour)
                if radius
                else Lines("strokes", tuple(as_bytes(colour).tolist()), 3)
            )
        return self._pens[style]
