"""The two video formats. Both report a failure as an OSError."""

import contextlib
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import IO, Protocol

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.extras import install_command
from lavender_taichi.core.processes import OWN_GROUP

Frame = NDArray[np.uint8]

_H264 = (
    "-vf scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 -color_primaries bt709 "
    "-color_trc iec61966-2-1 -c:v libx264 -preset veryfast -crf 18 -movflags +faststart -f mp4"
)
_SHORTEST_DELAY = 2  # hundredths of a second: browsers slow a GIF down that asks for less
_CLEAR = 255  # the palette entry of a pixel that stays as it was


class Encoder(Protocol):
    def add(self, frame: Frame) -> None: ...

    def finish(self) -> None: ...

    def stop(self) -> object:
        """Let go of the file, whole or not. It may be called twice."""


def ffmpeg() -> str:
    try:
        import imageio_ffmpeg

        return str(imageio_ffmpeg.get_ffmpeg_exe())
    except (ImportError, RuntimeError):
        raise ConfigError(
            f"MP4 needs ffmpeg: {install_command('video')}. A GIF needs nothing more"
        ) from None


class Mp4:
    """H.264 needs even sides, so an odd one repeats its last row or column."""

    def __init__(self, path: Path, width: int, height: int, fps: float) -> None:
        self._padding = (0, height % 2), (0, width % 2), (0, 0)
        size = f"{width + width % 2}x{height + height % 2}"
        source = f"-v error -y -f rawvideo -pix_fmt rgb24 -s {size} -r {fps:.9f} -i pipe:0"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - `stop` closes it
        self._process = subprocess.Popen(
            # With `file:`, no name is an option or a protocol.
            [ffmpeg(), *source.split(), *_H264.split(), f"file:{path}"],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            **OWN_GROUP,  # Ctrl-C is for the caller, who may want the frames so far
        )
        self.stop = weakref.finalize(self, _end, self._process, self._log)

    def add(self, frame: Frame) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(np.pad(frame, self._padding, "edge").data)
        except OSError:  # a broken pipe, which has another number on Windows
            self.finish()
            raise

    def finish(self) -> None:
        self._process.communicate()
        if self._process.returncode:
            self._log.seek(0)
            said = self._log.read(500).decode(errors="replace").strip()
            raise OSError(f"ffmpeg ended with status {self._process.returncode}: {said}")


def _end(process: "subprocess.Popen[bytes]", log: IO[bytes]) -> None:
    process.kill()
    process.wait()
    with contextlib.suppress(OSError), log:
        if process.stdin:
            process.stdin.close()


class Gif:
    """Each frame holds only the pixels that changed, in colours of its own.

    A GIF shows at most 50 frames a second. Above that some are left out, and the speed stays right.
    """

    def __init__(self, path: Path, width: int, height: int, fps: float) -> None:
        from PIL import GifImagePlugin, Image

        self._file, self._fps = path.open("wb"), fps
        self.stop = weakref.finalize(self, self._file.close)
        self._count = self._ticks = 0
        self._shown: Frame | None = None
        header, _ = GifImagePlugin.getheader(Image.new("P", (width, height)), info={"loop": 0})
        self._file.writelines(header)

    def add(self, frame: Frame) -> None:
        from PIL import GifImagePlugin, Image

        self._count += 1
        delay = round(100 * self._count / self._fps) - self._ticks
        if delay < _SHORTEST_DELAY and self._shown is not None:
            return
        delay = max(delay, _SHORTEST_DELAY)
        is_first = self._shown is None
        changed = np.ones(frame.shape[:2], bool) if is_first else (frame != self._shown).any(axis=2)
        changed[0, 0] |= not changed.any()
        rows, columns = np.flatnonzero(changed.any(axis=1)), np.flatnonzero(changed.any(axis=0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        reduced = Image.fromarray(frame[changed][None]).quantize(_CLEAR, Image.Quantize.MEDIANCUT)
        entries = np.full(changed[box].shape, _CLEAR, np.uint8)
        entries[changed[box]] = np.asarray(reduced)[0]
        image = Image.fromarray(entries)
        image.putpalette(bytes(reduced.getpalette() or ()).ljust(768, b"\0"))
        self._file.writelines(
            GifImagePlugin.getdata(
                image,
                (int(columns[0]), int(rows[0])),
                duration=10 * delay,
                transparency=_CLEAR,
                disposal=1,
                include_color_table=True,
            )
        )
        self._shown, self._ticks = frame.copy(), self._ticks + delay

    def finish(self) -> None:
        self._file.write(b";")
        self._file.close()
