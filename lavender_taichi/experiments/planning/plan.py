"""An experiment's names, durations and files, checked against its scene without a kernel."""

from dataclasses import dataclass, field

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import invalid, suggest
from lavender_taichi.experiments.planning.playback import Knots, read_knots
from lavender_taichi.experiments.planning.quantities import Outline, Path, Sight, find_body
from lavender_taichi.experiments.schema.config import Experiment, check_metrics, is_built_in
from lavender_taichi.experiments.schema.formulas import Formula
from lavender_taichi.experiments.schema.stages import (
    MAX_STEPS,
    Command,
    JointStage,
    Push,
    Reach,
    Reset,
    Restore,
    Set,
    Stage,
    Weld,
)
from lavender_taichi.experiments.schema.targets import standing_targets
from lavender_taichi.model.abilities import moving, weldable
from lavender_taichi.model.tables import Model
from lavender_taichi.recording.recorded_env import find_path
from lavender_taichi.scene import Actuator, Entity, Joint, Link, Site
from lavender_taichi.scene.from_yaml import scene_from_config
from lavender_taichi.scene.internals import entity_number_of, internals


@dataclass(eq=False)
class Planned:
    """A stage, and what its names stand for."""

    index: int
    stage: Stage
    steps: int = 0
    joints: list[Joint] = field(default_factory=list)
    actuators: list[Actuator] = field(default_factory=list)
    link: Link | None = None  # that reaches, or is pushed or welded
    holder: Link | None = None  # that it is welded to
    held: Entity | None = None
    origin: Link | Site | None = None
    parts: dict[tuple[str, str], Link | Joint | Actuator] = field(default_factory=dict)
    knots: Knots | None = None
    quantities: dict[str, Formula] = field(default_factory=dict)  # by criterion

    @property
    def name(self) -> str:
        return self.stage.name or f"stages[{self.index}] ({self.stage.kind})"


