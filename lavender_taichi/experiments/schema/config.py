"""An experiment file: finding it, and checking all that can be checked without a scene."""

import keyword
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import Settings, invalid, suggest
from lavender_taichi.experiments.schema.criteria import Criterion
from lavender_taichi.experiments.schema.formulas import FUNCTIONS
from lavender_taichi.experiments.schema.metrics import METRICS
from lavender_taichi.experiments.schema.stages import STAGE_TYPES, Restore, Snapshot, Stage, mask_of
from lavender_taichi.experiments.schema.targets import Target, standing_targets
from lavender_taichi.experiments.schema.values import Distinct, Name, Quantity, Slot, Value
from lavender_taichi.experiments.schema.variation import OBSERVED, Variation, grid_sizes
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.format import find_config
from lavender_taichi.loaders.yaml.scene_config import MAX_ENVS, SceneConfig, with_files_found
from lavender_taichi.loaders.yaml.unions import by_type

_RESERVED = {*OBSERVED, *FUNCTIONS, "pi", "env", "passed", "faults", "inf", "infinity", "nan"}


class Record(Settings):
    observe: Distinct[Name]


class ExperimentConfig(Settings):
    version: int
    name: Name | None = None
    description: str | None = None
    seed: int = Field(default=0, ge=0, lt=2**63)
    batch_size: int | None = Field(default=None, ge=1, le=MAX_ENVS)  # as `--n-envs`
    scene: SceneConfig
    vary: dict[Name, Value] = Field(default_factory=dict)
    stages: tuple[Annotated[Stage, by_type(STAGE_TYPES)], ...] = Field(min_length=1)
    plots: dict[Name, Quantity] = Field(default_factory=dict)
    record: Record | None = None


@dataclass(frozen=True)
class Experiment:
    """A checked file. The document is kept so that later errors can name their line too."""

    config: ExperimentConfig
    document: Document

    @property
    def scene(self) -> SceneConfig:
        return self.config.scene

    @property
    def stages(self) -> tuple[Stage, ...]:
        return self.config.stages

    @property
    def n_envs(self) -> int:
        return self.config.batch_size or self.scene.n_envs

    @property
    def title(self) -> str:
        return self.config.name or self.document.path.stem

    def vary(self, n_envs: int) -> Variation:
        """Every value in each of `n_envs` environments."""
        named, slots = _named_slots(self.config), list(_stage_slots(self.stages))
        grids = grid_sizes([*named, *slots])
        variation = Variation(self.config.seed, self.scene.n_envs, n_envs, grids)
        for slot in named:
            with self.document.blame(*slot.path):
                variation.name(str(slot.path[-1]), slot)
        for slot in slots:
            with self.document.blame(*slot.path):
                variation.add(slot)
        return variation


