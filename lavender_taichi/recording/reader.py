"""Reads a recording, a chunk at a time or whole."""

import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.recording.hdf5 import export
from lavender_taichi.recording.header import RecordingError, chunk_name, read_header
from lavender_taichi.recording.streams import Keys, Stream, leaves, nest
from lavender_taichi.recording.tables import Episodes, Transitions

_CHUNK_NAME = re.compile(r"chunk-(\d{8,})\.npz")


class Recording:
    """Reads the chunks in a folder that were finished when it was opened.

    `n_envs` and `metadata` are the writer's, and `complete` says that it was closed. `subsets`
    gives the environments of those parts of the observation that have only some.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        # Listed first, since a running writer completes the header before its first chunk.
        found = {int(m[1]) for p in _files(self.folder) if (m := _CHUNK_NAME.fullmatch(p))}
        self._header = header = read_header(self.folder)
        self._n_chunks = max(found, default=-1) + 1 if header.chunks is None else header.chunks
        for number in range(self._n_chunks):
            if number not in found and not (self.folder / chunk_name(number)).exists():
                raise RecordingError(f"{self.folder} is damaged: {chunk_name(number)} is missing")
        self.n_envs, self.metadata = header.n_envs, header.metadata
        self.complete = header.chunks is not None
        self.subsets: dict[Keys, tuple[int, ...]] = {
            stream.path: stream.envs for stream in header.observation if stream.envs is not None
        }

    def chunks(self) -> Iterator[Transitions]:
        """Consecutive runs of steps. Only one is in memory at a time."""
        return map(self._chunk, range(self._n_chunks))

    def read(self) -> Transitions:
        """All steps at once."""
        parts = [vars(chunk) for chunk in self.chunks()]
        if not parts:
            raise RecordingError(f"{self.folder} holds no steps")
        return Transitions(**{name: _join([part[name] for part in parts]) for name in parts[0]})

    def episodes(self) -> Episodes:
        """Each episode's length, end and verdict. This reads no observations or actions."""
        rows, marks = [np.zeros((0, 3), np.int64)], [np.zeros((0, 3), np.int64)]
        reasons = [np.zeros(0, str)]
        for number in range(self._n_chunks):
            with self._open(number) as file:
                env, episode, step, end = self._numbers(file)
                marks.append(_array(file, "marks", "<i8", (len(file["marks"]), 3)))
            is_last = end != ""
            is_last[-1] |= number == self._n_chunks - 1
            rows.append(np.stack([env[is_last], episode[is_last], step[is_last] + 1], axis=1))
            reasons.append(end[is_last])
        table = np.concatenate(rows)
        order = np.argsort(table[:, 0], kind="stable")
        (env, episode, length), end = table[order].T, np.concatenate(reasons)[order]
        counts = np.bincount(env, minlength=self.n_envs)
        firsts, given = counts.cumsum() - counts, np.concatenate(marks)[::-1]
        if (episode != np.arange(len(env)) - firsts[env]).any() or (
            ((given < 0).any(axis=1) | (given[:, 0] >= self.n_envs)).any()
        ):
            raise RecordingError(f"{self.folder} is damaged: its episodes are misnumbered")
        given = given[given[:, 1] < counts[given[:, 0]]]  # the others never took a step
        places, latest = np.unique(firsts[given[:, 0]] + given[:, 1], return_index=True)
        marked, passed = np.zeros((2, len(env)), bool)
        marked[places], passed[places] = True, given[latest, 2]
        return Episodes(env, episode, length, end, marked, passed & (end != ""))

    def export_hdf5(self, file: str | os.PathLike[str], *, only_passed: bool = False) -> int:
        """Write a new HDF5 file, a chunk at a time, and return how many episodes it holds.

        `only_passed` keeps those that were marked as passed. An existing file is refused.
        """
        return export(self, Path(file), only_passed)

    @contextmanager
    def _open(self, number: int) -> Iterator[Any]:
        path = self.folder / chunk_name(number)
        try:
            with path.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
                if file["number"] != number:
                    raise ValueError(f"it is a copy of chunk {file['number']}")
                yield file
        except (
            *(OSError, EOFError, zipfile.BadZipFile, RuntimeError, MemoryError),
            *(ValueError, LookupError, TypeError, AttributeError),
        ) as error:
            raise RecordingError(
                f"{path} is damaged or unreadable: {error}. `chunks()` gives the steps before it"
            ) from None

    def _numbers(self, file: Any) -> tuple[Array, Array, Array, Array]:
        end, reasons = file["end"], file["reasons"]
        shape = (max(len(end), 1), self.n_envs)
        if end.shape != shape or reasons.dtype.kind != "U" or reasons.ndim != 1:
            raise ValueError("its ends of episodes do not fit the header")
        episode, step = (_array(file, name, "<i8", shape) for name in ("episode", "step"))
        return np.tile(np.arange(self.n_envs), (len(end), 1)), episode, step, reasons[end]

    def _chunk(self, number: int) -> Transitions:
        before, actions, after = {}, {}, {}
        with self._open(number) as file:
            env, episode, step, end = self._numbers(file)

            def series(name: str, stream: Stream, length: int) -> Array:
                return _array(file, name, stream.dtype, (length, *stream.batch_shape(self.n_envs)))

            for k, stream in enumerate(self._header.observation):
                frames = series(f"frames_{k}", stream, len(step) + 1)
                begins = step[:, stream.columns] == 0
                shape = (int(begins.sum()), *stream.shape)
                before[stream.path], after[stream.path] = frames[:-1].copy(), frames[1:]
                before[stream.path][begins] = _array(file, f"starts_{k}", stream.dtype, shape)
            for k, stream in enumerate(self._header.action):
                actions[stream.path] = series(f"action_{k}", stream, len(step))
        return Transitions(nest(before), nest(actions), nest(after), env, episode, step, end)


def _files(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise RecordingError(f"{folder} is not the folder of a recording: {cause}") from None


def _array(file: Any, name: str, dtype: str, shape: tuple[int, ...]) -> Array:
    values: Array = file[name]
    if values.shape != shape or values.dtype != dtype:
        raise ValueError(f"{name} is {values.dtype} {values.shape}, not {np.dtype(dtype)} {shape}")
    return values


def _join(trees: Sequence[Any]) -> Any:
    flat = [dict(leaves("recording", tree)) for tree in trees]
    return nest({path: np.concatenate([part[path] for part in flat]) for path in flat[0]})
