"""Videos are read back by ffmpeg and Pillow, and compared with what went in."""

import os
import re
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageSequence

from lavender_taichi.core.errors import ConfigError, ShapeError
from lavender_taichi.core.extras import install_command
from lavender_taichi.render.video import Spool, VideoWriter, mosaic

both_formats = pytest.mark.parametrize("suffix", [".mp4", ".gif"])


def clip(count, height=48, width=64):
    """A red square that crosses a blue ground."""
    frames = np.full((count, height, width, 3), (40, 90, 200), np.uint8)
    for number, frame in enumerate(frames):
        frame[8:24, 2 * number : 2 * number + 16] = 220, 60, 30
    return frames


def write(path, frames, fps=25):
    with VideoWriter(path, fps) as writer:
        for frame in frames:
            writer.add(frame)


def read(path):
    """The frames, and the length in seconds."""
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            pages = [(p.convert("RGB"), p.info["duration"]) for p in ImageSequence.Iterator(gif)]
        return np.array([page for page, _ in pages]), sum(ms for _, ms in pages) / 1000
    import imageio_ffmpeg

    facts, *raw = imageio_ffmpeg.read_frames(str(path))
    frames = np.frombuffer(b"".join(raw), np.uint8).reshape(-1, *facts["size"][::-1], 3)
    return frames, len(frames) / facts["fps"]


@both_formats
@pytest.mark.parametrize("size", [(48, 64), (47, 61)])
def test_frames_and_speed_survive(tmp_path, suffix, size):
    frames, path = clip(15, *size), tmp_path / "new" / f"clip{suffix}"
    write(path, frames, fps=30)
    found, seconds = read(path)
    assert len(found) == 15
    assert seconds == pytest.approx(0.5)
    errors = np.abs(found[:, : size[0], : size[1]].astype(int) - frames).mean(axis=(1, 2, 3))
    assert errors.max() <= (0 if suffix == ".gif" else 4)
    assert list(path.parent.iterdir()) == [path]


def test_a_fast_gif_keeps_its_speed_and_a_still_one_its_length(tmp_path):
    write(tmp_path / "fast.gif", clip(20), fps=200)
    frames, seconds = read(tmp_path / "fast.gif")
    assert (len(frames), seconds) == (5, pytest.approx(0.1))
    write(tmp_path / "still.gif", [clip(1)[0]] * 10, fps=10)
    assert read(tmp_path / "still.gif")[1] == pytest.approx(1.0)


@both_formats
def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path, suffix):
    path = tmp_path / f"clip{suffix}"
    path.write_text("old")
    with pytest.raises(ShapeError, match="those before it"):
        write(path, [*clip(3), clip(1, 10, 10)[0]])
    with pytest.raises(ConfigError, match="at least one frame"):
        write(path, [])
    forgotten = VideoWriter(path, 25)
    forgotten.add(clip(1)[0])
    del forgotten
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize("name", ["-y.mp4", "pipe:1.mp4", "concat:a|b/%03d 'é'.mp4"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    if os.name == "nt" and ":" in name:
        pytest.skip("no file has such a name on Windows")
    monkeypatch.chdir(tmp_path)
    write(name, clip(2))
    assert len(read((tmp_path / name).rename(tmp_path / "plain.mp4"))[0]) == 2


@pytest.mark.parametrize(
    ("name", "fps", "message"),
    [
        ("a.avi", 25, "must end in .mp4 or .gif"),
        ("a.gif", 0, "fps must be"),
        ("a.gif", float("nan"), "fps must be"),
        ("a.gif", "25", "fps must be"),
        ("folder.gif", 25, "is a folder"),
        ("file/a.gif", 25, "cannot be written"),
    ],
)
def test_bad_requests_are_refused_at_once(tmp_path, name, fps, message):
    (tmp_path / "folder.gif").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match=message):
        VideoWriter(tmp_path / name, fps)


def test_only_mp4_needs_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    with pytest.raises(ConfigError, match=re.escape(install_command("video"))):
        VideoWriter(tmp_path / "a.mp4", 25)
    write(tmp_path / "a.gif", clip(2))
    assert len(read(tmp_path / "a.gif")[0]) == 2


def test_a_failing_encoder_is_reported_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("IMAGEIO_FFMPEG_EXE", sys.executable)  # which refuses ffmpeg's options
    with pytest.raises(ConfigError, match="ffmpeg ended with status"):
        write(tmp_path / "a.mp4", clip(20))
    assert list(tmp_path.iterdir()) == []


def test_a_spool_loses_nothing_to_a_failed_save(tmp_path):
    spool, frames = Spool(), clip(6)
    for frame in frames[:3]:
        spool.add(frame)
    with pytest.raises(ConfigError):
        spool.save(tmp_path / "a.avi", 25)
    next(iter(spool))
    for frame in frames[3:]:
        spool.add(frame)
    np.testing.assert_array_equal(read(spool.save(tmp_path / "a.gif", 25))[0], frames)
    spool.close()


@both_formats
def test_memory_stays_flat(tmp_path, suffix):
    write(tmp_path / f"imports{suffix}", clip(1))
    frame, spool = clip(1, 120, 160)[0], Spool()
    tracemalloc.start()
    for number in range(150):
        spool.add(np.roll(frame, number, axis=1))
    spool.save(tmp_path / f"long{suffix}", 25)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * frame.nbytes


def test_a_mosaic_fills_rows_first():
    frames = np.arange(1, 6, dtype=np.uint8)[:, None, None, None] * np.ones((2, 3, 3), np.uint8)
    assert mosaic(frames)[::2, ::3, 0].tolist() == [[1, 2, 3], [4, 5, 0]]
    assert mosaic(frames, columns=5).shape == (2, 15, 3)
    with pytest.raises(ShapeError, match="count, height, width"):
        mosaic(frames[0])


def test_a_tilde_that_names_no_user_is_part_of_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with VideoWriter("~draft of mine.gif", 10) as writer:
        writer.add(np.zeros((4, 4, 3), np.uint8))
    assert (tmp_path / "~draft of mine.gif").exists()
