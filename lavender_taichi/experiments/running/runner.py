"""Runs an experiment stage by stage, and measures every environment after each."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

import lavender_taichi as lt
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.engine.profiling import Profile
from lavender_taichi.experiments.planning.plan import Plan, Planned
from lavender_taichi.experiments.report.results import Result, RunStatus, StageResult
from lavender_taichi.experiments.report.series import Series, sampling_period
from lavender_taichi.experiments.running.batch import Batch
from lavender_taichi.experiments.running.episodes import EpisodeRecorder
from lavender_taichi.experiments.running.film import Film, Pictures
from lavender_taichi.experiments.running.judging import Judge
from lavender_taichi.experiments.schema.config import Experiment
from lavender_taichi.loaders.yaml.scene_config import MAX_ENVS
from lavender_taichi.scene.internals import internals

# It is given the built scene, and is open while the stages run. It may yield an `Observer`.
Watch = Callable[["lt.Scene"], AbstractContextManager[object]]

_ENV_STEPS_PER_UPDATE = 400_000
_STEPS_PER_UPDATE = (20, 1000)  # the fewest and the most


@runtime_checkable
class Observer(Protocol):
    def show_run(self, result: Result, stage: str, stage_count: int) -> None:
        """Called as each stage begins, and once more, with another status, when the run ends."""


def run_experiment(
    experiment: Experiment,
    backend: str | None = None,
    n_envs: int | None = None,
    progress: Progress = quietly,
    profile: bool = False,
    *,
    watch: Watch | None = None,
) -> Result:
    """Run on `backend` with `n_envs` environments, or else on the file's. This calls `lt.init`.

    With another `n_envs`, environment `i` repeats the file's environment `i % scene.n_envs`.
    Nothing is written or recorded: see `run_into_folder`.
    """
    run = Run(experiment, backend, n_envs, progress)
    run.execute(profile, watch=watch)
    return run.result("finished")


class Run:
    """Making one finds all bad input that can be found without a kernel."""

    def __init__(
        self,
        experiment: Experiment,
        backend: str | None,
        n_envs: int | None,
        progress: Progress,
    ) -> None:
        config, self._progress = experiment.config, progress
        self.n_envs = experiment.n_envs if n_envs is None else n_envs
        if not 1 <= self.n_envs <= MAX_ENVS:
            raise ConfigError(f"expected from 1 to {MAX_ENVS:,} environments, got {n_envs}")
        progress(0, 1, "building the scene")
        from lavender_taichi.engine.backends import start as backends

        lt.init(backend=backend or config.scene.backend, seed=config.seed)
        self.runtime = backends.current()
        self.plan = Plan(experiment, self.n_envs)
        self._done: list[StageResult] = []
        self._steps, self._plotting = 0, False
        self._plots = {name: Series.of(np.ones(self.n_envs, bool)) for name in config.plots}
        self._profile: Profile | None = None
        self._recorder: EpisodeRecorder | None = None
        self.film: Film | None = None

    def build(self) -> None:
        """`execute` does this if it is not done yet."""
        if not internals(self.plan.scene).world.built:
            self._batch = Batch(self.plan, self._progress)

    def execute(
        self,
        profile: bool = False,
        folder: Path | None = None,
        pictures: Pictures = "none",
        watch: Watch | None = None,
    ) -> None:
        """With a folder, it also samples what will be plotted, and records and films there."""
        self.build()
        self._plotting = folder is not None
        self._profile = internals(self.plan.scene).world.simulation.profile = (
            Profile() if profile else None
        )
        if folder and pictures != "none":
            self.film = Film(self.plan, folder, video=pictures == "video")
        if folder and self.plan.recorded:
            self._recorder = EpisodeRecorder(self._batch, folder)
        try:
            with watch(self.plan.scene) if watch else nullcontext() as watcher:
                self._run_stages(watcher if isinstance(watcher, Observer) else None)
        finally:
            if self._recorder:
                self._recorder.close(finished=len(self._done) == len(self.plan.stages))
            if self.film:
                self.film.close()

    def result(self, status: RunStatus, folder: Path | None = None) -> Result:
        experiment, timed = self.plan.experiment, self._profile and status == "finished"
        return Result(
            experiment.document.path,
            self.runtime.backend,
            self.n_envs,
            list(self._done),
            self._profile.summary() if self._profile and timed else None,
            experiment.config.seed,
            self.plan.variation.columns,
            self._plots,
            status,
            folder,
            self.film.video if self.film else None,
        )

    def _run_stages(self, observer: Observer | None) -> None:
        stages, name = self.plan.stages, ""
        status: RunStatus = "error"
        try:
            for planned in stages:
                name = planned.name
                if observer:
                    observer.show_run(self.result("running"), name, len(stages))
                with np.errstate(all="ignore"):  # what is not finite is reported, not warned of
                    self._done.append(self._run_stage(planned))
            status = "finished"
        except KeyboardInterrupt:
            status = "interrupted"
            raise
        finally:
            if observer:
                observer.show_run(self.result(status), name, len(stages))

    def _run_stage(self, planned: Planned) -> StageResult:
        self._progress(0, planned.steps, planned.name)
        judge, done = Judge(self._batch, planned), 0
        series: dict[str, Series] = {}
        for span in self._acting(planned):
            if judge.start is None:
                judge.begin()
                self._sample(judge, series if planned.steps else None)
                if self._recorder:
                    self._recorder.stage_acted(planned.stage)
            self._advance(planned, judge, series, done, done + span)
            done += span
        status = np.asarray(self.plan.scene.get_status())
        result = StageResult(planned.name, judge.finish(), status, series)
        if self._recorder:
            self._recorder.stage_judged(result)
        if self.film:
            self.film.after_stage(planned)
        return result

    def _acting(self, planned: Planned) -> Iterator[int]:
        with self.plan.experiment.document.blame("stages", planned.index):
            yield from self._batch.act(planned)

    def _advance(
        self, planned: Planned, judge: Judge, series: dict[str, Series], done: int, end: int
    ) -> None:
        """In runs that are as long as sampling and the progress bar allow."""
        stride = int(np.clip(_ENV_STEPS_PER_UPDATE // self.n_envs, *_STEPS_PER_UPDATE))
        plotted = self._plotting and (planned.stage.criteria or self.plan.experiment.config.plots)
        period = sampling_period(planned.steps, self.n_envs) if plotted else planned.steps
        if self._recorder or judge.needs_each_step:
            stride = 1
        while done < end:
            count = min(stride, end - done, period - done % period)
            if self.film:
                count = self.film.before_steps(self._steps, count)
            if self._recorder:
                self._recorder.step()
            else:
                self.plan.scene.step(count)
            done, self._steps = done + count, self._steps + count
            if judge.needs_each_step:
                judge.after_step(self._batch.look(judge.start))
            if plotted and (done % period == 0 or done == planned.steps):
                self._sample(judge, series)
            self._progress(done, planned.steps, planned.name)

    def _sample(self, judge: Judge, series: dict[str, Series] | None) -> None:
        if not self._plotting or series is None:
            return
        sight, time = self._batch.look(judge.start), self._steps * self.plan.scene.dt
        for name, (values, envs) in judge.present(sight).items():
            if envs.any():
                series[name] = series.get(name) or Series.of(envs)
                series[name].add(time, values)
        for name, formula in self.plan.experiment.config.plots.items():
            values = np.broadcast_to(formula.evaluate(sight)[:, 0], self.n_envs)
            self._plots[name].add(time, values)
