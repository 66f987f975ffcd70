"""Frames to MP4 and GIF files, one at a time, so that memory stays flat."""

import math
import os
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from numbers import Real
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.files import replacing
from lavender_taichi.core.paths import expanded
from lavender_taichi.render.video_encoders import Encoder, Frame, Gif, Mp4, ffmpeg

MAX_SIDE = 8192
FPS_RANGE = (0.01, 1000.0)
_ENCODERS: dict[str, Callable[[Path, int, int, float], Encoder]] = {".mp4": Mp4, ".gif": Gif}


def check_video(path: str | os.PathLike[str], fps: float) -> Path:
    """The absolute path, if a video of this kind can be made here. Nothing is written."""
    if not isinstance(path, str | os.PathLike):
        raise ConfigError(f"a video's path must be a text or a Path, not {path!r}")
    target = expanded(path, Path.cwd())
    if target.suffix.lower() not in _ENCODERS or "\0" in str(target):
        raise ConfigError(f"a video's name must end in .mp4 or .gif, and {str(path)!r} does not")
    low, high = FPS_RANGE
    if isinstance(fps, bool) or not isinstance(fps, Real) or not low <= float(fps) <= high:
        raise ConfigError(f"fps must be a number from {low:g} to {high:g}, not {fps!r}")
    if os.path.isdir(target):  # noqa: PTH112 - unlike Path's, it does not raise
        raise ConfigError(f"{target} is a folder: give the video another name")
    if target.suffix.lower() == ".mp4":
        ffmpeg()
    return target


class VideoWriter:
    """The file takes its name in `close`, when it is whole. Missing folders are made.

    As a context manager it closes at the end of the block, or discards the video after an error.
    """

    def __init__(self, path: str | os.PathLike[str], fps: float) -> None:
        self.path, self._fps = check_video(path, fps), float(fps)
        self._shape: tuple[int, ...] | None = None
        self._encoder: Encoder | None = None
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._draft = ExitStack()
            self._draft_path = Path(self._draft.enter_context(replacing(self.path)).name)
        except OSError as error:
            raise self._failure(error) from None
        # Leaving `replacing` by an error deletes the draft.
        self._drop_draft = weakref.finalize(self, self._draft.__exit__, OSError, OSError(), None)

    def add(self, frame: ArrayLike) -> None:
        """One `(height, width, 3)` image of uint8, of the same size as those before it."""
        if not self._drop_draft.alive:
            raise ConfigError(f"the video {self.path} is closed, and takes no more frames")
        image = _checked(frame, self._shape)
        try:
            if self._encoder is None:
                kind, self._shape = _ENCODERS[self.path.suffix.lower()], image.shape
                self._encoder = kind(self._draft_path, image.shape[1], image.shape[0], self._fps)
                self._draft.callback(self._encoder.stop)  # Windows deletes no open file
            self._encoder.add(image)
        except OSError as error:
            self.discard()
            raise self._failure(error) from None

    def close(self) -> None:
        """Finish the file, and give it its name."""
        if not self._drop_draft.alive:
            return
        try:
            if self._encoder is None:
                raise ConfigError(f"{self.path} was not written: a video needs at least one frame")
            self._encoder.finish()
            self._draft.close()
        except OSError as error:
            raise self._failure(error) from None
        finally:
            self.discard()

    def discard(self) -> None:
        """Stop, and leave whatever was at the path as it was."""
        self._drop_draft()

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.discard() if kind else self.close()

    def _failure(self, error: OSError) -> ConfigError:
        return ConfigError(f"the video {self.path} cannot be written: {error.strerror or error}")


class Spool:
    """Keeps frames, without loss, in a nameless temporary file until the path and fps are known."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._ends = [0]
        self._shape: tuple[int, ...] | None = None
        self.close = weakref.finalize(self, self._file.close)

    def add(self, frame: ArrayLike) -> None:
        """As `VideoWriter.add`."""
        image = _checked(frame, self._shape)
        self._file.seek(self._ends[-1])
        self._file.write(zlib.compress(image.data, 1))
        self._ends.append(self._file.tell())
        self._shape = image.shape

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __iter__(self) -> Iterator[Frame]:
        for start, end in zip(self._ends, self._ends[1:], strict=False):
            self._file.seek(start)
            raw = zlib.decompress(self._file.read(end - start))
            yield np.frombuffer(raw, np.uint8).reshape(self._shape or ())

    def save(self, path: str | os.PathLike[str], fps: float) -> Path:
        """The frames stay until `close`, so a failure loses nothing."""
        with VideoWriter(path, fps) as writer:
            for frame in self:
                writer.add(frame)
        return writer.path


def mosaic(frames: ArrayLike, columns: int | None = None) -> Frame:
    """`(count, height, width, 3)` images as one, row by row, in a square grid by default."""
    try:
        images = np.asarray(frames)
    except ValueError:
        raise ShapeError("the images of a mosaic must all be of one size") from None
    if images.ndim != 4 or not images.size:
        raise ShapeError(f"a mosaic takes (count, height, width, 3) images, not {images.shape}")
    count, height, width, channels = images.shape
    columns = math.ceil(math.sqrt(count)) if columns is None else columns
    if not isinstance(columns, int | np.integer) or columns < 1:
        raise ShapeError(f"columns must be a whole number above 0, not {columns!r}")
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    cells = np.zeros((rows * columns, height, width, channels), images.dtype)
    cells[:count] = images
    grid = cells.reshape(rows, columns, height, width, channels).swapaxes(1, 2)
    return grid.reshape(rows * height, columns * width, channels)


def _checked(frame: ArrayLike, shape: tuple[int, ...] | None) -> Frame:
    image = np.ascontiguousarray(frame)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise ShapeError(
            f"a frame must be (height, width, 3) of uint8, not {image.shape} of {image.dtype}"
        )
    if max(image.shape) > MAX_SIDE:
        raise ShapeError(f"a frame is at most {MAX_SIDE} pixels each way, not {image.shape[:2]}")
    if shape and image.shape != shape:
        raise ShapeError(f"this frame is {image.shape}, but those before it were {shape}")
    return image