def load_experiment(config: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Experiment:
    """Read a YAML path or a bundled name, with overrides such as `"stages.0.steps=90"`."""
    document = Document(find_config(config), overrides)
    document.check_version()
    if "sweep" in document.values:
        with document.blame("sweep"):
            raise ConfigError("this file describes a sweep; run it with `lavender sweep`")
    if "task" in document.values:
        with document.blame("task"):
            raise ConfigError("this file describes a training; run it with `lavender train`")
    with document.blame():
        checked = ExperimentConfig(**document.values)
        _check_varied_names(checked)
    with document.blame("scene", "n_envs"):
        n_envs = _count_envs(checked)
    scene = with_files_found(checked.scene, document).model_copy(update={"n_envs": n_envs})
    experiment = Experiment(checked.model_copy(update={"scene": scene}), document)
    for index, targets in enumerate(standing_targets(checked.stages, n_envs)):
        with document.blame("stages", index):
            _check_stage(checked.stages[: index + 1], scene)
            check_metrics(checked.stages[index], targets, n_envs)
    experiment.vary(n_envs)
    return experiment


def judged_by(stage: Stage, name: str) -> tuple[int, ...] | None:
    """The environments that a criterion is for, and to which the rows of its bounds belong."""
    own = stage.criteria[name].envs_idx
    return own if own or is_built_in(name, stage.criteria[name]) else stage.envs_idx


def is_built_in(name: str, criterion: Criterion) -> bool:
    return name in METRICS and not criterion.of


def check_metrics(stage: Stage, targets: Sequence[Target], n_envs: int) -> None:
    """Refuse a criterion that would judge no environment, and so could never fail."""
    for name, criterion in stage.criteria.items():
        if not is_built_in(name, criterion):
            continue
        if criterion.over != "final":
            message = "a built-in metric is measured at the end of a stage only"
            raise invalid("criteria", name, "over", message=message)
        chosen = mask_of(criterion.envs_idx, n_envs)
        if not METRICS[name].applies(stage, [replace(t, envs=t.envs & chosen) for t in targets]):
            message = f"this would judge no environment: it needs {METRICS[name].needs}"
            raise invalid("criteria", name, message=message)


def _named_slots(config: ExperimentConfig) -> list[Slot]:
    return [Slot(("vary", name), written) for name, written in config.vary.items()]


def _stage_slots(stages: Sequence[Stage]) -> Iterator[Slot]:
    for index, stage in enumerate(stages):
        yield from (replace(slot, path=("stages", index, *slot.path)) for slot in stage.slots())
        for name, criterion in stage.criteria.items():
            for key in criterion.bounds:
                yield Slot(
                    ("stages", index, "criteria", name, key),
                    getattr(criterion, key),
                    least=0 if key == "tolerance" else -math.inf,
                    envs_idx=judged_by(stage, name),
                )


def _check_varied_names(config: ExperimentConfig) -> None:
    for name in config.vary:
        if not (name.isascii() and name.isidentifier()):
            message = "formulas use this name, so it takes letters, digits and _, a letter first"
            raise invalid("vary", name, message=message)
        if name in _RESERVED or keyword.iskeyword(name):
            raise invalid("vary", name, message="this name means something already; choose another")


def _count_envs(config: ExperimentConfig) -> int:
    """A file with grids has an environment for each point, unless it asks for several."""
    sizes = grid_sizes([*_named_slots(config), *_stage_slots(config.stages)]).values()
    points, given = math.prod(sizes), config.scene.n_envs
    if points > MAX_ENVS:
        raise ConfigError(f"the grids have more than {MAX_ENVS:,} points together; use fewer")
    if "n_envs" not in config.scene.model_fields_set:
        return points
    if given % points:
        raise ConfigError(
            f"the grids have {points:,} points ({' x '.join(map(str, sizes))}); expected a "
            f"multiple of that, got {given}. Leave n_envs out for one environment each"
        )
    return given


def _check_stage(stages: Sequence[Stage], scene: SceneConfig) -> None:
    """The last of `stages`."""
    stage, n_envs = stages[-1], scene.n_envs
    chosen: dict[tuple[str, ...], tuple[int, ...] | None] = {("envs_idx",): stage.envs_idx}
    chosen |= {("criteria", name, "envs_idx"): c.envs_idx for name, c in stage.criteria.items()}
    if isinstance(stage, Restore) and stage.from_env is not None:
        chosen["from_env",] = (stage.from_env,)
    for path, envs in chosen.items():
        if envs and max(envs) >= n_envs:
            raise invalid(
                *path,
                message=f"there is no environment {max(envs)}: scene.n_envs is {n_envs}, "
                "and they are numbered from 0",
            )
    for name, criterion in stage.criteria.items():
        if not (criterion.of or name in METRICS or any(kind in name for kind in OBSERVED)):
            advice = f"{suggest(name, METRICS)} To name a quantity of your own, give it as `of`"
            raise invalid("criteria", name, message=f"unknown metric; {advice}")
    if isinstance(stage, Restore):
        taken = {each.label: each for each in stages if isinstance(each, Snapshot)}
        if stage.label not in taken:
            advice = suggest(stage.label, taken) if taken else "add a snapshot stage before it"
            raise invalid("label", message=f"there is no snapshot {stage.label!r} yet; {advice}")
        sources = mask_of(chosen.get(("from_env",), stage.envs_idx), n_envs)
        if (lacking := sources & ~mask_of(taken[stage.label].envs_idx, n_envs)).any():
            message = f"that snapshot does not hold environment {lacking.argmax()}"
            raise invalid("label", message=message)
