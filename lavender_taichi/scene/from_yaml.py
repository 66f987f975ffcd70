"""The scene of a config that has been read already, such as an experiment's."""

from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.scene_config import SceneConfig
from lavender_taichi.scene.description.reading import add_parts, options_of
from lavender_taichi.scene.internals import internals
from lavender_taichi.scene.scene import Scene


def scene_from_config(config: SceneConfig, document: Document) -> Scene:
    """An unbuilt scene. `config` has its files found, and its `backend` and `n_envs` are unused."""
    scene = Scene(config.name, up=config.up, **options_of(config))
    add_parts(internals(scene).description, config, document)
    return scene