class Plan:
    """A wrong name in the last stage should not wait for all the others to run."""

    def __init__(self, experiment: Experiment, n_envs: int | None = None) -> None:
        scene = scene_from_config(experiment.scene, experiment.document)
        self.experiment, self.scene, self._blame = experiment, scene, experiment.document.blame
        self.variation = experiment.vary(n_envs or experiment.n_envs)
        self._outline = Outline(scene)
        self._sight = Sight(self._outline.quantities, self.variation)
        self.stages = [self._plan(*each) for each in enumerate(experiment.stages)]
        driven = {id(each.stage): self._driven(each) for each in self.stages}
        n_written = experiment.scene.n_envs
        self.targets = list(standing_targets(experiment.stages, n_written, lambda s: driven[id(s)]))
        for planned, targets in zip(self.stages, self.targets, strict=True):
            with self._blame("stages", planned.index):
                check_metrics(planned.stage, targets, n_written)
        for path in self.variation.paths:
            with self._blame(*path):
                self.variation.get(path, self._sight, check=False)
        for planned in self.stages:
            self._check_abilities(planned)
        for name, formula in experiment.config.plots.items():
            with self._blame("plots", name):
                if formula.looks_back:
                    raise ConfigError("a plot spans the stages, so it cannot use start()")
                self._require_one_number(formula)
        self.recorded = self._recorded()

    def require_buildable(self) -> Model:
        """For those who will not build the scene, which finds the same faults."""
        with self._blame("scene"):
            self._outline.plan  # noqa: B018 - making it is the check
        return self._outline.model

    def entity_of(self, part: Link | Joint) -> Entity:
        return self.scene.entities[entity_number_of(part)]

    def _plan(self, index: int, stage: Stage) -> Planned:
        planned, scene, at = Planned(index, stage), self.scene, ("stages", index)
        if isinstance(stage, JointStage):
            self._find_driven(planned, stage)
        if isinstance(stage, Push | Weld):
            with self._blame(*at, "body"):
                planned.link = find_body(scene, stage.body)
        if isinstance(stage, Weld) and planned.link:
            with self._blame(*at, "to"):
                planned.holder = find_body(scene, stage.to) if stage.to else None
                weldable(self._outline.model, planned.link.idx, getattr(planned.holder, "idx", 0))
        finders = {"joints": self._scalar_joint, "actuators": scene.get_actuator}
        for kind, name, _ in stage.parts() if isinstance(stage, Set) else ():
            with self._blame(*at, kind, name):
                part = find_body(scene, name) if kind == "bodies" else finders[kind](name)  # type: ignore[operator]
                planned.parts[kind, name] = part
        with self._blame(*at):
            self._check_source(stage)
        if isinstance(stage, Command) and stage.signal:
            with self._blame(*at, stage.mode, "csv"):
                folder = self.experiment.document.folder_for(*at, stage.mode, "csv")
                names = stage.joints or stage.actuators
                planned.knots = read_knots(stage.signal, folder, names, scene.dt)
        with self._blame(*at, "seconds"):
            planned.steps = self._count_steps(stage, planned.knots)
        for name, criterion in stage.criteria.items():
            if criterion.over == "change" and not planned.steps:
                with self._blame(*at, "criteria", name, "over"):
                    raise ConfigError(
                        "a change counts from when the stage has acted, so without steps or "
                        "seconds it is always 0; give the stage a duration"
                    )
            if not is_built_in(name, criterion):
                with self._blame(*at, "criteria", name, *["of"] * bool(criterion.of)):
                    planned.quantities[name] = criterion.of or Formula.parse(name)
                    self._require_one_number(planned.quantities[name])
        return planned

    def _find_driven(self, planned: Planned, stage: JointStage) -> None:
        scene, at = self.scene, ("stages", planned.index)
        with self._blame(*at, "entity"):
            entities = {entity.name: entity for entity in scene.entities}
            if stage.entity and stage.entity not in entities:
                advice = suggest(stage.entity, entities)
                raise ConfigError(f"the scene has no {stage.entity!r}; {advice}")
        entity = entities.get(stage.entity or "")
        if isinstance(stage, Reach):
            with self._blame(*at, "link"):
                planned.link = self._reaching_link(stage.link, entity)
                entity = entity or self.entity_of(planned.link)
            with self._blame(*at, "holding"):
                if stage.holding:
                    planned.held = self.entity_of(find_body(scene, stage.holding))
            with self._blame(*at, "relative_to"):
                if name := stage.relative_to:
                    site = internals(scene).named("site").get(name)
                    planned.origin = site or find_body(scene, name)
        with self._blame(*at, "joints"):
            planned.joints = [self._scalar_joint(name, entity) for name in stage.joints]
            if len({entity_number_of(joint) for joint in planned.joints}) > 1:
                raise ConfigError("these belong to several entities; give each a stage of its own")
        with self._blame(*at, "actuators"):
            prefix = f"{stage.entity}/" if stage.entity else ""
            names = stage.actuators if isinstance(stage, Command) else ()
            planned.actuators = [scene.get_actuator(prefix + name) for name in names]
        with self._blame(*at, "joints" if stage.joints else "actuators"):
            if len(set(parts := [*planned.joints, *planned.actuators])) < len(parts):
                raise ConfigError("two of these names stand for the same part; list it once")

    def _reaching_link(self, name: str, entity: Entity | None) -> Link:
        """That of another entity, which is attached to this one, goes by "entity/name"."""
        is_own = entity and ("/" not in name or any(link.name == name for link in entity.links))
        return (entity if entity and is_own else self.scene).get_link(name)

    def _scalar_joint(self, name: str, entity: Entity | None = None) -> Joint:
        joint = (entity or self.scene).get_joint(name)
        if len(joint.dofs_idx_local) != 1:
            raise ConfigError(f"{name!r} is a free or ball joint; expected a hinge or a slide")
        return joint

    def _check_source(self, stage: Stage) -> None:
        """Of the state that a stage goes back to."""
        if isinstance(stage, Reset) and stage.keyframe:
            names = [frame.name for frame in self._outline.model.keyframes if frame.name]
            if stage.keyframe not in names:
                advice = suggest(stage.keyframe, names) if names else "the scene has none"
                message = f"there is no keyframe {stage.keyframe!r}; {advice}"
                raise invalid("keyframe", message=message)
        if isinstance(stage, Restore) and (stage.from_env or 0) >= self.variation.n_envs:
            message = f"this run has only {self.variation.n_envs} environments"
            raise invalid("from_env", message=message)

    def _check_abilities(self, planned: Planned) -> None:
        stage, at, variation = planned.stage, ("stages", planned.index), self.variation
        if isinstance(stage, Push) and planned.link:
            with self._blame(*at, "body"):
                moving(self._outline.model, planned.link.idx)
        for kind, name, written in stage.parts() if isinstance(stage, Set) else ():
            part, envs = planned.parts[kind, name], variation.envs(stage.envs_idx)
            paths = {str(slot.path[-1]): slot.path for slot in written.slots(*at, kind, name)}
            known = {
                key: variation.get(path, variation)[envs]
                for key, path in paths.items()
                if not variation.formulas(path)
            }
            model = self._outline.model
            row = int(model.joint.dof_start[part.idx]) if isinstance(part, Joint) else part.idx
            for key, path in paths.items():
                with self._blame(*path):
                    written.keys[key].check(model, row, known)

    def _count_steps(self, stage: Stage, knots: Knots | None) -> int:
        dt = self.scene.dt
        if stage.steps or (stage.seconds is None and not knots):
            return stage.steps
        seconds = knots.times[-1] if knots and stage.seconds is None else stage.seconds or 0.0
        if seconds / dt > MAX_STEPS:
            raise ConfigError(f"{seconds:g} s is more than {MAX_STEPS:,} steps of {dt:g} s")
        if stage.seconds is None:
            return max(1, int(np.ceil(seconds / dt - 1e-6)))
        if seconds and not round(seconds / dt):
            raise ConfigError(f"{seconds:g} s rounds to no step of {dt:g} s; expected more")
        return round(seconds / dt)

    def _driven(self, planned: Planned) -> set[object]:
        if not planned.actuators:
            return {joint.idx for joint in planned.joints}
        model, rows = self._outline.model, [actuator.idx for actuator in planned.actuators]
        runs = zip(model.actuator.term_start[rows], model.actuator.term_count[rows], strict=True)
        return {int(j) for at, n in runs for j in model.dof.joint[model.term.dof[at : at + n]]}

    def _require_one_number(self, formula: Formula) -> None:
        if (width := formula.evaluate(self._sight).shape[1]) != 1:
            raise ConfigError(
                f"expected one number, and this has {width}; take a component such as .z, the "
                ".norm, or a distance: norm(quantity - [x, y, z])"
            )

    def _recorded(self) -> list[Path]:
        record, quantities = self.experiment.config.record, self._outline.quantities
        found: dict[Path, None] = {}
        for index, name in enumerate(record.observe if record else ()):
            with self._blame("record", "observe", index):
                leaves = list(quantities.leaves(find_path(quantities.tree, name)))
                if not leaves:
                    raise ConfigError(f"the scene has no {name}")
                found |= dict.fromkeys(leaves)
        return list(found)
