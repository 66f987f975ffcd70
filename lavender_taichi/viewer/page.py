"""The live page: its panel, and the pictures that it is sent. All in the simulation's thread."""

import math
from collections.abc import Callable
from time import monotonic
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals
from lavender_taichi.viewer.canvas import Canvas, Picture
from lavender_taichi.viewer.commands import FARTHEST, label, unit_vector, vector
from lavender_taichi.viewer.controls import Control, Target, Widgets, follow, take
from lavender_taichi.viewer.drawing import Drawing
from lavender_taichi.viewer.frame import Frame
from lavender_taichi.viewer.overlays import Dots, Layer, Lines
from lavender_taichi.viewer.pace import Pace
from lavender_taichi.viewer.perturbation import Perturbation
from lavender_taichi.viewer.readouts import CLOSED, add_sensor_plot, status_line
from lavender_taichi.viewer.teleop import Teleop

_SPEEDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
_PANEL_GAP = 0.2  # seconds between updates of the panel, which cost a page more than pictures do
_GOAL = (0.15, 0.7, 0.4)
_HINT = (
    '<div style="padding:.2em .8em .8em;font-size:.75em;color:#888">Click the ground to set the '
    "goal. Hold Ctrl or ⌘ and drag a body to push it.</div>"
)


class Page:
    def __init__(
        self,
        scene: Scene,
        drawing: Drawing,
        widgets: Widgets,
        pace: Pace,
        reset: Callable[[], object] | None,
    ) -> None:
        """Without `reset`, the page can change nothing in the scene."""
        self.drawing, self.widgets, self._pace = drawing, widgets, pace
        self._canvas, gui = Canvas(widgets.server, scene), widgets.gui
        self._panel_shown = -math.inf
        gui.set_panel_label(label(scene.name))
        gui.main_panel.dock_right()
        self.caption, self._status, self._closed = (gui.add_html("") for _ in range(3))
        self.followers: list[tuple[Target, Callable[[Frame], Floats]]] = []
        self._add_transport(reset)
        self._add_view(max(scene.n_envs, 1))
        self.goal: Control[Floats | None] = Control(None, _goal_point, lambda point: None)
        self._flag = Dots("goal", drawing.reach / 25, _GOAL), Lines("pole", (38, 178, 102), 3)
        self.own_folder = gui.add_folder("Controls", visible=False)
        self._teleop = self.perturbation = None
        if reset:
            self._teleop = Teleop(scene, widgets, self.frame, lambda: pace.paused)
            self.perturbation = Perturbation(widgets, self._canvas, self.frame, scene.dt)
            widgets.server.on_click(self._receive_click)
        self._overlays = gui.add_folder("Overlays", expand_by_default=False)
        self._layers: list[tuple[Control[bool], Layer]] = []
        for name, layer in drawing.overlays.layers.items():
            self.add_layer(name.capitalize(), layer, False)
        self.add_layer("Goal", self._draw_goal, True)
        self._world, self._path = internals(scene).world, Lines("paths", (140, 110, 230), 3)
        self.add_layer("Planned paths", self._draw_paths, True)
        self.plots = [add_sensor_plot(scene, widgets)]
        gui.add_html(_HINT, visible=reset is not None)
        self._aim()

    def frame(self) -> Frame:
        return self.drawing.frame(self._env.value, self._grid.value)

    def add_layer(self, name: str, layer: Layer, shown: bool) -> Control[bool]:
        with self._overlays:
            self._layers.append((self.widgets.checkbox(name, shown), layer))
        return self._layers[-1][0]

    def draw(self, *, fully: bool = False) -> None:
        began, frame = monotonic(), self.frame()
        picture = self.drawing.picture(frame) | self.drawing.mark(frame)
        for switch, layer in self._layers:
            picture |= layer(frame) if switch.value else {}
        for plot in self.plots:
            plot.sample(frame)
        with self.widgets.server.viser.atomic():
            self._canvas.show(picture)
            if not (self.perturbation and self.perturbation.is_active):
                self._canvas.root.position = self._shift(frame)
            for target, source in self.followers:
                pos = source(frame) if target.following else target.pos
                # Set again where it is, it would undo a drag that has only just arrived.
                if np.abs(pos).max() < FARTHEST and not np.array_equal(pos, target.pos):
                    target.pos = pos
            if self._teleop:
                self._teleop.follow(frame)
            if fully or began > self._panel_shown + _PANEL_GAP:
                self._panel_shown = began
                self._show_panel(frame)
        self._pace.drew(began)

    def show_closed(self) -> None:
        self._closed.content = CLOSED
        self.widgets.server.deliver()

    def _shift(self, frame: Frame) -> Floats:
        """Where the chosen environment's origin is drawn. The grid itself stays put."""
        return -self.drawing.drift(frame) if self._follow.value else -frame.offsets[0]

    def _show_panel(self, frame: Frame) -> None:
        pace = self._pace
        self._status.content = status_line(frame, pace.rate(), pace.paused)
        follow(self._speed, _name_of(pace.speed))
        for plot in self.plots:
            plot.show()
        if self._teleop:
            self._teleop.refresh(frame)

    def _add_transport(self, reset: Callable[[], object] | None) -> None:
        pace, widgets = self._pace, self.widgets

        def pause(paused: bool) -> None:
            pace.paused, pace.steps_asked = paused, 0

        def step() -> None:
            if not pace.paused:
                pause(True)
            pace.steps_asked += 1

        def start_again() -> None:
            if self._teleop and reset:
                self._teleop.release()
                reset()

        actions = {"Play": lambda: pause(False), "Pause": lambda: pause(True), "Step": step}
        widgets.buttons(actions | ({"Reset": start_again} if reset else {}))
        speeds = {_name_of(speed): speed for speed in (*sorted({*_SPEEDS, pace.speed or 1}), None)}
        self._speed = widgets.dropdown("Speed", list(speeds), _name_of(pace.speed))
        self._speed.on_change = lambda name: pace.set_speed(speeds[name])

    def _add_view(self, n_envs: int) -> None:
        widgets, grid = self.widgets, self.drawing.grid
        self._grid = widgets.checkbox("Grid", len(grid) > 1, visible=len(grid) > 1)
        self._env = widgets.index("Environment", n_envs, int(grid[0]))
        self._follow = widgets.checkbox("Follow", False)
        self._grid.on_change, self._env.on_change = self._choose_grid, self._choose_env
        self._follow.on_change = lambda value: self._aim(now=True)

    def _choose_env(self, env: int) -> None:
        """One that is not on the grid is shown alone, lest the panel name one and show another."""
        if self._teleop:
            self._teleop.release()
        if self._grid.value and env not in self.drawing.grid:
            self._grid.value = False
            self._aim(now=True)

    def _choose_grid(self, is_on: bool) -> None:
        if is_on and self._env.value not in self.drawing.grid:
            self._env.value = int(self.drawing.grid[0])
            self._choose_env(self._env.value)
        self._aim(now=True)

    def _aim(self, now: bool = False) -> None:
        frame = self.frame()
        position, look_at = (point + self._shift(frame) for point in self.drawing.view(frame))
        self._canvas.aim(position, look_at, now)

    def _receive_click(self, tab: int, fields: dict[str, Any]) -> bool:
        origin = vector("ray_origin", fields["ray_origin"])
        direction = unit_vector("ray_direction", fields["ray_direction"], 3)

        def set_goal() -> None:
            start = origin - self._canvas.root.position
            if (point := self.drawing.ground.hit(self.frame(), start, direction)) is not None:
                take(self.goal, point)

        self.widgets.queue.put(self.goal, set_goal)
        return False

    def _draw_paths(self, frame: Frame) -> Picture:
        paths, shown = self._world.paths, zip(frame.envs.tolist(), frame.offsets, strict=True)
        lines = [paths[env] + offset for env, offset in shown if env in paths]
        ends = [np.stack([line[:-1], line[1:]], axis=1) for line in lines]
        return self._path.at(np.concatenate(ends)) if ends else {}

    def _draw_goal(self, frame: Frame) -> Picture:
        if self.goal.value is None:
            return {}
        foot = self.goal.value + frame.offsets
        top = foot + self.drawing.up * self.drawing.reach / 4
        return self._flag[0].at(top) | self._flag[1].at(np.stack([foot, top], axis=1))


def _name_of(speed: float | None) -> str:
    return "Unlimited" if speed is None else f"{speed:g}\N{MULTIPLICATION SIGN}"


def _goal_point(given: Any) -> Floats | None:
    return None if given is None else vector("the goal", given)
