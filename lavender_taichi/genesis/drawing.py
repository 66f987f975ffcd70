"""`draw_debug_*`, as marks in the viewer. Without a viewer nothing is drawn."""
# ruff: noqa: N803 - Genesis's names

from itertools import combinations, product
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, as_array
from lavender_taichi.genesis.arguments import Partial, note
from lavender_taichi.scene import Scene

_RED = (1.0, 0.0, 0.0, 0.5)
_CORNERS = list(product((0, 1), repeat=3))
_EDGES = np.array([(a, b) for a, b in combinations(_CORNERS, 2) if np.not_equal(a, b).sum() == 1])
Drawn = list[Any]  # the marks of one call


class Drawing(Partial):
    native: Scene

    def draw_debug_line(
        self, start: Any, end: Any, radius: float = 0.002, color: Any = _RED
    ) -> Drawn:
        return self._lines(np.array([as_array("start", start), as_array("end", end)]), color)

    def draw_debug_arrow(
        self, pos: Any, vec: Any = (0, 0, 1), radius: float = 0.01, color: Any = _RED
    ) -> Drawn:
        tip = as_array("pos", pos) + as_array("vec", vec)
        head = self.draw_debug_sphere(tip, 2 * radius, color)
        return self.draw_debug_line(pos, tip, radius, color) + head

    def draw_debug_spheres(self, poss: Any, radius: float = 0.01, color: Any = _RED) -> Drawn:
        viewer = self.native.viewer
        return [viewer.draw_points(poss, radius, color[:3])] if viewer else []

    def draw_debug_sphere(self, pos: Any, radius: float = 0.01, color: Any = _RED) -> Drawn:
        return self.draw_debug_spheres(pos, radius, color)

    def draw_debug_points(self, poss: Any, colors: Any = _RED) -> Drawn:
        return self.draw_debug_spheres(poss, 0.003, as_array("colors", colors).ravel())

    def draw_debug_box(
        self,
        bounds: Any,
        color: Any = _RED,
        wireframe: bool = True,
        wireframe_radius: float = 0.0015,
    ) -> Drawn:
        return self._lines(as_array("bounds", bounds)[_EDGES, range(3)], color)

    def draw_debug_frames(
        self,
        Ts: Any,
        axis_length: float = 1.0,
        origin_size: float = 0.015,
        axis_radius: float = 0.01,
    ) -> Drawn:
        poses = as_array("Ts", Ts)[..., :3, :]
        origins, drawn = poses[..., 3], []
        for axis, color in enumerate(np.eye(3)):
            ends = np.stack([origins, origins + axis_length * poses[..., axis]], axis=-2)
            drawn += self._lines(ends, color)
        return drawn

    def draw_debug_frame(self, T: Any, *args: float, **named: float) -> Drawn:
        return self.draw_debug_frames(T, *args, **named)

    def draw_debug_path(self, qposs: Any, entity: Any, *_: Any, **__: Any) -> Drawn:
        note("draw_debug_path")
        return []

    def clear_debug_object(self, obj: Drawn) -> None:
        for mark in obj if self.native.viewer else ():
            self.native.viewer.erase(mark)

    def clear_debug_objects(self) -> None:
        if self.native.viewer:
            self.native.viewer.erase()

    def _lines(self, ends: Array, color: Any) -> Drawn:
        viewer = self.native.viewer
        return [viewer.draw_lines(ends, color[:3])] if viewer else []
