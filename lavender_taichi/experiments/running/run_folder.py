"""Runs an experiment into a folder that holds all its evidence. See docs/runs.md."""

import copy
import io
import json
import os
import platform
import re
import shutil
from contextlib import suppress
from datetime import datetime, timezone
from itertools import count
from pathlib import Path
from typing import Any

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.extras import installed_versions
from lavender_taichi.core.files import is_file, write_whole
from lavender_taichi.core.folders import OutputFolder, writing
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.core.version import __version__
from lavender_taichi.experiments.report.html_report import report_of
from lavender_taichi.experiments.report.metrics_csv import write_metrics
from lavender_taichi.experiments.report.plots import plots_of
from lavender_taichi.experiments.report.results import Result, RunStatus
from lavender_taichi.experiments.running.episodes import RECORDING, STARTS
from lavender_taichi.experiments.running.film import FRAMES, VIDEOS, Pictures
from lavender_taichi.experiments.running.inputs import Inputs
from lavender_taichi.experiments.running.interrupts import uninterrupted
from lavender_taichi.experiments.running.runner import Run, Watch
from lavender_taichi.experiments.schema.config import Experiment

VERSION = 1
MANIFEST = "run.json"
_FORMAT = "lavender_taichi run"
_CONTENTS = (
    "config.yaml",
    "metrics.csv",
    "metrics.json",
    "report.html",
    "plots",
    FRAMES,
    *VIDEOS,
    RECORDING,
    STARTS,
)
_LARGEST_MANIFEST = 2**20


def run_into_folder(
    experiment: Experiment,
    folder: str | os.PathLike[str],
    backend: str | None = None,
    n_envs: int | None = None,
    progress: Progress = quietly,
    profile: bool = False,
    overwrite: bool = False,
    pictures: Pictures = "none",
    *,
    watch: Watch | None = None,
) -> Result:
    """As `run_experiment`. After Ctrl-C or an error it writes what it has, and raises that."""
    folder = Path(folder)
    _RUN_FOLDER.require_free(folder, overwrite)
    run, writer = Run(experiment, backend, n_envs, progress), None
    inputs = Inputs(experiment.document)
    run.build()  # first, so that a failure or Ctrl-C while it compiles costs no earlier run
    with _RUN_FOLDER.claimed(folder, overwrite), writing(folder, "a run"):
        try:
            with uninterrupted():
                writer = _Writer(run, folder, inputs)
            run.execute(profile, folder, pictures, watch)
            progress(0, 1, "writing the run folder")
        except BaseException as error:
            if writer:
                with suppress(OSError):  # the first failure is the one to report
                    is_stop = isinstance(error, KeyboardInterrupt)
                    writer.finish("interrupted" if is_stop else "error", str(error))
            raise
        return writer.finish("finished")


def new_folder(experiment: Experiment) -> Path:
    """`runs/NAME-001`, or the first one after it that is free."""
    stem = re.sub(r"[^\w-]+", "_", experiment.document.path.stem)[:50]
    folders = (Path("runs", f"{stem}-{number:03}") for number in count(1))
    return next(folder for folder in folders if not os.path.lexists(folder))


def read_manifest(folder: str | os.PathLike[str]) -> dict[str, Any] | None:
    """None if the folder is not a run."""
    try:
        with Path(folder, MANIFEST).open("rb") as file:
            manifest = json.loads(file.read(_LARGEST_MANIFEST))
    except (OSError, ValueError, RecursionError):
        return None
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        return None
    if manifest.get("version") not in range(1, VERSION + 1):
        raise ConfigError(
            f"{folder} is a run in format {manifest.get('version')}, and this release knows up to "
            f"{VERSION}; upgrade lavender_taichi, or choose another folder"
        )
    return manifest


def _is_a_run(folder: Path) -> bool:
    """A full disk can leave the manifest empty."""
    manifest = folder / MANIFEST
    return is_file(manifest) and (not manifest.stat().st_size or bool(read_manifest(folder)))


_RUN_FOLDER = OutputFolder("run", _is_a_run, "choose another, or add --overwrite")


def _now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


class _Writer:
    def __init__(self, run: Run, folder: Path, inputs: Inputs) -> None:
        self._run, self._folder, self._experiment = run, folder, run.plan.experiment
        document, seed = copy.deepcopy(self._experiment.document), self._experiment.config.seed
        backend = run.runtime.backend.value
        for assignment in (f"scene.backend={backend}", f"seed={seed}", f"batch_size={run.n_envs}"):
            document.override(assignment)
        self._config = document.resolved_text(inputs.renamed)
        self._manifest: dict[str, Any] = {
            "format": _FORMAT,
            "version": VERSION,
            "status": "running",
            "source": str(document.path.absolute()),
            "inputs": inputs.entries,
            "seed": seed,
            "n_envs": run.n_envs,
            "backend": backend,
            "device": run.runtime.report.device,
            "platform": platform.platform(),
            "versions": {
                "lavender_taichi": __version__,
                "python": platform.python_version(),
                **installed_versions("taichi", "llvmlite", "numpy", "scipy"),
            },
            "started": _now(),
        }
        # These go first, since they may be what filled the disk.
        for path in (folder / name for name in _CONTENTS):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
        self._write_manifest()
        inputs.save(folder)
        self._write("config.yaml", self._config)

    def finish(self, status: RunStatus, error: str = "") -> Result:
        with uninterrupted():
            result = self._run.result(status, self._folder)
            write_metrics(result, table := io.StringIO())
            self._write("metrics.csv", table.getvalue(), "utf-8-sig")
            self._write("metrics.json", json.dumps(result.to_json(), allow_nan=False) + "\n")
            self._manifest |= {"status": status, "passed": result.passed, "ended": _now()}
            self._manifest |= {"error": error} if error else {}
            self._write_pages(result)
            self._write_manifest()
        return result

    def _write_pages(self, result: Result) -> None:
        plots, manifest = plots_of(result), self._manifest
        stills = self._run.film.stills if self._run.film else []
        for name, pictures in (("plots", plots), (FRAMES, stills)):
            for picture in pictures:
                (self._folder / name).mkdir(exist_ok=True)
                (self._folder / name / picture.file).write_bytes(picture.png)
        shown = ("error", "seed", "n_envs", "backend", "device", "started", "source")
        facts = {key: manifest[key] for key in shown if key in manifest}
        facts |= {"video": result.video.name} if result.video else {}
        facts["versions"] = ", ".join(" ".join(each) for each in manifest["versions"].items())
        title, about = self._experiment.title, self._experiment.config.description or ""
        page = report_of(result, title, about, facts, self._config, stills + plots)
        self._write("report.html", page)

    def _write_manifest(self) -> None:
        self._write(MANIFEST, json.dumps(self._manifest, indent=2) + "\n")

    def _write(self, name: str, text: str, encoding: str = "utf-8") -> None:
        write_whole(self._folder / name, text.encode(encoding, "backslashreplace"))
