"""A scene from YAML, by way of the calls that Python would make."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from lavender_taichi.builder.declarations import Declaration
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.paths import Folders, SearchPath
from lavender_taichi.core.validation import invalid, suggest
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.format import SECTIONS, find_config
from lavender_taichi.loaders.yaml.scene_config import OneOf, SceneConfig, scene_config_of
from lavender_taichi.morphs import Morph
from lavender_taichi.scene.description.description import OPTIONS, Description


def options_of(config: SceneConfig) -> dict[str, Any]:
    return {key: getattr(config, key) for key in OPTIONS}


def add_parts(description: Description, config: SceneConfig, document: Document) -> None:
    if config.file:
        with document.blame("scene", "file"):
            description.add_file(config.file, config.fixed, config.assets)
    problems = []
    for name, morph in config.entities.items():
        try:
            with document.blame("scene", "entities", name):
                given = morph.morphs if isinstance(morph, OneOf) else cast(Morph, morph)
                description.add_morph(given, name)
        except ConfigError as error:
            problems.append(str(error))
    if problems:
        raise ConfigError("\n".join(problems))
    for section in dict.fromkeys(SECTIONS.values()):
        for name, declaration in getattr(config, section).items():
            with document.blame("scene", section, name):
                _declare(description, declaration)
    entities = {name: number for number, name in enumerate(description.sources)}
    for name, link in config.attachments.items():
        with document.blame("scene", "attachments", name):
            if name not in entities:
                raise invalid(message=f"there is no such entity; {suggest(name, entities)}")
            description.attach(entities[name], description.blueprint.find(["link"], link))


def read_config(
    file: str | Path, fixed: bool | None, assets: Folders, overrides: Mapping[str, Any]
) -> tuple[SceneConfig, Document]:
    """A YAML file's scene, with the options that `Scene.from_file` was given."""
    if SearchPath(assets).folders:
        raise ConfigError(f"assets= is for MJCF or URDF; list those folders in {file} itself")
    document = Document(find_config(file))
    config = scene_config_of(document)
    if fixed is not None:
        if config.file is None:
            raise ConfigError(f"fixed= is for a whole URDF, but {file} has no `scene.file`")
        config = config.model_copy(update={"fixed": fixed})
    for key, given in overrides.items():
        if given is not None:
            options = getattr(config, key).model_copy(update=given.model_dump(exclude_unset=True))
            config = config.model_copy(update={key: options})
    return config, document


def _declare(description: Description, declaration: Declaration) -> None:
    """A message that opens with one of the part's keys is put on that key's line."""
    try:
        description.declare(declaration)
    except ModelError as error:
        message = str(error).removeprefix(f"{declaration.source}: ")
        key, _, rest = message.partition(": ")
        if key in declaration.references:
            raise invalid(key, message=rest) from None
        raise invalid(message=message) from None
