"""The base of the settings that users write, in Python or in YAML, and their error messages."""

import difflib
import math
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Integral
from os import PathLike
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from lavender_taichi.core.errors import ConfigError

T = TypeVar("T")
KeyPath = tuple[str | int, ...]
JsonSchema = dict[str, Any]

_MOST_NAMES_LISTED = 12
_COMMA_IN_NUMBER = re.compile(r"[+-]?[\d.]+,[\d.,]+(e[+-]?\d+)?", re.IGNORECASE)
# Pydantic's words for these speak of Python's types.
_EXPECTED = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "keys with values",
    "finite_number": "a finite number",
    "float_parsing": "a number",
    "float_type": "a number",
    "int_from_float": "a whole number",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "model_type": "keys with values",
    "path_type": "a path",
    "string_too_short": "a name",
    "string_type": "a name",
    "too_short": "at least one item",
    "tuple_type": "a list",
}


class Problem(NamedTuple):
    path: KeyPath
    message: str

    def __str__(self) -> str:
        steps = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        path = "".join(steps).removeprefix(".")
        return f"{path}: {self.message}" if path else self.message


class InvalidValuesError(ConfigError, ValueError):
    """Carries each problem's path, so that a reader of files can add the line."""

    def __init__(self, problems: Sequence[Problem], owner: str = "") -> None:
        super().__init__(problems, owner)
        self.problems, self.owner = problems, owner

    def __str__(self) -> str:
        prefix = f"{self.owner}: " if self.owner else ""
        return "\n".join(f"{prefix}{problem}" for problem in self.problems)


def invalid(*path: str | int, message: str) -> InvalidValuesError:
    return InvalidValuesError([Problem(path, message)])


def nearest(given: object, names: Iterable[str], likeness: float = 0.6) -> str | None:
    """The name that may have been meant, in any letter case. A `likeness` of 1 is equality."""
    by_lower_case = {name.lower(): name for name in names}
    found = difflib.get_close_matches(str(given)[:100].lower(), by_lower_case, 1, likeness)
    return by_lower_case[found[0]] if found else None


def suggest(given: object, names: Iterable[str]) -> str:
    """The end of a message about a wrong name: the nearest right one, or else all of them."""
    known = list(dict.fromkeys(names))
    if meant := nearest(given, known):
        return f"did you mean {meant!r}?"
    if len(known) > _MOST_NAMES_LISTED:
        known[_MOST_NAMES_LISTED:] = ["..."]
    return f"expected one of {', '.join(known)}" if known else "there are none here"


def choose(given: object, choices: Mapping[str, T]) -> T:
    """Look a name up in any letter case."""
    for name, choice in choices.items():
        if isinstance(given, str) and given.lower() == name.lower():
            return choice
    raise invalid(message=f"{describe(given)} is not known; {suggest(given, choices)}")


def describe(value: object) -> str:
    return "nothing" if value is None else reprlib.repr(value)


def listed(given: Any) -> Any:
    """An array or a tensor as plain lists and numbers, and anything else as it is."""
    return given.tolist() if hasattr(given, "tolist") else given


def require_count(name: str, value: Any, least: int, most: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | Integral)
        or not least <= int(value) <= most
    ):
        raise ConfigError(f"{name} must be a whole number from {least} to {most:,}, got {value!r}")


