"""The files that a run reads: a hash of each, and copies of the tables, for its folder."""

import hashlib
import re
from pathlib import Path

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import is_file, write_whole
from lavender_taichi.core.validation import KeyPath
from lavender_taichi.experiments.schema.variation import dotted
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.heights import GRID_KEYS

_FOLDER = "inputs"
_TABLE_KEYS = ("csv", *GRID_KEYS.values())
_NAME_OF_A_COPY = re.compile(r"[0-9a-f]{16}\.(csv|npy)")


class Inputs:
    """They are read at once, since a file may change, or be in the run that is replaced."""

    def __init__(self, document: Document) -> None:
        self.entries: list[dict[str, str]] = []  # for the manifest
        self.renamed: dict[KeyPath, str] = {}
        self._copies: dict[str, bytes] = {}
        for path, file in document.files().items():
            if is_file(file):
                with document.blame(*path):
                    self._add(path, file)

    def save(self, run: Path) -> None:
        """The copies of an earlier run go, and any other file stays."""
        folder = run / _FOLDER
        for name, content in self._copies.items():
            folder.mkdir(exist_ok=True)
            write_whole(folder / name, content)
        for file in list(folder.iterdir()) if folder.is_dir() else ():
            if _NAME_OF_A_COPY.fullmatch(file.name) and file.name not in self._copies:
                file.unlink()

    def _add(self, path: KeyPath, file: Path) -> None:
        try:
            content = file.read_bytes()
        except OSError as error:
            raise ConfigError(f"{file}: cannot be read: {error.strerror}") from None
        digest = hashlib.sha256(content).hexdigest()
        entry = {"key": dotted(path), "file": str(file), "sha256": digest}
        if path[-1] in _TABLE_KEYS:
            name = digest[:16] + (".npy" if file.suffix.lower() == ".npy" else ".csv")
            self._copies[name] = content
            entry["copy"] = self.renamed[path] = f"{_FOLDER}/{name}"
        self.entries.append(entry)
