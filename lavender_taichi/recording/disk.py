"""Writes files in order on a thread of its own, each one whole or not at all."""

import queue
import threading
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, TypeAlias

from lavender_taichi.core.files import replacing, write_whole
from lavender_taichi.recording.header import HEADER_NAME, RecordingError

Fill: TypeAlias = Callable[[BinaryIO], object]


def claim(folder: Path, header: bytes) -> None:
    """Begin a recording in a new or empty folder. Of two writers at once, one is refused."""
    taken = f"{folder} already exists, and a recording never overwrites; choose a new folder"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise RecordingError(taken)
        (folder / HEADER_NAME).touch(exist_ok=False)
        try:
            write_whole(folder / HEADER_NAME, header)
        except OSError:
            (folder / HEADER_NAME).unlink()
            raise
    except FileExistsError:
        raise RecordingError(taken) from None
    except (OSError, ValueError) as error:
        raise RecordingError(f"cannot record to {folder}: {_cause(error)}") from None


class DiskThread:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: queue.Queue[tuple[str, Fill] | None] = queue.Queue()
        self._failure: tuple[str, Exception] | None = None
        self._thread = threading.Thread(target=self._work, name="recording", daemon=True)
        self._thread.start()

    def write(self, name: str, fill: Fill) -> None:
        self._waiting.put((name, fill))

    def wait(self) -> None:
        """Until all is written and let go of."""
        self._waiting.join()

    def finish(self) -> None:
        self._waiting.put(None)
        self._thread.join()

    def raise_failure(self) -> None:
        if self._failure:
            name, error = self._failure
            raise RecordingError(
                f"cannot write {self._folder / name}: {_cause(error)}. The chunks before it can "
                "be read; make room, or record somewhere else"
            ) from error

    def _work(self) -> None:
        while job := self._waiting.get():
            # After a failure the queue is still emptied, so that the caller never waits for ever.
            if not self._failure:
                try:
                    with replacing(self._folder / job[0]) as file:
                        job[1](file)
                except Exception as error:  # noqa: BLE001 - it is raised in the caller's thread
                    self._failure = job[0], error
            del job
            self._waiting.task_done()


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or repr(error)
