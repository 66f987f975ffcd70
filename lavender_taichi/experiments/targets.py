"""Which earlier commands each environment is still meant to be following."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lavender_taichi.experiments.stages import JointStage, Mask, Reset, Stage


@dataclass(frozen=True, eq=False)
class Target:
    """A stage's goal, and the environments in which it still stands."""

    stage: JointStage
    envs: Mask


def standing_targets(stages: Sequence[Stage], n_envs: int) -> Iterator[list[Target]]:
    """For each stage, the targets that stand once it has acted, its own included.

    A target stands until its environment is reset or one of its joints gets a new command.
    """
    targets: list[Target] = []
    for stage in stages:
        touched = stage.touched(n_envs)
        targets = [
            Target(old.stage, old.envs & ~touched) if _ends(stage, old.stage) else old
            for old in targets
        ]
        if isinstance(stage, JointStage):
            targets.append(Target(stage, touched))
        targets = [target for target in targets if target.envs.any()]
        yield targets


def _ends(later: Stage, earlier: JointStage) -> bool:
    if isinstance(later, JointStage):
        return later.entity == earlier.entity and not set(later.joints).isdisjoint(earlier.joints)
    return isinstance(later, Reset)
