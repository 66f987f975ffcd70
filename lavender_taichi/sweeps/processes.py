"""Runs a point in a fresh process, so that its crash or its backend touches no other."""

import subprocess
import threading
from pathlib import Path

from lavender_taichi.core.processes import OWN_GROUP, command_to_call
from lavender_taichi.engine.devices.probes import usable_cores
from lavender_taichi.sweeps.jobs import Job
from lavender_taichi.sweeps.outcomes import Outcome
from lavender_taichi.sweeps.worker import INPUT_NAME, end_group, main

LOG_NAME = "log.txt"
POLL_SECONDS = 0.1


class LocalProcesses:
    def __init__(self, jobs: int | None) -> None:
        self.jobs = jobs or 1

    def run(self, job: Job, folder: Path, at_once: int, stop: threading.Event) -> None:
        run_in_process(job.text, folder, max(1, usable_cores() // at_once), stop)

    def close(self) -> None:
        pass


def run_in_process(text: str, folder: Path, threads: int, stop: threading.Event) -> None:
    """Unless it is stopped, this leaves an outcome in the folder."""
    folder = folder.absolute()
    (folder / INPUT_NAME).write_text(text, encoding="utf-8")
    with (
        (folder / LOG_NAME).open("wb") as log,
        subprocess.Popen(
            command_to_call(main, str(folder), threads),
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=folder,
            **OWN_GROUP,  # with its compilers, it can then be ended as one group
        ) as process,
    ):
        while process.poll() is None:
            if stop.wait(POLL_SECONDS):
                end_group(process.pid)
                return
    if not Outcome.load(folder):
        code = process.returncode
        how = f"was ended by signal {-code}" if code < 0 else f"ended with status {code}"
        Outcome("crashed", f"its process {how}; see {LOG_NAME} in its folder").save(folder)
