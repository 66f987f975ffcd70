"""What a signal commands in each step."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError, ModelWarning
from lavender_taichi.core.paths import expanded
from lavender_taichi.core.validation import suggest
from lavender_taichi.experiments.schema.signals import Signal
from lavender_taichi.loaders.csv_tables import read_table

Course = Iterator[tuple[Floats, int]]  # a command, and the steps for which it holds
_IN_SECONDS = re.compile(r"seconds|(time|t)([ _/(\[]+(s|sec|secs|seconds)[)\]]?)?", re.IGNORECASE)
_LIKE_A_TIME = re.compile(r"time|stamp|\At[ _/(\[]+[mun]s|\A(ms|millis|secs?)\Z", re.IGNORECASE)
_SLACK = 1e-6  # of a step, so that a time of 0.3 falls on step 30


@dataclass(frozen=True, eq=False)
class Knots:
    """The times of waypoints, or the times and the rows of a CSV file."""

    times: Floats
    rows: Floats | None = None
    file: Path | None = None
    row_per_step: bool = False


def read_knots(signal: Signal, folder: Path, names: Sequence[str], dt: float) -> Knots | None:
    if signal.csv is None:
        times = np.array([point.time for point in signal.waypoints or ()])
        return Knots(times) if len(times) else None
    file = expanded(signal.csv, folder)
    wanted = signal.columns or names
    header, numbers = read_table(
        file,
        lambda name: name in wanted or _LIKE_A_TIME.search(name) or _IN_SECONDS.fullmatch(name),
    )
    if header is None and (signal.columns or numbers.shape[1] != len(names)):
        raise ConfigError(
            f"{file} has no header, so its {numbers.shape[1]} columns cannot be told apart; add a "
            f"line that names them, such as {','.join(['time', *wanted])}"
        )
    header = header or tuple(names)
    if len(wanted) != len(names):
        raise ConfigError(f"expected {len(names)} columns, one for each part, got {len(wanted)}")
    for name in wanted:
        if name not in header:
            raise ConfigError(f"{file} has no column {name!r}; {suggest(name, header)}")
    rows = numbers[:, [header.index(name) for name in wanted]]
    others = {name: numbers[:, k] for k, name in enumerate(header) if name not in wanted}
    clocks = [name for name in others if _IN_SECONDS.fullmatch(name)]
    if not clocks:
        _doubt_row_per_step(file, others, header[0], signal)
        return Knots(np.linspace(dt, dt * len(rows), len(rows)), rows, file, row_per_step=True)
    times = numbers[:, header.index(clocks[0])]
    if len(wrong := np.flatnonzero(np.diff(times, prepend=-1e-300) <= 0)):
        raise ConfigError(
            f"{file}: times must start at 0 or later and rise, but row {wrong[0] + 1} of the "
            f"numbers has {times[wrong[0]]:g}"
        )
    return Knots(times, rows, file)


def _doubt_row_per_step(file: Path, unused: dict[str, Floats], first: str, signal: Signal) -> None:
    """Waypoints whose times went unnoticed would be played at the wrong speed."""
    advice = "for waypoints, give times in seconds in a column named time"
    for name in filter(_LIKE_A_TIME.search, unused):
        raise ConfigError(
            f"{file}: the column {name!r} looks like times, but not in plain seconds; {advice}, "
            "and for a row in each step, remove it"
        )
    if signal.interpolation not in (None, "hold"):
        raise ConfigError(f"{file} has a row for each step, so nothing is interpolated; {advice}")
    rises = np.diff(unused.get(first, np.zeros(1)))
    if (rises > 0).all() and (rises != 1).any():
        message = f"{file}: each row is one step, and the column {first!r} is ignored; {advice}"
        warnings.warn(message, ModelWarning, stacklevel=1)


def ease(share: float) -> float:
    """The path of least jerk from rest at 0 to rest at 1."""
    return share**3 * (10 - 15 * share + 6 * share**2)


def between(times: Floats, points: Sequence[Floats], time: float, smooth: bool = False) -> Floats:
    """Before the first time it is the first point, and after the last time the last."""
    after = int(np.searchsorted(times, time, side="right"))
    if after in (0, len(times)):
        return points[max(after - 1, 0)]
    share = float((time - times[after - 1]) / (times[after] - times[after - 1]))
    start, end = points[after - 1], points[after]
    return start + (end - start) * (ease(share) if smooth else share)


def play(
    signal: Signal,
    knots: Knots | None,
    value: Callable[..., Floats],
    stream: Callable[[int], np.random.Generator],
    steps: int,
    dt: float,
) -> Course:
    """`value(*keys)` gives a written value. A step is commanded what is due at its end."""
    if signal.sinusoid:
        amplitude, frequency, offset, phase = (
            value("sinusoid", key) for key in ("amplitude", "frequency", "offset", "phase")
        )
        for step in range(1, steps + 1):
            yield offset + amplitude * np.sin(2 * np.pi * frequency * (step * dt) + phase), 1
    elif signal.random:
        low, high = value("random", "low"), value("random", "high")
        hold = max(1, round(min((signal.random.interval or dt) / dt, steps)))
        for turn, step in enumerate(range(0, steps, hold)):
            yield low + (high - low) * stream(turn).random(low.shape), min(hold, steps - step)
    elif knots:
        count = range(len(signal.waypoints or ()))
        points = [value("waypoints", index, "value") for index in count] or knots.rows
        yield from _follow(signal, knots, points, steps, dt)  # type: ignore[arg-type]


def _follow(
    signal: Signal, knots: Knots, points: Sequence[Floats], steps: int, dt: float
) -> Course:
    times = knots.times
    if knots.row_per_step or signal.interpolation == "hold":
        firsts = np.arange(len(times)) if knots.row_per_step else np.ceil(times / dt - _SLACK)
        spans = np.diff([0, *firsts[1:].clip(max=steps), steps]).astype(int).tolist()
        held = ((points[index], span) for index, span in enumerate(spans) if span)
        yield from held if steps else [(points[0], 0)]
        return
    moving = max(0, min(steps, int(np.ceil(min(times[-1] / dt, steps) - _SLACK))) - 1)
    for step in range(1, moving + 1):
        yield between(times, points, step * dt, signal.interpolation == "smooth"), 1
    last = between(times, points, steps * dt * (1 + 1e-12), signal.interpolation == "smooth")
    yield last, steps - moving
