"""What the panel tells: the time, the status flags, and a live plot."""

import html
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.enums import Status
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.sensors import Quantity
from lavender_taichi.scene import Scene
from lavender_taichi.scene.handles.sensor_reading import rows_of
from lavender_taichi.scene.internals import internals
from lavender_taichi.viewer.channels import channel_labels
from lavender_taichi.viewer.commands import label
from lavender_taichi.viewer.controls import Widgets
from lavender_taichi.viewer.frame import Frame

_SAMPLES = 300
_COLOURS = ("#7c62d0", "#f08c2e", "#2aa198", "#dc4c58", "#3f86e0", "#b89b1c", "#5aa84f", "#c862b0")
_NO_SENSOR = "(none)"
_INKS = {None: "inherit", True: "#2b8a3e", False: "#d9363e"}
# viser shows a closed viewer as a lost connection: a dim panel of dead controls, and a red icon.
CLOSED = """<div id="closed" style="padding:0 .8em .6em;font-size:.8em">The viewer has closed.</div>
<style>
div:has(#closed) {opacity: 1 !important}
div:has(> #closed) ~ :not(:has(.uplot)), #pace {display: none}
.mantine-Loader-root, .tabler-icon-player-pause {visibility: hidden}
</style>"""


def caption_html(text: str, passed: bool | None) -> str:
    return (
        '<div id="caption" style="padding:0 .65em .5em;white-space:pre-line;overflow-wrap:anywhere;'
        f'font-weight:600;color:{_INKS[passed]}">{html.escape(text)}</div>'
    )


def status_line(frame: Frame, rate: float, paused: bool) -> str:
    """HTML, and so it holds no text of a model's or a user's."""
    time = frame.simulation.time(frame.envs)[frame.selected]
    flags, faults = frame.simulation.read(Data.status)[:, 0], []
    for fault in Status:
        if len(envs := np.flatnonzero(flags & fault)):
            others = f" and {len(envs) - 1:,} more" if len(envs) > 1 else ""
            faults.append(f"{fault.name} in environment {envs[0]}{others}")
    pace = "paused" if paused else f"{rate:.2f}\N{MULTIPLICATION SIGN} real time"
    return (
        '<div id="status" style="padding:0 .8em .6em;font-size:.8em;'
        f'font-variant-numeric:tabular-nums"><b>{time:.3f} s</b><span id="pace"> · {pace}</span> · '
        f'<span style="color:{_INKS[False if faults else None]}">'
        f"{'<br>'.join(faults) or 'no faults'}</span></div>"
    )


class Plot:
    """Values of the chosen environment, sampled with each picture. Of many, an even spread."""

    def __init__(self, widgets: Widgets, folder: Any, title: str | None = None) -> None:
        self.source: Callable[[Frame], Array] | None = None
        self.labels: Sequence[str] = ()  # of the first values; the others have their numbers
        self._gui, self._folder, self._title = widgets.gui, folder, title
        self._samples: deque[Array] = deque(maxlen=_SAMPLES)
        self._handle: Any = None
        self._subject, self._is_stale = (-1, 0), False  # an environment, and its count of values

    def clear(self) -> None:
        self._samples.clear()
        if self._handle:
            self._handle.remove()
        self._handle, self._is_stale = None, False

    def sample(self, frame: Frame) -> None:
        if self.source is None:
            return
        values, time = (
            np.ravel(self.source(frame)),
            frame.simulation.time(frame.envs)[frame.selected],
        )
        if (subject := (int(frame.envs[frame.selected]), len(values))) != self._subject:
            self._subject = subject
            self.clear()
        if self._samples and time < self._samples[-1][0]:
            self._samples.clear()
        if len(values) and not (self._samples and time == self._samples[-1][0]):
            self._samples.append(np.r_[time, values[self._columns()]])
            self._is_stale = True

    def show(self) -> None:
        if not self._is_stale:
            return
        data, self._is_stale = tuple(np.array(self._samples, float).T.copy()), False
        if self._handle:
            self._handle.data = data
            return
        names = (self.labels[k] if k < len(self.labels) else str(k) for k in self._columns())
        series: list[Any] = [
            {"label": name, "stroke": colour, "width": 1.5}
            for name, colour in zip(names, _COLOURS, strict=False)
        ]
        with self._folder:
            self._handle = self._gui.add_uplot(
                data,
                ({"label": "time (s)"}, *series),
                title=self._title,
                scales={"x": {"time": False}},
                aspect=1.6,
            )

    def _columns(self) -> Array:
        count = self._subject[1]
        return np.linspace(0, count - 1, min(count, len(_COLOURS))).round().astype(int)


def add_sensor_plot(scene: Scene, widgets: Widgets) -> Plot:
    sources, model = {}, internals(scene).world.model
    for number, sensor in enumerate(model.sensing.sensors):
        for name, quantity in sensor.quantities.items():
            title = sensor.name or f"sensor {number}"
            title += f": {name}" * (len(sensor.quantities) > 1)
            if title in sources or title == _NO_SENSOR:
                title = f"{model.entities[sensor.entity].name}/{title} ({number})"
            sources[title] = sensor.from_file, quantity
    with widgets.gui.add_folder("Sensors", visible=bool(sources)) as folder:
        choice = widgets.dropdown("Plot", [_NO_SENSOR, *sources], _NO_SENSOR)
    plot = Plot(widgets, folder)

    def choose(title: str) -> None:
        sensor = sources.get(title)
        plot.source = partial(_reading, *sensor) if sensor else None
        plot.labels = list(map(label, channel_labels(model, *sensor))) if sensor else ()
        plot.clear()

    choice.on_change = choose
    return plot


def _reading(from_file: bool, quantity: Quantity, frame: Frame) -> Array:
    field = Data.file_reading if from_file else Data.instrument_reading
    return frame.simulation.read(field, frame.envs[[frame.selected]], rows_of([quantity]))
