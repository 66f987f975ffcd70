"""Records batched arrays step by step, and keeps count of each environment's episodes."""

import atexit
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, Indices, as_array, resolve_indices
from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.validation import describe, require_count
from lavender_taichi.recording.chunk import Chunk, Step
from lavender_taichi.recording.disk import DiskThread, claim
from lavender_taichi.recording.header import (
    HEADER_NAME,
    MOST_ENVS,
    MOST_HEADER_BYTES,
    Header,
    chunk_name,
)
from lavender_taichi.recording.streams import Keys, streams_of, take

CHUNK_BYTES = 16 * 2**20
_MOST_STEPS_IN_A_CHUNK = 1000  # so that a kill costs a small batch little too
_MOST_REASONS, _LONGEST_REASON = 250, 64


class RecordingWriter:
    """Records any batched arrays into a new or empty folder. A `with` block closes it.

    An observation or an action is an array with a row for each environment, or a nested mapping
    of such arrays. A call that is refused changes nothing.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        observation: Any,
        *,
        n_envs: int,
        metadata: Mapping[str, Any] | None = None,
        subsets: Mapping[Keys, Indices] | None = None,
        chunk_bytes: int = CHUNK_BYTES,
    ) -> None:
        """`observation` begins episode 0 of each environment, and `metadata` is kept as JSON.

        `subsets` gives the environments of those parts of the observation that have only some:
        `{("cameras", "wrist"): [0, 5]}`. A file holds about `chunk_bytes` of steps.
        """
        require_count("n_envs", n_envs, 1, MOST_ENVS)
        require_count("chunk_bytes", chunk_bytes, 1, 2**32)
        self.folder, self.n_envs, self._chunk_bytes = Path(folder), int(n_envs), chunk_bytes
        streams = streams_of("observation", observation, n_envs, subsets or {})
        self._header = Header(self.n_envs, _as_json(metadata), streams)
        first = take("observation", observation, streams, n_envs)
        self._starts = [values.copy() for values in first]  # by environment, from its last reset
        # As if an episode -1 had just ended. All counting is done from the last step.
        never = np.full(n_envs, -1, np.int64)
        self._chunk = Chunk(0, Step(never, never, np.ones(n_envs, np.uint8), [], [], first))
        self._reasons, self._closed = ["", "closed", "interrupted"], False
        if len(header := self._header.to_bytes()) > MOST_HEADER_BYTES // 2:
            raise ConfigError(f"metadata and subsets may take {MOST_HEADER_BYTES // 2**21} MiB")
        claim(self.folder, header)
        self._disk = DiskThread(self.folder.absolute())
        atexit.register(self.close, "interrupted")

    def __enter__(self) -> "RecordingWriter":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close("interrupted" if kind else "closed")

    @property
    def episode(self) -> Array:
        """For each environment, the episode that its next step will belong to."""
        last = self._chunk.last
        return np.asarray(last.episode + (last.end > 0))

    def step(self, action: Any, next_observation: Any) -> None:
        """All environments took `action`, and then showed `next_observation`, before any reset."""
        self._require_open()
        header, chunk = self._header, self._chunk
        is_first = chunk.number == 0 and not chunk.steps
        if is_first:
            header = replace(header, action=streams_of("action", action, self.n_envs, {}))
        begins = chunk.last.end > 0
        streams = zip(header.observation, self._starts, strict=True)
        step = Step(
            self.episode,
            np.where(begins, 0, chunk.last.step + 1),
            np.zeros(self.n_envs, np.uint8),
            [starts[begins[stream.columns]] for stream, starts in streams],
            take("action", action, header.action, self.n_envs),
            take("observation", next_observation, header.observation, self.n_envs),
        )
        if is_first:
            self._write_header(header)
        # A full chunk waits until now, since a reset could still have ended its last step.
        size = step.nbytes
        is_full = chunk.nbytes + size > self._chunk_bytes
        if chunk.steps and (is_full or len(chunk.steps) == _MOST_STEPS_IN_A_CHUNK):
            self._write_chunk()
        self._chunk.steps.append(step)
        self._chunk.nbytes += size

    def reset(self, observation: Any, envs_idx: Indices = None, reason: str = "reset") -> None:
        """These environments' episodes ended for `reason`. `observation` is of all environments.

        An episode that has no step yet is only given a new first observation.
        """
        self._require_open()
        chosen = np.zeros(self.n_envs, bool)
        chosen[self._envs(envs_idx)] = True
        streams = self._header.observation
        arrays = take("observation", observation, streams, self.n_envs)
        self._end(chosen, reason)
        for stream, starts, values in zip(streams, self._starts, arrays, strict=True):
            starts[chosen[stream.columns]] = values[chosen[stream.columns]]

    def mark(self, passed: Any, envs_idx: Indices = None, episode: Any = None) -> None:
        """Say whether episodes met their criteria. A later mark replaces an earlier one.

        `passed` and `episode` have a value for each of `envs_idx`, or one for all. By default
        the episode is that of the environment's last step, even if it has been reset since.
        """
        self._require_open()
        envs = self._envs(envs_idx)
        if episode is None:
            episode = self._chunk.last.episode[envs].clip(0)
        episodes = _one_each("episode", episode, "iu", "a whole number", len(envs))
        verdicts = _one_each("passed", passed, "b", "true or false", len(envs))
        for row in np.flatnonzero((episodes < 0) | (episodes > self.episode[envs]))[:1]:
            raise ShapeError(
                f"environment {envs[row]} has no episode {episodes[row]}; its episodes so far are "
                f"0 to {self.episode[envs[row]]}"
            )
        self._chunk.marks.append(np.stack([envs, episodes.astype(np.int64), verdicts], axis=1))
        self._chunk.nbytes += self._chunk.marks[-1].nbytes

    def close(self, reason: str = "closed") -> None:
        """End the episodes that are running, and wait until all is on the disk."""
        if self._closed:
            return
        self._end(np.ones(self.n_envs, bool), reason)
        if self._chunk.steps:
            self._write_chunk()
        self._write_header(replace(self._header, chunks=self._chunk.number))
        self._disk.finish()
        self._closed = True
        atexit.unregister(self.close)
        self._disk.raise_failure()

    def _require_open(self) -> None:
        self._disk.raise_failure()
        if self._closed:
            raise ConfigError(f"the recording in {self.folder} is closed; begin a new one")

    def _envs(self, envs_idx: Indices) -> Array:
        chosen = slice(None) if envs_idx is None else envs_idx
        return resolve_indices("envs_idx", chosen, self.n_envs, "environments")

    def _end(self, chosen: Array, reason: str) -> None:
        self._require_reason(reason)
        if reason not in self._reasons:
            self._reasons.append(reason)
        end = self._chunk.last.end
        end[chosen & (end == 0)] = self._reasons.index(reason)

    def _require_reason(self, reason: str) -> None:
        if not (isinstance(reason, str) and 0 < len(reason) <= _LONGEST_REASON) or (
            not reason.isprintable()
        ):
            raise ConfigError(
                f"a reason is 1 to {_LONGEST_REASON} printable characters, got {describe(reason)}"
            )
        if reason not in self._reasons and len(self._reasons) > _MOST_REASONS:
            raise ConfigError(f"a recording may have {_MOST_REASONS} different reasons at most")

    def _write_chunk(self) -> None:
        # Memory peaks here, at two chunks, however fast or slow the disk is.
        self._disk.wait()
        chunk = self._chunk
        arrays: dict[str, Any] = chunk.arrays(self._reasons)
        self._disk.write(chunk_name(chunk.number), lambda file: np.savez(file, **arrays))
        # One assignment, so that Ctrl-C at worst has the same chunk written twice.
        self._chunk = Chunk(chunk.number + 1, chunk.last)

    def _write_header(self, header: Header) -> None:
        self._header = header
        self._disk.write(HEADER_NAME, lambda file: file.write(header.to_bytes()))


def _one_each(name: str, given: Any, kinds: str, expected: str, count: int) -> Array:
    values = as_array(name, given)
    if (values.size and values.dtype.kind not in kinds) or values.shape not in ((), (count,)):
        raise ShapeError(
            f"{name} must be {expected}, or a list of {count} of them, got {describe(given)}"
        )
    return np.broadcast_to(values, count).astype(bool if kinds == "b" else np.int64)


def _as_json(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        text = json.dumps(dict(metadata or {}), allow_nan=False, default=lambda a: a.tolist())
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise ConfigError(
            f"metadata must map names to text, finite numbers, arrays, lists or mappings: {error}"
        ) from None
    return dict(json.loads(text))


def require_writable(writer: RecordingWriter, reason: str = "closed") -> None:
    """For a caller that must know before it changes anything else."""
    writer._require_open()  # noqa: SLF001
    writer._require_reason(reason)  # noqa: SLF001
