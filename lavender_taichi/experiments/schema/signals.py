"""Commands that change over a stage, as they are written."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from lavender_taichi.core.validation import Settings, any_case, invalid, suggest
from lavender_taichi.experiments.schema.values import (
    DRAWS,
    Distinct,
    Name,
    Slot,
    Value,
    parse_value,
)

Interpolation = Literal["linear", "smooth", "hold"]
SIGNAL_KINDS = ("waypoints", "sinusoid", "random", "csv")


class Waypoint(Settings):
    time: NonNegativeFloat
    value: Value


class Sinusoid(Settings):
    amplitude: Value
    frequency: Value  # Hz
    offset: Value = 0.0
    phase: Value = 0.0  # radians


class Random(Settings):
    low: Value
    high: Value
    interval: PositiveFloat | None = None  # None is a step


class Signal(Settings):
    waypoints: Annotated[tuple[Waypoint, ...], Field(min_length=1)] | None = None
    sinusoid: Sinusoid | None = None
    random: Random | None = None
    csv: Path | None = None
    columns: Distinct[Name] | None = None
    interpolation: Annotated[Interpolation, any_case(get_args(Interpolation))] | None = None

    @model_validator(mode="after")
    def _be_of_one_kind(self) -> "Signal":
        if sum(getattr(self, kind) is not None for kind in SIGNAL_KINDS) != 1:
            raise invalid(message=f"give exactly one of {', '.join(SIGNAL_KINDS)}")
        if self.columns and not self.csv:
            raise invalid("columns", message="only a csv has them")
        if self.interpolation and not self.ends:
            raise invalid("interpolation", message="only waypoints and a csv have one")
        for index, (before, point) in enumerate(pairwise(self.waypoints or ()), 1):
            if point.time <= before.time:
                message = f"expected a time after {before.time:g}, got {point.time:g}"
                raise invalid("waypoints", index, "time", message=message)
        return self

    @property
    def ends(self) -> bool:
        """Whether it has a duration of its own."""
        return bool(self.waypoints or self.csv)

    def slots(self, whole: Slot) -> Iterator[Slot]:
        """Each of its values is due what a constant in its place would be."""
        for index, point in enumerate(self.waypoints or ()):
            yield replace(
                whole, path=(*whole.path, "waypoints", index, "value"), written=point.value
            )
        for kind, part in (("sinusoid", self.sinusoid), ("random", self.random)):
            for key, written in part or ():
                if key != "interval":
                    yield replace(whole, path=(*whole.path, kind, key), written=written)


def _constant_or_signal(given: Any, _: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(given, dict) and not {*map(str.lower, given)} & {"grid", *DRAWS}:
        for key in [key for key in given if key.lower() not in Signal.model_fields]:
            advice = suggest(key, [*Signal.model_fields, "grid", *DRAWS])
            raise invalid(key, message=f"unknown key; {advice}")
        return Signal(**given)
    return parse_value(given)


Commanded = Annotated[Signal | Value, WrapValidator(_constant_or_signal)]
