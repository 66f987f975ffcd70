"""One tree from several: the files that `extends` names, and then each `--set`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import KeyPath, describe
from lavender_taichi.loaders.yaml.format import SECTIONS, check_version, find_config
from lavender_taichi.loaders.yaml.tree import MAX_DEPTH, Node, Reader

MAX_CHAIN = 16
MAX_FILES = 100
_KEYED_BY_NAME = {"entities", "vary", "criteria", "plots", *SECTIONS.values()}


def _holds_names(path: KeyPath) -> bool:
    return bool(path) and str(path[-1]).lower() in _KEYED_BY_NAME


def spelled(keys: dict[str, Node], key: str, path: KeyPath) -> str:
    """The key as the mapping at `path` has it. Letter case tells names apart, but not keys."""
    if key in keys or _holds_names(path):
        return key
    return next(
        (each for each in keys if each.lower() == key.lower()), key if path else key.lower()
    )


class Composition:
    def __init__(self, path: Path) -> None:
        self.root = Node({}, str(path), path.parent)
        self._reader = Reader()
        self._seen: set[str] = set()
        self._removed: set[KeyPath] = set()
        self._add(path, ())

    def override(self, assignment: str) -> None:
        place, folder = f"--set {assignment}", Path.cwd()
        dotted, equals, text = assignment.partition("=")
        keys = re.sub(r"\[(\d+)\]", r".\1", dotted.strip()).split(".")
        if not equals or not all(keys) or len(keys) > MAX_DEPTH:
            raise ConfigError(f"{place}: expected KEY=VALUE, such as stages.0.steps=90")
        given = self._reader.parse(text, lambda _: place, folder, len(keys))
        node = self.root
        path: KeyPath = ()
        while True:
            if isinstance(node.value, list):
                index = _index_in(node.value, keys.pop(0), place)
                path += (index,)
                if not keys:
                    node.value[index] = given
                    return
                node = node.value[index]
            elif isinstance(node.value, dict):
                key, keys = _first_key(node.value, keys, path)
                path += (key,)
                if not keys:
                    self._put(node.value, key, given, path)
                    return
                if key not in node.value or node.value[key].value is None:
                    node.value[key] = Node({}, place, folder)
                node = node.value[key]
            else:
                raise ConfigError(
                    f"{place}: {describe(node.value)} is a single value, with no {keys[0]!r} in it"
                )

    def _add(self, path: Path, chain: tuple[Path, ...]) -> None:
        """Merge a file in, after those that it extends. `chain` holds those that extend it."""
        self._seen.add(os.path.realpath(path))
        layer = self._reader.read(path)
        keys = layer.value = _top_level(layer)
        if version := keys.get("version"):
            with _blamed(version, "version"):
                check_version(version.plain())
        for base in _items(keys.pop("extends", None)):
            with _blamed(base, "extends"):
                file = self._find(base, (*chain, path))
            # A second reading would undo what the files between have changed.
            if os.path.realpath(file) not in self._seen:
                self._add(file, (*chain, path))
        self._merge(self.root, layer, ())

    def _find(self, base: Node, chain: tuple[Path, ...]) -> Path:
        if not isinstance(base.value, str) or not base.value.isprintable():
            raise ConfigError(f"expected a path or a bundled name, got {describe(base.plain())}")
        file = find_config(base.value, base.folder)
        if not file.is_file():
            raise ConfigError(f"{file} is not a file")
        if os.path.realpath(file) in map(os.path.realpath, chain):
            circle = " extends ".join(each.name for each in (*chain, file))
            raise ConfigError(f"a file cannot extend itself, but {circle}")
        if len(chain) >= MAX_CHAIN or len(self._seen) >= MAX_FILES:
            raise ConfigError(f"there may be {MAX_FILES} files at most, and {MAX_CHAIN} in a chain")
        return file

    def _merge(self, old: Node, new: Node, path: KeyPath) -> None:
        assert isinstance(old.value, dict)
        assert isinstance(new.value, dict)
        old.place, inherited = new.place, dict(old.value)
        spellings = {} if _holds_names(path) else {key.lower(): key for key in inherited}
        for given, node in new.value.items():
            # An inherited key is replaced once, so that two spellings in one file still clash.
            key = spellings.pop(given.lower(), given)
            key = given if key in new.value or given in inherited else key
            present = inherited.pop(key, None)
            if present and isinstance(present.value, dict) and isinstance(node.value, dict):
                self._merge(present, node, (*path, key))
            else:
                self._put(old.value, key, node, (*path, key))

    def _put(self, keys: dict[str, Node], key: str, node: Node, path: KeyPath) -> None:
        """A null that removes nothing stays, so that a misspelt key is still reported."""
        if node.value is None and (key in keys or path in self._removed):
            keys.pop(key, None)
            self._removed.add(path)
        else:
            keys[key] = node


@contextmanager
def _blamed(node: Node, key: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{node.place}: {key}: {error}") from None


def _top_level(root: Node) -> dict[str, Node]:
    if not isinstance(root.value, dict):
        got = describe(root.plain())
        raise ConfigError(f"{root.place}: expected keys, such as version, got {got}")
    keys: dict[str, Node] = {}
    for key, node in root.value.items():
        if (first := keys.setdefault(key.lower(), node)) is not node:
            raise ConfigError(f"{node.place}: {key!r} was already given at {first.place}")
    return keys


def _items(node: Node | None) -> list[Node]:
    if node is None or node.value is None:
        return []
    return node.value if isinstance(node.value, list) else [node]


def _first_key(mapping: dict[str, Node], keys: list[str], path: KeyPath) -> tuple[str, list[str]]:
    """The key that `keys` start with, which may be a name with dots in it, and the rest."""
    for count in range(len(keys), 1, -1):
        if (name := ".".join(keys[:count])) in mapping:
            return name, keys[count:]
    return spelled(mapping, keys[0], path), keys[1:]


def _index_in(items: list[Node], key: str, place: str) -> int:
    if key not in map(str, range(len(items))):
        raise ConfigError(
            f"{place}: {key!r} is not an item of a list of {len(items)}, which is numbered from 0"
        )
    return int(key)
