"""Observations and actions of a batch, written to disk as it runs. See docs/recording.md."""

from lavender_taichi.recording.header import RecordingError
from lavender_taichi.recording.reader import Recording
from lavender_taichi.recording.recorded_env import RecordedEnv
from lavender_taichi.recording.tables import Episodes, Transitions
from lavender_taichi.recording.writer import RecordingWriter

__all__ = [
    "Episodes",
    "RecordedEnv",
    "Recording",
    "RecordingError",
    "RecordingWriter",
    "Transitions",
]
