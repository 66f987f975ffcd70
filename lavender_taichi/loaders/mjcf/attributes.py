"""The kinds of attribute, and how an element's text becomes checked values."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from lavender_taichi.core.validation import suggest
from lavender_taichi.loaders.xml_tree import Element
from lavender_taichi.spec.parts import Vector

Values = dict[str, Any]
ORIENTATIONS = ("quat", "axisangle", "euler", "xyaxes", "zaxis")
MAX_MAGNITUDE = 1e30  # kernels work in float32

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


@dataclass(frozen=True)
class Attribute:
    parse: Callable[[str, Any], Any]  # from the text and the inherited value; raises ValueError
    default: Any = None
    is_supported: Callable[[Any], bool] = lambda _: True


Schema = Mapping[str, Attribute]


def parse_numbers(text: str, least: int = 0, most: float = math.inf) -> Vector:
    words = text.split()
    for word in words:
        if not _NUMBER.fullmatch(word):
            hint = " (use a decimal point, and spaces between numbers)" if "," in word else ""
            raise ValueError(f"{word[:40]!r} is not a finite number{hint}")
        if abs(float(word)) > MAX_MAGNITUDE:
            raise ValueError(f"{word[:40]} is beyond the limit of {MAX_MAGNITUDE:g}")
    if not least <= len(words) <= most:
        wanted = f"{least} to {most}" if least < most else least
        raise ValueError(f"expected {wanted} number{'s' * (most > 1)}, found {len(words)}")
    return tuple(map(float, words))


def _parse_integers(text: str, least: int, most: float) -> tuple[int, ...]:
    values = parse_numbers(text, least, most)
    if not all(value.is_integer() and abs(value) < 2**32 for value in values):
        raise ValueError("expected a whole number of at most 32 bits")
    return tuple(map(int, values))


def text(default: str | None = None) -> Attribute:
    return Attribute(lambda given, _: given, default)


def _numeric(parse: Callable[[str], Any], default: Any) -> Attribute:
    """As in MuJoCo, one that is left blank is as if it were not there."""
    return Attribute(lambda given, inherited: parse(given) if given.strip() else inherited, default)


def number(default: float | None = 0.0) -> Attribute:
    return _numeric(lambda given: parse_numbers(given, 1, 1)[0], default)


def numbers(count: int, default: Vector | None = None) -> Attribute:
    return _numeric(lambda given: parse_numbers(given, count, count), default)


def parse_bound(word: str) -> float:
    """The lack of a limit is written as `inf`, or as the largest number that an exporter has."""
    with suppress(ValueError):
        if abs(given := float(word)) > MAX_MAGNITUDE:
            return math.copysign(math.inf, given)
    return parse_numbers(word, 1, 1)[0]


def bounds() -> Attribute:
    def parse(given: str) -> Vector:
        ends = tuple(map(parse_bound, given.split()))
        if len(ends) != 2:
            raise ValueError(f"expected 2 numbers, found {len(ends)}")
        return ends

    return _numeric(parse, (0.0, 0.0))


def leading(default: Vector) -> Attribute:
    """A vector of which the text may give only the start; the rest is inherited."""

    def parse(given: str, inherited: Vector) -> Vector:
        start = parse_numbers(given, 1, len(default)) if given.strip() else ()
        return start + inherited[len(start) :]

    return Attribute(parse, default)


def number_list(least: int = 0, most: float = math.inf) -> Attribute:
    return _numeric(lambda given: parse_numbers(given, least, most), ())


def integer(default: int) -> Attribute:
    return _numeric(lambda given: _parse_integers(given, 1, 1)[0], default)


def integers(least: int = 0, most: float = math.inf, default: tuple[int, ...] = ()) -> Attribute:
    return _numeric(lambda given: _parse_integers(given, least, most), default)


def keyword(supported: str, unsupported: str = "") -> Attribute:
    """One of some words, which are listed with spaces between them and the default first."""
    words = supported.split()
    known = words + unsupported.split()

    def parse(given: str, _: str) -> str:
        if given.strip() not in known:
            raise ValueError(f"unknown keyword; {suggest(given, known)}")
        return given.strip()

    return Attribute(parse, words[0], words.__contains__)


def switch(default: bool = False) -> Attribute:
    words = keyword("false true")
    return Attribute(lambda given, _: words.parse(given, "") == "true", default)


def only_default(attribute: Attribute) -> Attribute:
    """An attribute that is supported only at the value that leaves physics as it is."""
    return replace(attribute, is_supported=lambda value: value == attribute.default)


def passed_over(names: str) -> Schema:
    return dict.fromkeys(names.split(), text())


def refused(names: str) -> Schema:
    return dict.fromkeys(names.split(), only_default(text()))


def refused_unless_zero(names: str) -> Schema:
    attribute = replace(number_list(), is_supported=lambda value: not any(value))
    return dict.fromkeys(names.split(), attribute)


def overlay(element: Element, schema: Schema, inherited: Values | None = None) -> Values:
    """The element's attributes on top of the inherited ones, on top of the schema's defaults."""
    values = {name: attribute.default for name, attribute in schema.items()} | (inherited or {})
    orientations = [name for name in ORIENTATIONS if name in element.attributes]
    if len(orientations) > 1:
        raise element.error(f"give one orientation, not {' and '.join(orientations)}")
    if orientations:
        values |= dict.fromkeys(ORIENTATIONS)
    for name in element.attributes:
        values[name] = parse_attribute(element, schema, name, values.get(name))
    return values


def parse_attribute(element: Element, schema: Schema, name: str, inherited: Any) -> Any:
    if name not in schema:
        hint = suggest(name, schema) if schema else "this element takes none"
        raise element.error(f"unknown attribute {name!r}; {hint}")
    given = element.attributes[name]
    try:
        return schema[name].parse(given, inherited)
    except ValueError as problem:
        shown = given if len(given) < 80 else given[:77] + "..."
        raise element.error(f'{name}="{shown}": {problem}') from None


def read(element: Element, schema: Schema, inherited: Values | None = None) -> Values:
    """`overlay` for an element that takes effect, so that what is unsupported is an error."""
    values = overlay(element, schema, inherited)
    refuse_unsupported(element, schema, values)
    return values


def refuse_unsupported(element: Element, schema: Schema, values: Values) -> None:
    for name, attribute in schema.items():
        if not attribute.is_supported(values[name]):
            given = element.attributes.get(name)
            what = f"{name}, from its default class," if given is None else f'{name}="{given}"'
            raise element.error(f"{what} is not supported yet; remove it to simulate without it")


def require(element: Element, *names: str) -> None:
    for name in names:
        if name not in element.attributes:
            raise element.error(f"the attribute {name!r} is required")
