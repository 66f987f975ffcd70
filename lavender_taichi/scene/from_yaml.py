"""A scene from YAML, by way of the calls that Python would make."""

from pathlib import Path

from lavender_taichi.builder.declarations import Declaration
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.validation import invalid
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.format import SECTIONS, find_config
from lavender_taichi.loaders.yaml.scene_config import SceneConfig, scene_config_of
from lavender_taichi.options import RigidOptions, SimOptions, VisOptions
from lavender_taichi.scene.scene import Scene


def scene_from_config(config: SceneConfig, document: Document, kind: type[Scene] = Scene) -> Scene:
    """An unbuilt scene. `config` has its files found, and its `backend` and `n_envs` are unused."""
    scene = kind(
        config.name,
        up=config.up,
        sim_options=config.sim_options,
        rigid_options=config.rigid_options,
        vis_options=config.vis_options,
    )
    if config.file:
        with document.blame("scene", "file"):
            scene._import_whole(config.file, config.fixed)
    problems = []
    for name, morph in config.entities.items():
        try:
            with document.blame("scene", "entities", name):
                scene.add_entity(morph, name=name)
        except ConfigError as error:
            problems.append(str(error))
    if problems:
        raise ConfigError("\n".join(problems))
    for section in dict.fromkeys(SECTIONS.values()):
        for name, declaration in getattr(config, section).items():
            with document.blame("scene", section, name):
                _declare(scene, declaration)
    return scene


def read_scene(
    kind: type[Scene],
    file: str | Path,
    fixed: bool | None,
    sim_options: SimOptions | None,
    rigid_options: RigidOptions | None,
    vis_options: VisOptions | None,
) -> Scene:
    """What `Scene.from_file` makes of a YAML file."""
    document = Document(find_config(file))
    config = scene_config_of(document)
    if fixed is not None:
        if config.file is None:
            raise ConfigError(f"fixed= is for a whole URDF, but {file} has no `scene.file`")
        config = config.model_copy(update={"fixed": fixed})
    overrides = {
        "sim_options": sim_options,
        "rigid_options": rigid_options,
        "vis_options": vis_options,
    }
    for key, given in overrides.items():
        if given is not None:
            options = getattr(config, key).model_copy(update=given.model_dump(exclude_unset=True))
            config = config.model_copy(update={key: options})
    scene = scene_from_config(config, document, kind)
    scene._stated_n_envs = config.n_envs if "n_envs" in config.model_fields_set else 0
    scene._stated_backend = config.backend
    return scene


def _declare(scene: Scene, declaration: Declaration) -> None:
    """A message that opens with one of the part's keys is put on that key's line."""
    try:
        scene._declare(declaration)
    except ModelError as error:
        message = str(error).removeprefix(f"{declaration.source}: ")
        key, _, rest = message.partition(": ")
        if key in declaration.references:
            raise invalid(key, message=rest) from None
        raise invalid(message=message) from None
