"""What user code adds to a viewer: controls, targets, overlays and plots."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import as_array
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.validation import describe
from lavender_taichi.scene import Scene
from lavender_taichi.viewer.canvas import as_bytes
from lavender_taichi.viewer.commands import label, number, vector
from lavender_taichi.viewer.controls import Control, Target
from lavender_taichi.viewer.frame import Frame
from lavender_taichi.viewer.marks import Mark, Marks
from lavender_taichi.viewer.overlays import Dots, Lines
from lavender_taichi.viewer.page import Page
from lavender_taichi.viewer.readouts import Plot, caption_html

# It is given the `envs_idx` that are shown, as a getter is, and returns a row for each.
Source = Callable[[Any], ArrayLike]

_ORANGE = (0.95, 0.55, 0.18)


class Additions(ABC):
    _page: Page
    _scene: Scene

    @abstractmethod
    def _require_open(self) -> None: ...

    @property
    def goal(self) -> Control[Any]:
        """Where the ground was last clicked, in an environment's coordinates; or None."""
        return self._page.goal

    def set_caption(self, text: str, passed: bool | None = None) -> None:
        """Show plain text at the top of the panel: in green or red, if `passed` is given."""
        self._require_open()
        verdict = None if passed is None else bool(passed)
        self._page.caption.content = "" if text == "" else caption_html(label(text), verdict)

    def add_target(
        self, name: str, pos: ArrayLike | Source, quat: ArrayLike | None = None
    ) -> Target:
        """A handle to drag in the scene. It can be turned only if it is given a `quat`.

        `pos` is a point, or a function of `envs_idx` that returns (envs, 3). The target then
        follows the chosen environment's row until it is dragged.
        """
        self._require_open()
        if not callable(pos):
            return self._page.widgets.target(pos, quat, label(name))
        read = self._reader(name, pos, 3)

        def chosen(frame: Frame) -> Floats:
            return np.asarray(read(frame)[frame.selected])

        target = self._page.widgets.target(chosen(self._page.frame()), quat, label(name))
        target.following = True
        self._page.followers.append((target, chosen))
        return target

    def add_slider(
        self, name: str, low: float, high: float, value: float | None = None
    ) -> Control[float]:
        """A slider, whose value stays from `low` to `high`. By default it starts nearest to 0."""
        with self._folder():
            return self._page.widgets.slider(name, low, high, 0.0 if value is None else value)

    def add_checkbox(self, name: str, value: bool = False) -> Control[bool]:
        """A checkbox, whose value is True or False."""
        with self._folder():
            return self._page.widgets.checkbox(name, value)

    def add_button(self, name: str) -> Control[int]:
        """A button, whose value counts its presses."""
        with self._folder():
            return self._page.widgets.button(name)

    def add_points(
        self, name: str, source: Source, radius: float = 0.02, color: Sequence[float] = _ORANGE
    ) -> Control[bool]:
        """Draw spheres at `source(envs_idx)`, of shape (envs, ..., 3), and return their checkbox.

        `radius` is in metres, and `color` is red, green and blue from 0 to 1.
        """
        if number("radius", radius) <= 0:
            raise ConfigError(f"radius must be above 0, got {radius!r}")
        read = self._marks(name, source, 3)
        dots = Dots("points", radius, tuple(_colour(color)))
        return self._page.add_layer(name, lambda frame: dots.at(read(frame)), True)

    def add_lines(
        self, name: str, source: Source, color: Sequence[float] = _ORANGE
    ) -> Control[bool]:
        """Join the pairs of points in `source(envs_idx)`, of shape (envs, ..., 2, 3).

        It returns their checkbox. `color` is red, green and blue from 0 to 1.
        """
        read = self._marks(name, source, 2, 3)
        lines = Lines("lines", tuple(as_bytes(_colour(color)).tolist()), 3)
        return self._page.add_layer(name, lambda frame: lines.at(read(frame)), True)

    def draw_points(
        self, points: ArrayLike, radius: float = 0.02, color: Sequence[float] = _ORANGE
    ) -> Mark:
        """Spheres at `points`, of shape (..., 3), in every environment until they are erased."""
        if number("radius", radius) <= 0:
            raise ConfigError(f"radius must be above 0, got {radius!r}")
        return self._draw("points", points, (3,), color, float(radius))

    def draw_lines(self, ends: ArrayLike, color: Sequence[float] = _ORANGE) -> Mark:
        """Lines between the pairs of points in `ends`, of shape (..., 2, 3), as `draw_points`."""
        return self._draw("ends", ends, (2, 3), color, None)

    def erase(self, mark: Mark | None = None) -> None:
        """Take away what `draw_points` or `draw_lines` returned, or else all of it."""
        self._drawn.shown -= self._drawn.shown if mark is None else {mark}

    def add_plot(self, name: str, source: Source, labels: Sequence[str] = ()) -> None:
        """Plot the chosen environment's row of `source(envs_idx)` against time.

        `labels` name its values, which are otherwise numbered.
        """
        names = list(map(label, [labels] if isinstance(labels, str) else labels))
        read = self._reader(name, source)
        plot = Plot(self._page.widgets, self._folder(), label(name))
        plot.source, plot.labels = lambda frame: read(frame)[frame.selected], names
        self._page.plots.append(plot)

    @cached_property
    def _drawn(self) -> Marks:
        self._page.add_layer("Marks", marks := Marks(), True)
        return marks

    def _draw(
        self, name: str, given: ArrayLike, shape: tuple[int, ...], color: Any, radius: float | None
    ) -> Mark:
        self._require_open()
        points = as_array(name, given).astype(float)
        if points.shape[-len(shape) :] != shape:
            raise ShapeError(f"{name} has shape {points.shape}, which should end in {shape}")
        mark = Mark((tuple(_colour(color)), radius), points.reshape(-1, 3))
        self._drawn.shown.add(mark)
        return mark

    def _folder(self) -> Any:
        self._require_open()
        self._page.own_folder.visible = True
        return self._page.own_folder

    def _marks(self, name: str, source: Source, *shape: int) -> Callable[[Frame], Floats]:
        read = self._reader(name, source, *shape)

        def placed(frame: Frame) -> Floats:
            points = read(frame)
            return points + np.expand_dims(frame.offsets, tuple(range(1, points.ndim - 1)))

        return placed

    def _reader(self, name: str, source: Source, *shape: int) -> Callable[[Frame], Floats]:
        self._require_open()
        if not callable(source):
            raise ConfigError(f"{name!r} needs a function of envs_idx, got {describe(source)}")

        def read(frame: Frame) -> Floats:
            is_batched = self._scene.n_envs > 0
            given: Any = source(frame.envs.copy() if is_batched else None)
            values = as_array(name, given).astype(float)
            rows = values if is_batched else values[None]
            ends = rows.shape[1:][rows.ndim - 1 - len(shape) :]
            if rows.shape[:1] != frame.envs.shape or ends != shape:
                wanted = [*[len(frame.envs)] * is_batched, "...", *shape]
                raise ShapeError(
                    f"the function for {name!r} returned shape {values.shape}; expected "
                    f"({', '.join(map(str, wanted))})"
                )
            return rows

        return read


def _colour(given: Sequence[float]) -> Floats:
    colour = vector("color", given)
    if colour.min() < 0 or colour.max() > 1:
        raise ConfigError(f"color must be red, green and blue from 0 to 1, got {describe(given)}")
    return colour