class Settings(BaseModel):
    """Frozen, checked values. Every mistake in them is a `ConfigError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # Pydantic calls this for nested models too, so each explains its own keys.
    def __init__(self, /, *positional: Any, **values: Any) -> None:
        owner, keys = type(self).__name__, list(type(self).model_fields)
        if positional:
            raise ConfigError(f"{owner} takes its values by name: {', '.join(keys)}")
        try:
            super().__init__(**in_lower_case(values, keys, owner))
        except ValidationError as error:
            raise InvalidValuesError(list(problems_in(error, keys)), owner) from None

    def __setattr__(self, name: str, value: Any) -> None:
        owner = type(self).__name__
        raise ConfigError(f"{owner} cannot be changed; make a new one with {owner}({name}=...)")


def in_lower_case(values: Mapping[str, T], keys: Sequence[str], owner: str = "") -> dict[str, T]:
    """The values, with any of `keys` that is written in another letter case put right."""
    spelled: dict[str, str] = {}
    for given in values:
        key = given.lower() if given.lower() in keys else given
        if spelled.setdefault(key, given) != given:
            message = f"this key was already given, as {spelled[key]!r}"
            raise InvalidValuesError([Problem((given,), message)], owner)
    return {key: values[given] for key, given in spelled.items()}


def problems_in(error: ValidationError, keys: Sequence[str] = ()) -> Iterator[Problem]:
    """Pydantic's findings in plain words. `keys` are those of the model that it checked."""
    details = error.errors()
    # A misspelt key is one mistake, not an unknown key and a missing one.
    unknown = {
        detail["loc"]: suggest(detail["loc"][-1], keys)
        for detail in details
        if detail["type"] == "extra_forbidden"
    }
    for detail in details:
        path, kind = tuple(key for key in detail["loc"] if key != "[key]"), detail["type"]
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, InvalidValuesError):
            yield from (Problem(path + inner.path, inner.message) for inner in cause.problems)
        elif path in unknown:
            yield Problem(path, f"unknown key; {unknown[path]}")
        elif kind == "missing":
            if suggest(path[-1], keys) not in unknown.values():
                yield Problem(path, "this key is required")
        elif kind != "too_short" or not detail["input"]:  # items that failed are not counted
            expected = _EXPECTED.get(kind) or detail["msg"].replace("Input should be", "a value")
            got = describe(detail["input"])
            if kind.endswith("_parsing") and _COMMA_IN_NUMBER.fullmatch(str(detail["input"])):
                got += "; a comma could mark decimals or thousands, so write 0.5 or 1000"
            yield Problem(path, f"expected {expected}, got {got}")


@dataclass(frozen=True, eq=False)
class Reading:
    """A function for `BeforeValidator` that tells the JSON Schema which forms it accepts."""

    read: Callable[[Any], Any]
    forms: Callable[[JsonSchema], JsonSchema]  # from the schema of what it returns

    def __call__(self, given: Any) -> Any:
        return self.read(given)


def before(
    read: Callable[[Any], Any], forms: Callable[[JsonSchema], JsonSchema] = dict
) -> BeforeValidator:
    return BeforeValidator(Reading(read, forms))


def or_one_item(array: JsonSchema) -> JsonSchema:
    return {"anyOf": [array, array.get("items") or array["prefixItems"][0]]}


def any_case_schema(names: Iterable[str]) -> JsonSchema:
    """Editors offer the `enum`. JSON Schema's patterns have no flag for letter case."""
    known = list(names)
    spelled = ("".join(f"[{c.lower()}{c.upper()}]" for c in name) for name in known)
    pattern = f"^({'|'.join(spelled)})$"
    return {"anyOf": [{"enum": known}, {"type": "string", "pattern": pattern}]}


def any_case(choices: type[Enum] | Sequence[str]) -> BeforeValidator:
    """Accept an enum's member or value, or one of some lower-case words, in any letter case."""
    by_value = {str(getattr(choice, "value", choice)): choice for choice in choices}

    def forms(result: JsonSchema) -> JsonSchema:
        optional = [form for form in result.get("anyOf", ()) if form == {"type": "null"}]
        return {"anyOf": any_case_schema(by_value)["anyOf"] + optional}

    def read(given: Any) -> Any:
        if isinstance(choices, type):
            return None if given is None else choose(given, by_value)
        return given.lower() if isinstance(given, str) else given  # the `Literal` checks it

    return before(read, forms)


def _of_length(length: int) -> Callable[[Any], Any]:
    def check(given: Any) -> Any:
        items = listed(given)
        if not isinstance(items, list | tuple) or len(items) != length:
            raise invalid(message=f"expected a list of {length} numbers, got {describe(items)}")
        return items

    return check


def _normalised(quat: tuple[float, ...]) -> tuple[float, ...]:
    norm = math.hypot(*quat)
    if not 0 < norm < math.inf:
        raise invalid(message=f"{list(quat)} is not a rotation; the identity is [1, 0, 0, 0]")
    if abs(norm - 1) < 1e-15:  # dividing again would change the last bit of one that was saved
        return quat
    return tuple(part / norm for part in quat)


ONE_OR_MANY = before(lambda one: (one,) if isinstance(one, str | PathLike) else one, or_one_item)
THREE_NUMBERS = before(_of_length(3))
Vec3 = Annotated[tuple[float, float, float], THREE_NUMBERS]
Quat = Annotated[
    tuple[float, float, float, float], before(_of_length(4)), AfterValidator(_normalised)
]
