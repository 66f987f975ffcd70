"""A YAML file, with those that it extends, as plain values whose mistakes can name their line."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lavender_taichi.core.errors import ConfigError, LavenderError
from lavender_taichi.core.files import is_file
from lavender_taichi.core.paths import ASSETS_DIR, expanded
from lavender_taichi.core.validation import InvalidValuesError, KeyPath, Problem
from lavender_taichi.loaders.yaml.composition import Composition, spelled
from lavender_taichi.loaders.yaml.format import check_version
from lavender_taichi.loaders.yaml.tree import Node
from lavender_taichi.loaders.yaml.writing import untyped_text

_MOST_PROBLEMS_SHOWN = 10


class Document:
    """Dicts, lists, strings and None.

    Every scalar stays a string until the key that it belongs to says what it is. So `5e-4` is a
    number where one is due, and a joint can be named `on` or `010`.
    """

    def __init__(self, path: Path, overrides: Iterable[str] = ()) -> None:
        self.path = path
        self._composition = Composition(path)
        self._file_keys: set[KeyPath] = set()
        for assignment in overrides:
            self._composition.override(assignment)
        self.values: Any = self._composition.root.plain()

    def check_version(self) -> None:
        with self.blame("version"):
            check_version(self.values.get("version"))

    def override(self, assignment: str) -> None:
        """Apply `a.b=value`. Items of a list go by number, as `stages.0` or `stages[0]`."""
        self._composition.override(assignment)
        self.values = self._composition.root.plain()

    def folder_for(self, *path: str | int) -> Path:
        """Where a relative file name at `path` starts: beside the file that states it, or in the
        shell's folder if it was typed there. Asking tells `resolved_text` that it is a file."""
        self._file_keys.add(path)
        return self._nearest(path)[0].folder

    def files(self) -> dict[KeyPath, Path]:
        """The absolute path of each file or folder that it names, once it is checked."""
        found = {}
        for path in sorted(self._file_keys, key=str):
            node, keys = self._nearest(path)
            if len(keys) == len(path) and isinstance(node.value, str):
                file, bundled = expanded(node.value, node.folder), ASSETS_DIR / node.value
                found[path] = file if is_file(file) or not is_file(bundled) else bundled
        return found

    def resolved_text(self, renamed: Mapping[KeyPath, str] | None = None) -> str:
        """The merged values as one file, which means the same in any folder once it is checked.

        `renamed` gives other names to some of the `files`.
        """
        values = copy.deepcopy(self.values)
        for path, file in self.files().items():
            (node, keys), parent = self._nearest(path), values
            for key in keys[:-1]:
                parent = parent[key]
            name = str(node.value)
            is_own = file == expanded(name, node.folder)
            parent[keys[-1]] = (renamed or {}).get(path, str(file) if is_own else name)
        return untyped_text(values)

    def error(self, problems: Iterable[Problem]) -> ConfigError:
        listed = list(problems)
        shown = listed[:_MOST_PROBLEMS_SHOWN]
        lines = [f"{self._nearest(problem.path)[0].place}: {problem}" for problem in shown]
        if hidden := len(listed) - len(shown):
            lines.append(f"and {hidden} more")
        return ConfigError("\n".join(lines))

    @contextmanager
    def blame(self, *path: str | int) -> Iterator[None]:
        """Report an error that is raised inside as a mistake in the value at `path`."""
        try:
            yield
        except InvalidValuesError as error:
            problems = (Problem(path + inner.path, inner.message) for inner in error.problems)
            raise self.error(problems) from None
        except LavenderError as error:
            raise self.error([Problem(path, str(error))]) from error

    def _nearest(self, path: KeyPath) -> tuple[Node, KeyPath]:
        """The node at `path`, or the last one on the way there, and its keys as written."""
        node = self._composition.root
        keys: KeyPath = ()
        for key in path:
            children = node.value
            if isinstance(children, list) and isinstance(key, int) and key < len(children):
                node, keys = children[key], (*keys, key)
            elif (
                isinstance(children, dict)
                and (name := spelled(children, str(key), keys)) in children
            ):
                node, keys = children[name], (*keys, name)
            else:
                break
        return node, keys
