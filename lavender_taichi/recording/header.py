"""The file that says what a recording holds, and the names of the others."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.errors import LavenderError
from lavender_taichi.recording.streams import KINDS, Stream

VERSION = 1
HEADER_NAME = "recording.json"
MOST_HEADER_BYTES = 64 * 2**20
MOST_ENVS = 2**24
_FORMAT = "lavender_taichi recording"


class RecordingError(LavenderError):
    """A recording cannot be written, is damaged, or comes from a newer release."""


def chunk_name(number: int) -> str:
    return f"chunk-{number:08}.npz"


@dataclass(frozen=True)
class Header:
    n_envs: int
    metadata: dict[str, Any]
    observation: tuple[Stream, ...]
    action: tuple[Stream, ...] = ()
    chunks: int | None = None  # known once the recording is closed

    def to_bytes(self) -> bytes:
        return json.dumps({"format": _FORMAT, "version": VERSION, **asdict(self)}).encode() + b"\n"


def read_header(folder: Path) -> Header:
    path = folder / HEADER_NAME
    try:
        with path.open("rb") as file:
            values = json.loads(file.read(MOST_HEADER_BYTES))
        if values["format"] != _FORMAT:
            raise RecordingError(f"{folder} is not a recording: {HEADER_NAME} is of another format")
        if _count(values["version"], least=1) > VERSION:
            raise RecordingError(
                f"{folder} has format version {values['version']}, and this release reads up to "
                f"{VERSION}; upgrade lavender_taichi"
            )
        n_envs, chunks = _count(values["n_envs"], 1, MOST_ENVS), values["chunks"]
        return Header(
            n_envs,
            dict(values["metadata"]),
            _streams(values["observation"], n_envs),
            _streams(values["action"], n_envs),
            None if chunks is None else _count(chunks),
        )
    except OSError as error:
        raise RecordingError(
            f"{folder} is not a recording: {HEADER_NAME} cannot be read in it ({error.strerror})"
        ) from None
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise RecordingError(f"{path} is damaged: {cause}") from None


def _count(value: Any, least: int = 0, most: int = 2**62) -> int:
    if type(value) is not int or not least <= value <= most:
        raise ValueError(f"expected a whole number from {least} to {most}, got {value!r:.40}")
    return value


def _streams(listed: Any, n_envs: int) -> tuple[Stream, ...]:
    streams = []
    for item in listed:
        path, envs = tuple(item["path"]), item["envs"]
        if np.dtype(item["dtype"]).kind not in KINDS or not all(type(k) is str for k in path):
            raise ValueError("a stream has an impossible name or type")
        envs = None if envs is None else tuple(_count(env, 0, n_envs - 1) for env in envs)
        streams.append(Stream(path, item["dtype"], tuple(map(_count, item["shape"])), envs))
    paths = {stream.path for stream in streams}
    if len(paths) < len(streams) or any(p[:n] in paths for p in paths for n in range(len(p))):
        raise ValueError("two streams have the same name")
    return tuple(streams)
