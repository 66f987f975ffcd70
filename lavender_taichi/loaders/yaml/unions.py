"""Values whose `type` key says which other keys they have."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BeforeValidator

from lavender_taichi.core.validation import (
    InvalidValuesError,
    Settings,
    before,
    choose,
    in_lower_case,
    invalid,
)


@dataclass(frozen=True, eq=False)
class ByType:
    kinds: Mapping[str, type[Settings]]
    default: str | None = None
    implied: tuple[str, ...] = ()  # keys that are not written, since their place gives them

    def __call__(self, given: Any) -> Settings:
        values = in_lower_case(given, ["type"]) if isinstance(given, dict) else None
        if values is None or (name := values.pop("type", self.default)) is None:
            raise invalid(message=f"expected the key 'type', with one of {', '.join(self.kinds)}")
        try:
            kind = choose(name, self.kinds)
        except InvalidValuesError as error:
            raise invalid("type", message=str(error)) from None
        return kind(**values)


def by_type(kinds: Mapping[str, type[Settings]]) -> BeforeValidator:
    """Build the class that the `type` key names from the other keys."""
    return BeforeValidator(ByType(kinds))


def _with_names(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    parts = {}
    for name, part in given.items():
        if isinstance(part, dict) and "name" in map(str.lower, part):
            raise invalid(name, "name", message="a part is named by its key; remove this")
        parts[name] = {"name": name, **part} if isinstance(part, dict) else part
    return parts


named_by_key = before(_with_names)  # for a mapping of parts, in which each key is a `name`
