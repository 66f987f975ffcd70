"""YAML as a tree of values that remember where each one was written."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from lavender_taichi.core.errors import ConfigError, ModelWarning
from lavender_taichi.loaders.yaml.yaml_text import MAX_BYTES, Locate, compose, read_text

MAX_VALUES = 300_000  # once aliases are expanded
MAX_DEPTH = 20
NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map")
}
_WHOLE = re.compile(r"[+-]?\d+")

_Entries = dict[str, tuple[yaml.Node, yaml.Node]]  # the key and value nodes of a mapping


@dataclass(slots=True)
class Node:
    value: "dict[str, Node] | list[Node] | str | None"
    place: str  # for a message
    folder: Path  # where a relative path in it starts

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        return [item.plain() for item in self.value] if isinstance(self.value, list) else self.value


class Reader:
    """The limits hold for the sum of all that one reader reads."""

    def __init__(self) -> None:
        self._values_left, self._bytes_left = MAX_VALUES, MAX_BYTES

    def read(self, path: Path) -> Node:
        text = read_text(path, self._bytes_left)
        self._bytes_left = max(self._bytes_left - len(text), 0)
        root = self.parse(text, lambda line: f"{path}:{line}", path.parent.absolute())
        root.place = str(path)
        return root

    def parse(self, text: str, locate: Locate, folder: Path, depth: int = 0) -> Node:
        node = compose(text, locate)
        if node is None:
            return Node(None, locate(1), folder)
        return _Converter(locate, folder, self._spend).convert(node, node, depth)

    def _spend(self) -> bool:
        self._values_left -= 1
        return self._values_left >= 0


@dataclass
class _Converter:
    locate: Locate
    folder: Path
    spend: Callable[[], bool]

    def convert(self, node: yaml.Node, start: yaml.Node, depth: int) -> Node:
        """`start` is the node whose line a message names: its key, if it has one."""
        self._admit(node, depth)
        value: Any
        if isinstance(node, yaml.ScalarNode):
            value = None if node.style is None and node.value in NULLS else node.value
        elif isinstance(node, yaml.SequenceNode):
            value = [self.convert(item, item, depth + 1) for item in node.value]
            self._warn_of_decimal_commas(node.value)
        else:
            entries = self._entries(node, depth).items()
            value = {name: self.convert(child, key, depth + 1) for name, (key, child) in entries}
        return Node(value, self._place(start), self.folder)

    def _entries(self, mapping: yaml.Node, depth: int) -> _Entries:
        """With those that `<<` merges in."""
        self._refuse_decimal_commas(mapping.value)
        entries: _Entries = {}
        for key, value in mapping.value:
            self._admit(key, depth)
            place = self._place(key)
            if not isinstance(key, yaml.ScalarNode):
                raise ConfigError(f"{place}: a key must be a name, not a list or a mapping")
            if key.value in entries:
                first = _line(entries[key.value][0])
                raise ConfigError(f"{place}: {key.value!r} was already given on line {first}")
            entries[key.value] = (key, value)
        if "<<" in entries and _bare(entries["<<"][0]):
            key, merged = entries.pop("<<")
            for source in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
                self._admit(source, depth)
                if not isinstance(source, yaml.MappingNode):
                    raise ConfigError(f"{self._place(key)}: << takes keys with values")
                for name, entry in self._entries(source, depth + 1).items():
                    entries.setdefault(name, entry)
        return entries

    def _refuse_decimal_commas(self, entries: list[tuple[yaml.Node, yaml.Node]]) -> None:
        """To YAML, `{mass: 0,5}` is a mass of 0 and a key 5."""
        for (_, whole), (decimals, value) in pairwise(entries):
            if _is_split_number(whole, decimals) and value.value == "":
                raise ConfigError(f"{self._place(whole)}: {_two_values(whole, decimals)}")

    def _warn_of_decimal_commas(self, items: list[yaml.Node]) -> None:
        """`[0,5, 1]` may be meant as two numbers, while `[0,5]` and `[0,5,1, 2]` hardly are."""
        if len(items) < 3 or not all(_WHOLE.fullmatch(_bare(item)) for item in items):
            return
        splits = [_is_split_number(*pair) for pair in pairwise(items)]
        if any(splits) and not any(map(all, pairwise(splits))):
            whole, decimals = items[splits.index(True) :][:2]
            message = f"{self._place(whole)}: {_two_values(whole, decimals)}"
            warnings.warn(message, ModelWarning, stacklevel=1)

    def _admit(self, node: yaml.Node, depth: int) -> None:
        if not self.spend():
            refusal = (
                f"there are more than {MAX_VALUES:,} values, counting each use of an alias and "
                "each file that is extended"
            )
        elif depth > MAX_DEPTH:
            refusal = "the values are nested too deeply, or an alias contains itself"
        elif node.tag not in _PLAIN_TAGS:
            refusal = f"the tag {node.tag!r} is not supported"
        else:
            return
        raise ConfigError(f"{self._place(node)}: {refusal}")

    def _place(self, node: yaml.Node) -> str:
        return self.locate(_line(node))


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _bare(node: yaml.Node) -> str:
    """The text of a scalar that has no quotes, and otherwise none."""
    return str(node.value) if isinstance(node, yaml.ScalarNode) and node.style is None else ""


def _is_split_number(whole: yaml.Node, decimals: yaml.Node) -> bool:
    touches = decimals.start_mark.index == whole.end_mark.index + 1
    return bool(touches and _WHOLE.fullmatch(_bare(whole)) and _bare(decimals).isdecimal())


def _two_values(whole: yaml.Node, decimals: yaml.Node) -> str:
    return (
        f"YAML reads {whole.value},{decimals.value} as two values; for one number, write "
        f"{whole.value}.{decimals.value}"
    )
