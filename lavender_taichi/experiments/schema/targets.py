"""Which earlier commands each environment is still meant to be following."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass

from lavender_taichi.experiments.schema.criteria import Mask
from lavender_taichi.experiments.schema.stages import JointStage, Reset, Restore, Stage

Driven = Callable[[JointStage], Set[object]]  # the joints that a stage takes control of


@dataclass(frozen=True, eq=False)
class Target:
    """A stage's goal, and the environments in which it still stands."""

    index: int
    stage: JointStage
    envs: Mask


def _as_named(stage: JointStage) -> Set[object]:
    return {(stage.entity, name) for name in stage.joints}


def standing_targets(
    stages: Sequence[Stage], n_envs: int, driven: Driven = _as_named
) -> Iterator[list[Target]]:
    """For each stage, the targets that stand once it has acted, its own included.

    A target stands until its environment is reset or restored, or one of its joints gets a new
    command.
    """

    def ends(later: Stage, earlier: JointStage) -> bool:
        if isinstance(later, JointStage):
            return not driven(later).isdisjoint(driven(earlier))
        return isinstance(later, Reset | Restore)

    targets: list[Target] = []
    for index, stage in enumerate(stages):
        touched = stage.touched(n_envs)
        targets = [
            Target(old.index, old.stage, old.envs & ~touched) if ends(stage, old.stage) else old
            for old in targets
        ]
        if isinstance(stage, JointStage) and stage.joints:
            targets.append(Target(index, stage, touched))
        targets = [target for target in targets if target.envs.any()]
        yield targets
