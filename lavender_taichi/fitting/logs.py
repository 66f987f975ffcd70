"""A CSV file or a recording, as runs of evenly spaced rows."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import suggest
from lavender_taichi.fitting.config import Columns
from lavender_taichi.loaders.csv_tables import MAX_CELLS, read_table
from lavender_taichi.recording import Recording
from lavender_taichi.recording.streams import Keys, leaves

_JITTER = 0.25  # of the interval


@dataclass(frozen=True)
class Log:
    """A row holds a state, and the controls from then until the next row."""

    columns: dict[str, Floats]
    runs: list[Ints]  # the rows of each episode

    @staticmethod
    def read(path: Path, chosen: Columns) -> "Log":
        if path.is_dir():
            return _read_recording(path)
        named = {chosen.time, *(chosen.qpos or ()), *(chosen.qvel or ()), *(chosen.ctrl or ())}
        usual = "time", "qpos", "qvel", "ctrl"
        names, values = read_table(
            path, lambda name: name in named or name.lower().startswith(usual)
        )
        if names is None:
            raise ConfigError(f"{path} needs a header that names its columns, such as time,qpos0")
        if len(set(names)) < len(names):
            raise ConfigError(f"{path} has two columns named {max(names, key=names.count)!r}")
        return Log(
            dict(zip(names, values.T, strict=True)), [np.arange(len(values), dtype=np.int32)]
        )

    def has(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.columns)

    def table(self, names: list[str]) -> Floats:
        """A name's case counts only where two differ by it."""
        known = {name.lower(): values for name, values in self.columns.items()} | self.columns
        table = np.empty((sum(map(len, self.runs)), len(names)))
        for k, name in enumerate(names):
            if not self.has(name):
                raise ConfigError(f"the log has no column {name!r}; {suggest(name, self.columns)}")
            table[:, k] = known[name if name in known else name.lower()]
            if not np.isfinite(table[:, k]).all():
                raise ConfigError(f"the log's column {name!r} has a value that is not finite")
        return table

    def interval(self, column: str) -> float:
        """The seconds between rows, which may jitter but must not be missing."""
        times = [self.table([column])[run, 0] for run in self.runs]
        gaps = np.concatenate([np.diff(run) for run in times])
        usual = float(np.median(gaps)) if len(gaps) else 0.0
        if usual <= 0:
            raise ConfigError(f"the log's column {column!r} must rise from row to row")
        if (odd := abs(gaps - usual) > 2 * _JITTER * usual).any():
            before = np.concatenate([run[:-1] for run in times])[odd.argmax()]
            raise ConfigError(
                f"the log's rows are {usual:g} s apart, but {gaps[odd.argmax()]:g} s after the "
                f"time {before:.12g}; resample it evenly"
            )
        return float(f"{gaps.mean():.6g}")


def _read_recording(folder: Path) -> Log:
    """Keys are joined by dots, and the parts of a vector are numbered. The action is `ctrl`."""
    recording, cells = Recording(folder), 0
    parts: dict[Keys, list[Floats]] = defaultdict(list)
    for steps in recording.chunks():
        parts["",].append(np.stack([steps.env, steps.episode], axis=-1))
        for path, values in [*leaves("", steps.observation), *leaves("", {"ctrl": steps.action})]:
            if values.ndim <= 3 and values.shape[1] == recording.n_envs and path:
                parts[path].append(values)
                cells += values.size
        if cells > MAX_CELLS:
            raise ConfigError(f"{folder}: a log may have {MAX_CELLS:,} numbers at most")
    if not parts:
        raise ConfigError(f"{folder} holds no steps")
    streams = {".".join(path): np.concatenate(each).swapaxes(0, 1) for path, each in parts.items()}
    episodes, columns = streams.pop("").reshape(-1, 2), {}
    for name, values in streams.items():
        if values.ndim == 2:
            columns[name] = values.ravel()
        else:
            columns |= {f"{name}{k}": values[..., k].ravel() for k in range(values.shape[2])}
    starts = np.flatnonzero(np.diff(episodes, axis=0).any(axis=1)) + 1
    return Log(columns, np.split(np.arange(len(episodes), dtype=np.int32), starts))
