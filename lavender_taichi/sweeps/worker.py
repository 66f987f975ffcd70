"""The process that runs one point. Its folder holds the experiment, and gets the results."""

import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

from lavender_taichi.core.errors import LavenderError
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.experiments.running.run_folder import run_into_folder
from lavender_taichi.experiments.schema.config import load_experiment
from lavender_taichi.sweeps.outcomes import Outcome

INPUT_NAME, RUN_NAME = "experiment.yaml", "run"


def main(place: str, threads: int) -> None:
    folder = Path(place)
    threading.Thread(target=_end_with_parent, args=(_take_stdin(),), daemon=True).start()
    backends.limit_threads(threads)
    try:
        experiment = load_experiment(folder / INPUT_NAME)
        outcome = Outcome.of(run_into_folder(experiment, folder / RUN_NAME))
        print(f"threads: {backends.current().threads}")
    except LavenderError as error:
        outcome = Outcome("error", str(error))
    except MemoryError:
        outcome = Outcome("error", "out of memory; try fewer environments or jobs")
    outcome.save(folder)


def _take_stdin() -> int:
    """On Windows, a library that looks at stdin while a thread reads it waits for that read."""
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _end_with_parent(pipe: int) -> None:
    """The pipe closes however the parent ends, even if it is killed."""
    os.read(pipe, 1)
    end_group(os.getpid())


def end_group(leader: int) -> None:
    with suppress(OSError):  # it has ended, which each system says in its own way
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)
