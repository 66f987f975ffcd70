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
    threading.Thread(target=_end_with_parent, daemon=True).start()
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


def _end_with_parent() -> None:
    """The pipe closes however the parent ends, even if it is killed."""
    os.read(sys.stdin.fileno(), 1)
    end_group(os.getpid())


def end_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)
