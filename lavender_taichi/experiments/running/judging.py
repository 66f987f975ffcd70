"""Watches one stage, and measures every environment at its end."""

from collections.abc import Sequence

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.experiments.planning.plan import Planned
from lavender_taichi.experiments.planning.quantities import Sight
from lavender_taichi.experiments.running.batch import Batch
from lavender_taichi.experiments.schema.config import judged_by
from lavender_taichi.experiments.schema.criteria import Mask, Measured
from lavender_taichi.experiments.schema.metrics import METRICS
from lavender_taichi.experiments.schema.stages import mask_of

_FOLDS = {"min": np.minimum, "max": np.maximum, "mean": np.add}


class Judge:
    """It is made before the stage acts, and `begin` is called before the first step."""

    def __init__(self, batch: Batch, planned: Planned) -> None:
        self._batch, self._planned, self._criteria = batch, planned, planned.stage.criteria
        self._targets = batch.plan.targets[planned.index]
        self._before = {target: batch.place(target.index) for target in self._targets}
        self._folding = [name for name, each in self._criteria.items() if each.over in _FOLDS]
        self._folded: dict[str, Floats] = {}
        self.start: Sight | None = None

    @property
    def needs_each_step(self) -> bool:
        return bool(self._folding)

    def begin(self) -> None:
        """Read now whatever will be asked of the stage's start."""
        self.start = self._batch.look()
        for name, criterion in self._criteria.items():
            own = [self._planned.quantities[name]] if name in self._planned.quantities else []
            bounds = (self._batch.variation.formulas(self._path(name, k)) for k in criterion.bounds)
            for formula in (*own, *(formula for formulas in bounds for formula in formulas)):
                if formula.looks_back or (criterion.over == "change" and formula in own):
                    formula.evaluate(self.start)

    def after_step(self, sight: Sight) -> None:
        for name in self._folding:
            now, fold = self._quantity(name, sight), _FOLDS[self._criteria[name].over]
            self._folded[name] = fold(self._folded[name], now) if name in self._folded else now

    def present(self, sight: Sight) -> dict[str, tuple[Floats, Mask]]:
        """Each judged quantity as it is now, and the environments in which it is judged."""
        found = self._built_in([name for name in METRICS if self._is_judged_metric(name)])
        found |= {
            name: (self._so_far(name, sight), np.ones(self._batch.n_envs, bool))
            for name in self._planned.quantities
        }
        return {name: (now, has & self._chosen(name)) for name, (now, has) in found.items()}

    def finish(self) -> dict[str, Measured]:
        """The built-in metrics that have a value or a criterion, and then the others."""
        sight, own, measured = self._batch.look(self.start), self._planned.quantities, {}
        found = self._built_in([name for name in METRICS if name not in own])
        found |= {name: (self._over(name, sight), self._chosen(name)) for name in own}
        for name, (values, applies) in found.items():
            unit = "" if name in own else METRICS[name].unit
            if criterion := self._criteria.get(name):
                get = self._batch.variation.get
                bounds = {k: get(self._path(name, k), sight, check=False) for k in criterion.bounds}
                judged = applies & self._chosen(name)
                measured[name] = Measured(values, judged, bounds, criterion.unit or unit, criterion)
            elif applies.any():
                measured[name] = Measured(values, applies, {}, unit)
        return measured

    def _is_judged_metric(self, name: str) -> bool:
        """Those of the solver do not change over a stage."""
        is_built_in = name in self._criteria and name not in self._planned.quantities
        return is_built_in and not name.startswith("ik_")

    def _path(self, name: str, key: str) -> tuple[str | int, ...]:
        return "stages", self._planned.index, "criteria", name, key

    def _chosen(self, name: str) -> Mask:
        variation = self._batch.variation
        chosen = mask_of(judged_by(self._planned.stage, name), variation.n_written)
        return chosen[variation.originals]

    def _quantity(self, name: str, sight: Sight) -> Floats:
        values = self._planned.quantities[name].evaluate(sight)[:, 0]
        return np.broadcast_to(values, self._batch.n_envs)

    def _over(self, name: str, sight: Sight) -> Floats:
        over = self._criteria[name].over
        if name in self._folded:
            return self._folded[name] / (self._planned.steps if over == "mean" else 1)
        return self._so_far(name, sight)

    def _so_far(self, name: str, sight: Sight) -> Floats:
        if self._criteria[name].over == "change" and self.start:
            return self._quantity(name, sight) - self._quantity(name, self.start)
        return self._quantity(name, sight)

    def _built_in(self, names: Sequence[str]) -> dict[str, tuple[Floats, Mask]]:
        """Where an environment has several targets, the worst one counts."""
        batch, stage, found = self._batch, self._planned.stage, {}
        standing = self._before.items() if names else ()
        readings = {target: batch.read(target.index, before) for target, before in standing}
        for name in names:
            worst, applies = np.full(batch.n_envs, -np.inf), np.zeros(batch.n_envs, bool)
            for target, reading in readings.items():
                if (envs := METRICS[name].envs(stage, target)[batch.variation.originals]).any():
                    worst[envs] = np.maximum(worst, METRICS[name].measure(reading))[envs]
                    applies |= envs
            found[name] = worst, applies
        return found
