"""The values that declarations are made of."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationError,
    WrapValidator,
)

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import (
    JsonSchema,
    Settings,
    Vec3,
    before,
    describe,
    invalid,
    listed,
    or_one_item,
)
from lavender_taichi.spec.parts import IDENTITY, PRIVATE, Vector

Up = Literal["y", "z"]

UP_AXES: dict[Up, Vector] = {"y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}
# These take +z to the up axis, and leave +x alone.
UP_TURNS: dict[Up, Vector] = {"y": (math.sqrt(0.5), -math.sqrt(0.5), 0.0, 0.0), "z": IDENTITY}


def counted(*counts: int) -> BeforeValidator:
    """Accept a list or an array of one of these lengths, and a bare number for a length of 1."""

    def check(given: Any) -> Any:
        items = listed(given)
        if 1 in counts and isinstance(items, int | float | str):
            return (items,)
        if not isinstance(items, list | tuple) or len(items) not in counts:
            wanted = " or ".join(map(str, counts))
            raise invalid(message=f"expected {wanted} numbers, got {describe(items)}")
        return items

    def forms(array: JsonSchema) -> JsonSchema:
        sized = array | {"anyOf": [{"minItems": count, "maxItems": count} for count in counts]}
        return or_one_item(sized) if 1 in counts else sized

    return before(check, forms)


def _public(name: str) -> str:
    if name.startswith(PRIVATE):
        raise invalid(message=f"names that start with {PRIVATE!r} are reserved; choose another")
    return name


def _not_zero(example: str) -> AfterValidator:
    def check(values: Vector) -> Vector:
        if not 1e-10 < math.hypot(*values) < 1e100:
            raise invalid(message=f"{list(values)} cannot be scaled to length 1; give {example}")
        return values

    return AfterValidator(check)


def _rising(ends: Vector) -> Vector:
    if not ends[0] < ends[1]:
        raise invalid(message=f"got {list(ends)}; give the lower end first, and then a higher one")
    return ends


def _without_dot(end: Any) -> Any:
    """YAML spells infinity `.inf`."""
    return end.lower().replace(".inf", "inf") if isinstance(end, str) else end


Reference = Annotated[str, Field(min_length=1)]
Name = Annotated[Reference, AfterValidator(_public)]
Direction = Annotated[Vec3, _not_zero("a direction, such as [0, 0, 1]")]
# Kept as written, so that a declaration comes back from a file bit for bit.
Rotation = Annotated[tuple[float, ...], counted(4), _not_zero("wxyz, such as [1, 0, 0, 0]")]
_End = Annotated[float, Field(allow_inf_nan=True), before(_without_dot)]
Range = Annotated[tuple[_End, ...], counted(2), AfterValidator(_rising)]
Area = Annotated[tuple[PositiveFloat, PositiveFloat], counted(2)]
_Noise = NonNegativeFloat | dict[str, NonNegativeFloat]


def _deviations(given: Any, validate: Callable[[Any], Any]) -> Any:
    """Pydantic would report a mistake once for each of the two forms."""
    try:
        return validate(listed(given))
    except ValidationError:
        raise invalid(
            message="expected a number of 0 or more, or a mapping from quantities to such "
            f"numbers, got {describe(given)}"
        ) from None


class _InOrder(Settings):
    """Also takes its values by position."""

    def __init__(self, /, *positional: Any, **values: Any) -> None:
        keys = list(type(self).model_fields)
        leading = dict(zip(keys, positional, strict=False))
        if len(positional) > len(keys) or leading.keys() & values.keys():
            raise ConfigError(f"{type(self).__name__} takes each of these once: {', '.join(keys)}")
        super().__init__(**leading, **values)


class PD(_InOrder):
    """A joint's servo: force = kp (target - position) - kd velocity, within +-`max_torque`."""

    kp: NonNegativeFloat
    kd: NonNegativeFloat
    max_torque: PositiveFloat | None = None

    if TYPE_CHECKING:

        def __init__(self, kp: float, kd: float, max_torque: float | None = None) -> None: ...


class SensorConfig(_InOrder):
    """What becomes of a sensor's true value. Times are in seconds.

    `noise` is a standard deviation: one for all quantities, or a mapping from some of them.
    """

    noise: Annotated[_Noise, WrapValidator(_deviations)] = 0.0
    cutoff_hz: PositiveFloat | None = None
    interval: NonNegativeFloat = 0.0
    delay: NonNegativeFloat = 0.0

    if TYPE_CHECKING:

        def __init__(
            self,
            noise: float | Mapping[str, float] = 0.0,
            cutoff_hz: float | None = None,
            interval: float = 0.0,
            delay: float = 0.0,
        ) -> None: ...
