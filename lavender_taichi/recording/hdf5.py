"""Exports a recording to HDF5: a row for each step of each environment, in order of time."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import quote

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.extras import install_command
from lavender_taichi.core.files import replacing
from lavender_taichi.recording.header import RecordingError
from lavender_taichi.recording.streams import Keys, leaves
from lavender_taichi.recording.tables import Episodes, Transitions

VERSION = 1
_UNSAFE = re.compile(r"[/%\x00-\x1f\ud800-\udfff]|^\.(?=\.?$)")


class Source(Protocol):
    folder: Path
    n_envs: int
    complete: bool
    metadata: dict[str, Any]
    subsets: dict[Keys, tuple[int, ...]]

    def episodes(self) -> Episodes: ...
    def chunks(self) -> Iterator[Transitions]: ...


def export(recording: Source, path: Path, only_passed: bool) -> int:
    try:
        import h5py  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        raise RecordingError(f"HDF5 needs h5py: {install_command('data')}") from None
    if os.path.lexists(path):
        raise RecordingError(f"{path} already exists, and is kept; choose a new name")
    episodes = recording.episodes()
    if only_passed and not episodes.marked.any():
        raise RecordingError(
            f"no episode in {recording.folder} is marked as passed or failed; export all of them"
        )
    kept = episodes.passed if only_passed else np.ones(len(episodes.env), bool)
    try:
        # Through a Python file, a full disk is a plain OSError.
        with replacing(path) as raw, h5py.File(raw, "w") as file:
            _fill(file, recording, episodes, kept)
    except OSError as error:
        raise RecordingError(f"cannot write {path}: {error.strerror or error}") from None
    return int(kept.sum())


def hdf5_name(key: str) -> str:
    """Percent-encoded where HDF5 would read it as a path. No two keys share a name."""

    def encoded(match: re.Match[str]) -> str:
        return quote(match[0], safe="", errors="surrogatepass").replace(".", "%2E")

    return _UNSAFE.sub(encoded, key) or "%"


def _fill(file: Any, recording: Source, episodes: Episodes, kept: Array) -> None:
    file.attrs.update(
        format="lavender_taichi transitions",
        version=VERSION,
        n_envs=recording.n_envs,
        complete=recording.complete,
        metadata=json.dumps(recording.metadata),
    )
    for name, values in vars(episodes).items():
        column = values[kept]
        file[f"episodes/{name}"] = _utf8(column) if column.dtype.kind == "U" else column
    firsts = np.searchsorted(episodes.env, np.arange(recording.n_envs))
    lengths = np.bincount(episodes.env, episodes.length * kept, recording.n_envs).astype(np.int64)
    written: dict[str, int] = {}

    def append(kind: str, keys: Keys, values: Array, total: int) -> None:
        name = "/".join([kind, *map(hdf5_name, keys)])
        if name not in written:
            dataset = file.create_dataset(name, (total, *values.shape[1:]), values.dtype)
            dataset.attrs["path"], written[name] = json.dumps(keys), 0
        if values.size:
            file[name][written[name] : written[name] + len(values)] = values
        written[name] += len(values)

    for chunk in recording.chunks():
        wanted = kept[firsts[chunk.env] + chunk.episode]
        rows = written.get("env", 0) + wanted.cumsum().reshape(wanted.shape) - 1
        columns = {**vars(chunk), "end": None, "last": chunk.end != ""}
        for kind, tree in columns.items():
            for keys, values in leaves(kind, tree):
                subset = recording.subsets.get(keys) if kind.endswith("observation") else None
                envs = slice(None) if subset is None else list(subset)
                total = int(lengths[envs].sum())
                append(kind, keys, values[wanted[:, envs]], total)
                if subset is not None and kind == "observation":
                    append("rows", keys, rows[:, envs][wanted[:, envs]], total)


def _utf8(texts: Array) -> Array:
    import h5py

    return np.array(texts.tolist(), h5py.string_dtype())
