"""The folder of a sweep, which one process uses at a time."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lavender_taichi.core.files import is_file, write_whole
from lavender_taichi.core.folders import OutputFolder, writing
from lavender_taichi.sweeps.jobs import Job
from lavender_taichi.sweeps.outcomes import VERSION

_MARKER_NAME, _LONGEST_MARKER = "sweep.json", 100


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Use a new or empty folder, or that of an earlier sweep."""
    with OutputFolder("sweep", _is_a_sweep).claimed(folder, reuse=True), writing(folder, "a sweep"):
        write_whole(folder / _MARKER_NAME, json.dumps({"version": VERSION}).encode() + b"\n")
        yield


def place_of(job: Job) -> Path:
    return Path("points", job.name)


def emptied(folder: Path) -> Path:
    """For a point that has not finished, or it would not be run."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def _is_a_sweep(folder: Path) -> bool:
    """A user's own file may have the marker's name. A full disk can leave ours empty."""
    file = folder / _MARKER_NAME
    if not is_file(file) or file.stat().st_size > _LONGEST_MARKER:
        return False
    return bool(re.fullmatch(rb'(\{"version": \d+\}\s*)?', file.read_bytes()))
