"""Numbers that may differ by environment, as they are written."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import LavenderError
from lavender_taichi.core.validation import (
    ONE_OR_MANY,
    InvalidValuesError,
    KeyPath,
    Problem,
    Settings,
    describe,
    in_lower_case,
    invalid,
    suggest,
)
from lavender_taichi.experiments.schema.formulas import Formula

T = TypeVar("T")
MAX_GRID = 1_000_000
DRAWS = ("uniform", "log_uniform", "normal", "choice")
_FLAGS = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}


def _without_repeats(items: tuple[T, ...]) -> tuple[T, ...]:
    ((item, count),) = Counter(items).most_common(1)
    if count > 1:
        raise invalid(message=f"{item!r} is listed more than once")
    return items


Name = Annotated[str, Field(min_length=1)]
Distinct = Annotated[
    tuple[T, ...],
    Field(min_length=1),
    ONE_OR_MANY,
    AfterValidator(_without_repeats),
]


class _Span(Settings):
    start: float
    stop: float
    count: int = Field(ge=2, le=MAX_GRID)
    log: bool = False


@dataclass(frozen=True)
class Spread:
    """A grid or a distribution. `items` are its points, or its two parameters."""

    kind: str
    items: tuple[float, ...] | tuple[tuple[float, ...], ...]

    @property
    def table(self) -> Floats:
        return np.array(self.items, np.float64).reshape(len(self.items), -1)


Written: TypeAlias = float | Formula | Spread | tuple["Written", ...]


@dataclass(frozen=True)
class Slot:
    """A written value, its place in its stage, and what is due there."""

    path: KeyPath
    written: Written
    width: int | None = None  # None is a single number
    per_joint: bool = False  # whether one number may stand for all of them
    least: float = -math.inf
    is_rotation: bool = False
    envs_idx: tuple[int, ...] | None = None  # those that it is for; None is all


def _number(given: Any) -> float | None:
    try:
        number = float(given)
    except (TypeError, ValueError):
        return None
    if not math.isfinite(number):
        raise invalid(message=f"expected a finite number, got {describe(given)}")
    return number


@contextmanager
def at_key(*keys: str | int) -> Iterator[None]:
    """Say which key, below the present one, an error belongs to."""
    try:
        yield
    except InvalidValuesError as error:
        moved = [Problem((*keys, *path), message) for path, message in error.problems]
        raise InvalidValuesError(moved) from None
    except LavenderError as error:
        raise invalid(*keys, message=str(error)) from None


def _each(parse: Any, given: list[Any] | tuple[Any, ...]) -> tuple[Any, ...]:
    if not given:
        raise invalid(message="expected at least one item")
    items = []
    for index, item in enumerate(given):
        with at_key(index):
            items.append(parse(item))
    return tuple(items)


def _plain(given: Any) -> float:
    if (number := _number(given)) is None:
        raise invalid(message=f"expected a number, got {describe(given)}")
    return number


def _row(given: Any) -> tuple[float, ...]:
    if not isinstance(given, list | tuple):
        raise invalid(message=f"expected a list of numbers, got {describe(given)}")
    return _each(_plain, given)


def _numbers_or_rows(given: Any) -> tuple[Any, ...]:
    nested = isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple)
    return _each(_row, given) if nested else _row(given)


def _spread(kind: str, given: Any) -> Spread:
    if kind == "grid" and isinstance(given, dict):
        span = _Span(**given)
        if span.log and min(span.start, span.stop) <= 0:
            raise invalid(message="with log, start and stop must be above 0")
        points = (np.geomspace if span.log else np.linspace)(span.start, span.stop, span.count)
        return Spread(kind, tuple(points.tolist()))
    items = _numbers_or_rows(given)
    if len({np.size(item) for item in items}) > 1:
        raise invalid(message="its lists must be equally long")
    spread = Spread(kind, items)
    if kind in ("grid", "choice"):
        return spread
    if len(items) != 2:
        wanted = "[mean, deviation]" if kind == "normal" else "[low, high]"
        raise invalid(message=f"expected {wanted}, got {len(items)} items")
    first, second = spread.table
    if kind == "normal" and (second < 0).any():
        raise invalid(message="the deviation cannot be negative")
    if kind != "normal" and (first > second).any():
        raise invalid(message="give the low end first")
    if kind == "log_uniform" and (first <= 0).any():
        raise invalid(message="both ends must be above 0")
    return spread


def _cell(given: Any) -> Written:
    if isinstance(given, dict):
        kinds = ("grid", *DRAWS)
        given = in_lower_case(given, kinds)
        for key in given.keys() - kinds:
            raise invalid(key, message=f"unknown key; {suggest(key, kinds)}")
        if len(given) != 1:
            raise invalid(message=f"give exactly one of {', '.join(kinds)}")
        ((kind, inner),) = given.items()
        with at_key(kind):
            return _spread(kind, inner)
    if isinstance(given, str) and _number(given) is None:
        return Formula.parse(given)
    return _plain(given)


def parse_value(given: Any) -> Written:
    if not isinstance(given, list | tuple):
        return _cell(given)
    return _each(_row if given and isinstance(given[0], list | tuple) else _cell, given)


def _flags(given: Any) -> Any:
    if isinstance(given, dict):
        return {key: _flags(inner) for key, inner in given.items()}
    if isinstance(given, list):
        return [_flags(item) for item in given]
    return _FLAGS.get(given.lower(), given) if isinstance(given, str) else given


def _formula(given: Any) -> Formula:
    if not isinstance(given, str):
        raise invalid(message=f"expected a quantity or a formula, got {describe(given)}")
    return Formula.parse(given)


_SPREAD_SCHEMA = {
    "type": "object",
    "properties": {"grid": {"type": ["array", "object"]}} | {d: {"type": "array"} for d in DRAWS},
    "additionalProperties": False,
    "minProperties": 1,
    "maxProperties": 1,
}
VALUE_SCHEMA = {"anyOf": [{"type": ["number", "boolean", "string", "array"]}, _SPREAD_SCHEMA]}

Value = Annotated[Any, PlainValidator(parse_value), WithJsonSchema(VALUE_SCHEMA)]
Flag = Annotated[
    Any, PlainValidator(lambda given: parse_value(_flags(given))), WithJsonSchema(VALUE_SCHEMA)
]
Quantity = Annotated[Formula, PlainValidator(_formula), WithJsonSchema({"type": "string"})]
