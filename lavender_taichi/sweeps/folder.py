"""The folder of a sweep, which one process uses at a time."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import is_file
from lavender_taichi.sweeps.jobs import Job
from lavender_taichi.sweeps.outcomes import VERSION

_MARKER_NAME, _LONGEST_MARKER = "sweep.json", 100


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Use a new or empty folder, or that of an earlier sweep."""
    marker = folder / _MARKER_NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not _is_marker(marker):
            raise ConfigError(f"{folder} holds other files than a sweep's; choose another --out")
        with marker.open("a") as file:
            _lock(file.fileno(), folder)
            if not file.tell():
                print(json.dumps({"version": VERSION}), file=file, flush=True)
            yield
    except OSError as error:
        raise ConfigError(
            f"cannot write the sweep to {folder}: {error.strerror or error}. Points that "
            "finished are kept"
        ) from None


def place_of(job: Job) -> Path:
    return Path("points", job.name)


def emptied(folder: Path) -> Path:
    """For a point that has not finished, or it would not be run."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def _is_marker(file: Path) -> bool:
    """A user's own file may have that name. Ours is empty until its first sweep has the lock."""
    if not is_file(file) or file.stat().st_size > _LONGEST_MARKER:
        return False
    return bool(re.fullmatch(rb'(\{"version": \d+\}\s*)?', file.read_bytes()))


def _lock(descriptor: int, folder: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(f"another sweep is running in {folder}; wait for its end") from None
        except OSError:
            pass  # some network file systems have no locks
