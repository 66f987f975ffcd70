"""The built-in metrics of targets, and the environments in which each has a value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.experiments.schema.criteria import Mask
from lavender_taichi.experiments.schema.stages import Command, Grip, JointStage, Reach, Stage
from lavender_taichi.experiments.schema.targets import Target


@dataclass(frozen=True, eq=False)
class Reading:
    """How one target fared over a stage, with a row per environment.

    The place is a link's position for a reach, and the joints' positions for a command.
    """

    goal: Floats
    before: Floats
    after: Floats
    goal_quat: Floats
    quat: Floats
    ik_residual: Floats


class Scope(Enum):
    OWN = auto()  # only the stage's own target
    STANDING = auto()  # every target that stands
    UNTOUCHED = auto()  # those that stand in environments that the stage leaves alone


@dataclass(frozen=True)
class Metric:
    unit: str
    scope: Scope
    concerns: Callable[[JointStage], bool]
    measure: Callable[[Reading], Floats]
    needs: str  # completes "it needs ...", for a criterion that would judge nothing

    def envs(self, stage: Stage, target: Target) -> Mask:
        """The environments in which `stage` measures this for `target`."""
        n_envs = len(target.envs)
        if not self.concerns(target.stage):
            return np.zeros(n_envs, bool)
        envs = target.envs & stage.judged(n_envs)
        if self.scope is Scope.OWN:
            return envs & (target.stage is stage)
        return envs & ~stage.touched(n_envs) if self.scope is Scope.UNTOUCHED else envs

    def applies(self, stage: Stage, targets: Sequence[Target]) -> bool:
        return any(self.envs(stage, target).any() for target in targets)


def _is_reach(stage: JointStage) -> bool:
    return isinstance(stage, Reach)


def _is_oriented_reach(stage: JointStage) -> bool:
    return isinstance(stage, Reach) and stage.quat is not None


def _is_position_command(stage: JointStage) -> bool:
    if isinstance(stage, Grip):
        return stage.width is not None
    return isinstance(stage, Command) and stage.position is not None


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=1))


def _angle_to_goal(reading: Reading) -> Floats:
    """From the chord between the quaternions, which keeps its precision at small angles."""
    quat = reading.quat / _lengths(reading.quat)[:, None]
    chord = np.minimum(_lengths(quat - reading.goal_quat), _lengths(quat + reading.goal_quat))
    return np.asarray(4 * np.arcsin(chord / 2))


_UNTOUCHED_REACH = "an earlier reach in an environment that this stage leaves alone"
METRICS = {
    "ik_position_residual": Metric(
        "m",
        Scope.OWN,
        _is_reach,
        lambda reading: _lengths(reading.ik_residual[:, :3]),
        "to be on a reach stage",
    ),
    "ik_rotation_residual": Metric(
        "rad",
        Scope.OWN,
        _is_oriented_reach,
        lambda reading: _lengths(reading.ik_residual[:, 3:]),
        "to be on a reach stage with a quat",
    ),
    "position_error": Metric(
        "m",
        Scope.STANDING,
        _is_reach,
        lambda reading: _lengths(reading.after - reading.goal),
        "a reach whose target still stands",
    ),
    "orientation_error": Metric(
        "rad",
        Scope.STANDING,
        _is_oriented_reach,
        _angle_to_goal,
        "a reach with a quat whose target still stands",
    ),
    "joint_error": Metric(
        "rad or m",
        Scope.STANDING,
        _is_position_command,
        lambda reading: np.abs(reading.after - reading.goal).max(axis=1),
        "a position command that still stands",
    ),
    "untouched_motion": Metric(
        "m",
        Scope.UNTOUCHED,
        _is_reach,
        lambda reading: _lengths(reading.after - reading.before),
        _UNTOUCHED_REACH,
    ),
    "retained_error_change": Metric(
        "m",
        Scope.UNTOUCHED,
        _is_reach,
        lambda reading: (
            _lengths(reading.after - reading.goal) - _lengths(reading.before - reading.goal)
        ),
        _UNTOUCHED_REACH,
    ),
}
