"""The stages of an experiment, as they are written."""

from collections import Counter
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from lavender_taichi.model import Floats
from lavender_taichi.validation import (
    InvalidValuesError,
    Problem,
    Quat,
    Settings,
    Vec3,
    invalid,
    problems_in,
)

T = TypeVar("T")
Mask = NDArray[np.bool_]


def _without_repeats(items: tuple[T, ...]) -> tuple[T, ...]:
    ((item, count),) = Counter(items).most_common(1)
    if count > 1:
        raise invalid(message=f"{item!r} is listed more than once")
    return items


def _one_or_many(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


class SharedRow(tuple[T, ...]):
    """The one row that was written for all environments, as opposed to a list of one row."""

    __slots__ = ()


def _rows_by_rank(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple):
        return validate(given)
    try:
        return SharedRow(validate([given]))
    except ValidationError as error:
        problems = [Problem(path[1:], message) for path, message in problems_in(error)]
        raise InvalidValuesError(problems) from None


Name = Annotated[str, Field(min_length=1)]
Distinct = Annotated[
    tuple[T, ...],
    Field(min_length=1),
    BeforeValidator(_one_or_many),
    AfterValidator(_without_repeats),
]
Rows = Annotated[tuple[T, ...], WrapValidator(_rows_by_rank)]


class Bound(Settings):
    max: float


class Stage(Settings):
    """Acts on some environments, advances all of them by `steps`, then judges each one."""

    name: Name | None = None
    envs_idx: Distinct[NonNegativeInt] | None = None
    steps: NonNegativeInt = 0
    criteria: dict[str, Bound] = Field(default_factory=dict)

    def touched(self, n_envs: int) -> Mask:
        """The environments that the stage acts on."""
        return self._selected(n_envs)

    def judged(self, n_envs: int) -> Mask:
        """The environments that its criteria may apply to."""
        return np.ones(n_envs, bool)

    def spread(self, rows: tuple[tuple[float, ...], ...], n_envs: int) -> Floats:
        """Put each row at its environment's index. Environments that were not selected get NaN."""
        table = np.full((n_envs, len(rows[0])), np.nan)
        table[slice(None) if self.envs_idx is None else list(self.envs_idx)] = rows
        return table

    def check_against(self, n_envs: int) -> None:
        if self.envs_idx and max(self.envs_idx) >= n_envs:
            raise invalid(
                "envs_idx",
                message=f"there is no environment {max(self.envs_idx)}: scene.n_envs is {n_envs}, "
                "and they are numbered from 0",
            )
        count = int(self._selected(n_envs).sum())
        for key, rows in self._rows().items():
            if not isinstance(rows, SharedRow) and len(rows) != count:
                source = "envs_idx" if self.envs_idx else "scene.n_envs"
                raise invalid(
                    key,
                    message=f"got {len(rows)} rows, but {source} asks for {count}; give a row for "
                    "each environment, or one plain list of numbers for all",
                )

    def _selected(self, n_envs: int) -> Mask:
        return np.isin(np.arange(n_envs), self.envs_idx or range(n_envs))

    def _rows(self) -> dict[str, tuple[tuple[float, ...], ...]]:
        """The values that may differ by environment, by key."""
        return {}


class Wait(Stage):
    """Changes nothing. All environments share one clock, so `envs_idx` picks those to judge."""

    steps: PositiveInt

    def touched(self, n_envs: int) -> Mask:
        return np.zeros(n_envs, bool)

    def judged(self, n_envs: int) -> Mask:
        return self._selected(n_envs)


class Reset(Stage):
    keyframe: Name | None = None


class JointStage(Stage):
    """Takes control of some hinge or slide joints of an entity."""

    entity: Name
    joints: Distinct[Name]


class Reach(JointStage):
    """Finds joint positions that put a link at a pose, and commands them."""

    link: Name
    pos: Rows[Vec3]
    quat: Rows[Quat] | None = None
    pos_tol: PositiveFloat = 5e-4
    rot_tol: PositiveFloat = 5e-3

    def _rows(self) -> dict[str, tuple[tuple[float, ...], ...]]:
        return {"pos": self.pos, **({"quat": self.quat} if self.quat else {})}


class Command(JointStage):
    """Commands a position, a velocity or a force for each joint."""

    position: Rows[tuple[float, ...]] | None = None
    velocity: Rows[tuple[float, ...]] | None = None
    force: Rows[tuple[float, ...]] | None = None

    @model_validator(mode="after")
    def _give_each_joint_one_value(self) -> "Command":
        if len(self._rows()) != 1:
            raise invalid(message="give exactly one of position, velocity and force")
        for key, rows in self._rows().items():
            for row in rows:
                if len(row) != len(self.joints):
                    message = f"expected a value per joint ({len(self.joints)}), got {len(row)}"
                    raise invalid(key, message=message)
        return self

    def _rows(self) -> dict[str, tuple[tuple[float, ...], ...]]:
        given = {"position": self.position, "velocity": self.velocity, "force": self.force}
        return {key: rows for key, rows in given.items() if rows}


STAGE_TYPES: dict[str, type[Stage]] = {
    "reach": Reach,
    "command": Command,
    "wait": Wait,
    "reset": Reset,
}
