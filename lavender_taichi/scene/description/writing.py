"""A scene as YAML: what it was given, less what is a default."""

import hashlib
import io
import os
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import is_file, write_whole
from lavender_taichi.core.paths import ASSETS_DIR, expanded, is_yaml
from lavender_taichi.core.validation import Settings
from lavender_taichi.loaders.yaml.format import FORMAT_VERSION, SECTIONS
from lavender_taichi.loaders.yaml.heights import GRID_KEYS
from lavender_taichi.loaders.yaml.tree import MAX_VALUES
from lavender_taichi.loaders.yaml.writing import typed_text
from lavender_taichi.loaders.yaml.yaml_text import MAX_BYTES
from lavender_taichi.morphs import Morph
from lavender_taichi.scene.description.description import OPTIONS, Description
from lavender_taichi.scene.description.sources import WholeFile

_MOST_HEIGHTS_IN_TEXT = 1024


def write_scene(scene: Description, path: str | Path | None) -> str:
    if not (path is None or is_yaml(path)):
        raise ConfigError(f"expected a path that ends in .yaml or .yml, got {path!r}")
    writer = _Writer(None if path is None else expanded(path, Path.cwd()))
    values = {"version": FORMAT_VERSION, "scene": writer.scene(scene)}
    if _count(values) > MAX_VALUES or len((text := typed_text(values)).encode()) > MAX_BYTES:
        advice = "; with a path, its terrains are saved apart" if path is None else ""
        raise ConfigError(
            f"this scene is too large to be read back from YAML, which may have {MAX_VALUES:,} "
            f"values and {MAX_BYTES / 1e6:g} MB{advice}"
        )
    if writer.path:
        for file, content in (writer.grids | {writer.path: text.encode()}).items():
            try:
                write_whole(file, content)
            except OSError as error:
                raise ConfigError(f"{file}: cannot be written: {error.strerror}") from None
    return text


class _Writer:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.grids: dict[Path, bytes] = {}  # the .npy files that go beside it

    def scene(self, scene: Description) -> dict[str, Any]:
        name, settings = scene.blueprint.name, scene.settings
        values: dict[str, Any] = {"name": name} if name != "scene" else {}
        values["up"] = scene.blueprint.up
        stated = {"backend": settings.backend, "n_envs": settings.n_envs}
        # An option that was given counts even at its default, as it overrides a whole file's.
        for key in OPTIONS:
            options = getattr(settings, key)
            stated[key] = options and options.model_dump(exclude_unset=True)
        values |= {key: self._plain(value) for key, value in stated.items() if value}
        for name, source in scene.sources.items():
            if isinstance(source, WholeFile):
                values["file"] = self._plain(source.file)
                values |= {} if source.fixed is None else {"fixed": bool(source.fixed)}
                values |= {"assets": self._plain(source.assets)} if source.assets else {}
            else:
                values.setdefault("entities", {})[name] = (
                    self._morph(source)
                    if isinstance(source, Morph)
                    else {"type": "OneOf", "morphs": list(map(self._morph, source))}
                )
        for child, link in scene.blueprint.mounts.items():
            attachments = values.setdefault("attachments", {})
            attachments[scene.blueprint.entity_name(child)] = scene.blueprint.full_name(link)
        sections: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS.values()}
        for declaration in scene.declarations:
            method = {} if declaration.method == declaration.kind else {"type": declaration.method}
            part = method | self._keys(declaration)
            part.pop("name", None)
            sections[SECTIONS[declaration.kind]][declaration.name] = part
        return values | {section: parts for section, parts in sections.items() if parts}

    def _morph(self, morph: Morph) -> dict[str, Any]:
        keys = {"type": type(morph).__name__, **self._keys(morph)}
        if morph.euler is not None:
            keys.pop("quat", None)
        return keys

    def _keys(self, settings: Settings) -> dict[str, Any]:
        """Those that are not at their defaults, with what it needs and refers to first."""
        keys = {}
        fields = type(settings).model_fields.items()
        for key, field in sorted(fields, key=lambda each: not _leads(each[0], settings)):
            value = getattr(settings, key)
            if key == GRID_KEYS.get(type(settings)):
                keys[key] = self._heights(np.array(value))
            elif field.is_required() or value != field.default:
                keys[key] = self._plain(value)
        return keys

    def _plain(self, value: Any) -> Any:
        match value:
            case Settings():
                return self._keys(value)
            case Enum():
                return value.value
            case Path():
                return self._file(value)
            case dict():
                return {key: self._plain(each) for key, each in value.items()}
            case tuple():
                return [self._plain(each) for each in value]
        return value

    def _file(self, file: Path) -> str:
        """A bundled name, or a path from the YAML file's folder if it is in there."""
        folder = self.path.parent if self.path else None
        if file.is_relative_to(ASSETS_DIR) and is_file(file):
            name = file.relative_to(ASSETS_DIR)
            if not (folder and is_file(folder / name)):
                return name.as_posix()
        if folder and file.is_relative_to(folder) and "~" not in str(file.relative_to(folder)):
            return file.relative_to(folder).as_posix()
        return os.fspath(file)

    def _heights(self, grid: Any) -> Any:
        if self.path is None or grid.size <= _MOST_HEIGHTS_IN_TEXT:
            return grid.tolist()
        saved = io.BytesIO()
        np.save(saved, grid)
        # Named by its content, it never replaces the terrain of another file.
        name = f"heights-{hashlib.sha256(saved.getvalue()).hexdigest()[:12]}.npy"
        self.grids[self.path.with_name(name)] = saved.getvalue()
        return name


def _count(value: Any) -> int:
    """As the reader counts: keys too."""
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(_count, value.values()))
    return 1 + sum(map(_count, value)) if isinstance(value, list) else 1


def _leads(key: str, settings: Settings) -> bool:
    is_required = type(settings).model_fields[key].is_required()
    return is_required or key in getattr(settings, "references", ())
