"""Runs the points of a sweep that have not finished, and gathers all of them."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.core.validation import require_count
from lavender_taichi.experiments.running.interrupts import uninterrupted
from lavender_taichi.sweeps.cluster import RayCluster
from lavender_taichi.sweeps.config import Point, Sweep
from lavender_taichi.sweeps.folder import emptied, held, place_of
from lavender_taichi.sweeps.outcomes import Outcome
from lavender_taichi.sweeps.plot import save_plot
from lavender_taichi.sweeps.processes import POLL_SECONDS, LocalProcesses
from lavender_taichi.sweeps.table import Row, SweepResult

MAX_JOBS = 1024


def run_sweep(
    sweep: Sweep,
    folder: Path,
    jobs: int | None = None,
    ray_address: str | None = None,
    progress: Progress = quietly,
) -> SweepResult:
    """After Ctrl-C the table is still written, with the other points as `pending`."""
    if jobs is not None:
        require_count("--jobs", jobs, 1, MAX_JOBS)
    workers = LocalProcesses(jobs) if ray_address is None else RayCluster(ray_address, jobs)
    with closing(workers), held(folder):
        reused = {point.job.name for point in sweep.points if _outcome(point, folder).finished}
        waiting = {p.job.name: p for p in reversed(sweep.points) if p.job.name not in reused}
        progress(0, len(waiting), f"running {len(waiting)} of {len(sweep.points)} points")
        try:
            _run(sorted(waiting.values(), key=lambda p: p.number), folder, workers, progress)
        finally:
            with uninterrupted():
                rows = [Row(p, _outcome(p, folder), p.job.name in reused) for p in sweep.points]
                result = SweepResult(sweep.path, folder, rows)
                result.save()
                save_plot(result)
    return result


def _run(
    points: list[Point], folder: Path, workers: LocalProcesses | RayCluster, progress: Progress
) -> None:
    at_once, stop = max(1, min(workers.jobs, len(points), MAX_JOBS)), threading.Event()

    def run(point: Point) -> Point:
        workers.run(point.job, emptied(folder / place_of(point.job)), at_once, stop)
        return point

    pool = ThreadPoolExecutor(at_once)
    ended: SimpleQueue[Future[Point]] = SimpleQueue()
    try:
        for point in points:
            pool.submit(run, point).add_done_callback(ended.put)
        for done in range(1, len(points) + 1):
            point = _next_of(ended).result()
            progress(done, len(points), f"{point}: {_outcome(point, folder).status}")
    finally:
        with uninterrupted():
            pool.shutdown(wait=False, cancel_futures=True)
            stop.set()
            pool.shutdown()


def _next_of(ended: SimpleQueue[Future[Point]]) -> Future[Point]:
    while True:  # on Windows, Ctrl-C does not end a wait
        with suppress(Empty):
            return ended.get(timeout=POLL_SECONDS)


def _outcome(point: Point, folder: Path) -> Outcome:
    return Outcome.load(folder / place_of(point.job)) or Outcome("pending")
